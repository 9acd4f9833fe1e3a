"""Keeping a user's views readable after a migration.

DuckDB 1.4 refuses a view whose `*` has gained columns since it was defined.
"""

from contextlib import suppress
from typing import NamedTuple

import duckdb

from kgsql.store.sql_text import quote_identifier, quote_text, read_sql


class View(NamedTuple):
    oid: int
    schema: str
    name: str
    sql: str
    comment: str | None
    column_comments: list[list[str]] | None


def with_a_star(connection: duckdb.DuckDBPyConnection) -> list[View]:
    return [View(*row) for row in connection.execute(read_sql("store/star_views")).fetchall()]


def define_again(connection: duckdb.DuckDBPyConnection, views: list[View]) -> None:
    """In the same words: those of `views` that are still there, and may read kgsql's."""
    kept = {view.oid for view in with_a_star(connection)}
    ((catalog,),) = connection.execute("SELECT current_database()").fetchall()
    changed = ["kgsql."]
    for view in views:
        if view.oid in kept and any(word in view.sql.lower() for word in changed):
            changed.append(view.name.lower())
            # A view that cannot be bound just now stays as it was.
            with suppress(duckdb.Error), connection.cursor() as cursor:
                cursor.execute(f"USE {quote_identifier(catalog)}.main; BEGIN")
                cursor.execute(view.sql.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1))
                for target, text in _comments(view):
                    cursor.execute(f"COMMENT ON {target} IS {quote_text(text)}")
                cursor.execute("COMMIT")


def _comments(view: View) -> list[tuple[str, str]]:
    name = f"{quote_identifier(view.schema)}.{quote_identifier(view.name)}"
    own = [(f"VIEW {name}", view.comment)] if view.comment else []
    columns = view.column_comments or ()
    return own + [(f"COLUMN {name}.{quote_identifier(c)}", text) for c, text in columns]
