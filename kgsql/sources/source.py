"""From what the user gives to sources: files, folders of splits, globs, databases and frames."""

from __future__ import annotations

import dataclasses
import glob
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.sources.files import COMPRESSIONS, format_of, suffix_of
from kgsql.sources.options import ReadOptions
from kgsql.sources.postgres import is_address, parse_address
from kgsql.sources.sqlite import is_sqlite
from kgsql.sources.tables import to_arrow
from kgsql.store import locations
from kgsql.store.digests import SPLITS

Kind = Literal["file", "glob", "stdin", "frame", "table", "duckdb", "sqlite", "postgres"]
_SPLIT_FILE = re.compile(r"(train|valid|validation|dev|test)(_negatives)?")
_GZIP_MARK = b"\x1f\x8b"


@dataclass(frozen=True)
class Source:
    kind: Kind
    name: str
    location: str  # An absolute path or pattern, or an address without its password.
    options: ReadOptions
    # What only this process has: a frame, the copy of standard input, an address's password.
    handle: Any = field(default=None, repr=False)
    typed: str | None = None  # The path as the user wrote it, for messages.
    left_out: frozenset[str] = frozenset()  # Files that a glob matches, and that are kgsql's own.

    def files(self) -> list[tuple[Path, str]]:
        """Each file, and what messages call it."""
        if self.kind == "stdin":
            return [(self.handle, "stdin")]
        if self.kind == "file":
            paths = [self.location]
        elif self.kind == "glob":
            paths = sorted(glob.glob(self.location, recursive=True))
        else:
            return []
        paths = [path for path in paths if os.path.isfile(path) and path not in self.left_out]
        if not paths:
            remedy = "Check the path." if self.typed else "Restore it, or use `kgsql sources drop`."
            raise KgsqlError(f"No file is at {self.typed or self.location}. {remedy}")
        return [(Path(path), shortest_spelling(path)) for path in paths]

    def stamp(self) -> str | None:
        """It changes when a file does. A database has none: it is read each time."""
        if self.kind == "stdin":
            return str(self.handle.name)  # The digest of its bytes.
        if self.kind not in ("file", "glob"):
            return None
        states = [(str(path), path.stat()) for path, _ in self.files()]
        marks = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in states]
        return hashlib.sha256(repr(marks).encode()).hexdigest()


@contextmanager
def find_sources(
    given: Sequence[Any], options: ReadOptions, own_file: Path | None = None
) -> Iterator[list[Source]]:
    """`own_file` is the database that is being loaded into."""
    if not given and not (options.table or options.query or options.all_tables):
        raise KgsqlError(
            "Nothing to read. Name a file, a folder or `-`, or give --table or --query."
        )
    with tempfile.TemporaryDirectory(prefix="kgsql-") as folder:
        if options.all_tables:
            yield [_all_tables(item, options, own_file) for item in given or [None]]
        elif options.table or options.query:
            yield [_database(item, options, own_file) for item in given or [None]]
        else:
            yield [source for item in given for source in _sources(item, options, Path(folder))]


def _database(item: Any, options: ReadOptions, own_file: Path | None) -> Source:
    name = options.table or "query"
    if not isinstance(item, str | os.PathLike | None):
        raise KgsqlError(
            "--table, --query and --all-tables read a database. Load a frame without them."
        )
    if item is not None and is_address(str(item)):
        server = parse_address(str(item))
        return Source("postgres", name, server.public, options, handle=server)
    path = None if item is None else Path(item).expanduser()
    if path is None or (own_file and path.resolve() == own_file.resolve()):
        return Source("table", name, "", options)
    kind: Kind = "sqlite" if is_sqlite(path) else "duckdb"
    return Source(kind, f"{path.name}/{name}", os.path.abspath(path), options)


