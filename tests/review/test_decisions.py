import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import KgsqlError, Workbench
from kgsql.store.facts import resolve_facts

TRIPLE = ["head", "relation", "tail"]
BEST = "FROM inferred_facts ORDER BY probability DESC, head, relation, tail"
WORST = "FROM suspect_facts ORDER BY suspicion DESC, head, relation, tail"


def facts(bench, query):
    return bench.sql(query).select(TRIPLE).rows()


def truths(bench):
    return {row[:3]: row[3] for row in bench.sql("FROM triples WHERE split = 'train'").rows()}


def frame(*rows):
    return pl.DataFrame(rows, dict.fromkeys(TRIPLE, pl.String), orient="row")


@pytest.fixture
def small():
    bench = Workbench(":memory:", threads=1)
    bench.load(frame(("a", "r", "b"), ("b", "r", "c"), ("c", "r", "d")), name="true")
    bench.load(frame(("d", "r", "a")), name="false", false=True)
    return bench


def test_a_decision_takes_effect_at_once_and_keeps_who_and_when(editable):
    first, second, *others = facts(editable, BEST)
    stated = editable.sql(BEST)["probability"][0]
    made = editable.accept(*first, by="Ann")
    editable.reject(*second, by="Bob")
    assert facts(editable, BEST) == others
    assert (truths(editable)[first], truths(editable)[second]) == (1, 0)
    assert made.select(*TRIPLE, "decision", "probability").row(0) == (*first, "accepted", stated)
    log = editable.sql("FROM decisions ORDER BY batch")
    assert log.select("reviewer", "status").rows() == [("Ann", "standing"), ("Bob", "standing")]
    assert abs(log["decided_at"][0].replace(tzinfo=UTC) - datetime.now(UTC)) < timedelta(hours=0.2)
    assert "Known false, from review." in str(editable.explain(*second))


def test_undoing_leaves_the_results_as_they_were_and_current(editable):
    before, suspect = editable.sql(BEST), facts(editable, WORST)[0]
    editable.accept(query=f"{BEST} LIMIT 5")
    editable.reject(*suspect)
    assert set(editable.status()["state"]) == {"stale"}
    assert facts(editable, WORST)[0] != suspect
    assert editable.undo().select(TRIPLE).rows() == [suspect]
    assert editable.undo(query="FROM decisions").height == 5
    assert editable.sql(BEST).equals(before)
    assert facts(editable, WORST)[0] == suspect
    assert set(editable.status()["state"]) == {"current"}
    assert editable.sql("FROM decisions")["status"].to_list() == ["undone"] * 6


def test_rejecting_a_fact_ends_its_violation(editable):
    editable.reject("Lyon", "locatedIn", "[red]")
    assert editable.sql("FROM violations").is_empty()


def test_the_last_decision_stands_and_undo_brings_the_earlier_one_back(small):
    small.accept("d", "r", "a", by="Ann")
    assert truths(small)["d", "r", "a"] == 1
    small.reject("d", "r", "a", by="Bob")
    assert small.sql("FROM decisions ORDER BY batch")["status"].to_list() == [
        "replaced",
        "standing",
    ]
    small.undo(by="Bob")
    assert truths(small)["d", "r", "a"] == 1
    with pytest.raises(KgsqlError, match="Bob has no decision to undo"):
        small.undo(by="Bob")


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_decisions_gives_what_a_list_of_them_gives(small, seed):
    draw, sources, made = random.Random(seed), truths(small), []
    for number in range(14):
        fact, truth = (draw.choice("ad"), "r", draw.choice("ab")), draw.randrange(2)
        match draw.choice(["decide", "decide", "load", "undo", "undo last"]):
            case "decide":
                (small.accept if truth else small.reject)(*fact)
                made.append((fact, truth))
            case "load":
                small.load(frame(fact), name=f"sheet {number}", reviewed=True, false=not truth)
                made.append((fact, truth))
            case "undo":
                small.undo(*fact)
                made = [decision for decision in made if decision[0] != fact]
            case "undo last" if made:
                small.undo()
                made.pop()
        assert truths(small) == sources | dict(made)
    patched = small.sql("FROM kgsql_store.facts ORDER BY ALL")
    with small.database.write() as store:
        resolve_facts(store)
    assert small.sql("FROM kgsql_store.facts ORDER BY ALL").equals(patched)


