import re

import brute_force
import pytest

from kgsql import KgsqlError, Workbench

SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("path", "dialect", "graph", "rules"),
    [
        ("prolog/countries.pl", "kgsql", "countries-s3", 3),
        ("psl/simple-acquaintances.psl", "psl", None, 5),
        *(
            pytest.param(*case, marks=SLOW)
            for case in [
                ("prolog/wn18.pl", "kgsql", "wn18", 14),
                ("psl/citeseer.psl", "psl", None, 10),
                ("psl/knowledge-graph-identification.psl", "psl", None, 12),
                ("psl/trust-prediction.psl", "psl", None, 20),
                ("amie/amie3-yago3-10-console-datalog.txt", "amie", "yago3-10-partial", 238),
                ("amie/amieplus-wn18-console.txt", "amie", "wn18", 140),
                ("amie/amieplus-yago3-10-console.txt", "amie", "yago3-10-partial", 235),
                # Two of its 24,018 rules differ only in the name of a variable.
                ("anyburl/wn18rr.txt", "anyburl", "wn18rr", 24_017),
            ]
        ),
    ],
)
def test_a_real_file_is_added_grounded_and_exported(shared, path, dialect, graph, rules):
    bench = Workbench(":memory:")
    if graph:
        bench.load(shared / "data" / graph)
    added = bench.add_rules(shared / "data/rule-files" / path, dialect, skip_unsupported=True)
    assert len(added) == rules
    formulas = bench.ground()["formulas"].sum()
    assert (formulas > 0) == (added.filter("grounded")["body_size"].sum() > 0)
    again = Workbench(":memory:").add_rules(bench.export_rules())
    assert again["rule"].equals(bench.rules()["rule"])


def test_a_file_with_an_unsupported_rule_adds_nothing_unless_asked(shared, bench):
    with pytest.raises(KgsqlError, match=r"(?s)citeseer.psl:16: .*--skip-unsupported"):
        bench.add_rules(shared / "data/rule-files/psl/citeseer.psl", "psl")
    assert not bench.database.path.exists()


@SLOW
def test_the_kinship_rules_ground_as_brute_force_does(shared):
    folder = shared / "data/kinship/S1"
    atoms = re.findall(r"(\w+)\((\d+), (\d+)\)", (folder / "facts").read_text())
    graph = {(h, r, t): 1 for r, h, t in atoms if max(int(h), int(t)) < 25}
    bench = brute_force.loaded(graph)
    rules = dict(bench.add_rules(folder / "rules", "mln")["rule_id", "rule"].rows())
    bench.ground()
    assert len(rules) == 22
    assert brute_force.stored(bench) == brute_force.ground(graph, rules, 3)
