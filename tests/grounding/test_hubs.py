import os
import subprocess
import sys
import time

import brute_force
import polars as pl
import pytest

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


def run_measured(*arguments):
    """The exit code, stderr, CPU seconds and peak bytes of one command."""
    program = "from kgsql.cli.main import main; main()"
    process = subprocess.Popen(
        [sys.executable, "-c", program, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    with process:
        message = process.stderr.read()
        _, status, used = os.wait4(process.pid, 0)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return os.waitstatus_to_exitcode(status), message, used.ru_utime + used.ru_stime, peak


@pytest.mark.slow
def test_two_hundred_thousand_children_are_refused_within_five_seconds_and_a_gigabyte(tmp_path):
    db = tmp_path / "kg.duckdb"
    family(db, 200_000)
    added = run_measured("rules", "add", SIBLING, "--db", db)
    code, message, seconds, peak = run_measured("ground", "--db", db)
    assert (added[0], code) == (0, 1)
    assert "40,000,000,000 matches" in message
    assert "Genghis" in message
    assert max(seconds, added[2]) < 5
    assert max(peak, added[3]) < 2**30


@pytest.mark.slow
def test_mining_and_grounding_finish_beside_a_hub(tmp_path):
    bench = family(tmp_path / "kg.duckdb", 200_000, others=500)
    started = time.process_time()
    assert "sibling(X, Y) :- sibling(Y, X)." in bench.mine()["rule"]
    assert bench.ground()["formulas"].sum() < 100_000
    assert time.process_time() - started < 60
