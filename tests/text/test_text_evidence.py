"""A graph whose held-out facts only the texts can tell, from the load to the reasons."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from kgsql import Workbench
from kgsql.demo import generate
from kgsql.review.cards import Card, add_reasons
from kgsql.review.sentences import Phrasebook
from kgsql.review.steps import Fact

pytestmark = pytest.mark.slow

PEOPLE, TOWNS, KNOWN = 700, 230, 600
CRAFTS = {"smith": "anvil", "baker": "oven", "sailor": "mast"}


def word(rng):
    return "".join(rng.choice(list("bcdfgklmnprtvz"), 7))


@pytest.fixture(scope="module")
def world():
    """Each text names two towns. Only the words before them tell the birthplace from the other."""
    rng = np.random.default_rng(0)
    towns = [word(rng).title() for _ in range(TOWNS)]
    labels = {f"t{n}": town for n, town in enumerate(towns)}
    facts, texts = [], []
    for n in range(PEOPLE):
        (born, died), craft = rng.permutation(TOWNS)[:2], rng.choice(list(CRAFTS))
        clauses = [f"born in {towns[born]}", f"died in {towns[died]}", f"owns a {CRAFTS[craft]}"]
        labels[f"p{n}"] = word(rng)
        texts.append((f"p{n}", ", ".join(rng.permutation(clauses))))
        facts += [
            (f"p{n}", "bornIn", f"t{born}"),
            (f"p{n}", "craft", f"c{len(CRAFTS[craft])}{craft[0]}"),
        ]
    facts = pl.DataFrame(facts, ["head", "relation", "tail"], orient="row")
    bench = Workbench(":memory:", threads=1)
    rows = np.arange(len(facts))
    held = (rows >= 2 * KNOWN) & np.isin(rows % 4, (0, 3))  # The last people lack one fact each.
    bench.load(facts.filter(~held), name="known")
    bench.load(facts.filter(held), split="test", name="test")
    bench.load(pl.DataFrame({"name": list(labels), "label": list(labels.values())}), labels=True)
    describe(bench, texts, "texts")
    bench.run(epochs=2, dim=8, max_body=1)
    return bench, facts.filter(held), labels, dict(texts)


def describe(bench, texts, name):
    texts = pl.DataFrame(texts, ["entity", "value"], orient="row")
    bench.load(texts, attributes=True, relation="about", name=name)


def test_the_town_after_born_in_is_the_answer_and_is_inferred(world):
    bench, test, *_ = world
    # A town that has neither a fact nor a value is unknown to the model.
    towns = bench.sql("SELECT tail FROM triples WHERE split = 'train'")
    wanted = test.filter(relation="bornIn").join(towns, "tail", "semi")
    best = bench.predict(queries=wanted.with_columns(tail=pl.lit("?")), top=1)
    assert (best["tail"] == wanted["tail"]).mean() > 0.95
    inferred = bench.sql("FROM inferred_facts WHERE relation = 'bornIn'")
    assert len(wanted.join(inferred, wanted.columns)) >= max(0.9 * len(inferred), 20)
    assert bench.score(wanted)["probability"].median() > 0.8


def test_explain_and_the_review_quote_the_words(world):
    bench, test, labels, texts = world
    born, craft = Fact(*test.row(0)), Fact(*test.row(1))
    shown = repr(bench.explain(*born))
    assert f"The text of {labels[born.head]} names {labels[born.tail]}: \u201c" in shown
    assert f"born in {labels[born.tail]}" in shown

    cards = [Card(craft)]
    with bench.database.read() as store:
        add_reasons(store, cards)
    (tool,) = (tool for tool in CRAFTS.values() if tool in texts[craft.head])
    count = sum(tool in texts[f"p{n}"] for n in range(PEOPLE) if n < KNOWN or n % 2 == 0)
    assert cards[0].reason(Phrasebook()) == (
        f"The text of {labels[craft.head]} has the word \u201c{tool}\u201d. Of {count} with that "
        f"word and this relation, {count} are known to have it with {craft.tail}."
    )


def test_an_entity_that_comes_after_training_is_answered_from_its_text(world):
    bench, _, labels, _ = world
    first, second = bench.sql(
        "SELECT DISTINCT tail FROM triples WHERE relation = 'bornIn' AND split = 'train' ORDER BY 1"
    )["tail"][:2]
    describe(bench, [("new", f"died in {labels[first]}, born in {labels[second]}")], "late")
    assert bench.predict("new", "bornIn", "?", top=1)["tail"].item() == second


def test_a_graph_without_text_has_no_such_features_and_imports_no_library_for_them(bench):
    bench.run(generate(families=7)[0], epochs=1, dim=4, max_body=1)
    with bench.database.read() as store:
        assert "words." not in store.meta("model")
    program = (
        "import sys, kgsql; kgsql.Workbench(sys.argv[1]).predict('Lyon', 'locatedIn', '?')\n"
        "heavy = {'sklearn', 'transformers', 'kgsql.text.corpus'}\n"
        "sys.exit(sorted(heavy & sys.modules.keys()) or 0)"
    )
    subprocess.run([sys.executable, "-c", program, bench.database.path], check=True)
