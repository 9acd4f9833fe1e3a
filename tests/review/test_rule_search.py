"""The search around one triple, against trying every binding of every rule."""

import itertools
import random

import polars as pl
import pytest

from kgsql import Workbench
from kgsql.logic.parser import parse_rule
from kgsql.review.search import Search
from kgsql.review.steps import ANY_ENTITY, Fact

ENTITIES = "abcde"
RULES = """
    r(X, Y) :- s(Y, X).
    r(X, Y) :- r(X, A), s(A, B), r(Y, B), A != B, X != Y.
    r(X, a) :- s(X, A), u(X).
    r(X, X) :- u(X), s(X, b).
    s(X, Y) ; r(Y, X) :- r(X, Y), u(Y).
    u(X) :- r(X, A), s(A, X).
    :- r(X, Y), r(Y, X).
    :- u(X), s(X, c).
"""


def instances(rule):
    """Each binding's conclusions and premises."""
    for entities in itertools.product(ENTITIES, repeat=len(rule.variables)):
        binding = dict(zip(rule.variables, entities, strict=True))

        def value(term, binding=binding):
            return term and binding.get(term, term.name)

        if all(value(left) != value(right) for left, right in rule.unequal):
            facts = [Fact(value(atom.head), atom.relation, value(atom.tail)) for atom in rule.atoms]
            yield facts[: len(rule.conclusions)], tuple(facts[len(rule.conclusions) :])


def fits(shown, fact):
    return all(part in (ANY_ENTITY, actual) for part, actual in zip(shown, fact, strict=True))


@pytest.mark.parametrize("seed", range(2))
def test_search_agrees_with_brute_force(seed):
    chance = random.Random(seed)
    possible = [Fact(h, r, t) for h in ENTITIES for r in "rs" for t in ENTITIES]
    unary = [Fact(h, "u", None) for h in ENTITIES]
    known = {*chance.sample(possible, 18), *chance.sample(unary, 2)}
    bench = Workbench(":memory:", threads=1)
    rows = pl.DataFrame(sorted(known), Fact._fields, orient="row")
    bench.load(rows.drop_nulls())
    bench.load(rows.filter(relation="u").select("head"), relation="u")
    bench.add_rules(RULES)
    rules = bench.sql("SELECT rule_id, rule FROM rules").rows()
    ground = [(n, *instance) for n, text in rules for instance in instances(parse_rule(text))]

    for fact in [*chance.sample(possible, 4), Fact("a", "r", "a"), chance.choice(unary)]:
        others = known - {fact}
        concluding = {(n, premises) for n, conclusions, premises in ground if fact in conclusions}
        firing = {(n, premises) for n, premises in concluding if others.issuperset(premises)}
        broken = {
            (n, premises)
            for n, conclusions, premises in ground
            if not conclusions and fact in premises and set(premises) - others == {fact}
        }
        silent = {n for n, _ in concluding} - {n for n, _ in firing}
        near = {
            (n, premises)
            for n, premises in concluding
            if n in silent and fact not in premises and sum(p not in known for p in premises) == 1
        }
        with bench.database.read() as store:
            search = Search(store, fact)
            candidates = search.concluding_rules()
            support, objections = search.support(candidates), search.objections()
            misses = search.near_misses([rule for rule in candidates if rule[0] in silent])
        for found, expected in ((support, firing), (objections, broken), (misses, near)):
            assert sorted(n for n, _ in found) == sorted({n for n, _ in expected})
            for n, shown in found:
                assert any(m == n and all(map(fits, shown, premises)) for m, premises in expected)
