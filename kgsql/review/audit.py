"""Reasons to doubt known facts."""

from collections.abc import Mapping

from kgsql.review.reasons import (
    Instance,
    ask,
    fact_step,
    facts_of,
    instance_trees,
    standing_of,
    stored_reasons,
)
from kgsql.review.steps import Fact, Step
from kgsql.store.database import Store, read_sql


def violations(store: Store, most: int) -> list[Step]:
    """Each broken constraint above the facts that break it."""
    rows = store.rows(f"SELECT rule_id, premises FROM kgsql.violations ORDER BY ALL LIMIT {most:d}")
    return instance_trees(store, [Instance(rule_id, facts_of(atoms)) for rule_id, atoms in rows])


def suspect_reasons(store: Store, tails: Mapping[Fact, str | None]) -> dict[Fact, list[Step]]:
    """For each known fact and its suggested tail: the constraints it breaks, and the better fit."""
    reasons: dict[Fact, list[Step]] = {fact: [] for fact in tails}
    asked = list(tails)
    rows = ask(store, read_sql("review/violations"), asked)
    broken = [Instance(rule_id, facts_of(atoms)) for _, rule_id, atoms in rows]
    for (position, *_), tree in zip(rows, instance_trees(store, broken), strict=True):
        reasons[asked[position]].append(tree)

    rivals = {fact: fact._replace(tail=tail) for fact, tail in tails.items() if tail is not None}
    standing = standing_of(store, rivals.values())
    support = stored_reasons(store, list(set(rivals.values())), 1)
    for fact, rival in rivals.items():
        step = fact_step(rival, standing[rival])
        step.note, step.children = f"fits better; {step.note}", support[rival]
        reasons[fact].append(step)
    return reasons
