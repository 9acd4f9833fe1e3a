"""Rules that the user gives: checking them against the graph, adding, measuring and dropping."""

import dataclasses
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from kgsql.compiler.shapes import Shape
from kgsql.errors import KgsqlError
from kgsql.logic.printer import print_rule
from kgsql.logic.tree import Statement, Variable
from kgsql.mining import catalog
from kgsql.mining.catalog import IDS, RuleBatch
from kgsql.mining.measure import FIGURES, measure, relation_sizes, with_ratios
from kgsql.progress import log
from kgsql.store.database import Store
from kgsql.store.digests import digest_of
from kgsql.store.ids import intern_entities, intern_relations


def add(store: Store, statements: Sequence[Statement], origin: str) -> list[int]:
    """Add the rules and return their ids. A rule that is already there keeps its id."""
    if origin == "user":
        _refuse_unquoted_constants(store, statements)
    rules = _encoded(store, statements, origin)
    spellings = _spellings(store, rules)
    with store.using(kgsql_spellings=spellings):
        twins = store.frame(
            """
            SELECT position, min(rule_id) AS rule_id
            FROM kgsql_spellings JOIN (
                SELECT rule, rule_id FROM kgsql_store.rules WHERE origin = 'mined'
                UNION ALL SELECT rule, rule_id FROM kgsql_store.taken_rules WHERE NOT dropped
            ) USING (rule) GROUP BY position
            """
        )
    # Of a rule that is written twice, the last weight holds.
    last = spellings.group_by("position").agg(pl.col("rule").min()).group_by("rule").max()
    rules = rules.join(last, "position", "semi").join(twins, "position", "left").sort("position")
    _delete(store, rules["rule_id"].drop_nulls())
    ids = catalog.insert(store, rules.drop("position"))
    taken = spellings.join(pl.DataFrame([rules["position"], ids]), "position").drop("position")
    with store.using(kgsql_taken=taken):
        store.run("DELETE FROM kgsql_store.taken_rules WHERE rule IN (SELECT rule FROM kgsql_taken)")
    store.insert("taken_rules", taken.with_columns(dropped=False))
    remeasure(store, "support IS NULL")
    _report_doubts(store, statements, rules.with_columns(ids))
    catalog.record_digest(store)
    return ids.to_list()


def drop(store: Store, rule_ids: Sequence[int]) -> None:
    """Remove the rules. Mining does not bring them back."""
    rules = store.frame("FROM kgsql_store.rules WHERE rule_id IN $ids", ids=list(rule_ids))
    for missing in sorted(set(rule_ids) - set(rules["rule_id"])):
        raise KgsqlError(f"There is no rule {missing}. `kgsql rules list` shows the ids.")
    _delete(store, rules["rule_id"])
    spellings = _spellings(store, rules.with_columns(position="rule_id"))
    store.insert("taken_rules", spellings.select("rule", rule_id="position", dropped=True))
    catalog.record_digest(store)


def keep_figures_current(store: Store) -> None:
    """Measure the given rules again if the known facts have changed."""
    if store.meta("digest:measured") != digest_of(store, "train"):
        remeasure(store, "true")


def remeasure(store: Store, where: str) -> None:
    known = digest_of(store, "train")
    if store.meta("digest:measured") != known:
        where = "true"
    where = f"origin <> 'mined' AND {where}"
    rules = store.frame(
        f"SELECT rule_id, shape, relations, constants FROM kgsql_store.rules WHERE {where}"
    )
    store.set_meta("digest:measured", known)
    if rules.is_empty():
        return
    sizes = relation_sizes(store)
    figures = pl.concat(with_ratios(measure(store, batch), sizes).rules for batch in _batches(rules))
    with store.using(kgsql_figures=figures):
        changes = ", ".join(f"{name} = measured.{name}" for name in FIGURES)
        store.run(
            f"UPDATE kgsql_store.rules SET {changes} FROM kgsql_figures AS measured "
            "WHERE rules.rule_id = measured.rule_id"
        )
    catalog.assign_roles(store, "origin <> 'mined'")


def _batches(rules: pl.DataFrame) -> Iterator[RuleBatch]:
    for batch in rules.partition_by("shape"):
        yield RuleBatch(Shape.parse(batch["shape"][0]), batch)


def _delete(store: Store, ids: pl.Series) -> None:
    with store.using(kgsql_ids=ids.to_frame("id")):
        for table in ("rules", "taken_rules"):
            store.run(f"DELETE FROM kgsql_store.{table} WHERE rule_id IN (FROM kgsql_ids)")


