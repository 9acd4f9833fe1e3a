import random

import brute_force
import duckdb
import polars as pl
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.pipeline import symbolic
from kgsql.settings import Settings
from kgsql.store import stages

ANCESTOR = "ancestor(X, Y) :- parent(X, Y). ancestor(X, Z) :- ancestor(X, Y), parent(Y, Z)."


def random_case(seed, db=":memory:", rules=6):
    chance = random.Random(seed)
    graph = brute_force.random_graph(chance)
    bench = brute_force.loaded(graph, db)
    added = bench.add_rules("\n".join(brute_force.random_rule(chance) for _ in range(rules)))
    return bench, graph, dict(added.select("rule_id", "rule").rows())


def chain(people):
    return brute_force.loaded({(f"p{n}", "parent", f"p{n + 1}"): 1 for n in range(people - 1)})


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 80))]
)
def test_grounding_equals_brute_force(seed, warnings):
    bench, graph, rules = random_case(seed)
    rounds = 1 + seed % 3
    bench.ground(rounds=rounds)
    formulas, derived = brute_force.ground(graph, rules, rounds)
    assert brute_force.stored(bench) == (formulas, derived)
    unfinished = len(brute_force.ground(graph, rules, rounds + 1)[1]) > len(derived)
    assert ("before the fixed point" in warnings()) == unfinished


def test_shown_sql_gives_the_same_formulas_in_plain_duckdb(tmp_path):
    bench, graph, rules = random_case(2, tmp_path / "kg.duckdb")
    one = max(rules, key=lambda id: len(brute_force.ground(graph, {id: rules[id]}, 3)[0]))
    for rule_id, chosen in ((None, rules), (one, {one: rules[one]})):
        script = bench.ground_sql(rule_id)
        with duckdb.connect(tmp_path / "kg.duckdb") as plain:
            plain.execute(script)
        expected = brute_force.ground(graph, chosen, 3)
        assert "WITH RECURSIVE" in script
        assert expected[0]
        assert brute_force.stored(bench) == expected


@pytest.mark.parametrize(
    ("graph", "rules", "counts"),
    [
        ("wn18rr", "wn18rr", [(1, 32_152, 2563), (2, 2563, 0)]),
        ("codex-m", "codex-m", [(1, 33_993, 5582), (2, 21_959, 1337), (3, 5459, 573)]),
        (
            "codex-s",
            "codex-s-wide",
            [(1, 254_809, 21_867), (2, 829_580, 37_487), (3, 1_871_015, 42_096)],
        ),
    ],
)
def test_counts_equal_those_of_clingo(shared, graph, rules, counts):
    bench = Workbench(":memory:")
    bench.load(shared / "data" / graph / "train.tsv")
    bench.add_rules(shared / "reference" / f"{rules}.rules")
    assert bench.ground().rows() == counts


def test_a_closure_is_whole_after_enough_rounds_and_says_so_before(warnings):
    bench = chain(12)
    bench.add_rules(ANCESTOR)
    assert bench.ground(rounds=10)["derived_facts"].sum() == 65
    assert "before the fixed point" in warnings()
    assert bench.ground(rounds=11)["derived_facts"].sum() == 66
    assert not warnings()
    assert bench.ground(rounds=1000)["derived_facts"].sum() == 66


def test_unlikely_facts_never_join_the_active_set():
    bench = chain(6)
    rules = dict(bench.add_rules(ANCESTOR).select("rule_id", "rule").rows())
    graph = dict.fromkeys(bench.sql("SELECT head, relation, tail FROM triples").rows(), 1)
    p3 = bench.sql("SELECT id FROM kgsql_store.entities WHERE name = 'p3'").item()

    def truths(facts):
        return (facts["tail"] != p3).cast(pl.Float32)

    symbolic.ground(bench.database, Settings(min_truth=0.5), truths)
    barred = {(f"p{n}", "ancestor", "p3") for n in range(6)}
    assert brute_force.stored(bench) == brute_force.ground(graph, rules, 3, barred)
    symbolic.ground(bench.database, Settings(), truths)
    assert brute_force.stored(bench) == brute_force.ground(graph, rules, 3)


def test_with_no_rules_it_mines_first_but_only_once(warnings):
    bench = brute_force.loaded(
        {t: 1 for n in range(20) for t in ((f"a{n}", "wed", f"b{n}"), (f"b{n}", "wed", f"a{n}"))}
    )
    assert bench.ground(max_body=1, constants=False).rows() == [(1, 40, 0)]
    assert "mining comes first" in warnings(level=0)
    bench.drop_rules(*bench.rules()["rule_id"])
    assert bench.ground().is_empty()
    assert "mining comes first" not in warnings(level=0)
    with bench.database.read() as store:
        assert list(stages.states(store).values()) == ["current", "current", "missing", "missing"]
    with pytest.raises(KgsqlError, match="No rule is grounded"):
        bench.ground_sql()
