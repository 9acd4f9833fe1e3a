"""The audit, on the demo's world with errors that no exception of that world could explain."""

import polars as pl
import pytest

from kgsql import Workbench
from kgsql.demo import CITIES, generate

TRIPLE = ["head", "relation", "tail"]
SUSPICION = pl.col("suspicion")


@pytest.fixture(scope="module")
def audited():
    """Six children are given to a stranger, and six citizens to a shop."""
    facts = pl.concat(generate(families=18)).sort(TRIPLE)
    parents, citizens = (
        facts.filter(relation=relation).sample(6, seed=1) for relation in ("parentOf", "citizenOf")
    )
    strangers = facts.filter(relation="marriedTo")["head"].sample(6, seed=2)
    shops = facts.filter(relation="basedIn")["head"][:6]
    wrong = pl.concat([parents.with_columns(head=strangers), citizens.with_columns(tail=shops)])
    bench = Workbench(":memory:", threads=1)
    bench.load(facts.join(citizens, TRIPLE, "anti"), name="true")
    bench.load(wrong.join(facts, TRIPLE, "anti"), name="wrong")
    bench.run(epochs=2, dim=8, max_body=2)
    return bench, bench.sql("FROM suspect_facts")


def test_the_most_suspect_facts_are_the_wrong_ones(audited):
    _, suspects = audited
    # By chance, one in 140 would be.
    assert (suspects.top_k(12, by="suspicion")["source"] == "wrong").mean() > 0.8
    flagged = suspects.filter(SUSPICION >= 0.5)
    assert len(flagged) >= 5
    assert (flagged["source"] == "wrong").mean() > 0.8


def test_a_wrong_fact_leaves_its_neighbours_unsuspected(audited):
    _, suspects = audited
    children = suspects.filter(source="wrong", relation="parentOf").select("relation", "tail")
    true_parents = suspects.filter(source="true").join(children, ["relation", "tail"])
    assert len(true_parents) > 10
    assert true_parents["suspicion"].max() < 0.5


def test_a_replacement_is_likelier_than_its_fact_and_never_rejected(audited):
    bench, suspects = audited
    offers = suspects.drop_nulls("suggested_tail")
    assert (offers["suggested_probability"] > 1 - offers["suspicion"]).all()
    mended = offers.filter(relation="citizenOf").select("head", "relation", tail="suggested_tail")
    assert len(mended)
    assert set(mended["tail"]) <= set(CITIES)
    bench.load(mended, false=True)
    assert (
        bench.sql("FROM suspect_facts")
        .join(mended, ["head", "relation"])["suggested_tail"]
        .is_null()
        .all()
    )
