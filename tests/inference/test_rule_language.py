"""Negation, values and ontologies from the rule to the probability and its reasons."""

import polars as pl
import pytest

from kgsql import Workbench

TRIPLE = ["head", "relation", "tail"]
RULES = """
2 :: flies(X) :- bird(X), not heavy(X).
0.4 :: heavy(X) :- weight(X, W), W > 20.
1 :: grounded(X) :- bird(X), not flies(X).
certain :: flier(X) :- flies(X).
certain :: ancestor(X, Y) :- parent(X, Y).
certain :: ancestor(X, Z) :- ancestor(X, Y), ancestor(Y, Z).
3 :: parent(X, Y) :- raised(Y, X).
certain :: :- parent(C, P), born(C, A), born(P, B), A < B.
"""


@pytest.fixture(scope="module")
def birds():
    bench = Workbench(":memory:")
    facts = [("a", "parent", "b"), ("b", "parent", "c"), ("c", "parent", "d")]
    facts += [("emu", "raised", "tit"), ("emu", "raised", "owl")]
    bench.load(pl.DataFrame(facts, TRIPLE, orient="row"))
    bench.load(pl.DataFrame({"head": ["emu", "tit"]}), relation="bird", name="birds")
    values = [("emu", "weight", "40"), ("tit", "weight", "0.02"), ("emu", "born", "2010-05-01")]
    values += [("tit", "born", "2020-01-01"), ("owl", "born", "2009-12-31")]
    table = pl.DataFrame(values, ["entity", "attribute", "value"], orient="row")
    bench.load(table, attributes=True, name="values")
    bench.add_rules(RULES)
    bench.run(mine=False, epochs=1, dim=4, min_probability=0.0)
    return bench


def probability(bench, head, relation, tail=None):
    return bench.explain(head, relation, tail).probability


def test_a_value_is_a_premise_and_not_has_the_truth_one_minus_p(birds):
    heavy = probability(birds, "emu", "heavy")
    assert heavy == pytest.approx(0.699, abs=1e-3)  # 1 - exp(-3 * 0.4)
    assert probability(birds, "emu", "flies") == pytest.approx(1 - heavy, abs=0.01)
    assert probability(birds, "emu", "flier") == pytest.approx(1 - heavy, abs=0.01)
    assert probability(birds, "emu", "grounded") == pytest.approx(heavy, abs=0.01)
    assert probability(birds, "tit", "flies") > 0.5 > probability(birds, "tit", "grounded")
    assert "weight(emu, 40)  [known, from its values]" in repr(birds.explain("emu", "heavy"))


def test_a_constraint_on_dates_overrules_a_rule(birds):
    assert probability(birds, "tit", "parent", "emu") > 0.99
    assert probability(birds, "owl", "parent", "emu") < 0.01
    late = birds.explain("emu", "parent", "tit")
    assert late.probability < 1e-6
    assert "born(tit, 2020-01-01)" in repr(late)


def test_explain_follows_a_certain_fact_down_to_known_ones(birds):
    explanation = birds.explain("a", "ancestor", "d")
    known = explanation.to_frame().filter(kind="known").select(TRIPLE).unique().sort("head")
    assert explanation.probability == 1
    assert known.rows() == [("a", "parent", "b"), ("b", "parent", "c"), ("c", "parent", "d")]
