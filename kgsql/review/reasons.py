"""Reasons from the stored results: rule instances, as trees that end in known facts.

Each function takes many facts, so the report and `explain` cost the same few queries.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kgsql.compiler.derivations import derivations_sql
from kgsql.logic.prefixes import abbreviated
from kgsql.review.steps import Fact, Step, names_in
from kgsql.store.database import Store, quote_text, read_sql
from kgsql.store.names import prefixes_of

DEEPEST = 20  # derivations, one inside another


class Standing(NamedTuple):
    """What the database holds about one triple."""

    truth: float | None = None
    source: str | None = None
    reviewed: bool | None = None
    round: int | None = None
    probability: float | None = None
    calibrated: bool | None = None
    embedding_score: float | None = None
    rule_score: float | None = None


class Instance(NamedTuple):
    rule_id: int
    premises: tuple[Fact, ...]


def ask(store: Store, query: str, facts: Sequence[Fact]) -> list[tuple[Any, ...]]:
    """Run a query that reads the facts, as ids, from `asked`."""
    # A literal, because binding a value imports pandas, which takes longer than the query.
    asked = read_sql("review/facts").replace("$facts", quote_text(json.dumps(facts)))
    return store.rows(asked + query) if facts else []


def standing_of(store: Store, facts: Iterable[Fact]) -> dict[Fact, Standing]:
    asked = list(set(facts))
    rows = ask(store, read_sql("review/standing"), asked)
    return dict.fromkeys(asked, Standing()) | {asked[row[0]]: Standing(*row[1:]) for row in rows}


def stored_reasons(store: Store, facts: Sequence[Fact], most: int) -> dict[Fact, list[Step]]:
    """The best rule instances behind each inferred fact, or the one that derived another fact."""
    evidence = _instances(store, "review/evidence", facts)
    evidence |= derivations(store, [fact for fact in facts if not evidence[fact]])
    kept = [(fact, instance) for fact in facts for instance in evidence[fact][:most]]
    reasons: dict[Fact, list[Step]] = {fact: [] for fact in facts}
    trees = instance_trees(store, [instance for _, instance in kept])
    for (fact, _), tree in zip(kept, trees, strict=True):
        reasons[fact].append(tree)
    return reasons


def instance_trees(store: Store, instances: Sequence[Instance], depth: int = 1) -> list[Step]:
    """Each instance as a rule above its premises, and each derived premise above its own rule."""
    if not instances:
        return []
    rules = _rule_steps(store, {instance.rule_id for instance in instances})
    standing = standing_of(store, (fact for instance in instances for fact in instance.premises))
    trees = [
        Step(
            "rule",
            rules[rule_id].note,
            rule_id=rule_id,
            rule=rules[rule_id].rule,
            children=[fact_step(fact, standing[fact]) for fact in premises],
        )
        for rule_id, premises in instances
    ]
    derived = [
        (step, step.fact)
        for tree in trees
        for step in tree.children
        if step.kind == "derived" and step.fact
    ]
    if depth == DEEPEST:
        for step, _ in derived:
            step.note += "; explain it to go on"
        return trees
    formulas = derivations(store, list({fact for _, fact in derived}))
    found = [(step, formula) for step, fact in derived for formula in formulas[fact]]
    below = instance_trees(store, [formula for _, formula in found], depth + 1)
    for (step, _), tree in zip(found, below, strict=True):
        step.children.append(tree)
    return trees


def derivations(store: Store, facts: Sequence[Fact]) -> dict[Fact, list[Instance]]:
    """For each derived fact: a formula that first concluded it, or its certain derivation."""
    instances = _instances(store, "review/derivations", facts)
    if facts and store.rows("FROM kgsql_store.certain_facts LIMIT 1"):
        query = read_sql("review/certain_derivations").format(
            derivations=derivations_sql(store, "wanted")
        )
        for position, rule_id, premises in ask(store, query, facts):
            instances[facts[position]].append(Instance(rule_id, facts_of(premises)))
    return instances


def fact_step(fact: Fact, standing: Standing) -> Step:
    origin = f"from {standing.source}"
    if standing.truth == 0:
        return Step("false", f"known false, {origin}", fact, standing.source)
    if standing.truth is not None:
        degree = "" if standing.truth == 1 else f" with truth {standing.truth:.2f}"
        return Step("known", f"known{degree}, {origin}", fact, standing.source)
    if standing.round == 0:
        return Step("derived", "certain", fact)
    chance = "" if standing.probability is None else f", probability {standing.probability:.2f}"
    if standing.round is not None:
        return Step("derived", f"derived{chance}", fact)
    if standing.probability is not None:
        return Step("inferred", f"inferred{chance}", fact)
    return Step("missing", "not in the graph", fact)


def labels_for(store: Store, steps: Iterable[Step]) -> dict[str, str]:
    """A label where there is one, and else an IRI's prefixed name."""
    mentioned, prefixes = names_in(steps), prefixes_of(store)
    short = {name: abbreviated(name, prefixes) for name in mentioned if ":" in name}
    names = quote_text(json.dumps(list(mentioned)))
    return short | dict(
        store.rows(
            "SELECT name, label FROM kgsql_store.labels "
            f"""WHERE name IN (SELECT unnest(from_json({names}, '["VARCHAR"]')))"""
        )
    )


def facts_of(atoms: Iterable[dict[str, Any]]) -> tuple[Fact, ...]:
    return tuple(Fact(**atom) for atom in atoms)


def _instances(store: Store, query: str, facts: Sequence[Fact]) -> dict[Fact, list[Instance]]:
    instances = defaultdict(list)
    for position, rule_id, premises in ask(store, read_sql(query), facts):
        instances[facts[position]].append(Instance(rule_id, facts_of(premises)))
    return instances


def _rule_steps(store: Store, rule_ids: set[int]) -> dict[int, Step]:
    steps = {}
    for rule_id, rule, confidence, weight, certain, origin in store.rows(
        "SELECT rule_id, rule, if(verdict = 'untested', NULL, confidence), weight, certain, origin "
        f"FROM kgsql.rules WHERE rule_id IN (SELECT unnest({sorted(rule_ids)}))"
    ):
        figures = {"confidence": confidence, "weight": weight}
        notes = [f"{name} {value:.2f}" for name, value in figures.items() if value is not None]
        if certain:
            notes = ["certain", *["from the ontology"] * (origin == "ontology")]
        steps[rule_id] = Step("rule", ", ".join([f"rule {rule_id}", *notes]), rule=rule)
    return steps