def _all_tables(item: Any, options: ReadOptions, own_file: Path | None) -> Source:
    """`databases.tables_of` makes a source of each of its tables."""
    if options.table or options.key:
        raise KgsqlError(
            "--all-tables finds the tables and their keys. Leave out --table and --key."
        )
    if isinstance(item, str | os.PathLike) and not is_address(str(item)):
        path = os.path.abspath(os.path.expanduser(item))
        if os.path.isdir(path):
            return Source("file", os.path.basename(path), path, options, typed=str(item))
        if not os.path.isfile(path) or format_of(Path(path)):
            raise KgsqlError(
                f"{item} is no database or folder. Check the path, or load one table with --key."
            )
    found = _database(item, options, own_file)
    return dataclasses.replace(found, name=found.name.rpartition("/")[0])


def _sources(item: Any, options: ReadOptions, spool: Path) -> list[Source]:
    if not isinstance(item, str | os.PathLike):
        return [Source("frame", "frame", "", options, handle=to_arrow(item))]
    typed = str(item)
    if is_address(typed):
        raise KgsqlError(
            f"Say what to read from {parse_address(typed).public}: --table or --query."
        )
    if typed == "-":
        return [_stream(sys.stdin.buffer, options, spool)]
    path = os.path.abspath(os.path.expanduser(typed))
    if typed and os.path.isdir(path):
        return _splits(Path(path), typed, options)
    if typed and os.path.exists(path) and (typed == "/dev/stdin" or not os.path.isfile(path)):
        with open(path, "rb") as pipe:
            return [_stream(pipe, options, spool)]
    if not os.path.exists(path) and re.search(r"[*?[]", typed):
        pattern = os.path.join(glob.escape(os.getcwd()), os.path.expanduser(typed))
        return [Source("glob", typed, os.path.normpath(pattern), options, typed=typed)]
    if is_sqlite(Path(path)):
        raise KgsqlError(f"{typed} is a SQLite database. Pass --all-tables, --table or --query.")
    return [Source("file", os.path.basename(path), path, options, typed=typed or "''")]


def _stream(stream: BinaryIO, options: ReadOptions, spool: Path) -> Source:
    """Copied before the database is opened: `kgsql sql ... | kgsql load -` reads it meanwhile."""
    with open(spool / "stream", "w+b") as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        suffix = ".gz" if copy.read(len(_GZIP_MARK)) == _GZIP_MARK else ""
        copy.seek(0)
        digest = hashlib.file_digest(copy, "sha256").hexdigest()
    path = (spool / "stream").replace(spool / f"{digest}{suffix}")
    return Source("stdin", "stdin", "", options, handle=path)


def _splits(folder: Path, typed: str, options: ReadOptions) -> list[Source]:
    sources, ignored = [], []
    for path in sorted(folder.iterdir()):
        plain = path.with_suffix("") if path.suffix in COMPRESSIONS else path
        parts = _SPLIT_FILE.fullmatch(plain.stem.lower())
        if parts and path.is_file() and (format_of(path) or suffix_of(path) in ("", ".txt")):
            split = parts[1] if parts[1] in SPLITS else "valid"
            own = dataclasses.replace(options, split=split, false=options.false or bool(parts[2]))
            sources.append(
                Source("file", f"{folder.name}/{path.name}", str(path), own, typed=typed)
            )
        elif not path.name.startswith("."):
            ignored.append(path.name)
    if not sources:
        pattern = os.path.join(typed, "*.csv")
        raise KgsqlError(
            f"{typed} holds no train, valid or test file. Name its files, or a glob: '{pattern}'. "
            "For a folder of tables, pass --all-tables."
        )
    if options.split:
        raise KgsqlError(f"The files of {typed} name their own splits. Load it without --split.")
    if ignored:
        more = f" and {len(ignored) - 8} more" if len(ignored) > 8 else ""
        log.info("Not loaded from %s, being no split: %s%s.", typed, ", ".join(ignored[:8]), more)
    # Train comes first, so that its ids do not depend on the held-out facts.
    return sorted(sources, key=lambda s: (SPLITS.index(s.options.split), s.options.false))


def shortest_spelling(path: str) -> str:
    return min(path, locations.relative(path, os.curdir), key=len)
