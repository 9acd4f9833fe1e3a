import pytest


def test_positions_in_lists_tables_and_hints_are_translated():
    pytest.importorskip("sqlglot")
    from kgsql.spark.translation import translate

    duckdb_sql = "WITH r AS MATERIALIZED (SELECT ~relations[1] FROM kgsql_store.rules) FROM r"
    assert translate(duckdb_sql) == (
        "WITH r AS (SELECT ~ELEMENT_AT(relations, 1) FROM kgsql_store_rules) SELECT * FROM r"
    )
