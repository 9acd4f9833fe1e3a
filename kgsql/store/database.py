"""Opening the DuckDB file, and the one place that runs SQL."""

from __future__ import annotations

import functools
import importlib.resources
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.store.resources import UNLIMITED, Resources

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 3.0
SCHEMA_FILES = (
    "schema/tables",
    "schema/sources",
    "schema/values",
    "views/facts",
    "views/sources",
    "views/values",
    "views/rules",
    "views/results",
    "views/runs",
    "views/embeddings",
    "views/macros",
)


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """A string literal, for the statements that take no bound values."""
    return "'" + text.replace("'", "''") + "'"


@functools.cache
def read_sql(name: str) -> str:
    return (importlib.resources.files("kgsql.sql") / f"{name}.sql").read_text("utf-8")


class Store:
    """An open connection. Keyword arguments of its methods are bound to `$name` in the SQL."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, resources: Resources = UNLIMITED
    ) -> None:
        self.connection, self.resources = connection, resources

    def run(self, sql: str, /, **values: Any) -> None:
        self.rows(sql, **values)

    def rows(self, sql: str, /, **values: Any) -> list[tuple[Any, ...]]:
        log.debug("%s", sql)
        return self.connection.execute(sql, values or None).fetchall()

    def value(self, sql: str, /, **values: Any) -> Any:
        """The first cell of the result, or None if it has no rows."""
        rows = self.rows(sql, **values)
        return rows[0][0] if rows else None

    def arrow(self, sql: str, /, **values: Any) -> pa.Table:
        log.debug("%s", sql)
        return self.connection.sql(sql, params=values or None).to_arrow_table()

    def frame(self, sql: str, /, **values: Any) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.arrow(sql, **values))

    @contextmanager
    def using(self, **tables: pl.DataFrame | pa.Table) -> Iterator[None]:
        """Let SQL read each frame or Arrow table by its keyword, for the length of the block."""
        with ExitStack() as registered:
            for name, table in tables.items():
                self.connection.register(name, table)
                registered.callback(self.connection.unregister, name)
            yield

    def insert(self, table: str, rows: pl.DataFrame | pa.Table) -> None:
        """Append rows to a private table, by column name."""
        with self.using(kgsql_new_rows=rows):
            self.run(f"INSERT INTO kgsql_store.{table} BY NAME FROM kgsql_new_rows")

    def clear(self, *tables: str) -> None:
        for table in tables:
            self.run(f"DELETE FROM kgsql_store.{table}")

    def meta(self, key: str) -> str | None:
        value: str | None = self.value(
            f"SELECT value FROM kgsql_store.meta WHERE key = {quote_text(key)}"
        )
        return value

    def set_meta(self, key: str, value: str) -> None:
        self.run(f"DELETE FROM kgsql_store.meta WHERE key = {quote_text(key)}")
        self.run(f"INSERT INTO kgsql_store.meta VALUES ({quote_text(key)}, {quote_text(value)})")

    def exists(self) -> bool:
        return bool(
            self.value(
                "SELECT count(*) FROM duckdb_schemas() "
                "WHERE database_name = current_database() AND schema_name = 'kgsql_store'"
            )
        )

    def create(self) -> None:
        for name in SCHEMA_FILES:
            self.run(read_sql(name))
        self.set_meta("format_version", str(FORMAT_VERSION))


class Database:
    """A file that is open only while it is used, or a connection that the caller keeps open."""

    def __init__(
        self,
        target: str | os.PathLike[str] | duckdb.DuckDBPyConnection,
        resources: Resources = UNLIMITED,
    ) -> None:
        if target == ":memory:":
            target = duckdb.connect()
        self.resources = resources
        self.borrowed = target if isinstance(target, duckdb.DuckDBPyConnection) else None
        self.path = None if isinstance(target, duckdb.DuckDBPyConnection) else Path(target)
        self.name = str(self.path or "the database")

    @contextmanager
    def read(self) -> Iterator[Store]:
        with self.open(read_only=True) as store:
            self._check(store)
            yield store

    @contextmanager
    def write(self, *, create: bool = False) -> Iterator[Store]:
        """One transaction: an error in the block leaves the database as it was."""
        new_file = self.path if create and self.path and not self.path.exists() else None
        try:
            with self.open(read_only=False, create=create) as store:
                store.connection.begin()
                try:
                    if create and not store.exists():
                        store.create()
                    self._check(store)
                    yield store
                except BaseException:
                    store.connection.rollback()
                    raise
                store.connection.commit()
                new_file = None
        finally:
            if new_file:
                new_file.unlink(missing_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Store]:
        """An empty store in memory, which spills to a temporary folder."""
        with (
            tempfile.TemporaryDirectory(prefix="kgsql-") as folder,
            duckdb.connect(config={"temp_directory": folder}) as connection,
            _explained_errors(self.name),
        ):
            store = self._configured(connection)
            store.run(read_sql("schema/tables"))
            yield store

    @contextmanager
    def open(self, *, read_only: bool, create: bool = False) -> Iterator[Store]:
        """A bare connection, with no transaction and no check of the format."""
        with _explained_errors(self.name):
            if self.borrowed:
                yield Store(self.borrowed, self.resources)
                return
            assert self.path
            if not (create or self.path.exists()):
                raise KgsqlError(
                    f"{self.path} does not exist. Name your database with --db, "
                    "or create it with `kgsql load FILE`."
                )
            with _connect_when_free(self.path, read_only) as connection:
                yield self._configured(connection)

    def version(self) -> object:
        """Changes when a write may have changed what the model answers."""
        if self.path:
            files = (self.path, self.path.with_name(f"{self.path.name}.wal"))
            return [(s.st_mtime_ns, s.st_size) for s in (f.stat() for f in files if f.exists())]
        with self.read() as store:
            return store.rows(
                "FROM kgsql_store.meta UNION ALL SELECT 'labels', sum(hash(labels))::VARCHAR "
                "FROM kgsql_store.labels ORDER BY ALL"
            )

    def _configured(self, connection: duckdb.DuckDBPyConnection) -> Store:
        store = Store(connection, self.resources)
        settings = self.resources.duckdb_settings() | {"python_enable_replacements": "false"}
        # In Jupyter without ipywidgets the bar is off, and even setting it to false is an error.
        if store.value("SELECT current_setting('enable_progress_bar')"):
            settings["enable_progress_bar"] = "false"
        for name, value in settings.items():
            store.run(f"SET {name} = {quote_text(value)}")
        return store

    def _check(self, store: Store) -> None:
        if not store.exists():
            raise KgsqlError(f"{self.name} holds no graph yet. Add one with `kgsql load FILE`.")
        version = int(store.meta("format_version") or 0)
        if version > FORMAT_VERSION:
            raise KgsqlError(
                f"{self.name} has format {version}, and this kgsql reads formats up to "
                f"{FORMAT_VERSION}. Upgrade kgsql to open it."
            )


def _connect(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    # Older clients open only files that were created in their storage format.
    config: dict[str, Any] = {} if path.exists() else {"storage_compatibility_version": "v1.4.0"}
    if path.name.split(".")[0].lower() not in ("kgsql", "kgsql_store"):
        return duckdb.connect(path, read_only=read_only, config=config)
    # A catalog with a schema's name would make `kgsql.x` ambiguous.
    connection = duckdb.connect(config=config)
    mode = "(READ_ONLY)" if read_only else ""
    connection.execute(f"ATTACH {quote_text(str(path))} AS kg {mode}; USE kg")
    return connection


def _connect_when_free(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            return _connect(path, read_only)
        except duckdb.Error as error:
            holder = re.search(r"Conflicting lock is held in (.*?\(PID \d+\))", str(error))
            if not holder:
                raise KgsqlError(
                    f"Cannot open {path}: {error}\nName a DuckDB file with --db. In Python, "
                    "give Workbench the connection if this program has the file open."
                ) from None
            if time.monotonic() > deadline:
                raise KgsqlError(
                    f"{path} is in use by {holder[1]}. "
                    "Close it there, or wait for that work to end, and try again."
                ) from None
            time.sleep(0.1)


@contextmanager
def _explained_errors(name: str) -> Iterator[None]:
    """Turn the failures that come from the machine into messages."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # How DuckDB reports Ctrl-C while it runs.
            raise KeyboardInterrupt from None
        raise
    except duckdb.OutOfMemoryException as error:
        raise KgsqlError(
            f"{name}: {str(error).splitlines()[0]}\n"
            "The previous results are kept. Raise --memory-limit, or lower --threads."
        ) from None
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise KgsqlError(
            f"{name}: {error}\nThe previous results are kept. "
            "Check that the disk has room and that no other transaction is open, and try again."
        ) from None
