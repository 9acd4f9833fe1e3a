"""The cores and the memory that a command may use."""

import math
from dataclasses import dataclass
from functools import cached_property

import duckdb

from kgsql.errors import KgsqlError

DUCKDB_SHARE = 0.65  # Of the limit. The rest is for what Python holds beside it.


@dataclass(frozen=True)
class Resources:
    """None means all that the machine has."""

    threads: int | None = None
    memory_limit: str | None = None
    reserved: float = 0.0  # Bytes that DuckDB must leave.

    @cached_property
    def memory(self) -> float:
        """In bytes."""
        if not self.memory_limit:
            return math.inf
        try:
            with duckdb.connect() as parser:
                parsed = parser.execute("SELECT parse_formatted_bytes(?)", [self.memory_limit])
                return float(parsed.fetchall()[0][0])
        except duckdb.InvalidInputException:
            raise KgsqlError(
                f"--memory-limit is {self.memory_limit!r}. Give a size with a unit, such as 4GB."
            ) from None

    def duckdb_settings(self) -> dict[str, str]:
        settings = {"threads": str(int(self.threads))} if self.threads else {}
        if self.memory_limit:
            settings["memory_limit"] = (
                f"{int(min(self.memory * DUCKDB_SHARE, self.memory - self.reserved))}B"
            )
        return settings

    def require(self, job: str, needed: float, remedy: str = "") -> None:
        """Refuse work that cannot spill to disk, before it starts."""
        if needed > self.memory:
            raise KgsqlError(
                f"{job} needs about {math.ceil(needed / 1e8) / 10} GB, and --memory-limit is "
                f"{self.memory_limit}. Raise it{remedy}."
            )


UNLIMITED = Resources()
