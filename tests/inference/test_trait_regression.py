import numpy as np
import polars as pl
import pytest

from kgsql.inference import regression
from kgsql.store.graph import TRIPLE, Graph, Numbering


@pytest.mark.parametrize("seed", range(3))
def test_predictions_equal_a_separate_ridge_regression_for_each_trait(seed, monkeypatch):
    monkeypatch.setattr(regression, "PAIRS_AT_ONCE", 50)
    random = np.random.default_rng(seed)
    facts = {tuple(fact) for fact in random.integers([1, 0, 1], [60, 2, 9], (300, 3)).tolist()}
    numbering = Numbering(np.arange(60), np.arange(2), np.zeros(2, bool))
    frame = pl.DataFrame(sorted(facts), dict.fromkeys(TRIPLE, pl.Int32), orient="row")
    holders = {}
    for head, relation, tail in facts:
        for holder, step, answer in ((head, 2 * relation, tail), (tail, 2 * relation + 1, head)):
            holders.setdefault((step, answer), set()).add(holder)
            holders.setdefault((step, None), set()).add(holder)
    common = [trait for trait in holders if len(holders[trait]) >= regression.FEWEST_HOLDERS]
    table = np.array([[entity in holders[t] for t in common] for entity in range(60)], float)

    model = regression.TraitRegression(Graph(numbering, frame))
    for step, answer in (trait for trait in holders if trait[1]):
        columns = model.columns(step, np.arange(60), np.full(60, answer)).numpy()
        if (step, answer) not in common:
            assert not columns.any()
            continue
        place = common.index((step, answer))
        others = np.delete(table, place, 1)
        for n, ridge in enumerate(regression.RIDGES):
            gram = others.T @ others + ridge * np.eye(len(common) - 1)
            expected = others @ np.linalg.solve(gram, others.T @ table[:, place])
            assert columns[:, n] == pytest.approx(expected, abs=1e-3)
