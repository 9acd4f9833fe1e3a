"""Facts as Prolog, Datalog and MLN write them, and as Python prints tuples: one on each line."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import RAGGED, REJECTS, Cells, append, scratch_table
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import numbered_lines, text_blocks
from kgsql.store.database import Store

_QUOTED = r"""'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.)*\""""
_NAME = rf"""{_QUOTED}|[^\s,()\[\]'"](?:[^,()\[\]]*[^\s,()\[\]])?"""
_FACT = (
    r"^\s*(?:(?P<truth>[\d.]+)\s*::\s*)?(?P<negated>!|\\\+\s*)?"
    rf"(?P<relation>{_QUOTED}|\w[\w:/-]*)?[(\[]\s*(?P<first>{_NAME})"
    rf"(?:\s*,\s*(?P<second>{_NAME}))?(?:\s*,\s*(?P<third>{_NAME}))?\s*[)\]]\s*[.,]?\s*(?:(?:%|//).*)?$"
)
_REMARK = r"^\s*(%|//|#|:-\s*(dynamic|discontiguous|multifile|table|module)\b)"
_BLOCK_COMMENT = re.compile(r"(?ms)^ */\*.{0,5000}?\*/")
_COLUMNS = "(line BIGINT, c0 TEXT, c1 TEXT, c2 TEXT, c3 TEXT, functor TEXT, arity TINYINT)"


def starts_with_clauses(start: str) -> bool:
    lines = pl.Series(start.splitlines()[:20], dtype=pl.String).str.strip_chars()
    lines = lines.filter((lines != "") & ~lines.str.contains(_REMARK)).head(3)
    return len(lines) > 0 and (lines.str.contains(_FACT) & ~lines.str.contains("\t")).all()


@contextmanager
def clause_cells(store: Store, path: Path, place: str, options: ReadOptions) -> Iterator[Cells]:
    """`r(a, b)` and `r(a)` name their relation. In `triple(a, r, b)` it is an argument."""
    blocks = (
        _BLOCK_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), block)
        for block in text_blocks(path, place, options.encoding, options.skip_lines)
    )
    with (
        scratch_table(store, "kgsql_cells", _COLUMNS) as table,
        scratch_table(store, "kgsql_rejects", REJECTS) as rejects,
    ):
        for lines in numbered_lines(blocks, options.skip_lines + 1):
            text = pl.col("text")
            parts = lines.filter(~text.str.contains(_REMARK)).with_columns(
                text.str.extract_groups(_FACT).struct.unnest()
            )
            odd = parts.filter(pl.col("first").is_null())
            if len(odd) and not options.skip_ragged:
                raise KgsqlError(
                    f"{place}:{odd['line'][0]}: this line is not one fact, such as knows(ann, bob)."
                    f"\n    {shorten(odd['text'][0])}\nRules go to `kgsql rules add`. Mend the "
                    "line, or pass --skip-ragged to list such lines in kgsql.skipped_rows."
                )
            append(store, rejects, odd.select("line", pl.lit(RAGGED), "text"))
            append(store, table, _facts(parts.filter(pl.col("first").is_not_null())))
        cells = Cells(
            f"SELECT line, c0, c1, c2, c3 FROM {table}",
            4,
            ("head", "relation", "tail", "truth"),
            rejects_sql=f"FROM {rejects}",
            counts_lines=True,
            states_unary=True,
        )
        kinds = store.rows(f"SELECT functor, arity, min(line) FROM {table} GROUP BY ALL ORDER BY 3")
        tuples = [kind for kind in kinds if kind[1] == 3 or kind[0] is None]
        if tuples and len(kinds) > 1:
            raise KgsqlError(
                f"{place}:{tuples[0][2]}: a relation takes one or two arguments, and only a file "
                "of nothing but triple(head, relation, tail) has three.\nRemove such lines."
            )
        if tuples:
            width = tuples[0][1]
            if store.rows(f"FROM {table} WHERE c3 <> '1' LIMIT 1") and width == 3:
                width = 4
            columns = ", ".join(f"c{position}" for position in range(width))
            sql = f"SELECT line, {columns} FROM {table}"
            cells = dataclasses.replace(
                cells, sql=sql, width=width, header=None, states_unary=False
            )
        yield cells


def _facts(parts: pl.DataFrame) -> pl.DataFrame:
    relation, first, second, third = map(_unquoted, ("relation", "first", "second", "third"))
    is_tuple = pl.col("third").is_not_null() | pl.col("relation").is_null()
    return parts.select(
        "line",
        c0=first,
        c1=pl.when(is_tuple).then(second).otherwise(relation),
        c2=pl.when(is_tuple).then(third).otherwise(second),
        c3=pl.when(pl.col("negated").is_not_null())
        .then(pl.lit("0"))
        .otherwise(pl.col("truth").fill_null("1")),
        functor=relation,
        arity=pl.sum_horizontal(pl.col("first", "second", "third").is_not_null()),
    )


def _unquoted(column: str) -> pl.Expr:
    text = pl.col(column)
    inner = text.str.slice(1).str.head(-1)
    inner = (
        pl.when(text.str.starts_with("'"))
        .then(inner.str.replace_all(r"(\\.)|'(')", "${1}${2}"))
        .otherwise(inner)
    )
    unescaped = inner.str.replace_all(r"""\\(['"\\])""", "${1}").str.strip_chars()
    return pl.when(text.str.contains("^['\"]")).then(unescaped).otherwise(text).replace("", None)
