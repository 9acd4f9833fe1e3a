import itertools

import numpy as np
import pytest
import torch

from kgsql.evaluation.metrics import auc, best_threshold
from kgsql.evaluation.ranks import filtered_ranks


@pytest.mark.parametrize("seed", range(10))
def test_ranks_are_filtered_and_a_tie_takes_the_mean(seed):
    random = np.random.default_rng(seed)
    scores = random.integers(0, 4, (6, 12)).astype(np.float32)
    rows, answers = (random.random(scores.shape) < 0.3).nonzero()
    expected = []
    for row, answer in zip(rows, answers, strict=True):
        rivals = np.delete(scores[row], answers[rows == row])
        best, worst = (rivals > scores[row, answer]).sum(), (rivals >= scores[row, answer]).sum()
        expected.append(1 + (best + worst) / 2)
    assert filtered_ranks(torch.tensor(scores), rows, answers, (rows, answers)).tolist() == expected


@pytest.mark.parametrize("seed", range(10))
def test_auc_matches_brute_force(seed):
    random = np.random.default_rng(seed)
    true = np.arange(30) % 3 == 0
    scores = random.integers(0, 6, 30) + true
    wins = [np.sign(a - b) / 2 + 0.5 for a, b in itertools.product(scores[true], scores[~true])]
    assert auc(scores, true) == pytest.approx(np.mean(wins))


def test_a_threshold_lies_between_the_classes_unless_examples_are_too_few():
    logits, true = np.repeat([-7.0, -3.0], 20), np.arange(40) >= 20
    assert best_threshold(logits, true) == pytest.approx(-5)
    assert -7 < best_threshold(logits, true, usual=0) < -3
    assert best_threshold(logits[:1], true[:1], usual=0) == pytest.approx(0)
