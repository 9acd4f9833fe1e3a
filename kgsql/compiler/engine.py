"""What the generated SQL needs from the engine that runs it: DuckDB's `Store`, or Spark."""

from contextlib import AbstractContextManager
from typing import Protocol

import polars as pl


class Engine(Protocol):
    def frame(self, sql: str, /) -> pl.DataFrame:
        """The rows of a query in DuckDB's dialect."""

    def using(self, **tables: pl.DataFrame) -> AbstractContextManager[None]:
        """Let SQL read each frame by its keyword, for the length of the block."""