def test_an_undone_fact_goes_back_to_the_test_split(small):
    small.split(0.99)
    assert ("a", "r", "b") not in truths(small)
    small.accept("a", "r", "b")
    assert truths(small)["a", "r", "b"] == 1
    small.undo()
    assert ("a", "r", "b") in facts(small, "FROM triples WHERE split = 'test'")
    assert ("a", "r", "b") not in truths(small)


def test_dropping_the_source_removes_its_decisions(small):
    before = truths(small)
    small.reject("a", "r", "b")
    assert small.sources_list().filter(name="review")["facts"].item() == 1
    small.sources_drop("review")
    assert truths(small) == before
    assert small.sql("FROM decisions").is_empty()


def test_a_source_that_states_a_rejected_fact_is_overruled_aloud(small, warnings):
    small.reject("a", "r", "c")
    small.load(frame(("a", "r", "c")), name="later")
    assert truths(small)["a", "r", "c"] == 0
    assert "review gives 1 of these facts as false" in warnings()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "r", "c"), ("a", "r", "zz"), ("zz", "r", "a")], r"Row 2 \(1 more.*no entity 'zz'"),
        ([("a", "q", "c")], "no relation 'q'"),
        ([("a", "r", None)], "needs a tail"),
    ],
)
def test_one_row_that_is_no_fact_refuses_them_all(small, rows, message):
    with pytest.raises(KgsqlError, match=message):
        small.accept(frame(*rows))
    assert small.sql("FROM decisions").is_empty()
    assert small.accept("a", "r", "c").height == 1


def test_labels_files_and_unary_facts_on_the_command_line(editable, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--db", str(editable.database.path)])
        assert result.exit_code == 0, result.output
        return result.stdout

    editable.load(pl.DataFrame({"head": ["Lyon"]}), relation="large")
    (tmp_path / "wrong.csv").write_text("head,relation,tail\nLyon,basedIn,Lima\n")
    run("accept", "Lyon", "lives in", "City of <b>Kings</b>", "--by", "Ann")
    run("reject", "Lima", "large")
    run("reject", str(tmp_path / "wrong.csv"))
    assert facts(editable, "FROM decisions ORDER BY batch") == [
        ("Lyon", "livesIn", "Lima"),
        ("Lima", "large", None),
        ("Lyon", "basedIn", "Lima"),
    ]
    assert "Lyon,livesIn,Lima,accepted" in run("undo", "--by", "Ann", "--format", "csv")


def test_a_row_that_says_it_is_false_is_not_accepted_unless_a_query_selects_it(small):
    with pytest.raises(KgsqlError, match="row 1: this row is not marked as true"):
        small.accept(small.sql("SELECT * EXCLUDE source FROM triples ORDER BY truth"))
    assert small.accept(query="FROM triples WHERE truth = 0").height == 1


def test_local_names_do_for_iris(small):
    fact = tuple(f"http://example.org/{name}" for name in ("Ann", "knows", "Bob"))
    small.load(frame(fact))
    assert small.reject("Ann", "knows", "Bob").select(TRIPLE).rows() == [fact]


def test_a_model_in_memory_stays_there_and_no_longer_gives_a_decided_answer(editable):
    first, second, third = editable.predict("Lyon", "locatedIn", "?", top=3).select(TRIPLE).rows()
    _, model = editable.warm_model
    editable.accept(*first)
    editable.reject(*second)
    assert editable.predict("Lyon", "locatedIn", "?", top=1).select(TRIPLE).rows() == [third]
    assert editable.score(frame(first, second))["status"].to_list() == ["known", "false"]
    assert editable.warm_model[1] is model
