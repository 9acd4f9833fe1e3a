"""Calibration on made-up features, whose true probabilities are known."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from kgsql.features.block import Pairs
from kgsql.features.extractor import Candidates
from kgsql.progress import NEVER
from kgsql.scoring.calibration import corrections, fit_calibrator
from kgsql.scoring.missing import missing_shares
from kgsql.scoring.sampling import Examples, HeldOutFacts

NONE = np.full(1, np.nan)


def candidates_of(features):
    nothing = np.zeros(len(features), np.int32)
    return Candidates(Pairs(0, nothing, nothing), torch.tensor(features).float(), (), nothing > 0)


def fitted(seed, missing_for_each_held_out, frequency, lopsided=1):
    """The features and the truth of 300,000 unknown triples, and a calibrator from a few."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(300_000, 3))
    true = 1 / (1 + np.exp(7 - 4 * features[:, 0] - np.abs(features[:, 1])))
    held_out = random.random(len(true)) < true / (missing_for_each_held_out + true)
    chances = np.clip(np.exp(lopsided * features[:, 0] + features[:, 2] - 3), 0.002, 1)
    drawn = held_out | (random.random(len(true)) < chances)
    sample = Examples(candidates_of(features[drawn]), held_out[drawn], chances[drawn], drawn[drawn])
    graph = SimpleNamespace(directed_relations=2, relation_sizes=np.array([held_out.sum()]))
    held = HeldOutFacts(graph, own=True)
    first = torch.tensor([True, False, False])
    calibrator = fit_calibrator([sample], first, held, np.full(1, frequency), seed, NEVER)
    return features, true, calibrator


def test_true_probabilities_are_recovered_from_a_lopsided_sample():
    features, true, calibrator = fitted(0, 1, 1 / 9)
    shares = missing_shares(calibrator, np.full(1, 0.1), NONE)
    ours = calibrator.curve(shares.scales)(0, calibrator.log_ratios(candidates_of(features)))
    for tenth in range(10):
        rows = (ours * 10).astype(int) == tenth
        assert ours[rows].mean() == pytest.approx(true[rows].mean(), abs=0.08)


def test_the_missing_share_is_found_where_some_triples_are_sure():
    # So 0.025 facts are missing for each known one. As in training, most sure triples are drawn.
    *_, calibrator = fitted(1, 0.25, 0.1, lopsided=2)
    # The lowest of many noisy bounds errs low, which is the safe side.
    assert 0.0125 < missing_shares(calibrator, NONE, NONE).shares[0] < 0.03
    too_high = missing_shares(calibrator, np.full(1, 0.5), NONE)
    assert (too_high.shares < 0.04, too_high.bases) == ([True], ["held-out facts"])


def test_the_weights_and_offsets_undo_each_chance_of_being_drawn():
    chances = np.array([1, 0.5, 0.001])
    offsets, weights = corrections(np.zeros(3, bool), chances)
    assert weights == pytest.approx([1, 2, 20])
    assert weights * np.exp(offsets) == pytest.approx(1 / chances)
