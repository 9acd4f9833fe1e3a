"""`--all-tables`: a database or a folder as one source for each table, with its keys and links."""

from __future__ import annotations

import dataclasses
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.progress import log, track
from kgsql.sources import keys, postgres, sqlite
from kgsql.sources.files import format_of
from kgsql.sources.options import ReadOptions
from kgsql.sources.rows import readers
from kgsql.sources.source import Source
from kgsql.sources.whole import copy_of, table_name
from kgsql.store.database import Database, Store, quote_identifier, read_sql

_TABLE_FORMATS = ("csv", "tsv", "parquet", "jsonl", "xlsx")
_SAMPLE = 2000  # Distinct cells of a column, by which it is judged whether another holds them.
_SAME_TABLE = re.compile(r"reportsto|manager|supervisor|boss|parent")


@dataclass
class _Table:
    source: Source
    key: list[str] = field(default_factory=list)
    # A link's columns, the table that it leads to, and the columns there, if they are declared.
    links: dict[tuple[str, ...], tuple[str, list[str]]] = field(default_factory=dict)
    key_cells: pl.Series | None = None
    samples: dict[str, pl.Series] = field(default_factory=dict)
    unique_pairs: set[tuple[str, ...]] = field(default_factory=set)

    @property
    def name(self) -> str:
        return table_name(self.source)


def tables_of(store: Store, source: Source) -> list[Source]:
    """The source itself, unless it stands for all the tables of a database or folder."""
    if not source.options.all_tables or source.options.key:
        return [source]
    tables = _files(source) if source.kind == "file" else _declared(store, source)
    if not tables:
        raise KgsqlError(
            f"{source.typed or source.name} holds no table. Check the path or address."
        )
    for name, count in Counter(table.name.lower() for table in tables).items():
        if count > 1:
            raise KgsqlError(
                f"{source.name} has {count} tables named {name}. Load each with --key."
            )
    by_name = {table.name.lower(): table for table in tables}
    for table in tables:
        for target, columns in table.links.values():
            if (other := by_name.get(target.lower())) and not other.key:
                other.key = columns
    for table in track(tables, "looking for keys"):
        _survey(store, table)
    for table in tables:
        _follow_declared(table, by_name)
        _find_links(table, tables)
    given = _given_kinds(source.options, by_name)
    return [_with_keys(table, by_name, given.get(table.name, [])) for table in tables]


def _files(source: Source) -> list[_Table]:
    folder = Path(source.location)
    return [
        _Table(dataclasses.replace(source, name=f"{source.name}/{path.name}", location=str(path)))
        for path in sorted(folder.iterdir())
        if path.is_file()
        and not path.name.startswith((".", "~$"))
        and format_of(path) in _TABLE_FORMATS
    ]


def _declared(store: Store, source: Source) -> list[_Table]:
    tables: dict[tuple[str, str], _Table] = {}
    for schema, name, own, target, other in _constraints(store, source):
        parts = [name] if schema in ("main", "public") else [schema, name]
        spelt = ".".join(quote_identifier(p) if re.search(r'[."]', p) else p for p in parts)
        options = dataclasses.replace(source.options, table=spelt)
        own_name = f"{source.name}/{spelt}" if source.name else spelt
        one = dataclasses.replace(source, name=own_name, options=options)
        table = tables.setdefault((schema, name), _Table(one))
        own, other = (json.loads(c) if isinstance(c, str) else c or [] for c in (own, other))
        if target:
            table.links[tuple(own)] = target, other
        elif own:
            table.key = own
    return list(tables.values())


def _constraints(store: Store, source: Source) -> list[tuple[Any, ...]]:
    if source.kind == "table":
        return store.rows(read_sql("sources/keys_duckdb"))
    if source.kind == "postgres":
        asked = ReadOptions(query=read_sql("sources/keys_postgres"))
        return pl.DataFrame(postgres.read_table(source.handle, asked)).rows()
    if source.kind == "sqlite":
        with sqlite.connect(Path(source.location)) as connection:
            return connection.execute(read_sql("sources/keys_sqlite")).fetchall()
    with Database(source.location).as_a_source() as other:
        return other.rows(read_sql("sources/keys_duckdb"))


