"""A whole table: its key, and how each of its columns is read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources import keys, kinds
from kgsql.sources.cells import Cells, scratch_table
from kgsql.sources.columns import require_column
from kgsql.sources.headers import find_column, plain
from kgsql.sources.kinds import Profile
from kgsql.sources.meaning import listed
from kgsql.sources.source import Source
from kgsql.sources.tables import table_name_parts
from kgsql.store.database import Store, quote_text

FACT_KINDS = ("link", "category")
_ENDINGS = re.compile(r"(\.[A-Za-z][\w]{0,6})?(\.(gz|bz2|zst))?$")


@dataclass(frozen=True)
class Column:
    name: str
    positions: tuple[int, ...]  # Several, for a link to a composite key.
    kind: str  # One of `KINDS`, or `key`.
    relation: str
    tail_type: str | None = None
    in_key: bool = False
    number_sql: str = kinds.NO_NUMBER
    date_sql: str = kinds.NO_DATE


@dataclass(frozen=True)
class Table:
    name: str
    rows: str  # A scratch table of `line`, `key`, and `c0`, `c1`, ...
    type: str  # Of its rows' entities.
    columns: Sequence[Column]

    @property
    def is_relation(self) -> bool:
        """A table of two links says that they belong together, and its rows are no things."""
        return [(column.kind, column.in_key) for column in self.columns] == [("link", True)] * 2


def table_name(source: Source) -> str:
    if source.options.table:
        return table_name_parts(source.options.table)[-1]
    if source.kind == "file":
        return _ENDINGS.sub("", os.path.basename(source.location), count=1) or source.name
    return source.name


def copy_of(store: Store, cells: Cells, place: str) -> AbstractContextManager[str]:
    """A scratch table of the cells, in which a file's NULL is empty."""
    if not cells.header:
        raise KgsqlError(f"{place} has no header. Put the names of its columns in its first row.")
    names = (f"c{i}" for i in range(cells.width))
    spelt = listed(kinds.ALWAYS_EMPTY)
    copied = (f"if({c} IN {spelt}, NULL, {c}) AS {c}" if cells.from_file else c for c in names)
    definition = f"AS SELECT line, {', '.join(copied)} FROM ({cells.sql}) ORDER BY line"
    return scratch_table(store, "kgsql_table", definition)


@contextmanager
def _profiled(store: Store, cells: Cells, place: str) -> Iterator[tuple[str, list[Profile]]]:
    """A copy in which NA and the like are empty too, if they stand among numbers or dates."""
    names = [f"c{i}" for i in range(cells.width)]
    with copy_of(store, cells, place) as rows:
        profiles = [kinds.profile(store, rows, cell) for cell in names]
        if markers := sorted({marker for found in profiles for marker in found.markers}):
            log.info("%s: %s stands for an empty cell.", place, " or ".join(markers))
            emptied = (f"{c} = if({c} IN {listed(markers)}, NULL, {c})" for c in names)
            store.run(f"UPDATE {rows} SET {', '.join(emptied)}")
        if (comma := any(found.decimal_comma for found in profiles)) or markers:
            profiles = [kinds.profile(store, rows, cell, comma) for cell in names]
        yield rows, profiles


@contextmanager
def read_table(store: Store, cells: Cells, place: str, source: Source) -> Iterator[Table]:
    name = table_name(source)
    with _profiled(store, cells, place) as (rows, profiles):
        titles = _titles(cells, place, source)
        key, row_type = _key(store, rows, cells, place, source)
        chosen = _chosen_kinds(cells, place, source)
        prefix = f"{name}." if source.options.all_tables else ""
        wanted, columns = set(map(plain, source.options.categories)), []
        for positions in sorted({*((i,) for i in range(cells.width)), *chosen}):
            title, found = ",".join(titles[i] for i in positions), profiles[positions[0]]
            if positions in chosen:
                kind, tail_type = chosen[positions]
            elif positions[0] in cells.nested or list(positions) == key:
                kind, tail_type = "key" if list(positions) == key else "ignore", None
            else:
                kind, tail_type = _guess(store, name, title, found)
                asked = {plain(title), plain(f"{name}.{title}")} & wanted
                if asked and kind not in FACT_KINDS and found.may_be_category(title):
                    kind = "category"
            column = Column(
                title, positions, kind, prefix + title, tail_type, {*positions} <= {*key}
            )
            columns.append(_completed(column, found, place))
        numbered = "row_number() OVER (ORDER BY line)::VARCHAR"
        keyed = f"AS SELECT {keys.key_sql(key) if key else numbered} AS key, * FROM {rows}"
        with scratch_table(store, "kgsql_keyed", keyed) as rows:
            _require_one_row_a_key(store, rows, cells, place, [titles[i] for i in key])
            yield Table(name, rows, row_type, columns)


def _completed(column: Column, found: Profile, place: str) -> Column:
    cell, name = f"c{column.positions[0]}", column.name
    if column.kind == "number":
        return replace(column, number_sql=found.number_sql or kinds.numbers_in(cell)[0])
    if column.kind == "date":
        return replace(column, date_sql=found.date_sql or kinds.dates_in(cell)[0])
    if column.kind not in FACT_KINDS:
        return column
    if not found.fits_names:
        raise KgsqlError(
            f"{place}: the cells of {name} are too long for a {column.kind}. Pass --as {name}=text."
        )
    return replace(column, tail_type=column.tail_type or keys.stem_of(name) or name.lower())


