"""The trained model on Spark's executors: each gets a copy of the store, and reads it once."""

import atexit
import functools
import shutil
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pyspark import SparkFiles, TaskContext
from pyspark.sql import SparkSession, is_remote

from kgsql import __version__
from kgsql.errors import KgsqlError
from kgsql.store.database import Database, quote_identifier
from kgsql.store.resources import Resources

T = TypeVar("T")

_TABLES = (
    "SELECT table_name, sql FROM duckdb_tables() "
    "WHERE database_name = current_database() AND schema_name = 'kgsql_store'"
)
_read: dict[tuple[str, str], object] = {}  # A worker outlives its task, and keeps the last model.


@dataclass(frozen=True)
class Shipped:
    """The name of a copy of the store, which every executor can fetch."""

    name: str
    version: str

    @staticmethod
    def of(database: Database, session: SparkSession) -> "Shipped":
        if is_remote():
            raise KgsqlError("Spark Connect cannot ship the model. Use a classic Spark session.")
        context = session.sparkContext
        return _shipped(database, str(database.version()), context.applicationId, context.addFile)

    def read(self, kind: str, reader: Callable[[Database], T]) -> T:
        """On an executor: what the reader makes of the copy. `kind` tells readers apart."""
        if self.version != __version__:
            raise KgsqlError(f"The driver has kgsql {self.version}, and an executor {__version__}.")
        if (self.name, kind) not in _read:
            _read.clear()
            resources = Resources(threads=TaskContext.get().cpus())
            _read[self.name, kind] = reader(Database(SparkFiles.get(self.name), resources))
        return _read[self.name, kind]  # type: ignore[return-value]


@functools.lru_cache(maxsize=1)
def _shipped(
    database: Database, state: str, application: str, add_file: Callable[[str], None]
) -> Shipped:
    """One copy for each `state` of the database and each Spark `application`."""
    # Spark serves the file to any executor that joins later, so it stays until the process ends.
    folder = tempfile.mkdtemp(prefix="kgsql-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, f"kgsql-{uuid.uuid4().hex}.duckdb")
    # The user's own tables in the same file are none of the cluster's business.
    with database.read() as store, Database(path, database.resources).write(create=True) as copy:
        for name, definition in store.rows(_TABLES):  # A vector's type depends on the model.
            table = quote_identifier(name)
            copy.run(f"DROP TABLE IF EXISTS kgsql_store.{table}; {definition}")
            copy.insert(table, store.connection.sql(f"FROM kgsql_store.{table}").to_arrow_reader())
    add_file(str(path))
    return Shipped(path.name, __version__)
