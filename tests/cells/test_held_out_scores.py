import numpy as np
import polars as pl
import pytest
from scipy import sparse

from kgsql.values import learners
from kgsql.values.knowledge import incidence
from kgsql.values.traits import Aspect
from kgsql.values.votes import Votes

ROWS = np.arange(30)


def world():
    rng = np.random.default_rng(0)
    return (rng.random((30, 8)) < 0.4).astype(np.float32), rng.integers(3, size=30)


def test_a_vote_equals_a_count_among_the_other_rows():
    traits, answers = world()
    aspect = Aspect(("a",), "word", sparse.csr_array(traits), pl.Series(range(8)), 0)
    scores = Votes(aspect, incidence(ROWS, answers, (30, 3))).scores(ROWS).toarray()
    for row, answer in np.ndindex(30, 3):
        holders = traits[row != ROWS][:, traits[row] > 0]
        shares = holders[answers[row != ROWS] == answer].sum(0) / (holders.sum(0) + 1)
        assert scores[row, answer] == pytest.approx(shares.max(initial=0))


@pytest.mark.parametrize("most_exact", [30, 10])
def test_a_held_out_score_equals_a_regression_without_that_row(monkeypatch, most_exact):
    monkeypatch.setattr(learners, "MOST_EXACT", most_exact)
    traits, answers = world()
    known = incidence(ROWS, answers, (30, 3))
    regression = learners.Regression(sparse.csr_array(traits), known, ROWS, ROWS[:1])
    design, targets = regression.traits.toarray(), known.toarray()
    for ridge, scores in zip(learners.RIDGES, regression.scores(ROWS[:1]), strict=True):
        gram = design[1:].T @ design[1:] + ridge * np.eye(design.shape[1])
        weights = np.linalg.solve(gram, design[1:].T @ targets[1:])
        assert scores[0] == pytest.approx(design[0] @ weights, abs=0.01)
