import json
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import KgsqlError


def facts_in(explanation, kind):
    steps = explanation.to_frame().slice(1).filter(kind=kind)
    return [" ".join(filter(None, row)) for row in steps.select("head", "relation", "tail").rows()]


def test_a_derivation_is_followed_down_to_known_facts_and_their_source(family):
    explanation = family.explain("ann", "ancestor", "dan")
    assert explanation.status == "inferred"
    assert facts_in(explanation, "derived") == ["bob ancestor dan", "cat ancestor dan"]
    assert facts_in(explanation, "known") == ["ann parent bob", "bob parent cat", "cat parent dan"]
    assert str(explanation).count("[known, from census]") == 3


def test_a_very_deep_derivation_says_where_to_go_on(family, monkeypatch):
    monkeypatch.setattr("kgsql.review.reasons.DEEPEST", 2)
    explanation = family.explain("ann", "ancestor", "dan")
    assert facts_in(explanation, "known") == ["ann parent bob", "bob parent cat"]
    assert "explain it to go on" in str(explanation).splitlines()[-1]


def test_a_rule_that_no_fact_tests_shows_no_confidence(family):
    text = str(family.explain("ann", "grandparent", "cat"))
    assert "weight 2.00" in text
    assert "confidence" not in text
    assert "No held-out facts have checked" in text


def test_a_question_is_sent_to_predict(family):
    with pytest.raises(KgsqlError, match="predict"):
        family.explain("ann", "parent", "?")


def test_a_unary_fact_has_no_tail(family):
    assert facts_in(family.explain("eve", "elder"), "known") == ["eve parent fay", "fay parent gus"]
    with pytest.raises(KgsqlError, match="has no tail"):
        family.explain("eve", "elder", "gus")
    with pytest.raises(KgsqlError, match="needs a tail"):
        family.explain("eve", "parent")


def test_an_unlikely_fact_shows_the_premise_that_is_lacking(family):
    explanation = family.explain("ann", "grandparent", "eve")
    assert facts_in(explanation, "known") == ["ann parent bob"]
    assert facts_in(explanation, "missing") == ["bob parent eve"]
    assert "Likelier answers:\n└─ grandparent(ann, cat)" in str(explanation)


def test_a_constraint_against_a_triple_is_shown(family):
    explanation = family.explain("bob", "parent", "ann")
    assert "Constraints that it would break" in str(explanation)
    assert "ann parent bob" in facts_in(explanation, "known")


def test_probability_is_the_same_as_from_score(finished):
    inferred = finished.sql("SELECT head, relation, tail FROM inferred_facts ORDER BY ALL LIMIT 1")
    triples = pl.concat([inferred, inferred.with_columns(head=pl.lit("Lima"))])
    for *fact, probability, status in (
        finished.score(triples).select(*triples.columns, "probability", "status").rows()
    ):
        explanation = finished.explain(*fact)
        assert (explanation.probability, explanation.status) == (pytest.approx(probability), status)


def test_without_evidence_similar_entities_with_such_a_fact_are_shown(editable):
    editable.sql("DELETE FROM kgsql_store.evidence; DELETE FROM kgsql_store.formulas", write=True)
    head, tail = editable.sql(
        "SELECT head, tail FROM inferred_facts WHERE relation = 'livesIn' ORDER BY probability DESC"
    ).row(0)
    explanation = editable.explain(head, "lives in", tail)
    assert "Only the embedding and the texts speak" in str(explanation)
    alike = explanation.to_frame().filter(kind="known").select("head", "relation", "tail")
    assert alike.height == 3
    assert all((h == head) != (t == tail) and r == "livesIn" for h, r, t in alike.rows())


def test_a_known_fact_shows_its_source_and_the_constraint_that_it_breaks(finished):
    text = str(finished.explain("Lyon", "locatedIn", "[red]"))
    assert "Known, from extra." in text
    assert 'locatedIn(Lyon, a"b)  [known, from families]' in text.split("Against it")[1]


def test_labels_are_accepted_and_shown_and_a_misspelt_one_gets_a_suggestion(finished):
    explanation = finished.explain("City of <b>Kings</b>", "locatedIn", "O'Brien")
    title = "locatedIn(City of <b>Kings</b>, O'Brien) = locatedIn(Lima, O'Brien)"
    assert (explanation.status, str(explanation).splitlines()[0]) == ("known", title)
    with pytest.raises(KgsqlError, match=r"Did you mean 'livesIn' \(lives in\)"):
        finished.explain("Lyon", "live in", "Lima")


def test_a_fact_that_only_top_keeps_is_unlikely_as_in_score(editable):
    editable.sql("UPDATE kgsql_store.inferred_facts SET probability = 0.01", write=True)
    fact = editable.sql("SELECT head, relation, tail FROM evidence ORDER BY ALL LIMIT 1").row()
    assert editable.explain(*fact).status == "unlikely"


def test_a_suspect_fact_shows_the_better_tail_and_a_rule_for_it(finished):
    *fact, better = finished.sql(
        "SELECT head, relation, tail, suggested_tail FROM suspect_facts WHERE relation = 'livesIn' "
        "AND suggested_tail <> 'Lima' ORDER BY suspicion DESC"
    ).row(0)
    _, rival, rule, *_ = str(finished.explain(*fact)).split("Against it:")[1].splitlines()
    better = {"Nantes": "City of <b>Dukes</b>"}.get(better, better)
    assert f"({fact[0]}, {better})  [fits better" in rival
    assert ":-" in rule


def test_awkward_names_stay_text(finished, awkward):
    arguments = [
        "explain",
        "--db",
        str(finished.database.path),
        "Gdansk",
        "locatedIn",
        awkward["Poland"],
    ]
    shown = CliRunner().invoke(main, arguments, color=True).stdout
    assert shown.startswith(r"locatedIn(Gdansk, \x1b[2J$facts)")
    assert "\x1b" not in shown
    rows = json.loads(CliRunner().invoke(main, [*arguments, "--format", "json"]).stdout)
    assert rows[0]["tail"] == awkward["Poland"]
    assert "<script>" not in finished.explain("Kisumu", "locatedIn", awkward["Kenya"])._repr_html_()


def test_an_inferred_fact_is_explained_without_heavy_libraries(finished):
    fact = finished.sql("SELECT head, relation, tail FROM evidence LIMIT 1").row()
    program = (
        "import sys, kgsql; kgsql.Workbench(sys.argv[1]).explain(*sys.argv[2:]); "
        "sys.exit(', '.join({'torch', 'numba', 'pandas', 'polars'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", program, finished.database.path, *fact], check=True)
