"""Lists of cells as a table: the header, comments, and empty and ragged rows are set apart."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.cells import RAGGED, REJECTS, Cells, append, scratch_table
from kgsql.sources.layout import Layout, find_layout, first_rows
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import Dialect
from kgsql.sources.spreadsheet import unguard_formulas
from kgsql.store.database import Store

COMMENT = "comment"
_OTHER_HEADER = "other header"
_WIDEST_OF_TRIPLES = 20
_LINES_NAMED = 20
_CELLS_IN_A_BATCH = 3_000_000  # DuckDB appends whole row groups much faster than parts of them.


@contextmanager
def grid_cells(
    store: Store,
    records: Iterator[pl.DataFrame],
    place: str,
    options: ReadOptions,
    dialect: Dialect | None = None,
) -> Iterator[Cells]:
    """`records` has at least one frame of `line`, `cells` and `broken`. Sheets have no dialect."""
    first = next(records)
    layout = find_layout(first_rows(first), place, options)
    if layout.has_title:
        line = layout.first_line - 1
        log.info("%s: the header is line %d; what is above it is a title.", place, line)
    width = layout.width - layout.margin
    columns = "".join(f", c{position} VARCHAR" for position in range(width))
    has_comments = bool(dialect) and options.comment is None
    with (
        scratch_table(store, "kgsql_cells", f"(line BIGINT{columns})") as cells,
        scratch_table(store, "kgsql_rejects", REJECTS) as rejects,
    ):
        waiting: list[pl.DataFrame] = []
        for block in itertools.chain([first], records):
            rows = _judge(block, layout, dialect, has_comments)
            rejected = rows.filter(pl.col("reason").is_not_null()).with_columns(
                text=pl.col("cells").list.join(dialect.delimiter if dialect else ", ")
            )
            for line in rejected.filter(reason=_OTHER_HEADER)["line"][:1]:
                raise KgsqlError(
                    f"{place}:{line}: a second header puts the columns in another order.\n"
                    "Give each part its own file, and load them together."
                )
            ragged = rejected.filter(reason=RAGGED)
            if len(ragged) and not options.skip_ragged:
                raise KgsqlError(_explain_ragged(ragged, place, layout, dialect))
            kept = rows.drop("cells").filter(pl.col("reason").is_null()) if len(rejected) else rows
            waiting.append(kept.select("line", r"^c\d+$"))
            if sum(map(len, waiting)) * width > _CELLS_IN_A_BATCH:
                append(store, cells, pl.concat(waiting))
                waiting = [waiting[0].clear()]
            append(store, rejects, rejected.select("line", "reason", "text"))
        append(store, cells, pl.concat(waiting))
        yield Cells(
            f"FROM {cells}",
            width,
            layout.header,
            rejects_sql=f"FROM {rejects}",
            counts_lines=True,
            may_have_comments=has_comments,
            may_have_header=True,
        )


def _judge(
    records: pl.DataFrame, layout: Layout, dialect: Dialect | None, has_comments: bool
) -> pl.DataFrame:
    """Add the cells `c0`, `c1`, ... and the `reason` why a row holds no fact, if there is one."""
    cells, found = pl.col("cells"), pl.col("cells").list.len()
    names = [f"c{position}" for position in range(max(layout.width, layout.padded_width))]
    used = names[layout.margin : layout.width]
    texts = [cells.list.get(i, null_on_oob=True).str.strip_chars() for i in range(len(names))]
    if not dialect or dialect.quote:
        # Some programs write `="007"` so that a spreadsheet keeps the zeros.
        texts = [unguard_formulas(text.str.replace(r'^="([^"]+)"$', "${1}")) for text in texts]
    rows = records.slice(records["line"].search_sorted(layout.first_line)).lazy()
    rows = rows.with_columns(**dict(zip(names, texts, strict=True))).with_columns(
        pl.when(pl.col(name) != "").then(name).alias(name) for name in names
    )
    overflows = pl.any_horizontal(False, *(pl.col(n).is_not_null() for n in set(names) - {*used}))
    ragged = (
        ((found != layout.width) & (found != layout.padded_width)) | overflows | pl.col("broken")
    )
    reason: pl.Expr = pl.when(ragged).then(pl.lit(RAGGED))
    if has_comments:
        # `#1 Crush` and `#python` may be names, so they are comments only where they cannot be.
        remark = pl.col("c0").str.starts_with("#")
        spaced = pl.when(remark).then("c0").str.contains(r"^#+\s")
        certain = ragged | (spaced & layout.comments_rows)
        reason = pl.when(remark & certain).then(pl.lit(COMMENT)).otherwise(reason)
    if layout.header:
        titled = zip(used, layout.header, strict=True)
        repeats = pl.all_horizontal(pl.col(name) == title for name, title in titled if title)
        named = [name for name, title in zip(used, layout.header, strict=True) if title]
        if 1 < len(named) <= _WIDEST_OF_TRIPLES:
            shuffled = pl.all_horizontal(pl.col(named).is_in(layout.header))
            shuffled &= pl.col(named[0]) != pl.col(named[1])
            reason = pl.when(shuffled).then(pl.lit(_OTHER_HEADER)).otherwise(reason)
        reason = pl.when(repeats).then(pl.lit("repeated header")).otherwise(reason)
    if dialect and dialect.delimiter == "|":  # The rule under the header in Markdown and psql.
        rows = rows.filter(~cells.list.join("").str.contains(r"^[\s:+]*---[\s:+-]*$"))
    judged = rows.with_columns(reason=reason).collect(engine="streaming")
    # A spreadsheet saves an empty row as a line of delimiters.
    unfilled = judged.filter(pl.col(used[0]).is_null())
    empty = unfilled.filter(cells.list.join("").str.strip_chars() == "")["line"]
    if len(empty):
        judged = judged.filter(~pl.col("line").is_in(empty.implode()))
    return judged.select("line", "cells", "broken", "reason", *used)


def _explain_ragged(
    ragged: pl.DataFrame, place: str, layout: Layout, dialect: Dialect | None
) -> str:
    first = ragged.row(0, named=True)
    found = len(first["cells"])
    model = "the header has" if layout.header else "other rows have"
    cause = f"a ragged row: it has {found} cell{'s' * (found != 1)}, and {model} {layout.width}."
    remedy = "Mend the row"
    if found == layout.padded_width:
        cause = "a ragged row: it fills a column that the other rows leave empty."
    if not dialect:
        if first["broken"]:
            cause = "this line is not a fact like the others."
    elif first["broken"]:
        cause = "a cell starts with a quote but does not end with one."
        remedy = "Mend the quotes, or pass --no-quotes if they are part of the names"
    elif first["line"] < layout.first_full_line:
        remedy = f"Pass --skip-lines {layout.first_full_line - 1} if the file has a title"
    elif dialect.quote and found > layout.width:
        remedy = f"Put double quotes around each cell that holds {dialect.delimiter!r}"
    elif not dialect.quote and '"' in first["text"]:
        remedy = "Pass --quotes if double quotes enclose cells"
    others = [str(line) for line in ragged["line"][1 : _LINES_NAMED + 1]]
    if len(ragged) > _LINES_NAMED + 1:
        others.append("and more")
    also = f"Also ragged: line {', '.join(others)}.\n" if others else ""
    return (
        f"{place}:{first['line']}: {cause}\n    {shorten(first['text'])}\n{also}"
        f"{remedy}, or pass --skip-ragged to list such rows in kgsql.skipped_rows and go on."
    )
