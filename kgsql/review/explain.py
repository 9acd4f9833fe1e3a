"""Why a triple is likely, or why not."""

from collections.abc import Mapping
from typing import Any

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.review.account import account
from kgsql.review.audit import suspect_reasons
from kgsql.review.quotes import quotes, reads_text
from kgsql.review.reasons import (
    Instance,
    Standing,
    ask,
    derivations,
    fact_step,
    instance_trees,
    labels_for,
    standing_of,
    stored_reasons,
)
from kgsql.review.search import Search
from kgsql.review.steps import ANY_ENTITY, SCORES, Explanation, Fact, Step
from kgsql.review.wording import number_text
from kgsql.store.database import Store, quote_text, read_sql
from kgsql.store.names import resolve_entity, resolve_relation
from kgsql.store.stages import facts_changed, load_settings


def resolve_fact(store: Store, head: str, relation: str, tail: str | None) -> Fact:
    """The triple that these names or labels mean."""
    if ANY_ENTITY in (head, tail):
        raise KgsqlError("explain takes a whole triple. For the answers to a ?, use `predict`.")
    head, relation = resolve_entity(store, head), resolve_relation(store, relation)
    arity = store.value(
        f"SELECT arity FROM kgsql_store.relations WHERE name = {quote_text(relation)}"
    )
    if (arity == 1) != (tail is None):
        remedy = "has no tail. Leave the tail out" if arity == 1 else "needs a tail. Name one"
        raise KgsqlError(f"A fact of '{shorten(relation)}' {remedy}.")
    return Fact(head, relation, None if tail is None else resolve_entity(store, tail))


def needs_scoring(store: Store, fact: Fact) -> bool:
    """Whether only the model can give the triple's probability."""
    standing = standing_of(store, [fact])[fact]
    return standing.truth is None and (standing.probability is None or facts_changed(store))


def explain(store: Store, fact: Fact, scored: Mapping[str, Any] | None, top: int) -> Explanation:
    """`scored` is what the model says of the triple, if it needs that. `top` limits a section."""
    standing = standing_of(store, [fact])[fact]
    if scored:  # What is stored of it, if anything, is from before the facts changed.
        standing = standing._replace(probability=None)
    scores = {}
    if standing.truth is not None:
        verdict = _stated(store, fact, standing, top)
    else:
        scores = {name: (scored or standing._asdict())[name] for name in SCORES}
        likely = (scores["probability"] or 0) >= load_settings(store).min_probability
        verdict = Step("inferred" if likely else "unlikely", _summary(likely, scores), fact)
        cited = [rule_id for rule_id in (scored or {}).get("rule_ids") or () if rule_id]
        reasons = _reasons(store, fact, standing, likely, cited, top)
        steps = account(store, fact, scored, top)
        counted = _section("How it comes to that:", steps)
        verdict.children = counted + reasons if len(steps) > 1 else reasons + counted
    return Explanation(verdict, labels_for(store, [verdict]), **scores)


def _summary(likely: bool, scores: Mapping[str, float | None]) -> str:
    if scores["probability"] is None:
        return "No probability: the model was trained on no fact with one of these names."
    probability, embedding, rules = (
        "none" if (score := scores[name]) is None else number_text(score) for name in SCORES
    )
    return (
        f"{'Inferred' if likely else 'Unlikely'}, with probability {probability} "
        f"(embedding score {embedding}, rule score {rules})."
    )


def _reasons(
    store: Store, fact: Fact, standing: Standing, likely: bool, cited: list[int], top: int
) -> list[Step]:
    """`cited` are the rules behind the rule score, whether or not a search finds their premises."""
    search = Search(store, fact)
    near_misses = []
    if likely and standing.probability is not None:
        support = stored_reasons(store, [fact], top)[fact]
    else:
        rules = search.concluding_rules(cited)
        firing = search.support(rules) or derivations(store, [fact])[fact]
        firing = firing or [Instance(rule_id, ()) for rule_id in cited]
        support = instance_trees(store, firing[:top])
        fired = {instance.rule_id for instance in firing}
        near_misses = search.near_misses([rule for rule in rules if rule[0] not in fired])
    sections = [] if likely else _section("Likelier answers:", _rivals(store, fact, top))
    sections += _section("Rules that conclude it:", support)
    sections += _quoted(store, fact, top)
    if not support:
        speakers = "and the texts speak" if reads_text(store) else "speaks"
        alone = f" Only the embedding {speakers} for it." if likely else ""
        sections.append(Step("remark", "No rule concludes it." + alone))
        if likely:
            sections += _section(
                "Similar entities that have such a fact:", _similar(store, fact, top)
            )
    sections += _section("Rules that lack one premise:", instance_trees(store, near_misses[:top]))
    objections = instance_trees(store, search.objections()[:top])
    for premise in (step for tree in objections for step in tree.children if step.fact == fact):
        premise.note, premise.children = "this triple", []
    return sections + _section("Constraints that it would break:", objections)


def _stated(store: Store, fact: Fact, standing: Standing, top: int) -> Step:
    """A known or known-false fact, with what the rest of the graph says about it."""
    verdict = fact_step(fact, standing)
    verdict.note = f"K{verdict.note[1:]}."
    search = Search(store, fact)
    support = instance_trees(store, search.support(search.concluding_rules())[:top])
    verdict.children = _section("Rules that conclude it from other facts:", support) or [
        Step("remark", "No rule concludes it from other facts.")
    ]
    verdict.children += _quoted(store, fact, top)
    if verdict.kind == "false":
        return verdict
    ((suspicion, suggested_tail),) = ask(store, read_sql("review/suspicion"), [fact])
    if standing.reviewed:
        verdict.note += " Accepted in review."
        suggested_tail = None
    elif suspicion is not None:
        verdict.note += f" Suspicion {number_text(suspicion)}."
    against = suspect_reasons(store, {fact: suggested_tail})[fact]
    for step in against:
        if step.fact and not step.children:  # Nothing is stored about this better tail.
            rival = Search(store, step.fact)
            step.children = instance_trees(store, rival.support(rival.concluding_rules())[:1])
    verdict.children += _section("Against it:", against)
    return verdict


def _quoted(store: Store, fact: Fact, top: int) -> list[Step]:
    return _section("What the texts say:", quotes(store, [fact])[fact][:top])


def _rivals(store: Store, fact: Fact, top: int) -> list[Step]:
    tails = ask(store, f"{read_sql('review/rivals')} LIMIT {top:d}", [fact])
    rivals = [fact._replace(tail=tail) for (tail,) in tails]
    standing = standing_of(store, rivals)
    return [fact_step(rival, standing[rival]) for rival in rivals]


def _similar(store: Store, fact: Fact, top: int) -> list[Step]:
    similarity = {
        Fact(head, fact.relation, tail): cosine
        for head, tail, cosine in ask(store, f"{read_sql('review/similar')} LIMIT {top:d}", [fact])
    }
    standing = standing_of(store, similarity)
    steps = [fact_step(alike, standing[alike]) for alike in similarity]
    for step, cosine in zip(steps, similarity.values(), strict=True):
        step.note = f"similarity {cosine:.2f}; {step.note}"
    return steps


def _section(heading: str, steps: list[Step]) -> list[Step]:
    return [Step("heading", heading, children=steps)] if steps else []