def _encoded(store: Store, statements: Sequence[Statement], origin: str) -> pl.DataFrame:
    """The statements as rows of the rule table, with the `position` of each."""
    shapes, relations, constants = zip(*(Shape.of(s.rule) for s in statements), strict=True)
    arities = {(a.relation, len(a.terms)) for s in statements for a in s.rule.atoms}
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
            known = dict(store.rows(f"SELECT name, id FROM kgsql_store.{table} SEMI JOIN kgsql_names USING (name)"))
        ids[table] = pl.Series([[known[name] for name in names] for names in lists], dtype=IDS)
    grounded = origin not in catalog.MEASURED_ORIGINS
    weights = pl.Series([s.weight for s in statements], dtype=pl.Float64)
    weights = weights.fill_null(catalog.TRUSTED_WEIGHT) if grounded else weights
    return pl.DataFrame(
        {
            "rule": [print_rule(s.rule) for s in statements],
            "shape": [shape.text for shape in shapes],
            "relations": ids["relations"],
            "constants": ids["entities"],
            "fixed": [s.fixed for s in statements],
            "start_weight": weights,
            "weight": weights,
        }
    ).with_columns(
        position=pl.int_range(pl.len()), origin=pl.lit(origin), grounded=grounded, sampled=False
    )


def _spellings(store: Store, rules: pl.DataFrame) -> pl.DataFrame:
    """Each rule as mining would print it, with its premises in either order."""
    batches = []
    for batch in _batches(rules.select("position", "shape", "relations", "constants")):
        rule = batch.shape.rule
        shape, *slots = Shape.of(dataclasses.replace(rule, premises=rule.premises[::-1]))
        reordered = {
            column: pl.col(column).list.gather([int(slot[1:]) - 1 for slot in names])
            for column, names in zip(("relations", "constants"), slots, strict=True)
            if names
        }
        batches += [batch, RuleBatch(shape, batch.rules.with_columns(**reordered))]
    return catalog.spell(store, batches).select("position", "rule").unique()


def _refuse_unquoted_constants(store: Store, statements: Sequence[Statement]) -> None:
    used_once: dict[str, Statement] = {}
    for statement in reversed(statements):
        rule = statement.rule
        uses = Counter(term for atom in rule.atoms for term in atom.terms)
        uses.update(term for pair in rule.unequal for term in pair)
        for term, count in uses.items():
            if count == 1 and isinstance(term, Variable) and not term.anonymous:
                used_once[term.name] = statement
    if used_once and (
        name := store.value(
            "SELECT min(name) FROM kgsql_store.entities WHERE name IN $names", names=list(used_once)
        )
    ):
        raise KgsqlError(
            f"{used_once[name].place}: {name} is read as a variable, but it is also an entity.\n"
            f"    {print_rule(used_once[name].rule)}\n"
            f'Write "{name}" in quotes for the entity, or _ for any entity.'
        )


def _report_doubts(store: Store, statements: Sequence[Statement], added: pl.DataFrame) -> None:
    """Warn of relations that look misspelt, and of rules that match nothing."""
    with_facts = {
        name.casefold(): name
        for (name,) in store.rows(
            "SELECT name FROM kgsql_store.relations "
            "WHERE id IN (SELECT relation FROM kgsql_store.known)"
        )
    }
    places = {atom.relation: s.place for s in reversed(statements) for atom in s.rule.atoms}
    for name in sorted(places.keys() - with_facts.values()):
        for close in difflib.get_close_matches(name.casefold(), with_facts, 1, 0.8):
            log.warning(
                "%s: the relation %s has no facts. Did you mean %s?",
                *(places[name], name, with_facts[close]),
            )
    # A premise that another rule concludes may still come to hold.
    idle = store.frame(
        """
        WITH concluded AS (
            SELECT list(DISTINCT relation) AS relations FROM (
                SELECT unnest(relations[:len(conclusions)]) AS relation
                FROM kgsql_store.rules JOIN kgsql_store.shapes USING (shape) WHERE grounded
            ) WHERE relation NOT IN (SELECT relation FROM kgsql_store.known)
        )
        SELECT rule_id FROM kgsql_store.rules JOIN kgsql_store.shapes USING (shape), concluded
        WHERE body_size = 0 AND NOT list_has_any(
            rules.relations[len(conclusions) + 1:], coalesce(concluded.relations, []))
        """
    ).join(added, "rule_id").sort("position")
    for position, text in idle.select("position", "rule").head(5).iter_rows():
        log.warning("%s: the premises match no known fact: %s", statements[position].place, text)
    if len(idle) > 5:
        log.warning("%s more rules match no known fact.", f"{len(idle) - 5:,}")
