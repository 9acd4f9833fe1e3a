import itertools
import random

import brute_force
import polars as pl
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.logic.dialects import read_rules
from kgsql.logic.parser import parse_rule
from kgsql.rules import statistics

EXHAUSTIVE = {
    "max_body": 2,
    "constants": False,
    "min_support": 1,
    "min_head_coverage": 0.01,
    "min_confidence": 0,
    "min_pca_confidence": 0,
}
FIGURES = ("support", "body_size", "pca_body_size")


def meaning(rule):
    """The same for rules that differ only in the names of variables and the order of premises."""
    (conclusion,) = rule.conclusions
    names = {conclusion.head: "x", conclusion.tail: "y"}
    return conclusion.relation, frozenset(
        (atom.relation, names.get(atom.head, "z"), names.get(atom.tail, "z"))
        for atom in rule.premises
    )


def figures_by_meaning(rules):
    found = {meaning(parse_rule(text)): tuple(f) for text, *f in rules["rule", *FIGURES].rows()}
    assert len(found) == len(rules)
    return found


def every_closed_rule():
    def atoms(one, other):
        pairs = (f"{one}, {other}", f"{other}, {one}")
        return [f"{relation}({pair})" for relation in brute_force.BINARY for pair in pairs]

    for relation in brute_force.BINARY:
        beside = [atom for atom in atoms("X", "Y") if atom != f"{relation}(X, Y)"]
        chains = itertools.product(atoms("X", "Z"), atoms("Z", "Y"))
        for body in [*zip(beside), *itertools.combinations(beside, 2), *chains]:
            yield f"{relation}(X, Y) :- {', '.join(body)}."


def test_codex_s_gives_exactly_the_rules_and_figures_of_amie(shared):
    text = (shared / "reference/amie-codex-s-exhaustive.txt").read_text()
    rows = [line.split("\t") for line in text.splitlines() if line.startswith("?")]
    expected = {
        meaning(statement.rule): tuple(map(int, row[4:7]))
        for statement, row in zip(read_rules(text, "amie").statements, rows, strict=True)
    }
    bench = Workbench(":memory:")
    bench.load(shared / "data/codex-s/train.tsv")
    assert len(expected) == 572
    assert figures_by_meaning(bench.mine(**EXHAUSTIVE)) == expected


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 25))]
)
def test_closed_rules_equal_brute_force_at_any_thresholds(seed):
    chance = random.Random(seed)
    graph = brute_force.random_graph(chance, 0.3)
    support, confidence, pca = chance.choice([1, 2]), chance.choice([0, 0.2]), seed % 4 / 6
    counted = {text: brute_force.figures(text, graph) for text in every_closed_rule()}
    expected = {
        meaning(parse_rule(text)): (hits, body, pca_body)
        for text, (hits, body, pca_body) in counted.items()
        if hits >= support and hits / body >= confidence and hits / pca_body >= pca
    }
    limits = {"min_support": support, "min_confidence": confidence, "min_pca_confidence": pca}
    assert expected
    assert figures_by_meaning(brute_force.loaded(graph).mine(**EXHAUSTIVE | limits)) == expected


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))]
)
def test_paths_and_rules_with_constants_have_the_figures_of_brute_force(seed):
    graph = brute_force.random_graph(random.Random(seed), 0.35)
    mined = brute_force.loaded(graph).mine(max_body=3).filter(sampled=False)
    paths = mined.filter(mined["rule"].str.contains("!="))
    constants = mined.filter(mined["rule"].str.contains(r"\be\d|\(X\)"))
    assert min(len(paths), len(constants)) > 5
    for text, *figures in paths.head(15).vstack(constants)["rule", *FIGURES].rows():
        assert tuple(figures) == brute_force.figures(text, graph), text


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 30))]
)
def test_given_rules_have_the_figures_of_brute_force(seed):
    chance = random.Random(seed)
    graph = brute_force.random_graph(chance, 0.35)
    texts = [text for _ in range(12) if (text := brute_force.random_rule(chance))[0] != ":"]
    added = brute_force.loaded(graph).add_rules("\n".join(texts))
    for text, *figures in added["rule", *FIGURES].rows():
        assert tuple(figures) == brute_force.figures(text, graph), text


