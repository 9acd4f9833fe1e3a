"""What every reader gives: numbered rows of text cells, as SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import duckdb
import polars as pl

from kgsql.errors import KgsqlError
from kgsql.store.database import Store, quote_identifier

MOST_COLUMNS = 2_000
RAGGED = "ragged row"
REJECTS = "(line BIGINT, reason VARCHAR, text VARCHAR)"
_SAMPLE_CELLS = 30_000
_LARGEST_EXACT_WHOLE_NUMBER = 2**53


@dataclass(frozen=True)
class Cells:
    """`sql` selects `line`, and `c0`, `c1`, ... as text, with NULL for an empty cell."""

    sql: str
    width: int
    header: Sequence[str] | None
    nested: frozenset[int] = frozenset()  # Columns of lists or structs, which hold no names.
    rejects_sql: str | None = None  # `line`, `reason` and `text` of rows that were not split up.
    labels_sql: str | None = None  # `line`, `name` and `label`, from formats that carry their own.
    counts_lines: bool = False  # Whether `line` is a line of a file, or else a row's number.
    reviewed: bool = False  # The rows are kgsql's own results.
    from_file: bool = False
    may_have_comments: bool = False  # Rows that start with `#` are still among the cells.
    may_have_header: bool = False  # Though `header` is None, the first row might be one.
    states_unary: bool = False  # A row without a tail is a unary fact, and not an incomplete one.
    types: Sequence[str] = ()  # Each column's SQL type, where the source has types.

    def at(self, place: str, line: int) -> str:
        return f"{place}:{line}" if self.counts_lines else f"{place}, row {line}"


class Sample:
    """The first rows of some cells, fetched when they are first needed."""

    def __init__(self, store: Store, cells: Cells) -> None:
        self._store, self._cells = store, cells

    @cached_property
    def rows(self) -> pl.DataFrame:
        count = max(200, _SAMPLE_CELLS // self._cells.width)
        return self._store.frame(f"SELECT * EXCLUDE (line) FROM ({self._cells.sql}) LIMIT {count}")

    def names(self, position: int) -> set[str]:
        return set(self.rows[f"c{position}"].drop_nulls().unique())

    def distinct(self, positions: Sequence[int]) -> int:
        return self.rows.n_unique([f"c{position}" for position in set(positions)])

    def share(self, position: int, pattern: str) -> float:
        """Of a column's filled cells, the share that match."""
        matches = self.rows[f"c{position}"].drop_nulls().str.contains(pattern)
        return int(matches.sum()) / max(1, len(matches))

    def all_match(self, position: int, pattern: str) -> bool:
        return self.share(position, pattern) == 1


def check_width(width: int, place: str) -> None:
    if width > MOST_COLUMNS:
        raise KgsqlError(
            f"{place} has more than {MOST_COLUMNS:,} columns.\n"
            "Keep only the columns that you need, and write each fact or thing as its own row."
        )


@contextmanager
def scratch_table(store: Store, name: str, definition: str) -> Iterator[str]:
    """A temporary table, for the length of the block. It works on a read-only database too."""
    store.run(f"CREATE TEMPORARY TABLE {name} {definition}")
    try:
        yield name
    finally:
        # In a transaction that has failed, the rollback drops it.
        with suppress(duckdb.TransactionException):
            store.run(f"DROP TABLE IF EXISTS temp.main.{name}")


def append(store: Store, table: str, rows: pl.DataFrame) -> None:
    if len(rows):
        with store.using(kgsql_block=rows.to_arrow(compat_level=pl.CompatLevel.newest())):
            store.run(f"INSERT INTO {table} FROM kgsql_block")


@contextmanager
def explained(action: str, remedy: str) -> Iterator[None]:
    """Report DuckDB's complaint about the user's file or query as the user's mistake."""
    try:
        yield
    except (duckdb.InterruptException, duckdb.OutOfMemoryException, duckdb.TransactionException):
        raise
    except duckdb.Error as error:
        cause = str(error).split("\n\nLINE ")[0]
        raise KgsqlError(f"Cannot {action}: {cause}\n{remedy}") from None


def column_types(store: Store, relation: str) -> dict[str, str]:
    return {row[0]: row[1] for row in store.rows(f"DESCRIBE SELECT * FROM {relation}")}


def is_nested(sql_type: str) -> bool:
    return sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "UNION"))


def typed_cells(store: Store, relation: str, line_column: str) -> Cells:
    """The cells of a table whose columns have names and types."""
    types = column_types(store, relation)
    del types[line_column]
    check_width(len(types), "The source")
    cells = ", ".join(
        f"{_as_text(quote_identifier(name), sql_type)} AS c{position}"
        for position, (name, sql_type) in enumerate(types.items())
    )
    return Cells(
        f"SELECT {line_column} AS line, {cells} FROM {relation}",
        len(types),
        list(types),
        types=list(types.values()),
        nested=frozenset(i for i, sql_type in enumerate(types.values()) if is_nested(sql_type)),
    )


def _unless_blank(text: str) -> str:
    # Blank text sorts before '!', and that test is far cheaper than trimming every name.
    return f"CASE WHEN {text} >= '!' THEN {text} WHEN trim({text}) <> '' THEN {text} END"


def _as_text(column: str, sql_type: str) -> str:
    """One key has one spelling, whatever its type and the session's time zone."""
    text = f"{column}::VARCHAR"
    if is_nested(sql_type):
        return text
    if sql_type in ("FLOAT", "DOUBLE"):
        # pandas turns a column of integers with gaps into floats, and 7.0 must still be the key 7.
        return (
            f"CASE WHEN {column} = trunc({column}) AND abs({column}) <= "
            f"{_LARGEST_EXACT_WHOLE_NUMBER} THEN {column}::BIGINT::VARCHAR "
            f"WHEN NOT isnan({column}) THEN {text} END"
        )
    if sql_type.startswith("DECIMAL"):
        with_unit = rf"regexp_replace({text}, '^(-?)\.', '\10.')"
        return rf"regexp_replace({with_unit}, '\.0*$|(\.\d*[1-9])0+$', '\1')"
    if sql_type.startswith("TIMESTAMP") and sql_type.endswith(("TIME ZONE", "TZ_NS")):
        return f"timezone('UTC', {column}::TIMESTAMPTZ)::VARCHAR || '+00'"
    if sql_type.startswith("TIMESTAMP"):  # pandas and Excel keep a date as its midnight.
        return f"regexp_replace({text}, ' 00:00:00$', '')"
    if sql_type == "BLOB":  # Some writers of Parquet do not mark text as text.
        decoded = f"try(decode({column}))"
        text = f"if({decoded} IS NULL OR contains({decoded}, chr(0)), {text}, {decoded})"
    elif sql_type == "JSON":
        text = f"({column} ->> '$')"
    elif sql_type != "VARCHAR" and not sql_type.startswith("ENUM"):
        return text
    return f"nfc_normalize({_unless_blank(text)})"
