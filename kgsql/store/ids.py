"""Integer ids for names. An id is never deleted and never passes to another name."""

from kgsql.errors import KgsqlError
from kgsql.store.database import Store


def intern_entities(store: Store, names_sql: str) -> None:
    """Give an id to each new `name` of the SELECT, in the order of the alphabet."""
    store.run(
        f"""
        INSERT INTO kgsql_store.entities (id, name)
        SELECT (SELECT max(id) FROM kgsql_store.entities) + row_number() OVER (ORDER BY name), name
        FROM (SELECT DISTINCT name FROM ({names_sql}) WHERE name IS NOT NULL)
        ANTI JOIN kgsql_store.entities USING (name)
        """
    )


def intern_relations(store: Store, names_and_arities_sql: str) -> None:
    """The same for relations, from a SELECT of `name` and `arity`. Their ids start at 0."""
    given = f"(SELECT DISTINCT name, arity FROM ({names_and_arities_sql}) WHERE name IS NOT NULL)"
    # A relation whose facts and rules were all dropped is free to take the other arity.
    store.run(
        f"""
        UPDATE kgsql_store.relations AS r SET arity = given.arity FROM {given} AS given
        WHERE r.name = given.name AND r.arity <> given.arity
            AND r.id NOT IN (SELECT DISTINCT relation FROM kgsql_store.assertions)
            AND r.id NOT IN (SELECT DISTINCT unnest(relations) FROM kgsql_store.rules)
        """
    )
    store.run(
        f"""
        INSERT INTO kgsql_store.relations (id, name, arity)
        SELECT (SELECT coalesce(max(id), -1) FROM kgsql_store.relations)
               + row_number() OVER (ORDER BY name), name, arity
        FROM {given}
        ANTI JOIN kgsql_store.relations USING (name, arity)
        """
    )
    # The error rolls the caller's transaction back, and the second row with it.
    clash = store.value(
        "SELECT name FROM kgsql_store.relations GROUP BY name HAVING count(*) > 1 ORDER BY name"
    )
    if clash is not None:
        raise KgsqlError(
            f"The relation {clash} is used both with one argument and with two. "
            "Give one of the two uses another name, or drop its source or rule first."
        )
