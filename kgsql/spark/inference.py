"""`infer` and `score` on Spark. The executors run the same code as one process does."""

import functools
import time
from collections.abc import Iterator

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, types

from kgsql.errors import KgsqlError
from kgsql.features.lanes import Batch
from kgsql.graph.vocabulary import TRIPLE
from kgsql.inference.answers import Answerer
from kgsql.inference.stored import Reasoner
from kgsql.pipeline import infer as pipeline
from kgsql.progress import log
from kgsql.settings import Settings
from kgsql.spark.engine import SparkEngine, connect, session
from kgsql.spark.facts import NAMES, triples_table
from kgsql.spark.model import Shipped
from kgsql.store import stages
from kgsql.store.database import Database

TASKS_FOR_A_CORE = 8  # Batches differ much in cost, so small tasks even the load.
SCORES = {
    "probability": pa.float64(),
    "embedding_score": pa.float64(),
    "rule_score": pa.float64(),
    "status": pa.string(),
}


def infer(database: Database, settings: Settings) -> None:
    """The executors answer the questions. The joint step and the audit follow on the driver."""
    with session() as spark:

        def ask(batches: list[Batch]) -> list[pl.DataFrame]:
            context = spark.sparkContext
            answer = functools.partial(_answer, Shipped.of(database, spark), settings)
            tasks = min(len(batches), TASKS_FOR_A_CORE * context.defaultParallelism)
            return context.parallelize(batches, tasks).map(answer).collect() if tasks else []

        pipeline.infer(database, settings, ask=ask)


def _answer(model: Shipped, settings: Settings, batch: Batch) -> pl.DataFrame:
    def read(database: Database) -> Reasoner:
        with database.read() as store:
            return Reasoner.read(database, store, settings, new_reviews=True)

    return model.read(f"reasoner with {settings}", read).answer(batch)


def score(database: Database, table: str, output: str) -> pl.DataFrame:
    """Write the table's rows with their scores to `output`, and count the rows of each status."""
    started = time.monotonic()
    with database.read() as store:
        stages.require(store, "train")
        stages.warn_if_stale(store, "train")
        if store.meta("inferred_run") != store.meta("run_id"):
            raise KgsqlError(
                "A probability depends on its rivals, which this model has not inferred yet. "
                "Run `kgsql infer --engine spark` first."
            )
    with connect(output) as engine:
        rows = triples_table(engine, table)
        engine.claim_output()
        scored = engine.write("scores", _scored(engine, database, rows))
        counts = scored.groupBy("status").count().withColumnRenamed("count", "triples")
        summary = pl.DataFrame(counts.toArrow()).sort("status")
    log.info(
        f"Scored {summary['triples'].sum():,} triples in {time.monotonic() - started:.1f} s. "
        f"They are in {engine.output}/scores."
    )
    return summary


def _scored(engine: SparkEngine, database: Database, rows: DataFrame) -> DataFrame:
    """Other columns come along, since a table on Spark has no order to join by."""
    others = [column for column in rows.columns if column.lower() not in (*TRIPLE, *SCORES)]
    rows = rows.selectExpr(*NAMES, *("`{}`".format(name.replace("`", "``")) for name in others))
    added = [
        types.StructField(name, types.StringType() if kind == pa.string() else types.DoubleType())
        for name, kind in SCORES.items()
    ]
    score_batches = functools.partial(_score, Shipped.of(database, engine.session))
    return rows.mapInArrow(score_batches, types.StructType([*rows.schema, *added]))


def _score(model: Shipped, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        answerer = model.read("answerer", Answerer)
        scores = answerer.score(pl.DataFrame(batch.select(TRIPLE)), quietly=True)
        for name, kind in SCORES.items():
            batch = batch.append_column(name, scores[name].rechunk().to_arrow().cast(kind))
        yield batch
