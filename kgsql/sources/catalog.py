"""The recorded sources: which one a load belongs to, and dropping them."""

from __future__ import annotations

import dataclasses
import difflib
import glob
import itertools
import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from kgsql.errors import KgsqlError
from kgsql.sources.options import ReadOptions
from kgsql.sources.postgres import is_address, parse_address
from kgsql.sources.source import Source
from kgsql.store import locations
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
    working_folder: str = field(default_factory=os.getcwd)
    note: str | None = None  # What the user should know about where it is now.


def recorded_sources(store: Store) -> list[Recorded]:
    """Each with its paths as they are now."""
    here = locations.database_folder(store)
    entries = []
    for source_id, kind, name, location, options, then, folder, *rest in store.rows(
        "SELECT source_id, kind, name, location, options, database_folder, working_folder, "
        "snapshot, reviewed, stamp FROM kgsql_store.sources ORDER BY source_id"
    ):
        source = Source(kind, name, location, ReadOptions(**json.loads(options)))
        source, note = _relocated(source, then, here)
        folders = (folder and locations.moved(folder, then, here), folder, here, os.getcwd())
        folder = next(folder for folder in folders if folder and os.path.isdir(folder))
        snapshot, reviewed, stamp = rest
        entries.append(Recorded(source_id, source, snapshot, reviewed, stamp, folder, note))
    return entries


def _relocated(source: Source, then: str | None, here: str | None) -> tuple[Source, str | None]:
    """If the database has moved, the source is beside it as before, or else where it was."""
    if not (then and here and os.path.isabs(source.location)):
        return source, None
    if then == here:
        return source, _namesake_note(source, here)
    if source.kind == "glob":
        then, here = glob.escape(then), glob.escape(here)
    beside = locations.moved(source.location, then, here)
    if beside == source.location:
        return source, None
    if _exists(source, source.location) and not _exists(source, beside):
        return source, f"{source.name} has not moved with the database, and is {source.location}."
    return dataclasses.replace(source, location=beside), None


def _namesake_note(source: Source, here: str) -> str | None:
    """A project that was copied before its upgrade cannot know that it has moved."""
    namesake = os.path.join(here, os.path.basename(source.location))
    outside = not PurePath(source.location).is_relative_to(here)
    if source.kind != "file" or not (outside and os.path.isfile(namesake)):
        return None
    if os.path.realpath(namesake) == os.path.realpath(source.location):
        return None
    return (
        f"{source.name} is {source.location}, and not {namesake}. To read that instead, "
        f"load it with --replace --name {shlex.quote(source.name)}."
    )


def _exists(source: Source, location: str) -> bool:
    if source.kind == "glob":
        return any(glob.iglob(location, recursive=True))
    return os.path.exists(location)


def record(store: Store, entry: Recorded, rows_read: int, rows_skipped: int) -> None:
    source = entry.source
    texts = (source.name, source.kind, source.location, source.options.to_json())
    stamp, *folders = (
        quote_text(text) if text else "NULL"
        for text in (entry.stamp, locations.database_folder(store), entry.working_folder)
    )
    locations.remember_first_folder(store)
    store.run(f"DELETE FROM kgsql_store.sources WHERE source_id = {entry.source_id}")
    store.run(
        f"INSERT INTO kgsql_store.sources VALUES ({entry.source_id}, "
        f"{', '.join(map(quote_text, texts))}, {entry.snapshot}, {entry.reviewed}, {stamp}, "
        f"{rows_read}, {rows_skipped}, now() AT TIME ZONE 'UTC', {', '.join(folders)})"
    )


def settle(store: Store, entry: Recorded) -> None:
    """Note that an unchanged source stays where it is, though the database has moved."""
    if here := locations.database_folder(store):
        store.run(
            f"UPDATE kgsql_store.sources SET database_folder = {quote_text(here)} "
            f"WHERE source_id = {entry.source_id}"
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
    if not name.strip():
        raise KgsqlError("The source's name is empty. `kgsql sources list` shows them.")
    path = os.path.abspath(os.path.expanduser(name))
    if is_address(name):
        name = path = parse_address(name).public
    at_path = [entry for entry in recorded if entry.source.location == path]
    found = (
        [entry for entry in recorded if entry.source.name == name]
        or [entry for entry in recorded if _group(entry.source) == name.rstrip("/\\")]
        or [entry for entry in recorded if _folder_of_splits(entry.source) == path]
    )
    if not found and len(at_path) > 1:
        names = ", ".join(entry.source.name for entry in at_path)
        raise KgsqlError(f"Several sources came from {name}: {names}. Drop them by name.")
    if not (found or at_path):
        close = difflib.get_close_matches(name, [entry.source.name for entry in recorded], n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise KgsqlError(f"No source is named {name}.{hint} `kgsql sources list` shows them.")
    return found or at_path


def _group(source: Source) -> str | None:
    """The name of a load that made several sources, each called GROUP/FILE or GROUP/TABLE."""
    group, _, own = source.name.rpartition("/")
    parts = (os.path.basename(source.location), source.options.table)
    return group if group and source.kind != "glob" and own in parts else None


def _folder_of_splits(source: Source) -> str | None:
    return os.path.dirname(source.location) if source.options.split and _group(source) else None
