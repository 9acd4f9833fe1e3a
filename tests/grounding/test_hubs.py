import sys
from pathlib import Path

import brute_force
import polars as pl
import pytest
from processes import measure

from kgsql import KgsqlError, Workbench

SIBLING = "sibling(X, Y) :- parent(P, X), parent(P, Y)."


def family(db, children, others=0):
    """One parent of many children, and `others` parents of two known siblings."""
    bench = Workbench(db)
    hub = pl.select(
        head=pl.lit("Genghis"),
        relation=pl.lit("parent"),
        tail=pl.format("child{}", pl.int_range(children)),
    )
    rows = [(f"p{n}", "parent", f"{c}{n}") for n in range(others) for c in "ab"]
    rows += [(f"{c}{n}", "sibling", f"{d}{n}") for n in range(others) for c, d in ("ab", "ba")]
    bench.load(pl.concat([hub, pl.DataFrame(rows, hub.schema, orient="row")]))
    return bench


def test_a_users_rule_is_refused_with_its_hub_and_the_results_stay():
    bench = family(":memory:", 30)
    bench.add_rules(SIBLING)
    assert bench.ground(max_formulas=900)["formulas"].sum() == 900
    with pytest.raises(KgsqlError, match=r"(?s)Rule 1 .*900 matches.*sibling.*Genghis.*drop 1"):
        bench.ground(max_formulas=899)
    assert bench.sql("SELECT count(*) FROM formulas").item() == 900
    assert bench.sql("SELECT current_setting('disabled_optimizers')").item() == ""


def test_a_hub_that_a_rule_creates_is_caught_in_its_round():
    bench = brute_force.loaded({(f"c{n}", "human", f"d{n}"): 1 for n in range(100)})
    bench.add_rules(f"parent(adam, X) :- human(X, _). {SIBLING}")
    with pytest.raises(KgsqlError, match=r"(?s)round 2.*adam, with 100 facts.*--rounds 1"):
        bench.ground(max_formulas=5000)
    assert bench.ground(max_formulas=5000, rounds=1).rows() == [(1, 100, 100)]


def test_mined_rules_give_way_to_the_users_and_come_back_when_they_fit(warnings):
    pairs = [(f"a{n}", f"b{n}") for n in range(40)]
    graph = {(a, "likes", b): 1 for a, b in pairs} | {(b, "likes", a): 1 for a, b in pairs}
    bench = brute_force.loaded(graph | {("hub", "parent", f"c{n}"): 1 for n in range(10)})
    bench.mine(max_body=1, constants=False)
    bench.add_rules(SIBLING)
    assert bench.ground(max_formulas=150)["formulas"].sum() == 100
    assert "demoted" in warnings()
    assert bench.rules(grounded=True)["origin"].to_list() == ["user"]
    assert bench.ground(max_formulas=180)["formulas"].sum() == 180


@pytest.mark.slow
def test_two_hundred_thousand_children_are_refused_within_a_gigabyte(tmp_path, capfd):
    db = tmp_path / "kg.duckdb"
    family(db, 200_000)
    program = Path(sys.executable).with_name("kgsql")
    jobs = (["rules", "add", SIBLING], ["ground"])
    codes, costs = zip(*(measure([program, *job, "--db", db]) for job in jobs), strict=True)
    message = capfd.readouterr().err
    assert codes == (0, 1)
    assert "40,000,000,000 matches" in message
    assert "Genghis" in message
    assert max(cost.peak_mb for cost in costs) < 1000


def test_a_measured_peak_is_the_childs_own():
    ballast = b"x" * 300_000_000
    _, cost = measure([sys.executable, "-c", "b'x' * 100_000_000"])
    assert 100 < cost.peak_mb < len(ballast) / 2e6


@pytest.mark.slow
def test_mining_and_grounding_finish_beside_a_hub(tmp_path):
    bench = family(tmp_path / "kg.duckdb", 200_000, others=500)
    assert "sibling(X, Y) :- sibling(Y, X)." in bench.mine()["rule"]
    assert bench.ground()["formulas"].sum() < 100_000