def _titles(cells: Cells, place: str, source: Source) -> list[str]:
    titles = [title.strip() or f"column{i + 1}" for i, title in enumerate(cells.header or ())]
    numbers = sum(bool(re.fullmatch(r"-?\d+([.,]\d+)?", title)) for title in titles)
    if cells.counts_lines and not source.options.header and 2 * numbers >= len(titles):
        raise KgsqlError(
            f"{place}: the first row holds numbers, and not the names of the columns.\n"
            "Add a header, or pass --header if that row is one."
        )
    if twice := [title for i, title in enumerate(titles) if title in titles[:i]]:
        raise KgsqlError(f"{place} has two columns named {shorten(twice[0])}. Rename one.")
    return titles


def _positions(names: str, cells: Cells, place: str) -> tuple[int, ...]:
    """Of one column, or of several with commas between them."""
    whole = find_column(names, cells.header, cells.width) is not None
    parts = [names] if whole else names.split(",")
    return tuple(require_column(part.strip(), cells, place) for part in parts)


def _key(
    store: Store, rows: str, cells: Cells, place: str, source: Source
) -> tuple[list[int], str]:
    """The key's columns, and the type of the rows. Without columns, the rows are numbered."""
    name, header, given = table_name(source), cells.header or (), source.options.key or ""
    names, given_type = given, ""
    if ":" in given and find_column(given, header, 0) is None:
        names, _, given_type = given.rpartition(":")
    if names:
        key = list(_positions(names, cells, place))
    else:
        found = None if source.options.all_tables else keys.find_key(store, rows, header, name)
        key = [] if found is None else [found]
    stem = keys.stem_of(header[key[0]]) if len(key) == 1 else None
    return key, given_type or stem or name.lower()


def _chosen_kinds(
    cells: Cells, place: str, source: Source
) -> dict[tuple[int, ...], tuple[str, str | None]]:
    chosen: dict[tuple[int, ...], tuple[str, str | None]] = {}
    ignored = (f"{name}=ignore" for name in source.options.ignore_columns)
    for text in (*source.options.kinds, *ignored):
        names, _, wanted = text.rpartition("=")
        kind, _, tail_type = wanted.partition(":")
        if not names or kind not in kinds.KINDS:
            raise KgsqlError(
                f"--as {text}: write COLUMN=KIND, where KIND is one of {', '.join(kinds.KINDS)}. "
                "A link may name what it leads to, as in boss=link:employee."
            )
        positions = _positions(names, cells, place)
        if len(positions) > 1 and not (kind == "link" and tail_type):
            raise KgsqlError(f"--as {text}: only link:TYPE joins columns. Give each its own --as.")
        chosen[positions] = kind, tail_type or None
    return chosen


def _guess(store: Store, table: str, title: str, found: Profile) -> tuple[str, str | None]:
    """A column that gave facts goes on giving them, because rules may name it."""
    earlier = store.rows(
        "SELECT kind, tail_type FROM kgsql_store.table_columns "
        f"WHERE (table_name, name) = ({quote_text(table)}, {quote_text(title)}) "
        f"AND kind IN {FACT_KINDS}"
    )
    if earlier and found.fits_names:
        return earlier[0][0], earlier[0][1]
    if (stem := keys.stem_of(title)) and found.fits_names:
        loaded = f"SELECT count(*) FROM kgsql_store.entities WHERE type = {quote_text(stem)}"
        return ("link", stem) if found.repeats or store.value(loaded) else ("text", None)
    return found.kind, None


def _require_one_row_a_key(
    store: Store, rows: str, cells: Cells, place: str, key: Sequence[str]
) -> None:
    """A row that is merely repeated does no harm."""
    content = ", ".join(f"c{i}" for i in range(cells.width))
    clash = store.rows(
        f"SELECT key, min(line), max(line) FROM {rows} WHERE key IS NOT NULL GROUP BY key "
        f"HAVING min(hash({content})) <> max(hash({content})) ORDER BY 2 LIMIT 1"
    )
    if clash:
        ((value, first, last),) = clash
        raise KgsqlError(
            f"{cells.at(place, last)}: the key {shorten(value)} is also that of another row "
            f"({cells.at(place, first)}).\nName the columns that tell rows apart, as in "
            f"--key {','.join(key)},OTHER, or name each column to read with --column."
        )


def describe(table: Table) -> str:
    if table.is_relation:
        return (
            f"{table.name}: a relation from {' to '.join(str(c.tail_type) for c in table.columns)}"
        )
    key = ", ".join(c.name for c in table.columns if c.in_key and len(c.positions) == 1)
    lines = [f"{table.name}: rows of type {table.type}, keyed by {key or 'their number'}"]
    for kind in kinds.KINDS:
        names = [
            f"{c.name} → {c.tail_type}" if kind == "link" else c.name
            for c in table.columns
            if c.kind == kind
        ]
        if names:
            more = f" and {len(names) - 20} more" if len(names) > 20 else ""
            lines.append(f"  {kind:<9}{', '.join(names[:20])}{more}")
    return "\n".join(lines)
