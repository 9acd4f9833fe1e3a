"""Keeping kgsql's exports from coming back as known facts."""

from __future__ import annotations

import dataclasses
import fnmatch
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.sources.catalog import Recorded, recorded_sources
from kgsql.sources.source import Source, shortest_spelling
from kgsql.store import locations
from kgsql.store.database import Store, quote_text

_SQL_STRING = re.compile(r"'((?:[^']|'')+)'")


def record(store: Store, path: Path, holds_results: bool) -> None:
    """Results are also known by their bytes, under any name. Facts may equal a source's."""
    digest = quote_text(_digest(path)) if holds_results else "NULL"
    store.run(
        f"INSERT INTO kgsql_store.exports SELECT {quote_text(_key(store, path))}, "
        f"{path.stat().st_size}, {digest} EXCEPT FROM kgsql_store.exports"
    )


def refuse_source(store: Store, path: Path) -> None:
    """For a target that `refresh` would read and could not leave out."""
    for entry in _refreshed(store):
        if any(_matches(path, named) for named in _named_files(entry)):
            raise KgsqlError(
                f"The source {entry.source.name} reads {path}, so `refresh` would take the export "
                "for known facts. Write it elsewhere, or use `kgsql sources drop` first."
            )


def in_a_glob(store: Store, path: Path) -> bool:
    globs = (entry.source for entry in _refreshed(store) if entry.source.kind == "glob")
    return any(_matches(path, source.location) for source in globs)


def left_out_of_glob(store: Store, source: Source) -> Source:
    """The source without the exports that its pattern matches, and without the database."""
    if source.kind != "glob":
        return source
    paths = [path for path, _ in source.files()]
    exports = set() if _is_review(source) else _exports_among(store, paths, only_results=False)
    _say_so(exports)
    own = locations.database_file(store)
    parts = {path for path in paths if own and os.path.realpath(path) in (own, f"{own}.wal")}
    return dataclasses.replace(source, left_out=frozenset(map(str, exports | parts)))


def left_out_of_list(store: Store, sources: Sequence[Source]) -> Sequence[Source]:
    """A shell turns `*.csv` into names. Exported results load alone, or as a review."""
    plain = [s for s in sources if s.kind == "file" and not _is_review(s)]
    paths = [Path(source.location) for source in plain if os.path.isfile(source.location)]
    exports = _exports_among(store, paths, only_results=True)
    if len(exports) == len(sources):
        return sources
    _say_so(exports)
    return [source for source in sources if Path(source.location) not in exports]


def _is_review(source: Source) -> bool:
    return source.options.reviewed or source.options.false


def _exports_among(store: Store, paths: list[Path], only_results: bool) -> set[Path]:
    exports = store.rows("SELECT path, size, digest FROM kgsql_store.exports")
    if not exports:
        return set()
    keys = {key for key, _, digest in exports if digest or not only_results}
    sizes = {size for _, size, digest in exports if digest}
    digests = {digest for *_, digest in exports}
    return {
        path
        for path in paths
        if _key(store, path) in keys or (path.stat().st_size in sizes and _digest(path) in digests)
    }


def _say_so(exports: set[Path]) -> None:
    if exports:
        names = sorted(shortest_spelling(str(path)) for path in exports)
        shown = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        log.info("Not read, being kgsql's own export: %s. To load one, name it alone.", shown)


def _refreshed(store: Store) -> list[Recorded]:
    return [entry for entry in recorded_sources(store) if not entry.snapshot]


def _named_files(entry: Recorded) -> list[str]:
    """A source's file, and each string of its query, which may be a path or a pattern."""
    source = entry.source
    named = [] if source.kind in ("glob", "postgres", "table") else [source.location]
    if source.kind != "postgres":
        strings = _SQL_STRING.findall(source.options.query or "")
        paths = (os.path.expanduser(text.replace("''", "'")) for text in strings if "." in text)
        named += [os.path.normpath(os.path.join(entry.working_folder, path)) for path in paths]
    return named


def _matches(path: Path, pattern: str) -> bool:
    if os.path.realpath(path) == os.path.realpath(pattern):
        return True
    spellings = (os.path.abspath(path), os.path.realpath(path))
    if "**" in pattern:
        return any(fnmatch.fnmatch(s, pattern.replace(f"**{os.sep}", "*")) for s in spellings)
    return any(PurePath(spelling).match(pattern) for spelling in spellings)


def _key(store: Store, path: Path) -> str:
    return locations.relative(os.path.realpath(path), locations.database_folder(store))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
