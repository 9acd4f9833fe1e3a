"""What the logic does for training, on graphs small enough to know the answer."""

import numpy as np
import polars as pl
import pytest

from kgsql import Workbench

TRIPLE = ["head", "relation", "tail"]


def trained(facts, rules, **settings):
    bench = Workbench(":memory:", threads=1)
    bench.load(pl.DataFrame(facts, TRIPLE, orient="row"))
    bench.add_rules(rules)
    bench.run(mine=False, **settings)
    return bench


def test_the_energy_alone_makes_a_rules_conclusions_true_in_the_embedding():
    pairs = [(f"a{n}", f"b{m}") for n, m in enumerate(np.random.default_rng(0).permutation(60))]
    facts = [(a, "owns", b) for a, b in pairs]
    concluded = pl.DataFrame([(b, "ownedBy", a) for a, b in pairs], TRIPLE, orient="row")
    rule = "2 :: ownedBy(Y, X) :- owns(X, Y)."
    # The paper's preset has no pseudo-labels, so only the energy speaks of the conclusions.
    with_logic, without = (
        trained(facts, rule, preset="paper", model="complex", epochs=30, dim=16, logic=logic)
        .score(concluded)["embedding_score"]
        .mean()
        for logic in (True, False)
    )
    assert without < 0.2 < 0.6 < with_logic


def test_the_m_step_raises_a_true_rule_and_lowers_a_false_one():
    facts = [
        (f"p{n}", relation, f"c{n % 5}") for n in range(40) for relation in ("bornIn", "livesIn")
    ]
    facts += [(f"p{n}", "visited", f"c{(n + 1) % 5}") for n in range(40)]
    rules = "livesIn(X, C) :- bornIn(X, C).\nlivesIn(X, C) :- visited(X, C)."
    true, false = trained(facts, rules, epochs=6, dim=4).rules().sort("rule_id")["weight"]
    assert true > 1.5
    assert false == pytest.approx(0, abs=0.1)