def test_a_join_past_the_budget_is_estimated_and_marked(monkeypatch):
    monkeypatch.setattr(statistics, "MATCHES_FOR_A_RULE", 20_000)
    bench = brute_force.loaded({(f"p{n % 5}", "parent", f"c{n}"): 1 for n in range(2000)})
    rule = bench.add_rules("sibling(X, Y) :- parent(P, X), parent(P, Y).").row(0, named=True)
    assert rule["sampled"]
    assert rule["body_size"] == pytest.approx(5 * 400**2, rel=0.25)


def test_targets_limit_the_conclusions_and_must_exist():
    bench = brute_force.loaded(brute_force.random_graph(random.Random(0), 0.3))
    assert {text[0] for text in bench.mine(**EXHAUSTIVE, target="q")["rule"]} == {"q"}
    assert {text[0] for text in bench.mine(target="")["rule"]} == set(brute_force.BINARY)
    with pytest.raises(KgsqlError, match="no relation 'nothing'"):
        bench.mine(target=["nothing"])


def test_a_graph_without_patterns_or_without_pairs_has_no_rules():
    bench = Workbench(":memory:")
    bench.add_rules("b(X) :- a(X).")
    assert bench.mine().is_empty()
    assert brute_force.loaded({("a", "r", "b"): 1, ("a", "u", None): 1}).mine().is_empty()


def test_samples_do_not_depend_on_the_order_of_loads(monkeypatch):
    monkeypatch.setattr("kgsql.rules.statistics.MATCHES_FOR_A_RULE", 400)
    monkeypatch.setattr("kgsql.mining.closed.PROBES", 500)
    chance = random.Random(0)
    triples = {(f"e{chance.randrange(60)}", r, f"e{chance.randrange(60)}") for r in "pq" * 300}
    facts = pl.DataFrame(sorted(triples), ["head", "relation", "tail"], orient="row")
    found = []
    for parts in ([facts], [facts.tail(20), facts.head(-20)]):
        bench = Workbench(":memory:")
        for n, part in enumerate(parts):
            bench.load(part, name=f"part{n}")
        found.append(bench.mine(max_body=2, constants=False).drop("rule_id").sort("rule"))
    assert found[0]["sampled"].any()
    assert found[0].equals(found[1])


def test_a_path_that_is_stopped_early_is_estimated_and_marked(monkeypatch):
    monkeypatch.setattr("kgsql.mining.path_statistics.PATHS_FOLLOWED", 400)
    graph = {}
    for n in range(1000):  # The rule holds for every other chain, and the rest lead elsewhere.
        graph |= {
            (f"a{n}", "p", f"b{n}"): 1,
            (f"b{n}", "q", f"c{n}"): 1,
            (f"c{n}", "r", f"d{n}"): 1,
        }
        graph[f"a{n}", "goal", f"d{n}" if n % 2 else f"e{n}"] = 1
    mined = brute_force.loaded(graph).mine(max_body=3, constants=False, target="goal")
    (rule,) = mined.rows(named=True)
    assert rule["sampled"]
    assert rule["support"] == pytest.approx(500, rel=0.15)
    assert rule["body_size"] == pytest.approx(1000, rel=0.15)


def test_mining_loads_a_source_unless_a_setting_is_wrong(bench, tmp_path):
    file = tmp_path / "facts.tsv"
    file.write_text("".join(f"a{n}\tparent\tb{n}\nb{n}\tchild\ta{n}\n" for n in range(9)))
    with pytest.raises(KgsqlError, match="--max-body"):
        bench.mine(file, max_body=0)
    assert not bench.database.path.exists()
    assert "parent(X, Y) :- child(Y, X)." in bench.mine(file, **EXHAUSTIVE)["rule"]
