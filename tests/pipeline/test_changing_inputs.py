"""Results follow the splits, the budget and the machine as they are now."""

import os
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import Workbench
from kgsql.fitting.holdout import HoldOut

INFERRED = "FROM inferred_facts ORDER BY head, relation, tail"


def test_refresh_tunes_on_a_valid_split_that_came_later(copy, families):
    copy.load(families[1], split="valid")
    copy.refresh()
    ranked = copy.evaluate().filter(split="valid", scorer="joint", metric="mrr")
    assert ranked["queries"].item() == 2 * len(families[1])


def test_evaluate_counts_unseen_entities_and_forgets_a_dropped_split(copy, families, warnings):
    strangers = pl.DataFrame({"head": ["Nobody", "Anybody"], "relation": "livesIn", "tail": "Lima"})
    known = set(families[0]["head"]) | set(families[0]["tail"])
    seen = families[1].filter(pl.col("head").is_in(known), pl.col("tail").is_in(known)).head(8)
    copy.load(pl.concat([seen, strangers]), split="test", name="test")
    CliRunner().invoke(main, ["evaluate", "--db", str(copy.database.path), "--threads", "1"])
    assert "2 of 10 test facts have an entity that is unseen" in warnings(0)

    copy.sources_drop("test")
    copy.sql("FROM metrics")
    assert "metrics are stale" in warnings()
    assert set(copy.evaluate()["split"]) == {"valid"}


@pytest.mark.slow
def test_a_plain_run_finishes_what_a_budget_cut_short(tmp_path, trained, families, quick, warnings):
    bench = Workbench(tmp_path / "kg.duckdb", threads=1)
    states = bench.run(families[0], time_budget=1e-6, **quick)["state"]
    assert states.to_list()[2:] == ["partial", "partial"]
    warnings()
    bench.score(families[1].head(1))
    assert "partial" in warnings()

    assert set(bench.run()["state"]) == {"current"}
    assert bench.sql(INFERRED).equals(trained.sql(INFERRED))


@pytest.mark.slow
def test_the_hold_out_is_grounded_without_what_min_truth_bars(copy, monkeypatch):
    snapshot, concluded = HoldOut.snapshot, []

    def watched(*arguments):
        reduced = snapshot(*arguments)
        formulas = reduced.problem.formulas
        concluded.append(int(formulas.derived.sum()))
        return reduced

    monkeypatch.setattr(HoldOut, "snapshot", watched)
    copy.run(min_truth=0.999, epochs=1)
    unfiltered, filtered = concluded
    assert filtered < unfiltered


@pytest.mark.slow
def test_mining_needs_no_writable_cache(copy):
    no_cache = (
        "import sys, numba.core.caching as caching\n"
        "def refuse(self): raise PermissionError\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
        "from kgsql import Workbench\n"
        "print(len(Workbench(sys.argv[1], threads=1).mine(max_body=3)))"
    )
    command = [sys.executable, "-c", no_cache, os.fspath(copy.database.path)]
    assert int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout) > 0
