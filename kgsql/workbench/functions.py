"""`probability()` and `best_answer()`: the model as SQL functions on a connection."""

from __future__ import annotations

import copy
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import duckdb

from kgsql.errors import KgsqlError
from kgsql.store.database import Database, quote_identifier
from kgsql.workbench.answers import warm_answerer

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

    from kgsql.inference.answers import Answerer
    from kgsql.workbench import Workbench

TYPES = {"probability": "DOUBLE", "best_answer": "VARCHAR"}
MOST_ROWS_REHEARSED = 200_000
LACKS_A_FUNCTION = re.compile(rf"Function with name \"?({'|'.join(TYPES)})\"? does not exist", re.I)


class ModelFunctions:
    """DuckDB calls each with 2,048 rows at a time, from any of its threads."""

    def __init__(self, answerer: Callable[[], Answerer]) -> None:
        self.answerer, self._lock = answerer, threading.Lock()
        self._noted: dict[str, list[pl.DataFrame]] | None = None
        self._answered: dict[str, pl.DataFrame] = {}

    def register(self, connection: duckdb.DuckDBPyConnection) -> None:
        call = self._call
        # Without annotations the arguments may have any type, as keys do.
        functions: dict[str, Any] = {
            "probability": lambda h, r, t: call("probability", head=h, relation=r, tail=t),
            "best_answer": lambda h, r: call("best_answer", head=h, relation=r),
        }
        for name, function in functions.items():
            options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
            connection.create_function(name, function, None, duckdb.dtype(TYPES[name]), **options)

    def rehearse(self, run: Callable[[], object]) -> None:
        """Run a query once only to note what it asks, and answer all that together.

        The model pays for each relation in a batch, so one large batch is several times faster.
        """
        import polars as pl

        noted: dict[str, list[pl.DataFrame]] = {}
        self._noted = noted
        with suppress(KgsqlError):  # The real run reports any mistake.
            run()
        self._noted = None
        for name, batches in noted.items():
            self._answered[name] = self._answer(name, pl.concat(batches).unique())

    def _call(self, name: str, **cells: pa.Array) -> pa.Array:
        import polars as pl

        asked = pl.DataFrame({key: pl.Series(cell).cast(pl.String) for key, cell in cells.items()})
        with self._lock:
            if self._noted is not None:
                self._noted.setdefault(name, []).append(asked)
                if sum(map(len, self._noted[name])) > MOST_ROWS_REHEARSED:
                    raise KgsqlError("The rehearsal has heard enough.")
                return pl.repeat(None, len(asked), dtype=pl.Float64, eager=True).to_arrow()
            answers = self._answered.get(name)
            if answers is None or len(asked.join(answers, list(cells), "anti", nulls_equal=True)):
                answers = self._answer(name, asked.unique())
            joined = asked.join(
                answers, list(cells), "left", nulls_equal=True, maintain_order="left"
            )
            return joined["answer"].to_arrow()

    def _answer(self, name: str, asked: pl.DataFrame) -> pl.DataFrame:
        from kgsql.inference.queries import best_answers, probabilities

        ask = probabilities if name == "probability" else best_answers
        return asked.with_columns(answer=ask(self.answerer(), asked))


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
def with_functions(
    answerer: Answerer, connection: duckdb.DuckDBPyConnection
) -> Iterator[ModelFunctions]:
    """For the length of the block."""
    with _cursor(connection) as cursor, answerer.database.through(cursor), ExitStack() as stack:
        functions = ModelFunctions(lambda: answerer)
        functions.register(connection)
        for name in TYPES:
            stack.callback(connection.remove_function, name)
        yield functions


def _cursor(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """The connection will be busy with the very query that calls, so the model needs another."""
    cursor = connection.cursor()
    ((catalog,),) = connection.sql("SELECT current_database()").fetchall()
    return cursor.execute(f"USE {quote_identifier(catalog)}")
