import random

import brute_force
import polars as pl
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.store import stages

pytestmark = pytest.mark.slow

CLOSED = {"max_body": 2, "constants": False}


@pytest.fixture
def on_spark(spark, tmp_path):
    """Write a graph as a table, and give the keywords that run a stage on it."""

    def options(graph):
        rows = [(*triple, float(truth)) for triple, truth in graph.items()]
        table = pl.DataFrame(rows, ["head", "relation", "tail", "truth"], orient="row")
        table.write_parquet(tmp_path / "facts.parquet")
        return {"engine": "spark", "table": tmp_path / "facts.parquet", "output": tmp_path / "out"}

    return options


def test_the_whole_rule_language_equals_brute_force_and_duckdb(on_spark, bench):
    chance = random.Random(2)
    graph = brute_force.random_graph(chance)
    text = "\n".join(brute_force.random_rule(chance) for _ in range(4))
    text += "\n:- u(X), p(X, _). s(X, e1) ; w(X) :- q(Y, X), X != e0."
    rules = dict(bench.add_rules(text)["rule_id", "rule"].rows())
    options = on_spark(graph)
    bench.ground(**options)
    assert bench.sql("FROM triples").is_empty()
    assert bench.rules().equals(brute_force.loaded(graph).add_rules(text))
    bench.fetch(options["output"])
    assert brute_force.stored(bench) == brute_force.ground(graph, rules, 3)


def test_codex_m_has_the_same_rules_figures_and_formulas(spark, shared, bench, tmp_path):
    file = shared / "data/codex-m/train.tsv"
    columns = "head STRING, relation STRING, tail STRING"
    spark.read.csv(str(file), columns, sep="\t").createOrReplaceTempView("codex")
    options = {"engine": "spark", "table": "codex", "output": tmp_path / "out"}
    thresholds = {"min_head_coverage": 0.01, "min_pca_confidence": 0.1}
    local = Workbench(":memory:")
    local.load(file)
    assert bench.mine(**options, **thresholds).equals(local.mine(**CLOSED, **thresholds))
    assert bench.ground(**options).equals(local.ground())
    for _ in range(2):
        bench.fetch(tmp_path / "out")
    assert brute_force.stored(bench) == brute_force.stored(local)
    with bench.database.read() as store:
        assert list(stages.states(store).values()) == ["current", "current", "missing", "missing"]
    assert len(pl.read_parquet(tmp_path / "out/rules/*.parquet")) == len(local.rules())


def test_a_hub_is_refused_and_nothing_is_there_to_fetch(on_spark, bench):
    options = on_spark({("adam", "parent", f"c{n}"): 1 for n in range(30)})
    bench.add_rules("sibling(X, Y) :- parent(P, X), parent(P, Y).")
    with pytest.raises(KgsqlError, match=r"(?s)900 matches.*adam, with 30 facts"):
        bench.ground(**options, max_formulas=899)
    with pytest.raises(KgsqlError, match="no finished grounding"):
        bench.fetch(options["output"])


def test_mistakes_get_a_message_and_touch_nothing(on_spark, bench, tmp_path):
    options = on_spark({("a", "r", "b"): 2})
    for changes, message in [
        ({"output": tmp_path}, "files that kgsql did not write"),
        ({"table": "nowhere"}, "Spark failed.*nowhere"),
        ({"table": None}, "needs --table and --output"),
        ({"max_body": 3}, "up to 2 premises"),
        ({}, "not a number from 0 to 1"),
    ]:
        with pytest.raises(KgsqlError, match=message):
            bench.mine(**options | changes)
    assert not bench.database.path.exists()
    with pytest.raises(KgsqlError, match="graph of its own"):
        brute_force.loaded({("a", "r", "b"): 1}).mine(**options)


def test_certain_rules_negation_and_values_equal_duckdb(on_spark, bench):
    graph = {(f"e{n}", "p", f"e{n + 1}"): 1 for n in range(3)} | {("e0", "p", "e2"): 0.5}
    values = ["7", '"8.5"^^<x:y>', "2000-01-01", '"2000-01-01T23:30:00-02:00"']
    graph |= {(f"e{n}", "has", value): 1 for n, value in enumerate(values)}
    text = """
        certain :: p(X, Z) :- p(X, Y), p(Y, Z).
        rises(X, Y) :- p(X, Y), has(X, A), has(Y, B), A + 1 < B, not p(Y, e2).
        certain :: last(X) :- has(X, A), A > 2000-01-02, not has(A, _).
        :- last(X), rises(_, X).
    """
    here = brute_force.loaded(graph)
    added = here.add_rules(text)
    here.ground()
    bench.add_rules(text)
    options = on_spark(graph)
    bench.ground(**options)
    bench.fetch(options["output"])
    assert bench.rules().equals(added)
    assert brute_force.stored(bench) == brute_force.stored(here)
    assert bench.sql("FROM violations").rows() == here.sql("FROM violations").rows() != []


def test_mining_draws_the_same_sample_as_duckdb(on_spark, bench, monkeypatch):
    monkeypatch.setattr("kgsql.mining.closed.PROBES", 20)
    monkeypatch.setattr("kgsql.rules.statistics.MATCHES_FOR_A_RULE", 24)
    chance = random.Random(0)
    graph = {(f"e{chance.randrange(12)}", "p", f"e{chance.randrange(12)}"): 1 for _ in range(40)}
    here = brute_force.loaded(graph).mine(**CLOSED)
    assert here["sampled"].any()
    assert bench.mine(**CLOSED, **on_spark(graph)).equals(here)
