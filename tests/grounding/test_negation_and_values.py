import random

import brute_force
import polars as pl
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.grounding.tables import PADDING, numbered_formulas
from kgsql.store.digests import record_digests

FAMILY = [
    ("cy", "parent", "ann"),
    ("di", "parent", "ann"),
    ("di", "parent", "bob"),
    ("ann", "spouse", "bob"),
]
STEP = "stepParent(X, Y) :- parent(X, A), spouse(A, Y), not parent(X, Y)."


def derived(bench, where="true"):
    return set(bench.sql(f"SELECT head, relation, tail FROM derived_facts WHERE {where}").rows())


def random_program(chance):
    """Stratified by construction: a relation negates only those before it."""
    relations, rules = ["p", "q", "s0", "s1", "s2", "s3"], []
    for _ in range(9):
        level = chance.randrange(2, len(relations))
        ends = [("X", "Y"), ("Y", "Z"), ("Z", "X")][: chance.choice([1, 2, 2, 3])]
        body = [f"{chance.choice(relations[: level + 1])}({a}, {b})" for a, b in ends]
        bound = sorted({variable for pair in ends for variable in pair})
        if chance.random() < 0.6:
            terms = chance.choice(bound), chance.choice([*bound, "_", "e1"])
            body.append(f"not {chance.choice(relations[:level])}({', '.join(terms)})")
        if chance.random() < 0.5:
            one, other = chance.sample(bound, 2)
            operator = chance.choice(["<", ">=", "=", "!="])
            test = f"{chance.choice('+-')} {chance.randrange(4)} {operator}"
            body += [f"size({one}, M)", f"size({other}, N)", f"M {test} N"]
        rules.append(
            f"{relations[level]}({', '.join(chance.sample(bound, 2))}) :- {', '.join(body)}."
        )
    return rules


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 100))]
)
def test_a_stratified_program_has_the_model_that_clingo_finds(seed):
    clingo = pytest.importorskip("clingo")
    chance = random.Random(seed)
    entities = [f"e{n}" for n in range(8)]
    facts = {(chance.choice(entities), r, chance.choice(entities)) for r in "pq" * 14}
    facts |= {(chance.choice(entities), "size", str(chance.randrange(-3, 12))) for _ in range(12)}
    rules = random_program(chance)
    bench = brute_force.loaded(dict.fromkeys(facts, 1))
    bench.add_rules("\n".join(f"certain :: {rule}" for rule in rules))
    bench.ground()

    control = clingo.Control(["--warn=none"])
    control.add("".join(f"{r}({h}, {t})." for h, r, t in facts) + "\n".join(rules))
    control.ground()
    with control.solve(yield_=True) as models:
        (atoms,) = (model.symbols(atoms=True) for model in models)
    expected = {(str(a.arguments[0]), a.name, str(a.arguments[1])) for a in atoms} - facts
    assert derived(bench) == derived(bench, "round = 0") == expected


def test_a_rule_that_cannot_be_stratified_is_refused_by_name(bench):
    bench.add_rules("a(X) :- c(X), not b(X).\ntype(X, k) :- c(X), not type(X, j).")
    with pytest.raises(KgsqlError, match=r"(?s)Rule 1: .*stratified.*b\(X\).*not b\(X\)"):
        bench.add_rules("b(X) :- d(X).\nd(X) :- a(X).")
    with pytest.raises(KgsqlError, match=r"<text>:2: .*stratified"):
        bench.add_rules("\ne(X) :- c(X), not e(X).")
    assert len(bench.rules()) == 2


def test_a_negated_atom_is_an_alternative_conclusion_for_training():
    bench = brute_force.loaded(dict.fromkeys(FAMILY, 1) | {("cy", "parent", "bob"): 0.25})
    assert bench.add_rules(STEP)["body_size"].item() == 0
    bench.ground()
    assert derived(bench) == {("cy", "stepParent", "bob")}
    with bench.database.read() as store:
        atoms = store.frame(
            "SELECT head, relation, tail, truth FROM kgsql_store.known "
            "UNION ALL SELECT head, relation, tail, -1 FROM kgsql_store.derived_facts"
        )
        (formulas,) = numbered_formulas(store, atoms, store.frame("FROM kgsql_store.rules"))
    assert [atoms["truth"][n - PADDING] for n in formulas["conclusions"].item()] == [-1, 0.25]


def test_nothing_is_certain_from_the_absence_of_what_is_likely():
    bench = brute_force.loaded(dict.fromkeys(FAMILY, 1))
    bench.add_rules(f"certain :: {STEP}")
    bench.ground()
    assert derived(bench, "round = 0") == {("cy", "stepParent", "bob")}
    bench.add_rules("parent(X, Y) :- parent(X, A), spouse(A, Y).")
    bench.ground()
    assert derived(bench, "round = 0") == set()


XSD = "http://www.w3.org/2001/XMLSchema#"


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("V > 9", {"ten", "typed", "year"}),
        ("V = 10", {"ten", "typed"}),
        ("V <> 10", {"nine", "day", "moment", "year", "word"}),
        ("V < 2000-01-02", {"day", "year"}),
        ("V + 1 >= 2000-01-02", {"day", "moment"}),
        ("V - 2000-01-01 > 1", {"moment"}),
        ('V = "Rome"', {"word"}),
        ('V > "Paris"', {"word"}),
    ],
)
def test_values_compare_by_their_type(test, expected):
    values = {
        "nine": "9",
        "ten": "10.0",
        "typed": f'"10"^^<{XSD}integer>',
        "day": "2000-01-01",
        "moment": f'"2000-01-01T23:30:00-02:00"^^<{XSD}dateTime>',
        "year": f'"1999"^^<{XSD}gYear>',
        "word": '"Rome"@en',
    }
    bench = brute_force.loaded({(name, "has", value): 1 for name, value in values.items()})
    bench.add_rules(f"passes(X) :- has(X, V), {test}.")
    bench.ground()
    assert {head for head, _, _ in derived(bench)} == expected


def test_attributes_are_premises_and_show_in_violations():
    bench = Workbench(":memory:")
    bench.load(pl.DataFrame(FAMILY, ["head", "relation", "tail"], orient="row"))
    bench.add_rules("certain :: :- parent(C, P), born(C, A), born(P, B), A < B.")
    born = [("ann", "1 May 1960", "1960-05-01"), ("cy", "9 Jan 1950", "1950-01-09")]
    born.append(("di", "1 Jan 1990", "1990-01-01"))
    with bench.database.write() as store:
        for person, text, date in born:
            store.run(
                f"INSERT INTO kgsql_store.source_values SELECT 0, e.id, r.id, '{text}', NULL, "
                f"'{date}' FROM kgsql_store.entities AS e, kgsql_store.relations AS r "
                f"WHERE e.name = '{person}' AND r.name = 'born'"
            )
        record_digests(store)
    bench.ground()
    assert [tuple(atom.values()) for atom in bench.sql("FROM violations")["premises"].item()] == [
        ("cy", "parent", "ann"),
        ("cy", "born", "1950-01-09"),
        ("ann", "born", "1960-05-01"),
    ]
    assert bench.sql("FROM entities").height == 4
