"""Rules that the user gives: adding, measuring and dropping."""

import dataclasses
from collections.abc import Sequence

import polars as pl

from kgsql.compiler.engine import Engine
from kgsql.compiler.joins import written_join_order
from kgsql.compiler.shapes import Shape
from kgsql.logic.printer import print_rule
from kgsql.logic.tree import Statement
from kgsql.rules import catalog, lint
from kgsql.rules.catalog import IDS, RuleBatch
from kgsql.rules.kinds import MEASURED_ORIGINS, MINED
from kgsql.rules.listing import statistics_are_current, with_ids
from kgsql.rules.names import with_full_names
from kgsql.rules.statistics import STATISTICS, measure, relation_sizes, with_ratios
from kgsql.rules.values import prepare_values
from kgsql.rules.weights import CERTAIN_WEIGHT, TRUSTED_WEIGHT
from kgsql.store.database import Store
from kgsql.store.digests import digest_of
from kgsql.store.ids import intern_entities, intern_relations


def add(store: Store, statements: Sequence[Statement], origin: str) -> list[int]:
    """Add the rules and return their ids. A rule that is already there keeps its id."""
    if origin != "ontology":
        statements = with_full_names(store, statements, origin)
    if origin == "user":
        lint.refuse_unquoted_constants(store, statements)
    rules = _encoded(store, statements, origin)
    spellings = _spellings(store, rules)
    with store.using(kgsql_spellings=spellings):
        twins = store.frame(
            f"""
            SELECT position, min(rule_id) AS rule_id
            FROM kgsql_spellings JOIN (
                SELECT rule, rule_id FROM kgsql_store.rules WHERE {MINED}
                UNION ALL SELECT rule, rule_id FROM kgsql_store.taken_rules WHERE NOT dropped
            ) USING (rule) GROUP BY position
            """
        )
    # Of a rule that is written twice, the last weight holds.
    last = spellings.group_by("position").agg(pl.col("rule").min()).group_by("rule").max()
    rules = rules.join(last, "position", "semi").join(twins, "position", "left").sort("position")
    if origin == "ontology":  # It replaces no rule that the user has written or dropped.
        taken = store.frame("SELECT rule FROM kgsql_store.taken_rules")
        rules = rules.join(spellings.join(taken, "rule"), "position", "anti")
    rules = _keeping_learned_weights(store, rules)
    delete(store, rules["rule_id"].drop_nulls())
    ids = catalog.insert(store, rules.drop("position"))
    taken = spellings.join(pl.DataFrame([rules["position"], ids]), "position").drop("position")
    with store.using(kgsql_taken=taken):
        store.run(
            "DELETE FROM kgsql_store.taken_rules WHERE rule IN (SELECT rule FROM kgsql_taken)"
        )
    store.insert("taken_rules", taken.with_columns(dropped=False))
    added = {id: statements[n] for id, n in zip(ids, rules["position"], strict=True)}
    if graph := catalog.dependencies(store):
        graph.levels({rule_id: statement.place for rule_id, statement in added.items()})
    remeasure(store, "support IS NULL")
    lint.report(store, added, of_ontology=origin == "ontology")
    catalog.record_digest(store)
    return ids.to_list()


def drop(store: Store, rule_ids: Sequence[int]) -> None:
    """Remove the rules. Mining does not bring them back."""
    rules = store.frame(f"FROM kgsql_store.rules WHERE {with_ids(store, rule_ids)}")
    delete(store, rules["rule_id"])
    spellings = _spellings(store, rules.with_columns(position="rule_id"))
    store.insert("taken_rules", spellings.select("rule", rule_id="position", dropped=True))
    catalog.record_digest(store)


def keep_statistics_current(store: Store) -> bool:
    """Measure the user rules again if the known facts have changed, and say whether they have."""
    if statistics_are_current(store):
        return False
    remeasure(store, "true")
    return True


def accept_statistics(store: Store) -> None:
    """Take the user rules' statistics to be those of the facts that are known now."""
    store.set_meta("digest:measured", digest_of(store, "train"))


