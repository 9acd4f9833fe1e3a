import brute_force
import pytest

FATHERS = {("al", "fatherOf", "zed"): 1, ("bo", "begat", "zed"): 1, ("al", "fatherOf", "yan"): 1}


def violations(bench):
    def facts(atoms):
        return sorted(tuple(atom.values()) for atom in atoms)

    rows = bench.sql("SELECT premises, derived FROM violations").rows()
    return [(facts(premises), facts(derived)) for premises, derived in rows]


@pytest.mark.parametrize("weights", [("", ""), ("certain ::", ""), ("certain ::", "certain ::")])
def test_known_facts_break_a_constraint_through_the_users_rules(weights):
    bench = brute_force.loaded(FATHERS)
    bench.add_rules(
        "{} fatherOf(X, Y) :- begat(X, Y).\n{} hasFather(X, Y) :- fatherOf(Y, X).\n"
        "at most 1 hasFather(X, _).".format(*weights)
    )
    bench.ground()
    assert violations(bench) == [
        (
            [("al", "fatherOf", "zed"), ("bo", "begat", "zed")],
            [("zed", "hasFather", "al"), ("zed", "hasFather", "bo")],
        )
    ]
    bench.reject("bo", "begat", "zed")
    assert violations(bench) == []


def test_neither_a_mined_rule_nor_an_alternative_makes_a_violation():
    graph = {(f"a{n}", r, f"b{n}"): 1 for n in range(30) for r in ("fatherOf", "begat")}
    bench = brute_force.loaded(graph | FATHERS)
    bench.add_rules("at most 1 fatherOf(_, X).\nfatherOf(X, Y) ; motherOf(X, Y) :- begat(X, Y).")
    bench.mine(max_body=1, constants=False)
    bench.ground()
    assert bench.sql("FROM formulas WHERE rule_id = 1").height == 2
    assert violations(bench) == []


def test_a_certain_conclusion_that_is_known_false_is_a_violation():
    bench = brute_force.loaded(FATHERS | {("zed", "hasFather", "bo"): 0})
    bench.add_rules(
        "certain :: fatherOf(X, Y) :- begat(X, Y).\ncertain :: hasFather(X, Y) :- fatherOf(Y, X)."
    )
    bench.ground()
    assert violations(bench) == [
        ([("bo", "begat", "zed")], [("bo", "fatherOf", "zed"), ("zed", "hasFather", "bo")])
    ]
