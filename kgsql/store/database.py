"""Opening the DuckDB file, and the one place that runs SQL."""

from __future__ import annotations

import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.store import files, schema, user_views
from kgsql.store.resources import UNLIMITED, Resources
from kgsql.store.sql_text import quote_identifier as quote_identifier
from kgsql.store.sql_text import quote_text as quote_text
from kgsql.store.sql_text import read_sql as read_sql

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa


class Store:
    """An open connection. Keyword arguments of its methods are bound to `$name` in the SQL."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        resources: Resources = UNLIMITED,
        path: Path | None = None,
    ) -> None:
        """`path` is the file that the user named. The connection may be to its draft or copy."""
        self.connection, self.resources, self.path = connection, resources, path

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
                registered.callback(self._unregister, name)
            yield

    def _unregister(self, name: str) -> None:
        # An aborted transaction refuses this too, which would hide what aborted it.
        with suppress(duckdb.TransactionException):
            self.connection.unregister(name)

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

    def in_transaction(self) -> bool:
        """Whether the connection's owner has begun one. A second BEGIN would abort it."""
        try:
            return self.value("SELECT txid_current()") == self.value("SELECT txid_current()")
        except duckdb.TransactionException:  # It has failed, and waits for its rollback.
            return True

    def refuse_open_transaction(self) -> None:
        if self.in_transaction():
            raise KgsqlError(
                "The connection has a transaction open. Commit it or roll it back first."
            )

    @contextmanager
    def transaction(self, *, read_only: bool = False) -> Iterator[None]:
        """An error in the block leaves the database as it was."""
        self.refuse_open_transaction()
        self.run("BEGIN TRANSACTION READ ONLY" if read_only else "BEGIN")
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        self.run("ROLLBACK" if read_only else "COMMIT")


