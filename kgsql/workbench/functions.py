"""`probability()` and `best_answer()`: the model as SQL functions on a connection."""

from __future__ import annotations

import copy
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import duckdb

from kgsql.store.database import Database, quote_identifier
from kgsql.workbench.answers import warm_answerer

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

    from kgsql.inference.answers import Answerer
    from kgsql.workbench import Workbench

NAMES = ("probability", "best_answer")
LACKS_A_FUNCTION = re.compile(rf"Function with name \"?({'|'.join(NAMES)})\"? does not exist", re.I)


class ModelFunctions:
    """DuckDB calls each with some thousand rows at a time, from any of its threads."""

    def __init__(self, answerer: Callable[[], Answerer]) -> None:
        self.answerer, self._lock = answerer, threading.Lock()

    def register(self, connection: duckdb.DuckDBPyConnection) -> None:
        # Without annotations the arguments may have any type, as keys do.
        functions: dict[str, tuple[Any, str]] = {
            "probability": (
                lambda head, relation, tail: self._probability(head, relation, tail),
                "DOUBLE",
            ),
            "best_answer": (lambda head, relation: self._best_answer(head, relation), "VARCHAR"),
        }
        for name, (function, returned) in functions.items():
            options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
            connection.create_function(name, function, None, duckdb.dtype(returned), **options)

    def _probability(self, head: pa.Array, relation: pa.Array, tail: pa.Array) -> pa.Array:
        from kgsql.inference.queries import probabilities

        with self._lock:
            triples = _names(head=head, relation=relation, tail=tail)
            return probabilities(self.answerer(), triples).to_arrow()

    def _best_answer(self, head: pa.Array, relation: pa.Array) -> pa.Array:
        from kgsql.inference.queries import best_answers

        with self._lock:
            return best_answers(self.answerer(), _names(head=head, relation=relation)).to_arrow()


def offer_functions(bench: Workbench, connection: duckdb.DuckDBPyConnection) -> None:
    """For good, unless the connection has functions of these names or a failed transaction."""
    beside = copy.copy(bench)

    def answerer() -> Answerer:
        """It warns of a stale model once, and not for each batch of rows."""
        warm = beside.warm_model
        return warm[1] if warm and warm[0] == beside.database.version() else warm_answerer(beside)

    with suppress(duckdb.Error):
        beside.database = Database(_cursor(connection), bench.database.resources)
        ModelFunctions(answerer).register(connection)


@contextmanager
def with_functions(answerer: Answerer, connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """For the length of the block."""
    with _cursor(connection) as cursor, answerer.database.through(cursor), ExitStack() as stack:
        ModelFunctions(lambda: answerer).register(connection)
        for name in NAMES:
            stack.callback(connection.remove_function, name)
        yield


def _cursor(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """The connection will be busy with the very query that calls, so the model needs another."""
    cursor = connection.cursor()
    ((catalog,),) = connection.sql("SELECT current_database()").fetchall()
    return cursor.execute(f"USE {quote_identifier(catalog)}")


def _names(**columns: pa.Array) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame({name: pl.Series(cells).cast(pl.String) for name, cells in columns.items()})
