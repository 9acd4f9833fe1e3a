"""Any source as rows of head, relation, tail, truth and split."""

from __future__ import annotations

import dataclasses
import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from kgsql.sources import postgres, sqlite, tables
from kgsql.sources.cells import RAGGED, Cells, Sample
from kgsql.sources.columns import Roles, assign_roles, require_column
from kgsql.sources.doubts import doubt
from kgsql.sources.files import file_cells
from kgsql.sources.headers import PRIMEKG_ENDS, find_column, is_unnamed, names_columns, plain
from kgsql.sources.meaning import Meaning, interpret
from kgsql.sources.options import ReadOptions
from kgsql.sources.punctuation import with_whole_ids, without_full_stops
from kgsql.sources.source import Source, find_sources
from kgsql.sources.spreadsheet import unguard_names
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
    keys_sql: str | None = None  # `name`, `type` and `key` of the entities whose ids have a type.
    decided: bool = False  # The truth is a decision, and a row without one is left out.
    has_values: bool = False  # `sources.values` reads the cells, and `sql` selects nothing.
    truth_column: str = "COLUMN"  # As an option would name it.

    def at(self, line: int) -> str:
        return self.cells.at(self.place, line)


def read_triples(store: Store, source: Any, **options: Any) -> pl.DataFrame:
    """The `head`, `relation` and `tail` of each row of a source, in order, without loading them.

    The keywords are the fields of `ReadOptions`. An empty cell is null, as is a unary fact's tail.
    """
    frames = [pl.DataFrame(schema=dict.fromkeys(("head", "relation", "tail"), pl.String))]
    how = ReadOptions(**options, asks=True)
    with find_sources([] if source is None else [source], how) as sources:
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
    elif source.kind == "sqlite":
        read = sqlite.read_table(Path(source.location), options)
        opened = [(tables.arrow_cells(store, read, name), name)]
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
        elif options.reads_whole_table() or options.attributes:
            yield Rows(place, cells, has_values=True)
        elif options.key:
            yield _wide_rows(cells, place, options)
        else:
            yield _narrow_rows(store, cells, place, options)


def _narrow_rows(store: Store, cells: Cells, place: str, options: ReadOptions) -> Rows:
    if cells.header and is_unnamed(cells.header) and not names_columns(options):
        cells = dataclasses.replace(cells, header=None, may_have_header=False)
    if cells.may_have_header and not options.labels:
        cells = without_full_stops(cells, Sample(store, cells))
    sample = Sample(store, cells)
    roles = assign_roles(cells, sample, place, options)
    doubt(store, cells, sample, roles, place, options)
    if cells.may_have_header and "tail" in roles:
        cells = with_whole_ids(cells, sample, roles["head"], roles["tail"])
    meaning = interpret(store, cells, sample, roles, place, options)
    parts, titles = meaning.parts, cells.header or ()
    if options.labels:
        return Rows(place, cells, labels_sql=_labels(cells, parts["head"], parts["label"]))
    if cells.from_file:
        parts = unguard_names(parts, titles)
    if options.relation:
        parts["relation"] = quote_text(options.relation)
    truth = roles.get("truth", 0)
    # kgsql's own views give a unary fact as a row without a tail.
    own_view = "tail_label" in titles or {"truth", "split", "source"} <= set(titles)
    return Rows(
        place,
        cells,
        _facts(cells, options, **parts),
        unary="tail" not in roles or cells.states_unary or own_view,
        labels_sql=cells.labels_sql or _primekg_labels(cells, roles, meaning),
        unused=tuple(title for i, title in enumerate(titles) if i not in meaning.used),
        keys_sql=_keys(cells, roles, meaning),
        decided=meaning.decided,
        truth_column=shlex.quote(titles[truth] if titles else str(truth + 1)),
    )


def _keys(cells: Cells, roles: Roles, meaning: Meaning) -> str | None:
    selects = (
        f"SELECT {meaning.parts[role]} AS name, {kind} AS type, c{roles[role]} AS key "
        f"FROM ({cells.sql}) WHERE {kind} IS NOT NULL"
        for role, kind in meaning.types.items()
    )
    return f"SELECT DISTINCT * FROM ({' UNION ALL '.join(selects)})" if meaning.types else None


def _primekg_labels(cells: Cells, roles: Roles, meaning: Meaning) -> str | None:
    """PrimeKG gives each end's name beside its id."""
    ends = {role: roles[role] for role in ("head", "tail") if role in roles}
    if not cells.header or tuple(plain(cells.header[i]) for i in ends.values()) != PRIMEKG_ENDS:
        return None
    names = [find_column(name, cells.header, 0) for name in ("x_name", "y_name")]
    found = {role: i for role, i in zip(ends, names, strict=True) if i is not None}
    meaning.used |= set(found.values())
    labels = (_labels(cells, meaning.parts[role], f"c{i}") for role, i in found.items())
    return " UNION ALL ".join(labels) or None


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
