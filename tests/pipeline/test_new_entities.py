"""Facts loaded after training count at once, and `refresh` spares what they leave alone."""

import polars as pl
import pytest

from kgsql.demo import generate
from kgsql.fitting import changes
from kgsql.pipeline import carrying

TRIPLE = ["head", "relation", "tail"]


def frame(*triples):
    return pl.DataFrame(triples, dict.fromkeys(TRIPLE, pl.String), orient="row")


def test_every_command_answers_alike_for_a_new_entity(copy):
    copy.load(frame(("Newcomer", "bornIn", "Lima"), ("Newcomer", "livesIn", "Cusco")), name="new")
    answers = copy.predict("Newcomer", "citizenOf", "?")
    best = answers.row(0, named=True)
    assert best["tail"] == "Peru"
    assert best["probability"] > 0.5
    assert answers.filter(pl.col("probability") >= 0.02)["probability"].sum() <= 1
    scored = copy.score(answers.select(TRIPLE))["probability"]
    assert scored.to_list() == pytest.approx(answers["probability"].to_list(), abs=1e-6)
    explanation = copy.explain("Newcomer", "citizenOf", "Peru")
    assert explanation.probability == pytest.approx(best["probability"])
    assert "Lima" in str(explanation) or "Cusco" in str(explanation)
    assert "Newcomer" in copy.predict("?", "citizenOf", "Peru", top=20)["head"]
    assert copy.sql("SELECT max(run_id) FROM runs").item() == 1


def test_an_old_entity_is_judged_by_its_facts_as_they_are_now(copy):
    likely = "FROM inferred_facts WHERE relation = 'bornIn' ORDER BY probability DESC LIMIT 1"
    head, relation, tail, before = copy.sql(likely).select(*TRIPLE, "probability").row(0)
    copy.load(frame((head, relation, "Atlantis")), name="new")
    after = copy.score(frame((head, relation, tail)))["probability"].item()
    assert after < before / 10  # Nobody is born twice.
    assert copy.explain(head, relation, tail).probability == pytest.approx(after)


def test_a_users_rule_holds_for_new_entities(bench):
    bench.load(frame(("a", "parent", "b"), ("b", "child", "a"), ("c", "parent", "d")), name="old")
    bench.add_rules("100 :: child(Y, X) :- parent(X, Y).")
    bench.run(epochs=1, dim=4)
    bench.load(frame(("e", "parent", "f")), name="new")
    assert bench.score(frame(("f", "child", "e")))["probability"].item() > 0.95


def test_a_whole_new_graph_gets_probabilities_that_hold(copy):
    renamed = [pl.col("head", "tail") + " II"]
    known, hidden = (facts.with_columns(renamed) for facts in generate(seed=1, families=16))
    copy.load(known, name="new")
    asked = known.filter(pl.col("head").is_in(hidden["head"].implode())).select("head").unique()
    queries = asked.join(hidden.select("relation").unique(), how="cross").with_columns(
        tail=pl.lit("?")
    )
    likely = copy.predict(queries=queries, top=3).filter(pl.col("probability") > 0.5)
    right = len(likely.join(hidden, TRIPLE))
    assert right > 0.5 * len(hidden)
    assert right / len(likely) > likely["probability"].mean() - 0.1


def test_refresh_of_a_large_graph_asks_only_what_a_change_touches(copy, monkeypatch, warnings):
    for module in (changes, carrying):
        monkeypatch.setattr(module, "ALWAYS_IN_FULL", 0)
    beliefs = "SELECT head, relation, tail, probability FROM inferred_facts"
    before, vectors = copy.sql(beliefs), copy.sql("FROM entity_embeddings")
    copy.load(frame(("Newcomer", "bornIn", "Lima"), ("Newcomer", "livesIn", "Cusco")), name="new")
    copy.refresh()
    assert "Keeping the mined rules" in warnings(0)
    assert set(copy.status()["state"]) == {"current"}
    after = copy.sql(beliefs)
    assert ("Newcomer", "citizenOf", "Peru") in after.select(TRIPLE).rows()
    assert len(before.join(after, before.columns)) > 0.9 * len(before)
    moved = copy.sql("FROM entity_embeddings").join(vectors, ["name", "vector"], "anti")
    assert set(moved[:, 0]) == {"Newcomer", "Lima", "Cusco"}
