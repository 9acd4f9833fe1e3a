import numpy as np
import polars as pl
import pytest

from kgsql import Workbench

SHELVES = {"tools": ["hammer", "saw", "drill"], "toys": ["doll", "kite"], "food": ["tea", "rice"]}


@pytest.fixture(scope="module")
def shop():
    """Items have a shelf and nothing else but a name. The last 60 have only the name."""
    rng = np.random.default_rng(0)
    shelves = rng.choice(list(SHELVES), 760, p=[0.5, 0.3, 0.2])
    items = pl.DataFrame(
        {"head": [f"i{i}" for i in range(760)], "relation": "shelf", "tail": shelves}
    )
    names = [f"{rng.choice(SHELVES[shelf])} no{rng.integers(10**5)}" for shelf in shelves]
    bench = Workbench(":memory:")
    bench.load(items[:640], name="known")
    bench.load(items[640:700], split="test", name="test")
    bench.load(
        items.select(entity="head", value=pl.Series(names)), attributes=True, relation="name"
    )
    bench.run(epochs=2, dim=8)
    return bench, items


def test_entities_with_only_values_are_answered_and_inferred(shop):
    bench, items = shop
    new = items[700:]
    best = bench.predict(queries=new.with_columns(tail=pl.lit("?")), top=1)
    assert (best["tail"] == new["tail"]).mean() > 0.95
    inferred = bench.sql("FROM inferred_facts").sort("probability").unique("head", keep="last")
    assert len(new.join(inferred, ["head", "tail"])) > 55


def test_each_direction_has_its_figures_beside_a_baseline_worked_out_by_hand(shop):
    bench, items = shop
    metrics = bench.evaluate().filter(split="test")
    value = {(s, m): v for s, m, v in metrics.select("scorer", "metric", "value").rows()}
    tails = items[640:700]["tail"]
    assert value["baseline", "tail_hits@1"] == (tails == "tools").mean()
    assert value["joint", "tail_hits@1"] > 0.95
    both = (value["joint", "tail_mrr"] + value["joint", "head_mrr"]) / 2
    assert value["joint", "mrr"] == pytest.approx(both)
    ranks = bench.sql("FROM ranks WHERE (split, scorer, direction) = ('test', 'joint', 'head')")
    assert (1 / ranks["rank"]).mean() == pytest.approx(value["joint", "head_mrr"])

    from scipy.stats import binomtest

    wilson = binomtest(int((tails == "tools").sum()), 60).proportion_ci(method="wilson")
    interval = metrics.filter(scorer="baseline", metric="tail_hits@1").select("low", "high").row(0)
    assert interval == pytest.approx(tuple(wilson), abs=1e-4)


def test_fill_predict_score_and_inferred_facts_give_one_probability(shop):
    bench, _ = shop
    bench.fill(column="shelf")
    cells = bench.sql("SELECT head, relation, tail, probability FROM filled_cells ORDER BY head")
    assert len(cells) == 120
    triples, wanted = cells.drop("probability"), pytest.approx(cells["probability"].to_list())
    assert bench.score(triples)["probability"].to_list() == wanted
    best = bench.predict(queries=triples.with_columns(tail=pl.lit("?")), top=1)
    assert (best["tail"].to_list(), best["probability"].to_list()) == (
        cells["tail"].to_list(),
        wanted,
    )
    inferred = triples.join(bench.infer(), triples.columns, maintain_order="left")
    assert inferred["probability"].to_list() == wanted


def test_values_that_arrive_after_training_renew_the_model():
    bench = Workbench(":memory:")
    heads = [f"i{i}" for i in range(30)]
    bench.load(pl.DataFrame({"head": heads, "relation": "shelf", "tail": ["a", "b"] * 15}))
    bench.run(epochs=1, dim=4)
    names = pl.DataFrame({"entity": [*heads, "new"], "value": ["saw", "tea"] * 15 + ["saw"]})
    bench.load(names, attributes=True, relation="name", name="names")
    bench.refresh()
    assert {"a", "b"} <= set(bench.predict("new", "shelf", "?", top=40)["tail"])