class Database:
    """A file that is open only while it is used, or a connection that the caller keeps open."""

    def __init__(
        self,
        target: str | os.PathLike[str] | duckdb.DuckDBPyConnection,
        resources: Resources = UNLIMITED,
        wait: float | None = None,
    ) -> None:
        """`wait` is the most seconds to wait for another process that holds the file."""
        if target == ":memory:":
            target = duckdb.connect(config=files.NO_DOWNLOADS)
            _configure(Store(target, resources))
        self.resources, self.wait = resources, wait
        self.borrowed = target if isinstance(target, duckdb.DuckDBPyConnection) else None
        self.path = None if isinstance(target, duckdb.DuckDBPyConnection) else files.path_of(target)
        self.name = (
            os.path.expanduser(target) if isinstance(target, str | os.PathLike) else "the database"
        )
        self._copy: tuple[object, Path] | None = None

    @contextmanager
    def read(self) -> Iterator[Store]:
        with self.open(read_only=True) as store:
            self._require_graph(store)
            yield store

    @contextmanager
    def write(
        self, *, create: bool = False, patient: bool = False, wait: float | None = None
    ) -> Iterator[Store]:
        """One transaction: an error in the block leaves the database as it was.

        Work that would be lost otherwise is `patient`: it waits as long as the file is held.
        """
        with (
            self.open(read_only=False, create=create, wait=math.inf if patient else wait) as store,
            store.transaction(),
        ):
            if create and not store.exists():
                schema.create(store.connection, self.name)
            self._require_graph(store)
            yield store

    @contextmanager
    def scratch(self) -> Iterator[Store]:
        """An empty store in memory, which spills to a temporary folder."""
        with (
            tempfile.TemporaryDirectory(prefix="kgsql-") as folder,
            duckdb.connect(config={**files.NO_DOWNLOADS, "temp_directory": folder}) as connection,
            _explained_errors(self.name),
        ):
            store = Store(connection, self.resources)
            _configure(store)
            schema.create_tables(connection)
            yield store

    @contextmanager
    def open(
        self, *, read_only: bool, create: bool = False, wait: float | None = None
    ) -> Iterator[Store]:
        """A connection with no transaction. A graph in it has today's format."""
        with _explained_errors(self.name):
            if self.path and create and not self.path.exists():
                with files.new_file(self.path) as connection:
                    store = Store(connection, self.resources, self.path)
                    _configure(store)
                    yield store
                return
            wait = self.wait if wait is None else wait
            with self._connected(self.path, read_only, wait) as store:
                if not (self._outdated(store) and read_only and self.path):
                    self._migrate(store)
                    yield store
                    return
            with self._connected(self._migrated_file(), read_only, wait) as store:
                yield store

    @contextmanager
    def as_a_source(self) -> Iterator[Store]:
        """Read-only and as it is: a source is never changed, not even by a migration."""
        with _explained_errors(self.name), self._connected(self.path, True, self.wait) as store:
            yield store

    @contextmanager
    def through(self, connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
        """For the length of the block, use a connection to this database that is open already."""
        own = self.path, self.borrowed
        self.path, self.borrowed = None, connection
        try:
            yield
        finally:
            self.path, self.borrowed = own

    def version(self) -> object:
        """Changes when a write may have changed what the model answers."""
        if self.path:
            return [(s.st_mtime_ns, s.st_size) for s in map(Path.stat, files.parts(self.path))]
        with self.read() as store:
            return store.rows(
                "FROM kgsql_store.meta UNION ALL SELECT 'labels', sum(hash(labels))::VARCHAR "
                "FROM kgsql_store.labels ORDER BY ALL"
            )

    @contextmanager
    def _connected(self, path: Path | None, read_only: bool, wait: float | None) -> Iterator[Store]:
        with ExitStack() as stack:
            if path:
                connection, shared = files.connect_when_free(path, read_only, wait)
                stack.enter_context(connection)
            else:
                assert self.borrowed
                connection, shared = self.borrowed, True
            store = Store(connection, self.resources, self.path)
            if shared:
                stack.enter_context(files.without_downloads(connection))
            if path:
                _configure(store, limits=not shared)
            yield store

    def _outdated(self, store: Store) -> bool:
        if not store.exists():
            return False
        version = int(store.meta("format_version") or 0)
        if version > schema.FORMAT_VERSION:
            raise KgsqlError(
                f"{self.name} has format {version}, and this kgsql reads formats up to "
                f"{schema.FORMAT_VERSION}. Upgrade kgsql to open it."
            )
        return version < schema.FORMAT_VERSION

    def _migrate(self, store: Store, quietly: bool = False) -> None:
        if self._outdated(store):
            views = user_views.with_a_star(store.connection)
            with store.transaction():
                schema.migrate(store.connection, self.name)
            user_views.define_again(store.connection, views)
            if not quietly:
                log.info("Upgraded %s to format %d.", self.name, schema.FORMAT_VERSION)

    def _migrated_file(self) -> Path:
        """The file itself or, if it cannot be written just now, a temporary copy."""
        assert self.path
        with ExitStack() as stack:
            try:
                store = stack.enter_context(self._connected(self.path, read_only=False, wait=0))
            except KgsqlError:
                pass
            else:
                self._migrate(store)
                return self.path
        if not self._copy or self._copy[0] != self.version():
            log.info("%s has an older format and cannot be written, so a copy is read.", self.name)
            folder = tempfile.mkdtemp(prefix="kgsql-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            with self._connected(self.path, read_only=True, wait=self.wait):  # Keeps writers out.
                version, copy = self.version(), files.copy(self.path, Path(folder))
            with self._connected(copy, read_only=False, wait=0) as store:
                self._migrate(store, quietly=True)
            self._copy = version, copy
        return self._copy[1]

    def _require_graph(self, store: Store) -> None:
        if not store.exists():
            raise KgsqlError(f"{self.name} holds no graph yet. Add one with `kgsql load FILE`.")


def _configure(store: Store, limits: bool = True) -> None:
    """The `limits` on threads and memory hold for all of a process's connections to one file."""
    settings = store.resources.duckdb_settings() if limits else {}
    settings["python_enable_replacements"] = "false"
    # In Jupyter without ipywidgets the bar is off, and even setting it to false is an error.
    if store.value("SELECT current_setting('enable_progress_bar')"):
        settings["enable_progress_bar"] = "false"
    for name, value in settings.items():
        store.run(f"SET {name} = {quote_text(value)}")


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
    except duckdb.Error as error:
        if "read-only mode" not in str(error):
            raise
        raise KgsqlError(
            f"This changes {name}, and the connection only reads. Open it for writing."
        ) from None
