"""How far the user's constraints oppose a triple that joins the field late, and alone."""

from collections.abc import Iterator

import polars as pl

from kgsql.compiler.joins import Join, rules_sql, triple_columns, written_join_order
from kgsql.compiler.shapes import Shape
from kgsql.graph.vocabulary import TRIPLE
from kgsql.store.database import Store

DEEPEST = 4  # Certain rules between a triple and a constraint.


def oppositions(
    store: Store, rules: pl.DataFrame, triples: pl.DataFrame, likely: pl.DataFrame
) -> pl.DataFrame:
    """Each constraint that a triple would break, itself or by what certain rules derive from it.

    `triples` and the `likely` facts, which have a `probability`, are by id. It gives the triple's
    position as `origin`, the `rule_id` and its `strength`, and the `room` that the others leave.
    """
    certain = rules.filter("certain", ~pl.col("is_constraint"))
    reached = new = triples.select(TRIPLE).with_row_index("origin").with_columns(rule_id=0)
    with store.using(kgsql_likely=likely.select(*TRIPLE, "probability")), written_join_order(store):
        for _ in range(DEEPEST):
            selects = [
                join.select(f"{own}.origin, {triple_columns(join.triple(atom))}, rule.rule_id")
                for join, own, _ in _joins(certain, "(FROM standing WHERE truth = 1)")
                for atom in join.shape.rule.conclusions
                if len(join.shape.rule.conclusions) == 1
            ]
            if not selects or new.is_empty():
                break
            derived = _run(store, selects, certain, new).cast(reached.schema)
            new = derived.unique(["origin", *TRIPLE]).join(reached, ["origin", *TRIPLE], "anti")
            reached = pl.concat([reached, new])
        selects = [
            "SELECT origin, rule_id, 0::DOUBLE AS room FROM kgsql_new "
            "SEMI JOIN kgsql_store.known_false USING (head, relation, tail) WHERE rule_id > 0"
        ]
        for join, own, others in _joins(rules.filter("is_constraint"), "standing"):
            room = " + ".join(
                [f"1 - {join.absence('standing')}", *(f"(1 - {alias}.truth)" for alias in others)]
            )
            selects.append(join.select(f"{own}.origin, rule.rule_id, {room}"))
        found = _run(store, selects, rules, reached).group_by("origin", "rule_id").min()
    return found.join(rules.select("rule_id", "strength"), "rule_id")


def _joins(rules: pl.DataFrame, others_table: str) -> Iterator[tuple[Join, str, list[str]]]:
    """Each rule's join with a new triple as one of its premises, and the aliases of them all."""
    for shape in map(Shape.parse, rules["shape"].unique().sort()):
        for atom in shape.rule.premises:
            others = [other for other in shape.rule.premises if other != atom]
            join = Join(shape, f"({rules_sql(shape, table='kgsql_logic')})").add(atom, "kgsql_new")
            yield join.add_all(others, others_table), join.alias(atom), [*map(join.alias, others)]


def _run(store: Store, selects: list[str], rules: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    with store.using(kgsql_logic=rules, kgsql_new=new):
        return store.frame(
            "WITH standing AS MATERIALIZED "
            "(FROM kgsql_store.premise_facts UNION ALL FROM kgsql_likely) "
            + " UNION ALL ".join(selects)
        )
