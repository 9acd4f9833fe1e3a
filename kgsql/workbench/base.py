"""What every group of commands shares: the database and its settings."""

import dataclasses
import os
from typing import Any

import duckdb

from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database
from kgsql.store.names import resolve_relation
from kgsql.store.resources import Resources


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

    def _changed_settings(self, changes: dict[str, Any]) -> Settings:
        """The stored settings with the changes. A target may be given by its label."""
        with self.database.read() as store:
            settings = stages.load_settings(store).changed(changes)
            targets = {resolve_relation(store, name) for name in settings.target}
        return dataclasses.replace(settings, target=tuple(sorted(targets)))