def _survey(store: Store, table: _Table) -> None:
    """Find a key if none is declared, and keep enough of the cells to find links by."""
    options = dataclasses.replace(table.source.options, kinds=())
    (reader,) = readers(store, dataclasses.replace(table.source, options=options))
    with reader as read, copy_of(store, read.cells, read.place) as rows:
        header = list(read.cells.header or ())
        if not table.key and (found := keys.find_key(store, rows, header, table.name)) is not None:
            table.key = [header[found]]
        for position, name in enumerate(header):
            cells = f"SELECT DISTINCT {keys.key_sql([position])} AS cell FROM {rows}"
            cells = f"FROM ({cells}) WHERE cell IS NOT NULL"
            table.samples[name] = store.frame(f"{cells} ORDER BY hash(cell) LIMIT {_SAMPLE}")[
                "cell"
            ]
            if [name] == table.key:
                table.key_cells = store.frame(cells)["cell"]
        if not table.key and len(header) > 1 and keys.is_unique(store, rows, [0, 1]):
            table.unique_pairs.add(tuple(header[:2]))


def _follow_declared(table: _Table, by_name: dict[str, _Table]) -> None:
    for own, (target, columns) in list(table.links.items()):
        del table.links[own]
        other = by_name.get(target.lower())
        wanted = [name.lower() for name in (other.key if other else ())]
        given = [name.lower() for name in columns] or wanted
        if other and wanted and sorted(given) == sorted(wanted):
            table.links[tuple(own[given.index(name)] for name in wanted)] = other.name, other.key
        else:
            log.warning(
                f"{table.name}.{','.join(own)} refers to something other than the key of {target}, "
                "so it is read as a plain column."
            )


def _find_links(table: _Table, tables: list[_Table]) -> None:
    for name, cells in table.samples.items():
        if (name,) in table.links:
            continue
        if found := sorted(_likely_targets(table, name, cells, tables), reverse=True):
            table.links[name,] = found[0][-1], []
    for pair in table.unique_pairs:
        if all((name,) in table.links for name in pair):
            table.key = list(pair)


def _likely_targets(
    table: _Table, name: str, cells: pl.Series, tables: list[_Table]
) -> Iterator[tuple[int, float, str]]:
    """Any small numbers lie among any others, so a column of them must also be named for it."""
    own_key = [name] == table.key
    plain, stem = keys.letters_of(name), keys.stem_of(name)
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", (stem and name[: len(stem)]) or name)
    for other in tables:
        if other.key_cells is None or (other is table and own_key):
            continue
        inside = int(cells.is_in(other.key_cells.implode()).sum())
        share = inside / len(cells) if len(cells) else 1
        key, key_stem = keys.letters_of(other.key[0]), keys.stem_of(other.key[0])
        named = keys.is_named_for(other.name, stem or name) or bool(
            stem and any(keys.is_named_for(other.name, word) for word in words[-1:])
        )
        named |= bool(key_stem and plain.endswith(key) and not own_key)
        if named and share >= 0.5:
            yield 3 + keys.is_named_for(other.name, stem or name), share, other.name
        elif own_key or share < 0.95 or not inside:
            continue
        elif other is table and _SAME_TABLE.search(plain):
            yield 2, share, other.name
        elif inside >= 3 and cells.cast(pl.Float64, strict=False).null_count() > len(cells) / 2:
            yield 1, share, other.name
        elif 2 * inside >= min(len(other.key_cells), _SAMPLE) and (
            len(start := "".join(words[:1]).lower()) >= 4 and other.name.lower().startswith(start)
        ):
            yield 0, share, other.name


def _type_of(table: _Table) -> str:
    stem = keys.stem_of(table.key[0]) if len(table.key) == 1 else None
    kind = stem if stem and keys.is_named_for(table.name, stem) else table.name.lower()
    return re.sub(r"[:=]", "_", kind)


def _given_kinds(options: ReadOptions, by_name: dict[str, _Table]) -> dict[str, list[str]]:
    given: dict[str, list[str]] = {}
    for text in (*options.kinds, *(f"{name}=ignore" for name in options.ignore_columns)):
        owners = [name for name in by_name if text.lower().startswith(f"{name}.")]
        if not owners:
            names = ", ".join(table.name for table in by_name.values())
            raise KgsqlError(
                f"{text}: with --all-tables, write TABLE.COLUMN. The tables are {names}."
            )
        owner = max(owners, key=len)
        given.setdefault(by_name[owner].name, []).append(text[len(owner) + 1 :])
    return given


def _with_keys(table: _Table, by_name: dict[str, _Table], given: list[str]) -> Source:
    links = (
        f"{','.join(own)}=link:{_type_of(by_name[target.lower()])}"
        for own, (target, _) in table.links.items()
    )
    options = dataclasses.replace(
        table.source.options,
        key=f"{','.join(table.key)}:{_type_of(table)}",
        kinds=(*links, *given),
        ignore_columns=(),
    )
    return dataclasses.replace(table.source, options=options)
