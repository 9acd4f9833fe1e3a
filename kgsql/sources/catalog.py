"""The recorded sources: which one a load belongs to, and dropping them."""

from __future__ import annotations

import difflib
import itertools
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from kgsql.errors import KgsqlError
from kgsql.sources.options import ReadOptions
from kgsql.sources.postgres import is_address, parse_address
from kgsql.sources.source import Source
from kgsql.store.database import Store, quote_text

_OWNED_TABLES = (
    *("assertions", "source_labels", "skipped_rows", "sources"),
    *("source_values", "table_columns", "table_rows"),
)


@dataclass(frozen=True)
class Recorded:
    source_id: int
    source: Source
    snapshot: bool = False
    reviewed: bool = False
    stamp: str | None = None
    usable_rows: int = 0


def recorded_sources(store: Store) -> list[Recorded]:
    return [
        Recorded(source_id, Source(kind, name, location, ReadOptions(**json.loads(options))), *rest)
        for source_id, kind, name, location, options, *rest in store.rows(
            "SELECT source_id, kind, name, location, options, snapshot, reviewed, stamp, "
            "rows_read - rows_skipped FROM kgsql_store.sources ORDER BY source_id"
        )
    ]


def record(store: Store, entry: Recorded, rows_skipped: int) -> None:
    source = entry.source
    texts = (source.name, source.kind, source.location, source.options.to_json())
    store.run(f"DELETE FROM kgsql_store.sources WHERE source_id = {entry.source_id}")
    store.run(
        f"INSERT INTO kgsql_store.sources VALUES ({entry.source_id}, "
        f"{', '.join(map(quote_text, texts))}, {entry.snapshot}, {entry.reviewed}, "
        f"{quote_text(entry.stamp) if entry.stamp else 'NULL'}, "
        f"{entry.usable_rows + rows_skipped}, {rows_skipped}, now() AT TIME ZONE 'UTC')"
    )


def new_source_id(store: Store) -> int:
    source_id = int(store.meta("last_source_id") or 0) + 1
    store.set_meta("last_source_id", str(source_id))
    return source_id


def free_name(name: str, recorded: list[Recorded]) -> str:
    taken = {entry.source.name for entry in recorded}
    candidates = itertools.chain([name], (f"{name}#{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def find_earlier(
    new: Recorded, recorded: list[Recorded], *, named: bool, replace: bool
) -> Recorded | None:
    """The source that a load adds to or replaces, if there is one."""
    name = new.source.name
    if named:
        earlier = next((entry for entry in recorded if entry.source.name == name), None)
        if earlier is None or replace or repeats(new, earlier):
            return earlier
        # A review must not vouch for the other facts of the source that it would join.
        if new.snapshot and earlier.snapshot and (earlier.reviewed or not new.reviewed):
            return earlier
        raise KgsqlError(
            f"A source named {name} exists, and was read from elsewhere or with other options. "
            "Pass --replace to replace it, or choose another --name."
        )
    if repeated := [entry for entry in recorded if repeats(new, entry)]:
        return repeated[0]
    if not replace:
        return None
    alike = [entry for entry in recorded if _origin(entry) == _origin(new)]
    anonymous = new.source.kind in ("stdin", "frame") or new.source.options.query
    if len(alike) > 1 or (anonymous and new.snapshot) or (anonymous and not alike):
        raise KgsqlError(
            "Say with --name which source to replace. `kgsql sources list` shows them."
        )
    return alike[0] if alike else None


def drop(store: Store, names: Sequence[str]) -> list[str]:
    """Drop sources by name, by path, or by the folder that they were loaded from."""
    recorded = recorded_sources(store)
    dropped = {e.source_id: e.source.name for name in names for e in _matching(name, recorded)}
    for table in _OWNED_TABLES:
        store.run(f"DELETE FROM kgsql_store.{table} WHERE source_id IN {list(dropped)}::INTEGER[]")
    return list(dropped.values())


def _origin(entry: Recorded) -> tuple[str | None, ...]:
    source = entry.source
    return source.kind, source.location, source.options.table, source.options.query


def repeats(new: Recorded, earlier: Recorded) -> bool:
    """Snapshots repeat only if they hold the same rows, so that each can be undone alone."""
    return (
        _origin(new) == _origin(earlier)
        and new.source.options.meaning() == earlier.source.options.meaning()
        and (new.stamp == earlier.stamp or not new.snapshot)
    )


def _matching(name: str, recorded: list[Recorded]) -> list[Recorded]:
    path = os.path.abspath(name)
    if is_address(name):
        name = path = parse_address(name).public
    found = (
        [entry for entry in recorded if entry.source.name == name]
        or [entry for entry in recorded if entry.source.name.startswith(name.rstrip("/") + "/")]
        or [entry for entry in recorded if entry.source.location == path]
        or [entry for entry in recorded if os.path.dirname(entry.source.location) == path]
    )
    if not found:
        close = difflib.get_close_matches(name, [entry.source.name for entry in recorded], n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise KgsqlError(f"No source is named {name}.{hint} `kgsql sources list` shows them.")
    return found
