"""What every group of commands shares: the database."""

import os

import duckdb

from kgsql.store.database import Database, Resources


class Commands:
    def __init__(
        self,
        db: str | os.PathLike[str] | duckdb.DuckDBPyConnection | None = None,
        *,
        threads: int | None = None,
        memory_limit: str | None = None,
    ) -> None:
        """Work on a DuckDB file (by default `$KGSQL_DB`, or `kg.duckdb`) or an open connection."""
        target = db or os.environ.get("KGSQL_DB") or "kg.duckdb"
        self.database = Database(target, Resources(threads, memory_limit))
