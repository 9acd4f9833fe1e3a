import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kgsql import KgsqlError, Workbench

SHOP = """
CREATE TABLE own.orders (id INTEGER, customer_id INTEGER, productID BIGINT, note VARCHAR);
INSERT INTO own.orders VALUES (1, 7, 7, 'first'), (2, NULL, 8, 'second');
CREATE TABLE own."a.b ""c" AS SELECT 'O''Brien' AS subject, 'r' AS predicate, 7 AS object;
"""
WIDE = {"key": "id:order", "columns": ["by=customer_id", "productID"], "label_column": "note"}
ORDER_FACTS = {
    ("order:1", "by", "customer:7"),
    ("order:1", "productID", "product:7"),
    ("order:2", "productID", "product:8"),
}
COLUMNS = {"head": ["a", "b"], "relation": ["r", "r"], "tail": [7, None]}


@pytest.fixture
def shop(graph):
    graph.connection.execute(SHOP)
    return graph


def test_a_wide_table_gives_typed_keys_that_join_back(shop):
    assert shop.load(table="own.orders", **WIDE).rows() == [("own.orders", 4, 3, 0, 1, 0)]
    assert shop.facts() == ORDER_FACTS
    assert shop.rows("""
        SELECT o.note, e.label, t.tail FROM kgsql.triples AS t
        JOIN kgsql.entities AS e ON e.name = t.head AND e.type = 'order'
        JOIN own.orders AS o ON o.id::VARCHAR = e.key
        WHERE t.relation = 'by'
    """) == [("first", "first", "customer:7")]


def test_the_same_table_saved_by_pandas_under_other_headers_gives_the_same_facts(graph, write):
    text = "ID,Customer Id,product_id,Note\n1,7.0,7,first\n2,,8,second\n"
    graph.load(write("orders.csv", text), **WIDE)
    assert graph.facts() == ORDER_FACTS
    assert graph.rows("SELECT key FROM kgsql.entities WHERE type = 'customer'") == [("7",)]


def test_tables_with_odd_names_and_queries_are_read(shop):
    shop.load(table='own."a.b ""c"')
    shop.load(query="SELECT id, productID FROM own.orders -- pairs", relation="of")
    assert shop.facts() == {("O'Brien", "r", "7"), ("1", "of", "7"), ("2", "of", "8")}


def test_another_duckdb_file_is_read_and_left_as_it_was(graph, tmp_path):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as other:
        other.execute(f"CREATE SCHEMA own; {SHOP}")
    before = path.read_bytes()
    graph.load(path, table="own.orders", **WIDE)
    assert graph.facts() == ORDER_FACTS
    assert path.read_bytes() == before
    with duckdb.connect(path) as other:
        other.execute("DELETE FROM own.orders WHERE id = 2")
    assert graph.reread_sources()["removed"].item() == 1


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS).cast({"relation": pl.Categorical}),
        pa.table(COLUMNS),
        pd.DataFrame(COLUMNS, index=[5, 3]),
        pd.DataFrame(COLUMNS).set_index("head"),
    ],
)
def test_frames_of_each_library_load_alike(graph, frame):
    assert graph.load(frame).rows() == [("frame", 2, 1, 0, 1, 0)]
    assert graph.facts() == {("a", "r", "7")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "own.order"}, "Did you mean"),
        ({"table": "own.orders"}, "Its columns are: id, customer_id"),
        ({"table": "own.orders", "key": "id", "columns": ["note"]}, "--key id:customer"),
        ({"table": "own.orders", "key": "id:order", "columns": ["nte"]}, "has no column nte"),
        ({"table": "postgresql://jo:hunter2@db/x"}, "^(?!.*hunter2).*Give the address first"),
        ({"query": "DELETE FROM own.orders"}, "one SELECT"),
        ({"query": "SELECT 1, 2, 3; DROP TABLE own.orders"}, "one SELECT"),
        ({"query": "WITH d AS (DELETE FROM own.orders RETURNING *) SELECT 1, 2, 3"}, "modifying"),
        ({"query": "SELECT note::INT, 1, 2 FROM own.orders"}, "Could not convert"),
    ],
)
def test_a_mistaken_table_or_query_is_refused_and_harms_nothing(shop, options, message):
    with pytest.raises(KgsqlError, match=message):
        shop.load(**options)
    assert len(shop.rows("FROM own.orders")) == 2
    assert shop.rows("SELECT current_setting('search_path')") == [("",)]
    assert not shop.rows("FROM duckdb_tables() WHERE temporary")


