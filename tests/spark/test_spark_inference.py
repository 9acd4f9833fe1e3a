import shutil

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from kgsql import KgsqlError, Workbench
from kgsql.demo import generate

pytestmark = pytest.mark.slow

TRIPLE = ["head", "relation", "tail"]
RULES = "certain :: :- citizenOf(X, A), citizenOf(X, B), A != B."


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    bench = Workbench(tmp_path_factory.mktemp("trained") / "kg.duckdb", threads=1)
    bench.load(generate(families=16)[0])
    bench.add_rules(RULES)
    bench.mine(max_body=3)
    bench.train(epochs=5, dim=16)
    return bench.database.path


def copy_of(trained, path):
    return Workbench(shutil.copy(trained, path), threads=1)


def same(one, other, order):
    assert_frame_equal(one.sort(order), other.sort(order), check_dtypes=False, abs_tol=1e-6)


def test_executors_infer_and_score_as_one_process_does(spark, trained, tmp_path):
    here, there = (copy_of(trained, tmp_path / name) for name in ("here.duckdb", "there.duckdb"))
    inferred = here.infer(top=2)
    assert len(inferred) > 100
    same(there.infer(engine="spark", top=2), inferred, TRIPLE)

    known, hidden = generate(families=16)
    shuffled = known.with_columns(pl.col("tail").shuffle(0).over("relation"))
    strange = pl.DataFrame([("nobody", "citizenOf", "Peru")], TRIPLE, orient="row")
    asked = pl.concat([hidden, shuffled, strange])
    numbered = asked.with_columns(id=pl.int_range(pl.len()))
    spark.createDataFrame(numbered.rows(), numbered.columns).repartition(4).createTempView("asked")
    counts = there.score(engine="spark", table="asked", output=tmp_path / "out")
    scored = pl.read_parquet(tmp_path / "out/scores/*.parquet")
    expected = here.score(asked).with_columns(numbered["id"])
    same(scored, expected.select(scored.columns), "id")
    assert dict(counts.rows()) == dict(expected["status"].value_counts().rows())
    assert {"known", "inferred", "unlikely", "unknown_name"} <= set(counts["status"])


def test_only_the_store_is_shipped(spark, trained, tmp_path):
    from pyspark import SparkFiles

    from kgsql.spark.model import Shipped

    with duckdb.connect(shutil.copy(trained, tmp_path / "own.duckdb")) as connection:
        connection.execute("CREATE TABLE salaries AS SELECT 1 AS amount")
        bench = Workbench(connection)
        shipped = Workbench(SparkFiles.get(Shipped.of(bench.database, spark).name))
        assert shipped.rules().equals(bench.rules())
    assert shipped.sql("FROM duckdb_tables() WHERE table_name = 'salaries'").is_empty()


def test_mistakes_name_their_remedy(spark, trained, tmp_path, monkeypatch):
    bench = copy_of(trained, tmp_path / "kg.duckdb")
    options = {"engine": "spark", "table": "nowhere", "output": tmp_path / "out"}
    for changes, message in [
        ({}, "infer --engine spark` first"),
        ({"output": None}, "needs --table and --output"),
        ({"relation": "citizenOf"}, "as it is"),
        ({"engine": "duckdb"}, "--output is for Spark"),
    ]:
        with pytest.raises(KgsqlError, match=message):
            bench.score(**options | changes)
    monkeypatch.setattr("kgsql.spark.model.__version__", "0.0.1")
    with pytest.raises(KgsqlError, match=r"An executor failed.*driver has kgsql 0\.0\.1"):
        bench.infer(engine="spark")
    assert bench.sql("FROM kgsql_store.inferred_facts").is_empty()