def remeasure(store: Store, where: str, engine: Engine | None = None) -> None:
    """Count the statistics of the user rules. `engine` holds the facts, if the store does not."""
    if not statistics_are_current(store):
        where = "true"
    where = f"NOT {MINED} AND {where}"
    rules = store.frame(
        f"SELECT rule_id, shape, relations, constants FROM kgsql_store.rules WHERE {where}"
    )
    accept_statistics(store)
    if rules.is_empty():
        return
    prepare_values(store)
    engine = engine or store
    sizes = relation_sizes(engine)
    with written_join_order(store):
        batches = measure(engine, catalog.by_shapes(rules), "kgsql_store.known_false")
    statistics = pl.concat(with_ratios(batch, sizes).rules for batch in batches)
    with store.using(kgsql_statistics=statistics):
        changes = ", ".join(f"{name} = measured.{name}" for name in STATISTICS)
        store.run(
            f"UPDATE kgsql_store.rules SET {changes} FROM kgsql_statistics AS measured "
            "WHERE rules.rule_id = measured.rule_id"
        )
    catalog.assign_roles(store, f"NOT {MINED}")


def _keeping_learned_weights(store: Store, rules: pl.DataFrame) -> pl.DataFrame:
    """A rule that is added again unchanged keeps the weight that training gave it."""
    earlier = store.frame(
        "SELECT rule_id, origin, fixed, weight AS learned, start_weight AS earlier_start "
        f"FROM kgsql_store.rules WHERE NOT {MINED}"
    )
    unchanged = pl.col("start_weight").is_null() | (
        pl.col("start_weight") == pl.col("earlier_start")
    )
    return (
        rules.join(earlier, ["rule_id", "origin", "fixed"], "left", maintain_order="left")
        .with_columns(weight=pl.coalesce(pl.when(unchanged).then("learned"), "weight"))
        .drop("learned", "earlier_start")
    )


def delete(store: Store, ids: pl.Series) -> None:
    with store.using(kgsql_ids=ids.to_frame("id")):
        for table in ("rules", "taken_rules"):
            store.run(f"DELETE FROM kgsql_store.{table} WHERE rule_id IN (FROM kgsql_ids)")


def _encoded(store: Store, statements: Sequence[Statement], origin: str) -> pl.DataFrame:
    """The statements as rows of the rule table, with the `position` of each."""
    shapes, relations, constants = zip(*(Shape.of(s.rule) for s in statements), strict=True)
    arities = {(a.relation, len(a.terms)) for s in statements for a in s.rule.all_atoms}
    names = {
        "relations": pl.DataFrame(list(arities), ["name", "arity"], orient="row"),
        "entities": pl.Series("name", constants, pl.List(pl.String)).explode().to_frame(),
    }
    ids = {}
    for table, intern, lists in (
        ("relations", intern_relations, relations),
        ("entities", intern_entities, constants),
    ):
        with store.using(kgsql_names=names[table]):
            intern(store, "FROM kgsql_names")
            known = dict(
                store.rows(
                    f"SELECT name, id FROM kgsql_store.{table} SEMI JOIN kgsql_names USING (name)"
                )
            )
        ids[table] = pl.Series([[known[name] for name in names] for names in lists], dtype=IDS)
    grounded = origin not in MEASURED_ORIGINS
    weights = pl.Series(
        [CERTAIN_WEIGHT if s.certain else s.weight for s in statements], dtype=pl.Float64
    )
    weights = weights.fill_null(TRUSTED_WEIGHT) if grounded else weights.clear(len(weights))
    return pl.DataFrame(
        {
            "rule": [print_rule(s.rule) for s in statements],
            "shape": [shape.text for shape in shapes],
            "relations": ids["relations"],
            "constants": ids["entities"],
            "fixed": [s.fixed for s in statements],
            "certain": [s.certain for s in statements],
            "start_weight": weights,
            "weight": weights,
        }
    ).with_columns(
        position=pl.int_range(pl.len()), origin=pl.lit(origin), grounded=grounded, sampled=False
    )


def _spellings(store: Store, rules: pl.DataFrame) -> pl.DataFrame:
    """Each rule as mining would print it, with its premises in either order."""
    batches = []
    for batch in catalog.by_shapes(rules.select("position", "shape", "relations", "constants")):
        rule = batch.shape.rule
        shape, *slots = Shape.of(dataclasses.replace(rule, premises=rule.premises[::-1]))
        reordered = {
            column: pl.col(column).list.gather([int(slot[1:]) - 1 for slot in names])
            for column, names in zip(("relations", "constants"), slots, strict=True)
            if names
        }
        batches += [batch, RuleBatch(shape, batch.rules.with_columns(**reordered))]
    return catalog.spell(store, batches).select("position", "rule").unique()