def outside_kgsql(connection):
    """Every other schema, object, row and setting, temporary ones included."""
    other = "WHERE database_name <> 'system' AND schema_name NOT IN ('kgsql', 'kgsql_store')"
    listed = {
        kind: connection.sql(f"SELECT schema_name, sql FROM duckdb_{kind}() {other}").fetchall()
        for kind in ("schemas", "tables", "views", "indexes", "sequences")
    }
    tables = connection.sql(f"SELECT schema_name, table_name FROM duckdb_tables() {other}")
    rows = [connection.table(f'{s}."{t}"').fetchall() for s, t in tables.fetchall()]
    return listed, rows, connection.sql("SELECT name, value FROM duckdb_settings()").fetchall()


@pytest.fixture
def warehouse(tmp_path):
    """A user's database, with tables that are named as kgsql's own are."""
    with duckdb.connect(tmp_path / "warehouse.duckdb") as connection:
        connection.execute("""
            CREATE TABLE facts AS
            SELECT 'e' || i % 40 AS head, 'r' || i % 3 AS relation, 'e' || i * 7 % 41 AS tail
            FROM range(300) AS numbers(i);
            CREATE TABLE entities AS SELECT 'mine' AS name;
            CREATE TABLE kgsql_cells AS SELECT 1 AS line;
            CREATE TABLE kgsql_copy AS SELECT 2 AS line;
            CREATE VIEW triples AS SELECT 'mine' AS head;
            CREATE TEMPORARY TABLE notes AS SELECT 3 AS line;
        """)
        yield connection


def refused(command, *arguments):
    with pytest.raises(KgsqlError):
        command(*arguments)


def test_moving_data_changes_nothing_outside_the_two_schemas(warehouse, write):
    bench, before = Workbench(warehouse), outside_kgsql(warehouse)
    for command in (
        lambda: bench.load(table="facts"),
        lambda: bench.load(write("a.csv", "a,r,b\n"), write("a.nt", "<a:a> <a:r> <a:b> .\n")),
        lambda: bench.load(write("a.jsonl", '{"id": "a", "label": "A"}'), labels=True),
        lambda: bench.load(pl.DataFrame(COLUMNS)),
        lambda: refused(bench.load, write("bad.csv", "a,r,b\nc\n")),
        lambda: bench.split(0.1),
        lambda: bench.reread_sources(),
        lambda: bench.export("triples", "out.csv"),
        lambda: refused(bench.export, "SELECT error('no')", "out.parquet"),
        lambda: bench.sources_drop("a.csv"),
    ):
        command()
        assert outside_kgsql(warehouse) == before


@pytest.mark.slow
def test_learning_changes_nothing_outside_the_two_schemas(warehouse, write):
    bench, before = Workbench(warehouse), outside_kgsql(warehouse)
    for command in (
        lambda: bench.load(table="facts"),
        lambda: bench.split(0.1),
        lambda: bench.add_rules("r0(Y, X) :- r1(X, Y)."),
        lambda: bench.run(epochs=2, dim=8),
        lambda: bench.evaluate(),
        lambda: bench.predict(queries=write("asked.tsv", "e1\tr0\t?\n")),
        lambda: bench.score(write("scored.tsv", "e1\tr0\te2\n")),
        lambda: bench.explain("e1", "r0", "e2"),
        lambda: bench.report("report.html"),
        lambda: bench.load(query="FROM inferred_facts LIMIT 2", false=True),
        lambda: bench.refresh(),
        lambda: bench.status(),
        lambda: bench.export("evidence", "evidence.csv"),
    ):
        command()
        assert outside_kgsql(warehouse) == before
