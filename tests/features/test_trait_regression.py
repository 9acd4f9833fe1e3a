from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from kgsql.features import traits as regression
from kgsql.features.block import Pairs
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.graph.traits import FEWEST_HOLDERS
from kgsql.graph.vocabulary import ROWS, Vocabulary


@pytest.mark.parametrize("seed", range(3))
def test_predictions_equal_a_separate_ridge_regression_for_each_trait(seed, monkeypatch):
    monkeypatch.setattr(regression, "PAIRS_AT_ONCE", 50)
    random = np.random.default_rng(seed)
    facts = {tuple(fact) for fact in random.integers([1, 0, 1], [60, 2, 9], (300, 3)).tolist()}
    vocabulary = Vocabulary(np.arange(60), np.arange(2), np.zeros(2, bool))
    frame = pl.DataFrame(sorted(facts), dict.fromkeys(ROWS, pl.Int32), orient="row")
    holders = {}
    for head, relation, tail in facts:
        for holder, directed, answer in (
            (head, 2 * relation, tail),
            (tail, 2 * relation + 1, head),
        ):
            holders.setdefault((directed, answer), set()).add(holder)
            holders.setdefault((directed, None), set()).add(holder)
    common = [trait for trait in holders if len(holders[trait]) >= FEWEST_HOLDERS]
    table = np.array([[entity in holders[t] for t in common] for entity in range(60)], float)

    graph = Graph(vocabulary, frame)
    context = SimpleNamespace(graph=graph, regularities=Regularities(graph))
    block = regression.TraitFeatures(context, {})
    for directed, answer in (trait for trait in holders if trait[1]):
        columns = block.extract(Pairs(directed, np.arange(60), np.full(60, answer))).numpy()[:, :5]
        if (directed, answer) not in common:
            assert not columns.any()
            continue
        place = common.index((directed, answer))
        others = np.delete(table, place, 1)
        for n, ridge in enumerate(regression.RIDGES):
            gram = others.T @ others + ridge * np.eye(len(common) - 1)
            expected = others @ np.linalg.solve(gram, others.T @ table[:, place])
            assert columns[:, n] == pytest.approx(expected, abs=1e-3)
