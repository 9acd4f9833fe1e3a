"""The share of each relation's true facts that the graph lacks.

Held-out facts are spread as the missing ones are. So where held-out facts crowd and unknown triples
are few, the relation can lack no more than those few allow. That bounds the share from above.
"""

from dataclasses import dataclass

import numpy as np

from kgsql.graph.arrays import Array
from kgsql.scoring.calibration import Calibrator, Counts

ASSUMED = 0.1  # The graph cannot tell gaps from exceptions, so no estimate goes above this.
TELLING = 0.3  # A higher bound says nothing about the other relations.
BESIDE_COMPLETE = 0.03  # Where one relation lacks nothing, another may still lack this.
FEWEST_HELD_OUT = 10  # A bound that rests on so many counts for half.


@dataclass(frozen=True)
class MissingShares:
    """By relation."""

    shares: Array
    bases: Array  # What each rests on, in a word or two.
    scales: Array  # The missing facts for each held-out one. 0 if not calibrated.


def missing_shares(calibrator: Calibrator | None, given: Array, empty: Array) -> MissingShares:
    """`given` are the user's shares, and `empty` those of a table's empty cells. NaN is neither."""
    stated = np.where(np.isnan(given), empty, given)
    odds = _odds(np.nan_to_num(stated, nan=ASSUMED))
    bases = np.select([~np.isnan(given), ~np.isnan(empty)], ["given", "empty cells"], "assumed")
    if not calibrator:
        return MissingShares(odds / (1 + odds), bases, np.zeros(len(odds)))
    frequencies = calibrator.frequencies.astype(np.float64)
    bound, error, held = upper_bounds(calibrator.counts)
    bound = bound * np.where(frequencies > 0, frequencies, np.inf)

    # A relation that the model predicts well speaks for itself. The others follow those that do.
    covered = held / calibrator.counts.held_out.sum(1).clip(min=1)
    trust = covered * held / (held + FEWEST_HELD_OUT)
    unknown = bound / frequencies.clip(min=1e-9) * held.clip(min=1)
    speaks = bound < _odds(TELLING)
    votes = np.where(unknown < 2, np.maximum(bound, _odds(BESIDE_COMPLETE)), bound)
    usual = min(_weighted_median(votes[speaks], held[speaks]), _odds(ASSUMED))
    own = np.minimum(bound * np.exp(error / 2), odds)
    estimate = own**trust * usual ** (1 - trust)
    lowered = np.isnan(stated) & (frequencies > 0) & (estimate < 0.95 * odds)
    bases = np.where(lowered, np.where(trust > 0.5, "held-out facts", "other relations"), bases)
    odds = np.where(lowered, estimate, odds)

    most = bound * np.exp(np.where(np.isnan(stated), 1, 3) * error)
    bases, odds = np.where(most < odds, "held-out facts", bases), np.minimum(odds, most)
    if not calibrator.own:  # Then the held-out facts are missing for certain.
        bases = np.where((odds > 0) & (odds < frequencies), "held-out facts", bases)
        odds = np.where(odds > 0, np.maximum(odds, frequencies), 0)
    scales = np.divide(odds, frequencies, out=np.zeros(len(odds)), where=frequencies > 0)
    return MissingShares(odds / (1 + odds), bases, scales)


def upper_bounds(counts: Counts) -> tuple[Array, Array, Array]:
    """The most missing facts for each held-out one, its relative error, and the facts it rests on.

    It is taken over the likeliest candidates, down to where its error leaves it lowest.
    """
    held, unknown, variances = (count[:, ::-1].cumsum(1, np.float64) for count in counts)
    # A sample may have missed the next triple, which would stand for as many as those just below.
    below = np.minimum(np.arange(held.shape[1]) + 5, held.shape[1] - 1)
    step = (variances / unknown.clip(min=1e-9))[:, below].clip(min=1)
    with np.errstate(divide="ignore"):
        bounds = (unknown + step / 2) / held
    errors = np.sqrt(1 / held.clip(min=0.25) + (variances + step**2) / (unknown + step) ** 2)
    best = np.arange(len(held)), (bounds * np.exp(1.5 * errors)).argmin(1)
    return bounds[best], errors[best], held[best]


def _odds(share: Array | float) -> Array:
    return np.asarray(share / (1 - share))


def _weighted_median(values: Array, weights: Array) -> float:
    if not len(values):
        return np.inf
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
