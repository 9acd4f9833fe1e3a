"""How a triple came to its probability: its belief, and each rule, rival or limit that moved it."""

from collections.abc import Mapping
from typing import Any

from kgsql.review.reasons import Instance, ask, fact_step, facts_of, instance_trees, standing_of
from kgsql.review.search import Search
from kgsql.review.steps import Fact, Step
from kgsql.review.wording import number_text
from kgsql.store.database import Store, read_sql
from kgsql.store.stages import facts_changed

_MOVES = {
    "reviews": "Reviews of facts like it make that {}.",
    "rule": "Rule {1} raises it to {0}.",
    "certain": "Rule {1} is certain, and makes it {0}.",
    "copy": "The graph stores nearly all such facts twice, and its copy raises it to {}.",
    "room": "Other answers take up the room, which leaves it {}.",
    "constraint": "A constraint lowers it to {}.",
    "consequence": "A certain rule would lead from it to what is unlikely, which lowers it to {}.",
    "kind": "The relation has next to no fact about an entity of this kind, which lowers it to {}.",
    "loop": "The relation next to never joins an entity to itself, which lowers it to {}.",
}


def account(store: Store, fact: Fact, scored: Mapping[str, Any] | None, top: int) -> list[Step]:
    """`scored` has the `belief` and the `moves` of a triple that the joint step has not stored."""
    ((belief, calibrated, share, basis),) = ask(store, read_sql("review/belief"), [fact])
    moves = ask(store, read_sql("review/moves"), [fact])
    if scored and (facts_changed(store) or (belief is None and not moves)):
        belief, calibrated, moves = scored["belief"], scored["calibrated"], scored["moves"]
    steps = []
    if belief is not None:
        note = f"On its own evidence it has {number_text(belief)}"
        if share is not None:
            note += f", if the relation lacks {share:.1%} of its facts ({basis})"
        steps.append(
            Step("remark", note + ("." if calibrated else ". No held-out facts have checked that."))
        )
    for cause, rule_id, probability, atoms in moves:
        children = _causes(store, fact, cause, rule_id, facts_of(atoms or ()), top)
        steps.append(
            Step(
                "remark", _MOVES[cause].format(number_text(probability), rule_id), children=children
            )
        )
    return steps


def _causes(
    store: Store, fact: Fact, cause: str, rule_id: int | None, others: tuple[Fact, ...], top: int
) -> list[Step]:
    if cause in ("rule", "certain"):  # Its instance is among the rules that conclude the triple.
        return []
    if cause == "room":
        others = tuple(
            Fact(*row) for row in ask(store, f"{read_sql('review/room')} LIMIT {top:d}", [fact])
        )
    elif rule_id and cause == "constraint" and not others:
        found = (i.premises for i in Search(store, fact).objections() if i.rule_id == rule_id)
        others = tuple(premise for premise in next(found, ()) if premise != fact)
    if rule_id:
        return instance_trees(store, [Instance(rule_id, others)])
    standing = standing_of(store, others)
    return [fact_step(other, standing[other]) for other in others]
