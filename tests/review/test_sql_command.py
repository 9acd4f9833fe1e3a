import duckdb
import pytest

from kgsql import KgsqlError, Workbench


@pytest.fixture(scope="module")
def borrowed(tmp_path_factory):
    """A workbench on its caller's connection, which can write."""
    facts = tmp_path_factory.mktemp("sql") / "facts.tsv"
    facts.write_text("a\tr\tb\n")
    connection = duckdb.connect()
    connection.execute("CREATE TABLE mine AS SELECT 'a' AS name; CREATE TEMP TABLE t AS SELECT 1 n")
    bench = Workbench(connection)
    bench.load(facts)
    return bench, connection


def test_views_join_with_own_tables_and_the_search_path_is_restored(borrowed):
    bench, connection = borrowed
    assert bench.sql("SELECT tail FROM triples JOIN mine ON name = head").rows() == [("b",)]
    with pytest.raises(duckdb.CatalogException):
        connection.execute("FROM triples")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM mine",
        "SELECT 1; COMMIT; DELETE FROM mine",
        "WITH gone AS (DELETE FROM mine RETURNING *) FROM gone",
        "WITH one AS (SELECT 'b') INSERT INTO mine FROM one",
        "EXPLAIN ANALYZE DELETE FROM mine",
        "COPY mine TO '{folder}/out.csv'",
        "WITH done AS /* c */ (COPY mine TO '{folder}/out.csv') FROM done",
        "EXPLAIN (ANALYZE) COPY mine TO '{folder}/out.csv'",
        "EXPORT DATABASE '{folder}/out'",
        "ATTACH '{folder}/out.duckdb'",
        "SET threads = 1",
    ],
)
def test_without_write_nothing_changes(borrowed, tmp_path, query):
    bench, connection = borrowed
    with pytest.raises(KgsqlError, match="--write"):
        bench.sql(query.format(folder=tmp_path))
    assert connection.sql("FROM mine").fetchall() == [("a",)]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "query",
    [
        "-- é\n(SELECT 'as (copy ' AS \"copy\");",
        "DESCRIBE mine",
        "EXPLAIN ANALYZE FROM t",
        "PIVOT mine ON name",
        "SELECT 1 AS a, 2 AS a, INTERVAL 1 DAY AS i",
    ],
)
def test_every_kind_of_reading_is_allowed(borrowed, query):
    assert borrowed[0].sql(query).height == 1


def test_a_write_is_one_transaction_and_lands_in_the_users_schema(borrowed):
    bench, connection = borrowed
    with pytest.raises(KgsqlError, match="nowhere"):
        bench.sql("DELETE FROM mine; FROM nowhere", write=True)
    bench.sql("CREATE TABLE copied AS FROM mine", write=True)
    assert connection.sql("FROM main.copied").fetchall() == [("a",)]


def test_the_callers_open_transaction_survives(borrowed):
    bench, connection = borrowed
    connection.execute("BEGIN; INSERT INTO t VALUES (2)")
    with pytest.raises(KgsqlError, match="transaction open"):
        bench.sql("SELECT 1")
    connection.commit()
    assert connection.sql("SELECT count(*) FROM t").fetchall() == [(2,)]
