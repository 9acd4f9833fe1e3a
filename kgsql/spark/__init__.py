"""Mining, grounding, inference and scoring on Spark.

The rules stay in the DuckDB file. To mine and ground, the facts stay on Spark, which runs the same
SQL, translated. To infer and score, each executor gets the trained model.
"""

import importlib.util
import os

from kgsql.errors import KgsqlError

ENGINES = ("duckdb", "spark")
FETCHED_SOURCE = "spark"  # What `fetch` calls the facts that it loads.

Location = str | os.PathLike[str]


def is_spark(engine: str) -> bool:
    if engine not in ENGINES:
        raise KgsqlError(f"There is no engine {engine!r}. Use {' or '.join(ENGINES)}.")
    if engine == "spark" and not all(map(importlib.util.find_spec, ("pyspark", "sqlglot"))):
        raise KgsqlError("Spark needs pyspark and sqlglot. Run: pip install 'kgsql[spark]'")
    return engine == "spark"


def spark_places(
    engine: str, table: Location | None, output: Location | None
) -> tuple[str, str] | None:
    """The table and the folder, if the engine is Spark."""
    if engine == "spark" and not (table and output):
        raise KgsqlError(
            "--engine spark needs --table and --output: the triples, and a folder for the results."
        )
    if is_spark(engine) and table and output:
        return os.fspath(table), os.fspath(output)
    if table or output:
        given = "--table" if table else "--output"
        raise KgsqlError(f"{given} is for Spark. Add --engine spark.")
    return None
