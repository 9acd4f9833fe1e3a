"""The values that rules read: attributes as premises, and names as numbers and dates."""

from kgsql.rules.catalog import shapes_where
from kgsql.rules.kinds import MINED, USER_RULE
from kgsql.store.database import Store, read_sql
from kgsql.store.ids import intern_entities


def prepare_values(store: Store) -> None:
    """Fill `value_facts` and `compared_values`. Call it after the facts or the rules change."""
    store.clear("value_facts", "compared_values")
    named = read_sql("rules/named_values").format(
        attributes=f"SELECT unnest(relations) FROM kgsql_store.rules WHERE NOT {MINED}"
    )
    if store.value(f"SELECT count(*) FROM (FROM ({named}) LIMIT 1)"):
        intern_entities(store, named)
        store.run(
            "INSERT INTO kgsql_store.value_facts SELECT DISTINCT head, relation, id AS tail "
            f"FROM ({named}) JOIN kgsql_store.entities USING (name) "
            "EXCEPT SELECT head, relation, tail FROM kgsql_store.facts WHERE split = 'train'"
        )
    if compares_values(store):
        store.run(f"INSERT INTO kgsql_store.compared_values {read_sql('rules/compared_values')}")


def compares_values(store: Store) -> bool:
    return any(shape.rule.comparisons for shape in shapes_where(store, USER_RULE))
