"""SQL in DuckDB's dialect to SQL in Spark's."""

import sqlglot
from sqlglot import exp


def translate(sql: str) -> str:
    """The table `kgsql_store.x` becomes the view `kgsql_store_x`."""
    tree = sqlglot.parse_one(sql, "duckdb")
    for table in tree.find_all(exp.Table):
        if table.db == "kgsql_store":
            table.set("this", exp.to_identifier(f"kgsql_store_{table.name}"))
            table.set("db", None)
    for step in tree.find_all(exp.CTE):
        step.set("materialized", None)
    # Spark's brackets count from 0, and sqlglot shifts an index only where it knows the types.
    for item in list(tree.find_all(exp.Bracket)):
        item.replace(exp.Anonymous(this="element_at", expressions=[item.this, *item.expressions]))
    return tree.sql("spark", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
