"""The whole rule language, from the user's text to the inferred facts."""

import itertools
import math

import polars as pl
import pytest

from kgsql import Workbench

TRIPLE = ["head", "relation", "tail"]


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path / "kg.duckdb", threads=1)


def reason(bench, facts, rules, **settings):
    if facts:
        bench.load(pl.DataFrame(facts, [*TRIPLE, "truth"][: len(facts[0])], orient="row"))
    bench.add_rules(rules)
    bench.run(**{"mine": False, "epochs": 3, "dim": 8} | settings)
    rows = bench.sql("SELECT head, relation, tail, probability FROM inferred_facts").rows()
    return {(head, relation, tail): p for head, relation, tail, p in rows}


def likely(inferred, relation):
    return {(h, t) for (h, r, t), p in inferred.items() if r == relation and p >= 0.5}


@pytest.mark.parametrize("people", [15, 600])
def test_a_rule_defines_a_relation_that_has_no_facts(bench, people):
    tree = [(f"p{n // 2}", "parent", f"p{n}") for n in range(2, people)]
    inferred = reason(bench, tree, "grandparent(X, Z) :- parent(X, Y), parent(Y, Z).")
    assert likely(inferred, "grandparent") == {(f"p{n // 4}", f"p{n}") for n in range(4, people)}
    assert not bench.sql(
        "SELECT bool_or(calibrated) FROM inferred_facts WHERE relation = 'grandparent'"
    ).item()


def test_recursion_reaches_the_whole_closure(bench):
    chain = [(f"p{n}", "parent", f"p{n + 1}") for n in range(11)]
    rules = "ancestor(X, Y) :- parent(X, Y).\nancestor(X, Z) :- parent(X, Y), ancestor(Y, Z)."
    closure = {(f"p{a}", f"p{b}") for a, b in itertools.combinations(range(12), 2)}
    assert likely(reason(bench, chain, rules, rounds=12), "ancestor") == closure


def test_a_constraint_allows_one_category(bench):
    facts = [("tea", "category", "drink"), ("tea", "like", "bread"), ("bread", "category", "food")]
    facts += [("soup", "like", "tea"), ("soup", "like", "bread"), ("bun", "like", "bread")]
    rules = "2 :: category(P, C) :- like(P, Q), category(Q, C).\n"
    inferred = reason(bench, facts, rules + ":- category(P, A), category(P, B), A != B.")
    categories = likely(inferred, "category")
    assert ("bun", "food") in categories
    assert ("tea", "food") not in categories
    assert not {("soup", "food"), ("soup", "drink")} <= categories
    asked = pl.DataFrame([("tea", "category", "food")], TRIPLE, orient="row")
    assert bench.score(asked)["probability"].item() < 0.1


def test_unary_atoms_constants_and_several_conclusions(bench):
    facts = [("al", "husband", "bo"), ("cy", "son", "al"), ("cy", "son", "bo")]
    rules = """
        male(X) :- husband(X, Y).
        female(Y) :- husband(X, Y).
        :- male(X), female(X).
        father(X, Y) ; mother(X, Y) :- son(Y, X).
        status(X, "married") :- husband(X, Y).
    """
    inferred = reason(bench, facts, rules)
    assert likely(inferred, "male") == {("al", None)}
    assert likely(inferred, "female") == {("bo", None)}
    assert likely(inferred, "status") == {("al", "married")}
    assert not likely(inferred, "father") | likely(inferred, "mother")
    assert bench.predict("?", "male")["head"][0] == "al"


def test_an_entity_that_no_rule_reaches_is_judged_by_its_likeness(bench):
    facts = [(f"m{n}", "brother", f"f{n}") for n in range(8)]
    facts += [(f"f{n}", "sister", f"m{n}") for n in range(8)]
    facts += [(f"m{n}", "husband", f"f{n + 1}") for n in range(6)]
    inferred = reason(bench, facts, "male(X) :- husband(X, Y).")
    assert 0.5 > inferred["m7", "male", None] > inferred.get(("f7", "male", None), 0)


def test_partly_true_and_false_facts_limit_what_follows(bench):
    bench.load(pl.DataFrame([("e", "near", "f")], TRIPLE, orient="row"), false=True)
    facts = [("a", "next", "b", 1.0), ("c", "next", "d", 0.6), ("e", "next", "f", 1.0)]
    inferred = reason(bench, facts, "0.5 :: near(X, Y) :- next(X, Y).")
    assert inferred["a", "near", "b"] == pytest.approx(1 - math.exp(-1.5), abs=1e-3)
    assert inferred["c", "near", "d"] == pytest.approx(0.6, abs=1e-3)
    assert ("e", "near", "f") not in inferred
    assert bench.rules()["weight"].item() == 0.5


def test_a_false_rule_cannot_confirm_itself(bench, families):
    bench.load(families[0])
    rules = "marriedTo(Y, X) :- marriedTo(X, Y).\ncitizenOf(X, C) :- bornIn(X, C)."
    inferred = reason(bench, [], rules, epochs=25)
    true, false = bench.rules().sort("rule_id")["weight"]
    assert false < true / 5 < 1
    cities = set(families[0].filter(relation="bornIn")["tail"])
    assert not {tail for _, tail in likely(inferred, "citizenOf")} & cities


def test_an_expert_is_believed_where_the_data_shows_no_example(bench, families):
    bench.load(families[0])
    pets = [(f"pet{n}", "keptIn", "Lima") for n in range(5)]
    inferred = reason(bench, pets, "livesIn(X, C) :- keptIn(X, C).")
    assert {(pet, "Lima") for pet, *_ in pets} <= likely(inferred, "livesIn")


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"model": "transe"}, {"model": "mlp"}])
def test_every_model_runs_end_to_end(bench, families, settings):
    known, hidden = families
    bench.load(hidden, split="valid")
    bench.run(known, epochs=4, dim=16, max_body=2, **settings)
    mrr = dict(bench.evaluate().filter(metric="mrr")["scorer", "value"].rows())
    assert 0.2 < mrr["embedding"] < mrr["joint"]


@pytest.mark.slow
def test_the_filter_drops_derived_facts_of_low_truth(bench, families):
    bench.load(families[0])
    reason(
        bench,
        [],
        "0 :: livesIn(X, Y) :- marriedTo(X, Y).\nmarriedTo(Y, X) :- marriedTo(X, Y).",
        epochs=8,
    )
    count = "SELECT count(*) FROM derived_facts WHERE relation = 'livesIn'"
    before = bench.sql(count).item()
    bench.ground(min_truth=0.5)
    assert bench.sql(count).item() < before / 2
    assert bench.sql(count.replace("livesIn", "marriedTo")).item() > 0


def test_a_graph_with_a_hold_out_learns_a_unary_relation(bench):
    facts = [(f"p{n}", r, f"{r}{n % 5}") for n in range(300) for r in ("bornIn", "speaks")]
    bench.load(pl.DataFrame(facts, TRIPLE, orient="row"))
    members = [f"p{n}" for n in range(300) if n % 5 < 2]
    hidden = set(members[::12])
    bench.load(pl.DataFrame({"head": sorted(set(members) - hidden)}), relation="coastal")
    bench.run(epochs=3, dim=8, max_body=2)
    listed = bench.sql("FROM inferred_facts WHERE relation = 'coastal'")
    assert set(listed["head"]) == hidden


def test_one_fact_is_enough_to_run(bench):
    bench.run(pl.DataFrame([("a", "r", "b")], TRIPLE, orient="row"))
    assert set(bench.status()["state"]) == {"current"}
