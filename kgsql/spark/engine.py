"""A Spark session that runs the compiler's SQL, and keeps its tables as Parquet."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from py4j.protocol import Py4JError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession, is_remote

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.spark.translation import translate

MANIFEST = "manifest"
_PYTHON_ERROR = re.compile(r"^(?:kgsql\.errors\.)?(\w+Error: .*)$", re.MULTILINE)


class SparkEngine:
    """`output` is a folder that every executor can write. Its subfolder `work` is scratch."""

    def __init__(self, session: SparkSession, output: str) -> None:
        self.session, self.output = session, output.rstrip("/")

    def query(self, sql: str) -> DataFrame:
        translated = translate(sql)
        log.debug("%s", translated)
        return self.session.sql(translated)

    def frame(self, sql: str, /) -> pl.DataFrame:
        """Collect a small result, such as one row for each rule."""
        return pl.DataFrame(self.query(sql).toArrow())

    def distributed(self, rows: pl.DataFrame) -> DataFrame:
        return self.session.createDataFrame(rows.to_arrow(compat_level=pl.CompatLevel.oldest()))

    @contextmanager
    def using(self, **tables: pl.DataFrame) -> Iterator[None]:
        for name, rows in tables.items():
            self.distributed(rows).createOrReplaceTempView(name)
        try:
            yield
        finally:
            for name in tables:
                self.session.catalog.dropTempView(name)

    def define(self, name: str, rows: DataFrame) -> None:
        """Let SQL read the rows as `kgsql_store.<name>`."""
        rows.createOrReplaceTempView(f"kgsql_store_{name}")

    def keep(self, name: str, rows: DataFrame, mode: str = "overwrite") -> None:
        """The same, after computing the rows once and for all."""
        self.define(name, self.write(f"work/{name}", rows, mode))

    def write(self, name: str, rows: DataFrame, mode: str = "overwrite") -> DataFrame:
        path = f"{self.output}/{name}"
        rows.write.mode(mode).parquet(path)
        return self.session.read.schema(rows.schema).parquet(path)

    def write_manifest(self, text: str) -> None:
        self.write(MANIFEST, self.distributed(pl.DataFrame({"kgsql": [text]})).coalesce(1))

    def claim_output(self) -> None:
        """Tables are overwritten there, so the folder must be kgsql's own, or hold nothing."""
        if self._holds_files(f"{self.output}/{MANIFEST}"):
            if self.session.read.parquet(f"{self.output}/{MANIFEST}").columns == ["kgsql"]:
                return
        elif not self._holds_files(self.output):
            self.write_manifest("{}")
            return
        raise KgsqlError(
            f"{self.output} holds files that kgsql did not write. Give --output a new folder."
        )

    def _holds_files(self, path: str) -> bool:
        files = self.session.read.format("binaryFile").option("recursiveFileLookup", True)
        try:
            # Given twice, since Spark logs a stack trace for a single path that is missing.
            return bool(files.load([path, path]).inputFiles())
        except AnalysisException as error:
            if error.getCondition() != "PATH_NOT_FOUND":
                raise
            return False


@contextmanager
def session() -> Iterator[SparkSession]:
    """The active session, or a new one that Spark's own settings configure."""
    try:
        spark = SparkSession.builder.appName("kgsql").getOrCreate()
        if not is_remote() and "PYSPARK_PYTHON" not in os.environ:
            context = spark.sparkContext
            if context.master.startswith("local"):  # The `python3` on the path may lack kgsql.
                context.pythonExec = sys.executable
        yield spark
    except (PySparkException, Py4JError) as error:
        raise KgsqlError(_explained(str(error))) from None


@contextmanager
def connect(output: str) -> Iterator[SparkEngine]:
    with session() as spark:
        yield SparkEngine(spark, output)


def _explained(error: str) -> str:
    if in_python := _PYTHON_ERROR.findall(error):
        return (
            f"An executor failed: {in_python[-1]}\nEach needs memory for the model, and the "
            "driver's version of kgsql in the Python that PYSPARK_PYTHON names. "
            "Spark's log has the details."
        )
    cause = "\n".join(error.strip().splitlines()[:2]).strip()
    return (
        f"Spark failed: {cause}\nCheck any --table and --output, and that Java 17 or later is "
        "installed. Spark's log has the details."
    )
