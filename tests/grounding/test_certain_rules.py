import random
from collections import Counter

import brute_force
import pytest

from kgsql import KgsqlError
from kgsql.grounding import certain
from kgsql.logic.parser import parse_rule

EQUIVALENCE = "certain :: p(Y, X) :- p(X, Y).\ncertain :: p(X, Z) :- p(X, Y), p(Y, Z)."


def certain_facts(bench):
    return set(bench.sql("SELECT head, relation, tail FROM derived_facts WHERE round = 0").rows())


def random_case(seed):
    chance = random.Random(seed)
    graph = brute_force.random_graph(chance)
    texts = [f"certain :: {brute_force.random_rule(chance)}" for _ in range(6)]
    texts += ["certain :: p(X, Z) :- p(X, Y), p(Y, Z).", "certain :: s(X, Z) :- s(Y, Z), s(X, Y)."]
    texts += ["certain :: s(X, Y) :- q(X, Y).", "certain :: p(X, Y) :- s(X, A), r(A, B), s(Y, B)."]
    texts += [brute_force.random_rule(chance) for _ in range(seed % 3)]
    bench = brute_force.loaded(graph)
    return bench, graph, bench.add_rules("\n".join(texts))


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 60))]
)
def test_certain_and_ordinary_rules_together_equal_brute_force(seed):
    bench, graph, rules = random_case(seed)
    bench.ground(rounds=2)
    closed = brute_force.closure(graph, rules.filter("certain")["rule"]) - graph.keys()
    assert certain_facts(bench) == closed

    graph |= dict.fromkeys(closed, 1)
    formulas, derived = brute_force.ground(graph, dict(rules["rule_id", "rule"].rows()), 2)
    certain_ids = set(rules.filter("certain")["rule_id"])
    open_formulas = Counter(
        (id, premises, conclusions, round)
        for id, premises, conclusions, round in formulas
        if id not in certain_ids
        or len(conclusions) != 1
        or any(graph.get(premise) != 1 for premise in premises)
    )
    assert brute_force.stored(bench) == (open_formulas, derived | dict.fromkeys(closed, 0))


@pytest.mark.parametrize("seed", [1, 4])
def test_each_certain_fact_has_a_derivation_from_earlier_facts(seed):
    bench, graph, rules = random_case(seed)
    bench.ground()
    with bench.database.read() as store:
        facts = store.frame("FROM kgsql_store.certain_facts").sort("depth")
        found = facts.join(
            certain.derivations(store, facts), facts.columns[:4], maintain_order="left"
        )
        entities = dict(store.rows("SELECT id, name FROM kgsql_store.entities"))
        relations = dict(store.rows("SELECT id, name FROM kgsql_store.relations"))

    def named(fact):
        return entities[fact["head"]], relations[fact["relation"]], entities[fact["tail"]]

    assert len(found) == len(facts) > 10
    earlier, texts = brute_force.known_of(graph), dict(rules["rule_id", "rule"].rows())
    for row in found.iter_rows(named=True):
        premises = tuple(map(named, row["premises"]))
        instances = brute_force.matches(parse_rule(texts[row["rule_id"]]), set(premises))
        assert (premises, (named(row),)) in instances
        assert earlier.issuperset(premises)
        earlier.add(named(row))


def test_an_equivalence_over_500_people_needs_no_setting(warnings):
    bench = brute_force.loaded({(f"e{n}", "p", f"e{n + 1}"): 1 for n in range(499)})
    bench.add_rules(EQUIVALENCE)
    warnings()
    assert bench.ground().rows() == [(0, 0, 500 * 500 - 499)]
    assert not warnings()


def test_the_limit_is_on_the_facts_derived():
    bench = brute_force.loaded({(f"e{n}", "p", f"e{n + 1}"): 1 for n in range(9)})
    bench.add_rules(EQUIVALENCE)
    assert bench.ground(max_formulas=91)["derived_facts"].sum() == 91
    with pytest.raises(KgsqlError, match=r"past --max-formulas \(90\). Rule 2 derives the most"):
        bench.ground(max_formulas=90)


def test_a_hub_is_refused_before_its_join_runs():
    bench = brute_force.loaded({("hub", "p", f"e{n}"): 1 for n in range(20_000)})
    bench.add_rules("certain :: q(X, Y) :- p(P, X), p(P, Y).")
    with pytest.raises(KgsqlError, match=r"derive about [34]\d\d,\d+,\d+ facts"):
        bench.ground()


def test_certainty_survives_export_and_covers_hard_rules(bench):
    bench.add_rules("Knows(A, B) -> Knows(B, A) .\n2: Knows(A, B) -> Likes(A, B)", "psl")
    bench.add_rules("certain :: :- certain(X, X).\n5 :: a(X) :- b(X).")
    assert bench.rules()["certain"].to_list() == [True, False, True, False]
    assert bench.rules()["is_constraint"].to_list() == [False, False, True, False]
    again = bench.add_rules(bench.export_rules())
    assert again["certain", "fixed"].rows() == [
        (True, True),
        (False, False),
        (True, True),
        (False, True),
    ]


def test_a_round_that_reaches_its_bound_is_run_again_in_full(monkeypatch):
    monkeypatch.setattr(certain, "MATCHES_UNCHECKED", 5)
    bench = brute_force.loaded({(f"e{n}", "p", f"e{n + 1}"): 1 for n in range(11)})
    bench.add_rules(EQUIVALENCE)
    assert bench.ground(max_formulas=133)["derived_facts"].sum() == 12 * 12 - 11
