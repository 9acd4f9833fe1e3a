"""The commands that read results."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kgsql.review.queries import run_query
from kgsql.workbench.base import Commands

if TYPE_CHECKING:
    import polars as pl


class ReviewCommands(Commands):
    def sql(self, query: str, write: bool = False) -> pl.DataFrame:
        """Run SQL with the schema `kgsql` on the search path. It only reads, unless `write`."""
        with self.database.open(read_only=not write) as store:
            return run_query(store, query, write=write)
