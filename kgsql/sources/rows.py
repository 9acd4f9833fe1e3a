"""Any source as rows of head, relation, tail, truth and split."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from kgsql.sources import postgres, tables
from kgsql.sources.cells import Cells
from kgsql.sources.columns import assign_roles, require_column
from kgsql.sources.delimited import RAGGED
from kgsql.sources.files import file_cells
from kgsql.sources.options import ReadOptions
from kgsql.sources.source import Source, find_sources
from kgsql.sources.wide import TypedColumn, typed_columns
from kgsql.store.database import Store, quote_text

_NO_TEXT = "NULL::VARCHAR"
_NO_ROWS = (
    "SELECT 0 AS line, '' AS head, '' AS relation, '' AS tail, '' AS truth, '' AS split LIMIT 0"
)


@dataclass(frozen=True)
class Rows:
    """One file, table or frame. `sql` selects `line` and the five parts of a fact, all as text."""

    place: str
    cells: Cells
    sql: str = _NO_ROWS
    unary: bool = False
    labels_sql: str | None = None  # `line`, `name` and `label`
    typed: tuple[TypedColumn, ...] = ()  # A wide table's key, and then its other columns.
    unused: tuple[str, ...] = ()

    def at(self, line: int) -> str:
        return f"{self.place}:{line}" if self.cells.counts_lines else f"{self.place}, row {line}"


def read_triples(store: Store, source: Any, **options: Any) -> pl.DataFrame:
    """The `head`, `relation` and `tail` of each row of a source, in order, without loading them.

    The keywords are the fields of `ReadOptions`. An empty cell is null, as is a unary fact's tail.
    """
    frames = [pl.DataFrame(schema=dict.fromkeys(("head", "relation", "tail"), pl.String))]
    with find_sources([] if source is None else [source], ReadOptions(**options)) as sources:
        for reader in (reader for found in sources for reader in readers(store, found)):
            with reader as rows:
                sql = rows.sql
                if rows.cells.rejects_sql:
                    sql = (
                        f"FROM ({sql}) UNION ALL BY NAME SELECT line "
                        f"FROM ({rows.cells.rejects_sql}) WHERE reason = {quote_text(RAGGED)}"
                    )
                order = "line, relation" if rows.typed else "line"
                frames.append(
                    store.frame(f"SELECT head, relation, tail FROM ({sql}) ORDER BY {order}")
                )
    return pl.concat(frames)


def readers(store: Store, source: Source) -> list[AbstractContextManager[Rows]]:
    """One for each file. Its rows can be selected while it is open."""
    options, name = source.options, source.name
    if source.kind in ("file", "glob", "stdin"):
        opened = [
            (file_cells(store, path, place, options), place) for path, place in source.files()
        ]
    elif source.kind == "table":
        opened = [(tables.query_cells(store, name, options), name)]
    elif source.kind == "duckdb":
        opened = [(tables.other_database_cells(store, Path(source.location), name, options), name)]
    elif source.kind == "postgres":
        server = source.handle or postgres.parse_address(source.location)
        opened = [(tables.arrow_cells(store, postgres.read_table(server, options), name), name)]
    else:
        opened = [(tables.arrow_cells(store, source.handle, name), name)]
    return [_rows(store, reader, place, options) for reader, place in opened]


@contextmanager
def _rows(
    store: Store, reader: AbstractContextManager[Cells], place: str, options: ReadOptions
) -> Iterator[Rows]:
    with reader as cells:
        if options.null is not None and cells.width:
            null = quote_text(options.null)
            columns = ", ".join(f"nullif(c{i}, {null}) AS c{i}" for i in range(cells.width))
            cells = dataclasses.replace(cells, sql=f"SELECT line, {columns} FROM ({cells.sql})")
        if not cells.header and not store.rows(f"SELECT 1 FROM ({cells.sql}) LIMIT 1"):
            yield Rows(place, cells)
        elif options.key:
            yield _wide_rows(cells, place, options)
        else:
            yield _narrow_rows(cells, place, options)


def _narrow_rows(cells: Cells, place: str, options: ReadOptions) -> Rows:
    roles = assign_roles(cells, place, options)
    columns = {role: f"c{position}" for role, position in roles.items()}
    if options.labels:
        return Rows(place, cells, labels_sql=_labels(cells, columns["head"], columns["label"]))
    if options.relation:
        columns["relation"] = quote_text(options.relation)
    unused = (title for i, title in enumerate(cells.header or ()) if i not in roles.values())
    return Rows(
        place,
        cells,
        _facts(cells, options, **columns),
        unary="tail" not in roles,
        labels_sql=cells.labels_sql,
        unused=tuple(unused),
    )


def _wide_rows(cells: Cells, place: str, options: ReadOptions) -> Rows:
    key, columns = typed_columns(cells, place, options)
    facts = partial(_facts, cells, options, key.name_sql)
    if options.truth_column:
        facts = partial(facts, truth=f"c{require_column(options.truth_column, cells, place)}")
    selects = [facts(quote_text(column.relation), column.name_sql) for column in columns]
    if options.relation:
        selects = [facts(quote_text(options.relation))]
    labels = None
    if options.label_column:
        label = f"c{require_column(options.label_column, cells, place)}"
        labels = _labels(cells, key.name_sql, label)
    sql = " UNION ALL ".join(selects) or _NO_ROWS
    return Rows(place, cells, sql, bool(options.relation), labels, typed=(key, *columns))


def _facts(
    cells: Cells,
    options: ReadOptions,
    head: str,
    relation: str,
    tail: str = _NO_TEXT,
    truth: str = "'1'",
    split: str = _NO_TEXT,
) -> str:
    truth = "'0'" if options.false else truth
    split = quote_text(options.split) if options.split else f"coalesce(lower({split}), 'train')"
    return (
        f"SELECT line, {head} AS head, {relation} AS relation, {tail} AS tail, "
        f"{truth} AS truth, {split} AS split FROM ({cells.sql})"
    )


def _labels(cells: Cells, name: str, label: str) -> str:
    return f"SELECT line, {name} AS name, {label} AS label FROM ({cells.sql})"
