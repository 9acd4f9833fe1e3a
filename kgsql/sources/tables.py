"""Tables, queries and frames as cells."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from kgsql.errors import KgsqlError
from kgsql.sources.cells import Cells, explained, scratch_table, typed_cells
from kgsql.sources.options import ReadOptions
from kgsql.store import lineage
from kgsql.store.database import Database, Store, quote_identifier, quote_text
from kgsql.store.search_path import views_on_search_path

_NAME_PART = r'"(?:[^"]|"")+"|[^."]+'
QUERY_REMEDY = "Check the names and the SQL."


def table_name_parts(table: str) -> list[str]:
    """`schema.table` taken apart. A part that holds a dot is double-quoted, as in SQL."""
    if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART})){{0,2}}", table):
        raise KgsqlError(f"{table} is not a table's name. Write TABLE or SCHEMA.TABLE.")
    parts = re.findall(_NAME_PART, table)
    return [part[1:-1].replace('""', '"') if part.startswith('"') else part for part in parts]


def quote_table(table: str) -> str:
    return ".".join(map(quote_identifier, table_name_parts(table)))


def subquery(store: Store, table: str | None, query: str | None) -> str:
    """A table or the user's one SELECT, in a form that can follow FROM."""
    if table:
        return quote_table(table)
    with explained("read the query", QUERY_REMEDY):
        statements = store.connection.extract_statements(query or "")
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise KgsqlError("The query must be one SELECT. Run other SQL with `kgsql sql --write`.")
    return f"query({quote_text(query or '')})"


@contextmanager
def query_cells(store: Store, place: str, options: ReadOptions) -> Iterator[Cells]:
    """The cells of a table or query in the store's own database."""
    relation = subquery(store, options.table, options.query)
    with ExitStack() as scratch:
        with explained(f"read {place}", QUERY_REMEDY), views_on_search_path(store):
            cells = scratch.enter_context(_copied_cells(store, relation))
            reviewed = bool(lineage.tables_read(store, f"FROM {relation}"))
            if reviewed:
                lineage.warn_unless_current(store, lineage.stages_read(store, f"FROM {relation}"))
        yield dataclasses.replace(cells, reviewed=reviewed)


@contextmanager
def other_database_cells(
    store: Store, path: Path, place: str, options: ReadOptions
) -> Iterator[Cells]:
    if not path.is_file():
        raise KgsqlError(f"{path} does not exist. With --table or --query, name a DuckDB file.")
    with (
        Database(path).as_a_source() as other,
        explained(f"read {place}", QUERY_REMEDY),
        views_on_search_path(other),
    ):
        rows = other.arrow(f"FROM {subquery(other, options.table, options.query)}")
    with arrow_cells(store, rows, place) as cells:
        yield cells


@contextmanager
def arrow_cells(store: Store, rows: pa.Table, place: str) -> Iterator[Cells]:
    if not rows.num_columns:
        raise KgsqlError(f"{place} has no columns. Give it a head, a relation and a tail.")
    with (
        explained(f"read {place}", "Give its columns plain types, such as text."),
        store.using(kgsql_frame=rows),
        _copied_cells(store, "kgsql_frame") as cells,
    ):
        yield cells


def to_arrow(frame: Any) -> pa.Table:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise KgsqlError(
            f"Cannot load a {type(frame).__name__}. "
            "Give a path, or a polars, pandas or Arrow frame."
        )
    if hasattr(frame, "reset_index"):  # A pandas index is a column only if it has a name.
        frame = frame.reset_index(drop=not any(frame.index.names))
    try:
        return pa.table(frame)
    except (pa.ArrowException, ValueError) as error:
        raise KgsqlError(
            f"Cannot read the frame: {error}\nGive each column its own name and one type."
        ) from None


@contextmanager
def _copied_cells(store: Store, relation: str) -> Iterator[Cells]:
    """A copy, so that the user's query runs once however often its rows are read."""
    numbered = f"AS SELECT row_number() OVER () AS kgsql_row, * FROM {relation}"
    with scratch_table(store, "kgsql_copy", numbered) as copy:
        yield typed_cells(store, copy, "kgsql_row")
