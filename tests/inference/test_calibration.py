import math

import numpy as np
import pytest
import torch

from kgsql.inference.calibration import Examples, Yardstick, fit_calibrator
from kgsql.inference.features import Candidates


def candidates_of(features):
    nothing = np.zeros(len(features), np.int32)
    return Candidates(0, nothing, nothing, nothing, nothing, torch.tensor(features).float())


@pytest.mark.parametrize("seed", range(2))
def test_true_probabilities_are_recovered_from_a_lopsided_sample(seed):
    random = np.random.default_rng(seed)
    features = random.normal(size=(300_000, 3))
    true = 1 / (1 + np.exp(6 - 3 * features[:, 0] - np.abs(features[:, 1])))
    # As many facts are held out as are missing, so the odds of being held out are the probability.
    held_out = random.random(len(true)) < true / (1 + true)
    chances = np.clip(np.exp(features[:, 0] + features[:, 2] - 4), 0.002, 1)
    drawn = held_out | (random.random(len(true)) < chances)
    sample = Examples(candidates_of(features[drawn]), held_out[drawn], chances[drawn], drawn[drawn])
    yardstick = Yardstick(9 * held_out.sum(), held_out.sum(), own=True)

    calibrator = fit_calibrator([sample], np.ones(1, bool), yardstick, seed, math.inf)
    ours = calibrator.probabilities(candidates_of(features), 0.1)
    for tenth in range(10):
        rows = (ours * 10).astype(int) == tenth
        assert ours[rows].mean() == pytest.approx(true[rows].mean(), abs=0.08)
