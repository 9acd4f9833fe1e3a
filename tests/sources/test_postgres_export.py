import polars as pl
import pytest

from kgsql import KgsqlError

pytestmark = pytest.mark.slow
PAIRS = "SELECT head, tail FROM triples"


@pytest.fixture
def export(graph, postgres):
    graph.load(pl.DataFrame({"head": ["7"], "relation": ["r"], "tail": ["seven"]}))
    address = postgres.address_with_password
    return lambda table, what=PAIRS: graph.export(what, address, table=table, replace=True)


@pytest.mark.parametrize(
    "target",
    [
        "CREATE VIEW target AS SELECT head, tail FROM precious",
        "CREATE TABLE target (head text, tail text); ALTER TABLE precious INHERIT target",
        "CREATE TABLE target (head text PRIMARY KEY, tail text); INSERT INTO target VALUES ('x'); "
        "ALTER TABLE precious ADD FOREIGN KEY (head) REFERENCES target ON DELETE CASCADE",
    ],
)
def test_replace_changes_no_other_table(export, postgres, target):
    postgres.sql(f"CREATE TABLE precious AS SELECT 'x' AS head, 'y' AS tail; {target}")
    with pytest.raises(KgsqlError, match="Name another"):
        export("target")
    assert postgres.sql("SELECT * FROM precious") == [("x", "y")]


def test_the_same_columns_in_another_order_or_type_keep_the_table(export, postgres):
    postgres.sql("CREATE TABLE t (tail char(5), head int); GRANT SELECT ON t TO PUBLIC")
    identity = "SELECT oid, relacl FROM pg_class WHERE relname = 't'"
    before = postgres.sql(identity)
    export("t")
    for unfit in ("SELECT 0.5 AS head, 'a' AS tail", "SELECT 1 AS head, 'too long' AS tail"):
        with pytest.raises(KgsqlError, match="Nothing was changed"):
            export("t", unfit)
    assert postgres.sql("SELECT * FROM t") == [("seven", "7")]
    assert postgres.sql(identity) == before


def test_a_table_that_a_source_reads_is_no_target(export, graph, postgres):
    postgres.sql("CREATE TABLE links AS SELECT 'x' AS head, 'r' AS relation, 'y' AS tail")
    graph.load(postgres.address_with_password, table="public.links")
    with pytest.raises(KgsqlError, match="known facts"):
        export("links")
