import polars as pl
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

TRIPLE = ["head", "relation", "tail"]
BEST = "FROM inferred_facts ORDER BY probability DESC, head, relation, tail"
WORST = "FROM suspect_facts ORDER BY suspicion DESC, head, relation, tail"


def facts(bench, query):
    return bench.sql(query).select(TRIPLE).rows()


def load(bench, *arguments, stdin=None):
    result = CliRunner().invoke(main, ["load", "--db", str(bench.database.path), *arguments], stdin)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("refreshed", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_review_takes_effect_at_once_and_outlasts_a_refresh(editable, refreshed):
    accepted, rejected, *others = facts(editable, BEST)
    cleared = facts(editable, WORST)[0]
    load(editable, "--name", "accepted", "--query", f"{BEST} LIMIT 1")
    load(editable, "--name", "rejected", "--false", "--query", f"{BEST} LIMIT 1")
    load(editable, "--name", "accepted", "--query", f"{WORST} LIMIT 1")
    assert facts(editable, BEST) == others

    if refreshed:
        editable.refresh()
    assert not {accepted, rejected} & {*facts(editable, BEST), *facts(editable, "FROM evidence")}
    suspicion = {row[:3]: row[3:5] for row in editable.sql(WORST).rows()}
    assert suspicion[accepted] == suspicion[cleared] == (0, None)
    assert rejected not in suspicion
    answers = editable.predict(*rejected[:2], "?", top=1000)
    assert rejected not in answers.select(TRIPLE).rows()
    assert "Known false, from rejected." in str(editable.explain(*rejected))
    assert "Accepted in review." in str(editable.explain(*cleared))


def accepted_facts(bench):
    return set(facts(bench, "FROM suspect_facts WHERE suspicion = 0"))


def test_a_file_is_a_review_only_when_it_is_called_one(editable, tmp_path):
    sheet = editable.sql(f"{WORST} LIMIT 2")
    sheet.write_csv(tmp_path / "checked.csv")
    load(editable, str(tmp_path / "checked.csv"))
    assert not accepted_facts(editable)
    load(editable, str(tmp_path / "checked.csv"), "--reviewed")
    assert accepted_facts(editable) == set(sheet.select(TRIPLE).rows())


def test_results_that_come_back_as_a_frame_or_through_a_pipe_are_a_review(editable):
    inferred, suspects = editable.sql(BEST).select(TRIPLE), editable.sql(WORST)
    editable.load(inferred[0], name="accepted")
    editable.load(suspects[0])
    load(editable, "-", stdin=suspects[1].write_csv())
    editable.load(suspects[2].select(TRIPLE), name="accepted")
    assert accepted_facts(editable) == {inferred.row(0), *suspects[:3].select(TRIPLE).rows()}


def test_a_graph_that_comes_as_a_frame_is_no_review(editable, bench, warnings):
    inferred, suspects = editable.sql(BEST).select(TRIPLE), editable.sql(WORST)
    editable.load(suspects.select(TRIPLE))
    editable.load(pl.concat([suspects.select(TRIPLE), inferred[0]]), name="grown")
    editable.load(inferred[1], name="grown")
    assert "grown is no review" in warnings()
    bench.load(suspects)
    assert accepted_facts(editable) == accepted_facts(bench) == set()


def test_every_known_fact_is_judged_and_a_planted_one_is_suspect(finished):
    suspects = finished.sql(WORST)
    assert suspects["suspicion"].count() == finished.sql("FROM triples").height
    assert suspects["source"].index_of("extra") < suspects.height / 5
