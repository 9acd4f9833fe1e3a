import json
import random
import subprocess
import sys

import brute_force
import polars as pl
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import KgsqlError, Workbench
from kgsql.logic import dialects
from kgsql.rules import DIALECTS

COUPLES = [(f"a{n}", f"b{n}") for n in range(20)]
GRAPH = (
    {(a, "spouse", b): 1 for a, b in COUPLES}
    | {(b, "spouse", a): 1 for a, b in COUPLES[1:]}
    | {(a, "livesIn", f"town{n}"): 1 for n, pair in enumerate(COUPLES) for a in pair}
    | {("a1", "livesIn", "Paris"): 1, ("a2", "knows", "b2"): 0}
)
MIRROR = "spouse(X, Y) :- spouse(Y, X)."
QUICK = {"max_body": 2, "constants": False}


@pytest.fixture
def couples():
    return brute_force.loaded(GRAPH)


def id_of(bench, text):
    return bench.rules().filter(rule=text)["rule_id"].item()


def test_ids_are_kept_and_never_reused_and_a_dropped_rule_stays_dropped(couples):
    first = couples.mine(**QUICK)
    assert couples.mine().equals(first)
    mirror, last = id_of(couples, MIRROR), first["rule_id"].max()
    assert couples.add_rules("spouse(B, A) :- spouse(A, B).")["rule_id"].item() == mirror
    assert MIRROR not in couples.mine()["rule"]
    couples.drop_rules(mirror, last)
    assert set(couples.mine()["rule_id"]) == set(first["rule_id"]) - {mirror, last}
    assert couples.add_rules(MIRROR)["rule_id"].item() == last + 1
    with pytest.raises(KgsqlError, match=f"no rule {mirror}"):
        couples.drop_rules(last + 1, mirror)
    assert id_of(couples, MIRROR) == last + 1


def test_a_rule_added_again_keeps_its_learned_weight_unless_it_has_changed(couples):
    couples.add_rules(MIRROR)
    couples.sql("UPDATE kgsql_store.rules SET weight = 0.25", write=True)
    assert couples.add_rules(MIRROR)["rule_id", "weight"].rows() == [(1, 0.25)]
    twice = couples.add_rules(f"3 :: {MIRROR} 2 :: spouse(B, A) :- spouse(A, B).")
    assert twice["rule_id", "weight", "fixed"].rows() == [(1, 2.0, True)]


def test_the_facts_give_a_verdict_on_each_rule(couples, warnings):
    added = couples.add_rules(f"""
        {MIRROR}
        livesIn(X, Y) :- spouse(X, Y).
        knows(X, Y) :- spouse(X, Y).
        :- livesIn(P, A), livesIn(P, B), A != B.
        neighbour(X, Y) :- livesIn(X, T), livesIn(Y, T).
        lonely(X) :- livesin(X, _).
    """)
    assert added["support", "against", "verdict"].rows() == [
        (38, 0, "supported"),
        (0, 39, "unconfirmed"),
        (0, 1, "contradicted"),
        (39, 2, "mixed"),
        (0, 0, "untested"),
        (0, 0, "untested"),
    ]
    said = warnings()
    counts = "of this rule's conclusions (39), the graph has 0 as true and"
    assert f"<text>:3: {counts} 0 as false. The rest may be wrong, or only missing." in said
    assert f"<text>:4: {counts} 1 as false. See" in said
    assert "<text>:5: known facts break this constraint" in said
    assert "<text>:7: the relation livesin has no facts. Did you mean livesIn?" in said
    assert "<text>:7: the premises match no known fact" in said
    assert "<text>:2" not in said
    assert couples.rules(verdict="contradicted", relation="knows")["rule_id"].to_list() == [3]

    def shown(rule_id, kind):
        examples = couples.show_rule(rule_id, top=3)["examples"][0].struct.unnest()
        return examples.filter(kind=kind).drop("kind").rows()

    def atom(*names):
        return dict(zip(("head", "relation", "tail"), names, strict=True))

    assert len(shown(1, "for")) == 3
    assert shown(1, "new") == [([atom("a0", "spouse", "b0")], [atom("b0", "spouse", "a0")], [])]
    assert shown(3, "against") == [([atom("a2", "spouse", "b2")], [atom("a2", "knows", "b2")], [])]
    for _, (conclusion,), (instead,) in shown(2, "against"):
        assert instead["head"] == conclusion["head"]
        assert GRAPH[tuple(instead.values())]
    ((premises, _, _),) = shown(4, "against")
    assert {premise["tail"] for premise in premises} == {"Paris", "town1"}


