"""What every reader gives: numbered rows of text cells, as SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import duckdb
import polars as pl

from kgsql.errors import KgsqlError
from kgsql.store.database import Store, quote_identifier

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
        with store.using(kgsql_block=rows.to_arrow()):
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
    cells = ", ".join(
        f"{_as_text(quote_identifier(name), sql_type)} AS c{position}"
        for position, (name, sql_type) in enumerate(types.items())
    )
    return Cells(
        f"SELECT {line_column} AS line, {cells} FROM {relation}",
        len(types),
        list(types),
        nested=frozenset(i for i, sql_type in enumerate(types.values()) if is_nested(sql_type)),
    )


def _unless_blank(text: str) -> str:
    # Blank text sorts before '!', and that test is far cheaper than trimming every name.
    return f"CASE WHEN {text} >= '!' THEN {text} WHEN trim({text}) <> '' THEN {text} END"


def _as_text(column: str, sql_type: str) -> str:
    if sql_type not in ("FLOAT", "DOUBLE"):
        return _unless_blank(f"{column}::VARCHAR")
    # pandas turns a column of integers with gaps into floats, and 7.0 must still be the key 7.
    return (
        f"CASE WHEN {column} = trunc({column}) AND abs({column}) <= {_LARGEST_EXACT_WHOLE_NUMBER} "
        f"THEN {column}::BIGINT::VARCHAR WHEN NOT isnan({column}) THEN {column}::VARCHAR END"
    )
