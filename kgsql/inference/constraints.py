"""Constraints lower the probability of a triple that would break them."""

import polars as pl

from kgsql.compiler.joins import Join, rules_sql, written_join_order
from kgsql.rules.catalog import shapes_where
from kgsql.store.database import Store
from kgsql.store.graph import TRIPLE

LIKELY = 0.5
_CONSTRAINTS = "grounded AND shape LIKE ':-%'"


def has_constraints(store: Store) -> bool:
    return bool(store.value(f"SELECT count(*) FROM kgsql_store.rules WHERE {_CONSTRAINTS}"))


def record_beliefs(store: Store, scored: pl.DataFrame) -> None:
    """Keep the likely triples that may oppose others, so that every command lowers alike."""
    store.clear("beliefs")
    with store.using(kgsql_scored=scored.select(*TRIPLE, "probability")):
        store.run(
            f"INSERT INTO kgsql_store.beliefs FROM kgsql_scored WHERE probability >= {LIKELY} AND "
            f"relation IN (SELECT unnest(relations) FROM kgsql_store.rules WHERE {_CONSTRAINTS})"
        )


def oppose(store: Store, scored: pl.DataFrame) -> pl.DataFrame:
    """Lower each `probability` by the firmest constraint that known or likelier facts complete."""
    instances = []
    for shape in shapes_where(store, _CONSTRAINTS):
        for atom in shape.rule.premises:
            others = [other for other in shape.rule.premises if other != atom]
            join = Join(shape, f"({rules_sql(shape, _CONSTRAINTS)})").add(atom, "kgsql_scored")
            join.add_all(others, "standing")
            own, aliases = join.alias(atom), [join.alias(other) for other in others]
            if atom.head == atom.tail:
                join.conditions.append(f"{own}.head = {own}.tail")
            # The margin lets two equally likely rivals lower each other, whatever the rounding.
            join.conditions += [f"{a}.precedence >= {own}.probability - 1e-6" for a in aliases]
            weakest = ", ".join(["1", *(f"{alias}.truth" for alias in aliases)])
            triple = ", ".join(f"{own}.{column}" for column in TRIPLE)
            instances.append(join.select(f"{triple}, rule.rule_id, least({weakest}) AS truth"))
    if not instances:
        return scored
    with store.using(kgsql_scored=scored.select(*TRIPLE, "probability")), written_join_order(store):
        opposed = store.frame(
            f"""
            WITH standing AS MATERIALIZED (
                SELECT *, 1 AS precedence FROM kgsql_store.known
                UNION ALL SELECT *, probability FROM kgsql_store.beliefs
            )
            SELECT head, relation, tail, max(truth * (1 - exp(-3 * weight))) AS opposition
            FROM ({" UNION ALL ".join(instances)}) JOIN kgsql_store.rules USING (rule_id)
            GROUP BY ALL
            """
        )
    lowered = pl.col("probability") * (1 - pl.col("opposition").fill_null(0))
    joined = scored.join(opposed, TRIPLE, "left", maintain_order="left")
    return joined.with_columns(probability=lowered).drop("opposition")
