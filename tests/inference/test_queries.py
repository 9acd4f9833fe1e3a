import itertools
import math
import random

import brute_force
import duckdb
import polars as pl
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.logic.parser import parse_query
from kgsql.logic.tree import Constant

TRIPLE = ["head", "relation", "tail"]
QUERIES = [
    "a(Y) :- p(e0, X), q(X, Y).",
    "a(Z) :- p(e1, X), q(Y, X), r(Y, Z), X != Z.",
    "a(X) :- p(e0, X), q(X, e2), u(X).",
    "a(X, Y, Z) :- p(X, Y), q(Y, Z), r(Z, X).",
    "a(Y) :- p(e0, X), r(X, Y), not q(Y, X), not u(Y).",
    "a(X) :- p(X, X), not r(X, _).",
    "a(X) :- p(X, e3). a(Y) :- q(e3, Y), Y > e1.",
]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A trained bench, and the probability of every triple."""
    graph = brute_force.random_graph(random.Random(1), density=0.3)
    bench = brute_force.loaded(graph, tmp_path_factory.mktemp("queries") / "kg.duckdb")
    bench.add_rules("2 :: :- p(X, Y), r(Y, X).")
    bench.run(epochs=2, dim=8, max_body=2, constants=False)
    triples = [*itertools.product(brute_force.ENTITIES, "pqr", brute_force.ENTITIES)]
    pairs = bench.score(pl.DataFrame(triples, TRIPLE, orient="row"))
    members = bench.score(pl.DataFrame({"head": brute_force.ENTITIES}), relation="u")
    rows = pl.concat([pairs, members]).select(*TRIPLE, "probability").rows()
    return bench, {row[:3]: row[3] for row in rows}


def best_proofs(text, chances):
    best = {}
    for each in parse_query(text).alternatives:
        rule = each.rule
        for values in itertools.product(brute_force.ENTITIES, repeat=len(rule.variables)):
            named = dict(zip(rule.variables, values, strict=True))

            def value(term, named=named):
                return term.name if isinstance(term, Constant) else named.get(term)

            def chance(atom):
                tails = (
                    brute_force.ENTITIES
                    if atom.tail and not value(atom.tail)
                    else [value(atom.tail)]
                )
                return max(chances.get((value(atom.head), atom.relation, t), 0) for t in tails)

            passes = all(value(left) != value(right) for left, right in rule.unequal)
            passes &= all(value(c.left[0][1]) > c.right[0][1].text for c in rule.comparisons)
            proof = math.prod([*map(chance, rule.premises), *(1 - chance(a) for a in rule.negated)])
            answer = tuple(map(value, each.head))
            best[answer] = max(best.get(answer, 0), proof * passes)
    return {answer: proof for answer, proof in best.items() if proof > 1e-9}


def answers_of(rows):
    found = rows.filter(pl.col("probability") > 1e-9).drop("premises").rows()
    return {row[:-1]: row[-1] for row in found}


@pytest.mark.parametrize("text", QUERIES)
def test_each_answer_has_the_probability_of_its_best_proof(world, text):
    bench, chances = world
    answers = bench.query(text, min_probability=0)
    assert len(answers)
    assert answers_of(answers) == pytest.approx(best_proofs(text, chances), rel=1e-4)
    if "not" not in text:
        for probability, premises in answers["probability", "premises"].rows():
            proof = math.prod(chances[tuple(atom.values())] for atom in premises)
            assert proof == pytest.approx(probability, rel=1e-4)


def test_the_shown_join_runs_in_plain_duckdb_over_the_stored_facts(world):
    bench, _ = world
    stored = {row[:3]: row[3] for row in bench.sql("FROM all_facts").rows()}
    sql = bench.query_sql(QUERIES[4])
    with duckdb.connect(bench.database.path, read_only=True) as plain:
        assert answers_of(plain.sql(sql).pl()) == pytest.approx(best_proofs(QUERIES[4], stored))


def test_it_needs_no_model_and_reads_values(bench):
    bench.load(pl.DataFrame([("Ann", "knows", "Bo"), ("Ann", "knows", "Cy")], TRIPLE, orient="row"))
    ages = pl.DataFrame({"entity": ["Bo", "Cy"], "attribute": "age", "value": ["9", "30"]})
    bench.load(ages, attributes=True, name="ages")
    answers = bench.query('knows("Ann", X), age(X, Age), Age >= 18')
    assert answers.drop("premises").rows() == [("Cy", "30", 1.0)]
    assert bench.query("answer(X) :- age(X, 9).")["X"].to_list() == ["Bo"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a(X) :- p(X, _). b(X) :- q(X, _).", "another head"),
        ("a(X, Y) :- p(X, _).", "Y cannot be a column"),
        ("p(X, Z) :- p(X, Y), p(Y, Z).", "also a premise"),
        ("a(X) :- p(X).", "p has two arguments"),
        ("a(X) :- pp(X, e0).", "no relation 'pp'"),
        ("a(X) :- p(X, e77).", "no entity 'e77'"),
        ("% :- nothing", "holds no rule"),
    ],
)
def test_a_mistaken_query_is_named(world, text, words):
    with pytest.raises(KgsqlError, match=words):
        world[0].query(text)


def test_sql_functions_agree_with_score_and_predict(world):
    bench, chances = world
    asked = "SELECT h.name, t.name, probability(h.name, 'p', t.name) FROM entities h, entities t"
    expected = {(h, t): chance for (h, r, t), chance in chances.items() if r == "p"}
    best = "SELECT best_answer('e0', 'q'), probability('e0', 'u', NULL), probability(7, 'p', 'e0')"
    row = (bench.predict("e0", "q", "?")["tail"][0], pytest.approx(chances["e0", "u", None]), None)
    for write in (False, True):
        assert {r[:2]: r[2] for r in bench.sql(asked, write).rows()} == pytest.approx(expected)
    assert bench.sql(best).row(0) == row
    with duckdb.connect(bench.database.path) as connection:
        Workbench(connection)
        assert connection.sql(best).fetchall() == [row]
        assert Workbench(connection).sql(best).row(0) == row


def test_predict_ranks_the_relations_between_two_entities(world):
    bench, chances = world
    known = set(bench.sql("SELECT head, relation, tail FROM triples").rows())
    unknown = {r: chances["e0", r, "e1"] for r in "pqr" if ("e0", r, "e1") not in known}
    ranked = bench.predict("e0", "?", "e1")["relation", "probability"].rows()
    assert dict(ranked) == pytest.approx(unknown)
    assert ranked == sorted(ranked, key=lambda row: -row[1]) != []


def test_predict_keeps_to_a_type_a_list_or_a_file(world, tmp_path):
    bench, _ = world
    every = bench.predict("e0", "q", "?")["tail"].to_list()
    members = set(bench.sql("FROM triples WHERE relation = 'u' AND truth = 1")["head"])
    (tmp_path / "names.txt").write_text(f"{every[-1]}\r\n\n {every[1]}\nnobody")
    for among, allowed in (
        ("u", members),
        (every[1:2], every[1:2]),
        (tmp_path / "names.txt", (every[1], every[-1])),
    ):
        found = bench.predict("e0", "q", "?", among=among)["tail"].to_list()
        assert found == [name for name in every if name in allowed] != []
    with pytest.raises(KgsqlError, match="neither a file nor a type"):
        bench.predict("e0", "q", "?", among="nothing")
