"""Opening a DuckDB file that other processes use too, and creating one that others may race for."""

import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.store.sql_text import quote_text

LOCK_WAIT_SECONDS = 3.0
NO_DOWNLOADS: dict[str, Any] = {"autoinstall_known_extensions": False}
# How DuckDB reports another process's lock, on Unix and on Windows.
_LOCKED = re.compile(r"Could not set lock on file|File is already open in|used by another process")
_ADDRESS = re.compile(r"://|(^|[\s;])(password|pwd)\s*=", re.IGNORECASE)
_HOLDER = re.compile(r"(?:is held in|already open in)\s+(.*?\(PID [1-9]\d*\))")
# DuckDB opens a CSV or Parquet file as a database in memory.
_IS_A_DUCKDB_FILE = (
    "SELECT type = 'duckdb' AND path <> '' FROM duckdb_databases() "
    "WHERE database_name = current_database()"
)


class CreatedMeanwhile(KgsqlError):
    """Two commands made a new database at once, and the other one finished first."""


class InUse(KgsqlError):
    """Another process holds the file."""


def path_of(target: str | os.PathLike[str]) -> Path:
    if not os.fspath(target).strip():
        raise KgsqlError("--db is empty. Name a DuckDB file, such as kg.duckdb.")
    if _ADDRESS.search(os.fspath(target)):  # Not echoed: it may hold a password.
        raise KgsqlError(
            "--db is a DuckDB file, not an address. To read from a server, use "
            "`kgsql load ADDRESS --table NAME`."
        )
    return Path(os.path.expanduser(target)).absolute()  # The current folder may change.


def parts(path: Path) -> list[Path]:
    """The write-ahead log, if there is one, and the file."""
    return [part for part in (path.with_name(f"{path.name}.wal"), path) if part.exists()]


def copy(path: Path, folder: Path) -> Path:
    try:
        for part in parts(path):
            shutil.copyfile(part, folder / part.name)
    except OSError as error:
        raise KgsqlError(
            f"Cannot copy {path} to {folder}: {error.strerror}. Name another folder in TMPDIR."
        ) from None
    return folder / path.name


@contextmanager
def new_file(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A draft that takes the name `path` if the block succeeds. So `path` is never deleted."""
    final = path.resolve()
    try:
        folder = tempfile.TemporaryDirectory(prefix=f"{final.name}.new-", dir=final.parent)
    except OSError as error:
        raise KgsqlError(
            f"Cannot create {path}: {error.strerror}. Name a file in another folder with --db."
        ) from None
    with folder:
        draft = Path(folder.name, final.name)
        # Older clients open only files that were created in their storage format.
        config = NO_DOWNLOADS | {"storage_compatibility_version": "v1.4.0"}
        with _connect(draft, False, config) as connection:
            yield connection
            connection.execute("CHECKPOINT")
        try:
            os.link(draft, final)  # Unlike a rename, it never replaces a file.
        except OSError:
            if final.exists():
                raise CreatedMeanwhile(
                    f"Another command created {path} meanwhile, so this one changed nothing. "
                    "Run it again."
                ) from None
            draft.rename(final)  # This file system has no links.


def connect_when_free(
    path: Path, read_only: bool, wait: float | None
) -> tuple[duckdb.DuckDBPyConnection, bool]:
    """A connection, and whether the calling program has one of its own to the same file."""
    if not path.exists():
        raise KgsqlError(
            f"{path} does not exist. Name your database with --db, "
            "or create it with `kgsql load FILE`."
        )
    started, said = time.monotonic(), False
    while True:
        try:
            return _connect_beside_caller(path, read_only)
        except duckdb.Error as error:
            if "Extension " in str(error):  # DuckDB would open a SQLite file through one.
                raise _no_database(path) from None
            if not (read_only or os.access(path, os.W_OK)):
                raise KgsqlError(
                    f"{path} cannot be written. Change its permissions, or work on a copy."
                ) from None
            if not _LOCKED.search(str(error)):
                raise KgsqlError(
                    f"Cannot open {path}: {error}\nName a DuckDB file with --db. In Python, "
                    "give Workbench the connection if this program has the file open."
                ) from None
            named = _HOLDER.search(str(error))
            holder = named[1] if named else "another process"
        waited = time.monotonic() - started
        if waited >= (LOCK_WAIT_SECONDS if wait is None else wait):
            raise InUse(
                f"{path} is in use by {holder}. Close it there and try again, "
                "or wait for it with --wait SECONDS."
            )
        if waited > LOCK_WAIT_SECONDS and not said:
            reason = " The finished work is saved once it is closed there." * (wait == math.inf)
            log.info("Waiting for %s, which is in use by %s.%s", path, holder, reason)
            said = True
        time.sleep(0.1)


@contextmanager
def without_downloads(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """For a caller's connection, which gets its own setting back."""
    name = "autoinstall_known_extensions"
    changed = False
    with suppress(duckdb.InvalidInputException):  # The caller has locked the settings.
        if connection.execute(f"SELECT current_setting('{name}')").fetchall()[0][0]:
            connection.execute(f"SET GLOBAL {name} = false")
            changed = True
    try:
        yield
    finally:
        if changed:
            with connection.cursor() as beside:  # A failed transaction accepts no SET.
                beside.execute(f"SET GLOBAL {name} = true")


def _no_database(path: Path) -> KgsqlError:
    return KgsqlError(
        f"{path} holds data, and is no DuckDB database. Give it to `kgsql load`, and name "
        "the database with --db, such as kg.duckdb."
    )


def _connect_beside_caller(path: Path, read_only: bool) -> tuple[duckdb.DuckDBPyConnection, bool]:
    """A process's connections to one file must agree on their mode and their config."""
    with suppress(duckdb.ConnectionException):
        return _connect(path, read_only, NO_DOWNLOADS), False
    if read_only:
        with suppress(duckdb.ConnectionException):
            return _connect(path, True, {}), True
    return _connect(path, False, {}), True


def _connect(path: Path, read_only: bool, config: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    if path.name.split(".")[0].lower() in ("kgsql", "kgsql_store"):
        # A catalog with a schema's name would make `kgsql.x` ambiguous.
        connection = duckdb.connect(config=config)
        connection.execute(f"ATTACH {quote_text(str(path))} AS kg (READ_ONLY {read_only}); USE kg")
    else:
        connection = duckdb.connect(path, read_only=read_only, config=config)
    if not connection.execute(_IS_A_DUCKDB_FILE).fetchall()[0][0]:
        connection.close()
        raise _no_database(path)
    return connection
