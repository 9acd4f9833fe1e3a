import pytest
from synthetic import generate

from kgsql import Workbench
from kgsql.mining import closed
from kgsql.rules import statistics


def check_planted_rules_are_found(bench, facts):
    known, hidden, planted = generate(facts, facts // 10, seed=1)
    assert known.equals(generate(facts, facts // 10, seed=1)[0])
    bench.load(known)
    mined = bench.mine(max_body=2, constants=False)
    found = mined.filter(mined["rule"].is_in(planted))
    assert found["grounded"].to_list() == [True] * len(planted)
    assert found["confidence"].is_between(0.8, 1).all()
    bench.ground()
    derived = bench.sql("SELECT head, relation, tail FROM derived_facts")
    assert hidden.join(derived, hidden.columns, "anti").is_empty()
    return found


def test_planted_rules_are_found_when_every_step_samples(monkeypatch):
    monkeypatch.setattr(closed, "PROBES", 20_000)
    monkeypatch.setattr(closed, "FACTS_BOUNDED", 5000)
    monkeypatch.setattr(statistics, "STARTS_FOR_A_SHAPE", 50_000)
    assert check_planted_rules_are_found(Workbench(":memory:", threads=1), 20_000)["sampled"].any()


@pytest.mark.slow
def test_planted_rules_are_found_among_a_million_facts_in_little_memory(tmp_path):
    check_planted_rules_are_found(Workbench(tmp_path / "kg.duckdb", memory_limit="500MB"), 10**6)