def test_rules_that_come_before_the_facts_are_checked_when_those_arrive(bench, warnings):
    bench.add_rules(f"{MIRROR} chic(X) :- livesIn(X, Paris).")
    assert not warnings()
    rows = sorted(brute_force.known_of(GRAPH))
    bench.load(pl.DataFrame(rows, ["head", "relation", "tail"], orient="row"))
    bench.rules()
    assert "facts have changed" in warnings()
    bench.ground()
    assert "Rule 2: Paris is read as a variable" in warnings()
    assert bench.rules()["support"].to_list() == [38, 0]
    assert not warnings()


@pytest.mark.parametrize(
    ("text", "dialect", "message"),
    [
        ("chic(X) :- livesIn(X, Paris).", "kgsql", 'Write "Paris" in quotes'),
        (f"{MIRROR} spouse(X) :- livesIn(X, _).", "kgsql", "spouse .*one argument"),
        ("% nothing\n", "kgsql", "holds no rule"),
        ("family (1).rules", "kgsql", "There is no file"),
        ("1: A(X) -> B(X)\n1: C(X, Y, Z) -> B(X)", "psl", "<text>:2: C has 3 arguments"),
        (MIRROR, "prolog", "no rule dialect"),
    ],
)
def test_bad_rules_get_a_message_and_add_nothing(text, dialect, message):
    bench = brute_force.loaded({("a", "livesIn", "Paris"): 1})
    with pytest.raises(KgsqlError, match=message):
        bench.add_rules(text, dialect)
    assert bench.rules().is_empty()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_read_or_its_encoding_is_asked_for(tmp_path, encoding):
    file, bench = tmp_path / "mine (1).rules", Workbench(":memory:")
    file.write_text("% Für später\nfährt(X, Y) :-\n  wohnt(X, Y).", encoding, newline="\r\n")
    if encoding == "utf-16":
        with pytest.raises(KgsqlError, match="--encoding"):
            bench.add_rules(str(file))
    added = bench.add_rules(str(file), encoding=encoding.removesuffix("-sig"))
    assert added["rule"].to_list() == ["fährt(X, Y) :- wohnt(X, Y)."]


def test_exported_rules_read_back_with_learned_weights_as_comments(couples):
    chance = random.Random(1)
    couples.mine(**QUICK)
    couples.add_rules("\n".join(brute_force.random_rule(chance) for _ in range(3)))
    couples.add_rules('1e-7 :: "a%b"(X, "line\\nbreak") :- livesIn(X, _).')
    before, text = couples.rules(), couples.export_rules()
    after = brute_force.loaded(GRAPH).add_rules(text)
    same = ("rule", "fixed", "support", "body_size", "pca_body_size")
    assert after.select(same).equals(before.select(same))
    assert after.filter("fixed")["weight"].to_list() == [1e-7]
    assert f"{MIRROR}  % mined, weight " in text


def test_a_table_is_bounded_and_json_holds_every_rule(tmp_path):
    bench = brute_force.loaded(GRAPH, tmp_path / "kg.duckdb")
    mined = len(bench.mine(**QUICK))

    def kgsql(*arguments, stdin=None):
        environment = {"KGSQL_DB": str(bench.database.path)}
        result = CliRunner().invoke(main, arguments, stdin, environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    kgsql("rules", "add", "-", stdin="\n".join(f"r{n}(X) :- spouse(X, _)." for n in range(50)))
    table = kgsql("rules", "list").splitlines()
    assert len(table) == 2 + 40
    assert "r0(X)" in table[2]
    assert len(json.loads(kgsql("rules", "list", "--format", "json"))) == 50 + mined
    assert len(kgsql("rules", "export", "--origin", "mined").splitlines()) == mined
    assert "from spouse(a0, b0)" in kgsql("rules", "show", str(id_of(bench, MIRROR)))
    assert json.loads(kgsql("ground", "--rounds", "1", "--format", "json"))[0]["round"] == 1

    program = (
        "import sys; from kgsql.cli.main import main\n"
        "main(sys.argv[1:], standalone_mode=False)\n"
        "assert not {'torch', 'numba', 'pandas', 'lark'} & sys.modules.keys()"
    )
    listing = ["rules", "list", "--relation", "spouse", "--db", bench.database.path]
    subprocess.run([sys.executable, "-c", program, *listing], check=True, capture_output=True)


def test_the_command_line_offers_every_dialect():
    assert DIALECTS == dialects.DIALECTS
