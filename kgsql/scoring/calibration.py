"""From features to the chance that a triple which the graph lacks is true.

Held-out facts look like the missing ones. So among triples that look alike, the share that is true
is `held out / unknown`, times a *scale*: the missing facts for each held-out one (Elkan and Noto
2008). A network learns that ratio, and a curve then fits it to counts that the network never saw.
"""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.features.extractor import Candidates, FeatureExtractor
from kgsql.features.lanes import in_lanes
from kgsql.graph.arrays import Array
from kgsql.graph.directions import relation_of
from kgsql.graph.graph import Graph
from kgsql.progress import Deadline
from kgsql.scoring.candidates import screen
from kgsql.scoring.network import Labelled, Network
from kgsql.scoring.sampling import Examples, HeldOutFacts, budgets, question_rates

FEWEST_FACTS = 20  # A relation with fewer is not calibrated.
MOST_WEIGHT = 20.0
USUAL_LOG_ODDS = -4.0  # Where the network starts.
LOG_RATIOS = np.arange(-12, 8.1, 0.2)  # The bins of the counts.
KNOTS = np.log([0.003, 0.02, 0.1, 0.2, 0.35, 0.5, 0.7, 1, 2, 4])
# The curve's neighbouring knots shift alike, and so do the relations, within about these.
KNOT_SPREAD, RELATION_SPREAD = 0.3, 0.15
SHARPNESS = 10  # Of the bend towards certainty.
SUREST = 0.999
QUESTIONS_OF_WHOLE = 10_000
MOST_DRIFT = 1.0  # In log-ratio.


class Counts(NamedTuple):
    """The candidates of inference, by relation and by the bin of their log-ratio."""

    held_out: Array
    unknown: Array
    variances: Array  # Of `unknown`, which a sample estimates.


@dataclass(frozen=True)
class Calibrator:
    network: Network
    inductive: Network  # For new entities. It sees nothing of the embedding.
    counts: Counts
    frequencies: Array  # By relation: held-out facts for each known one. 0 if not calibrated.
    own: bool  # As in `HeldOutFacts`.
    retained: Array  # By relation: the share of its held-out facts that the counts speak for.
    in_whole_graph: Array  # As `counts.unknown`, once kgsql's own hold-out is back. Or zeros.

    def log_ratios(self, candidates: Candidates) -> Array:
        features, directed, new = candidates.features, candidates.pairs.directed, candidates.new
        outputs = self.network.outputs(features, directed)
        if new.any():
            outputs[new] = self.inductive.outputs(features[new], directed)
        return _log_ratios(outputs.double().mean(1), self.own)

    def with_whole_graph(
        self, extractor: FeatureExtractor, directions: Array, seed: int
    ) -> "Calibrator":
        """Count the candidates of the final model, on a sample of the questions.

        A room of one answer holds their sum down by itself, so such a relation is left out.
        """
        random, counts = np.random.default_rng(seed), np.zeros_like(self.in_whole_graph)
        roomy = extractor.context.regularities.rooms.sizes[directions] > 1
        counted = directions[roomy & (self.frequencies > 0)]
        planned = budgets(extractor.graph, counted, QUESTIONS_OF_WHOLE)
        for directed, budget in planned.items():
            rates = question_rates(extractor.context, directed, budget)
            asked = np.flatnonzero(random.random(len(rates)) < rates)
            for found in screen(extractor, directed, asked):
                bins = bins_of(self.log_ratios(found))
                weights = extractor.premise_truths(found) / rates[found.pairs.entities]
                counts[relation_of(directed)] += np.bincount(bins, weights, len(LOG_RATIOS))
        return dataclasses.replace(self, in_whole_graph=counts)

    def curve(self, scales: Array) -> "Curve":
        """More facts lend more support to every triple, but no more facts are missing.

        So the curve slides until the whole graph's candidates sum to the hold-out's at most.
        """
        curve = Curve.fit(self.counts, scales)
        relations = np.flatnonzero(self.in_whole_graph.any(1) & (self.retained > 0))

        def total(counts: Array, drift: float) -> float:
            return sum(counts[r] @ curve(r, LOG_RATIOS + drift) for r in relations.tolist())

        retained = self.retained.clip(min=1e-3)[:, None]
        # The missing facts among the candidates, by two estimates. Only a clear excess counts.
        by_held_out = (scales[:, None] * self.counts.held_out / retained)[relations].sum()
        expected = max(total(self.counts.unknown / retained, 0), by_held_out)
        clear = total(self.in_whole_graph, 0) > expected
        low, high = -MOST_DRIFT * clear, 0.0
        while high - low > 1e-3:
            middle = (low + high) / 2
            low, high = (
                (middle, high) if total(self.in_whole_graph, middle) < expected else (low, middle)
            )
        return dataclasses.replace(curve, drifts=np.where(self.in_whole_graph.any(1), low, 0))


@dataclass(frozen=True)
class Curve:
    """From log-ratios to probabilities."""

    scales: Array
    knot_shifts: Array
    relation_shifts: Array
    drifts: Array

    def __call__(self, relation: int, log_ratios: Array) -> Array:
        if not self.scales[relation]:
            return np.zeros(len(log_ratios))
        logs = log_ratios + self.drifts[relation] + np.log(self.scales[relation])
        shifts = np.interp(logs, KNOTS, self.knot_shifts) + self.relation_shifts[relation]
        return SUREST * _bent(logs + shifts)

    @staticmethod
    def fit(counts: Counts, scales: Array) -> "Curve":
        """By Fisher scoring. Each bin is a binomial of held-out facts against unknown triples."""
        used = (counts.held_out + counts.unknown > 0) & (scales[:, None] > 0)
        relations, bins = used.nonzero()
        held, totals = counts.held_out[used], (counts.held_out + counts.unknown)[used]
        logs, units = LOG_RATIOS[bins] + np.log(scales[relations]), np.eye(len(KNOTS))
        basis = np.column_stack([np.interp(logs, KNOTS, unit) for unit in units])
        prior = np.diff(units) @ np.diff(units).T / KNOT_SPREAD**2 + units / 4
        knots, offsets = np.zeros(len(KNOTS)), np.zeros(len(scales))

        def slopes_and_curvatures() -> tuple[Array, Array]:
            probabilities = _bent(logs + basis @ knots + offsets[relations])
            fitted = probabilities / (probabilities + scales[relations])
            gains = 1 - probabilities**SHARPNESS
            return (held - totals * fitted) * gains, totals * fitted * (1 - fitted) * gains**2

        for _ in range(30):
            slopes, curvatures = slopes_and_curvatures()
            step = np.linalg.solve(
                (basis.T * curvatures) @ basis + prior, slopes @ basis - prior @ knots
            )
            knots += step.clip(-0.3, 0.3)
            slopes, curvatures = (
                np.bincount(relations, x, len(scales)) for x in slopes_and_curvatures()
            )
            step = (slopes - offsets / RELATION_SPREAD**2) / (curvatures + 1 / RELATION_SPREAD**2)
            offsets += step.clip(-0.3, 0.3)
        rising = np.maximum.accumulate(knots + 0.9 * KNOTS) - 0.9 * KNOTS
        return Curve(scales, rising, offsets, np.zeros(len(scales)))


def bins_of(log_ratios: Array) -> Array:
    return np.digitize(log_ratios, (LOG_RATIOS[1:] + LOG_RATIOS[:-1]) / 2)


def _bent(logs: Array) -> Array:
    """exp, which levels off at 1."""
    return np.exp(-np.logaddexp(0, -SHARPNESS * logs) / SHARPNESS)


def _log_ratios(outputs: Tensor, own: bool) -> Array:
    """A user's held-out facts count among the unknown triples, and kgsql's own do not."""
    log_odds = outputs + USUAL_LOG_ODDS
    return (log_odds if own else functional.logsigmoid(log_odds)).numpy()


def label_frequencies(whole: Graph, held_out: Array, wanted: Array) -> Array:
    """Held-out facts for each known one. 0 for a relation that is small, unwanted or left out."""
    sizes, held = whole.relation_sizes * wanted, held_out * wanted
    left_out = (held == 0) & (sizes * held.sum() > 8 * sizes.sum())
    chosen = (sizes + held >= FEWEST_FACTS) & (sizes > 0) & ~left_out
    usual = held[chosen].sum() / max(sizes[chosen].sum(), 1)
    # A relation's own frequency counts only as far as it rests on many facts.
    return chosen * usual * (held + FEWEST_FACTS) / (sizes * usual + FEWEST_FACTS)


def fit_calibrator(
    sample: list[Examples],
    transductive: Tensor,
    held_out: HeldOutFacts,
    frequencies: Array,
    seed: int,
    deadline: Deadline,
) -> Calibrator:
    """Logistic regression on a case-control sample."""
    features = torch.cat([part.candidates.features for part in sample])
    directed = torch.cat(
        [torch.full((len(p.held_out),), p.candidates.pairs.directed) for p in sample]
    )
    labels = np.concatenate([part.held_out for part in sample])
    chances = np.concatenate([part.chances for part in sample])
    offsets, weights = corrections(labels, chances)
    columns = map(torch.from_numpy, (labels, offsets + USUAL_LOG_ODDS, weights))
    examples = Labelled(features, directed, *columns)
    count, relations = len(features), held_out.graph.directed_relations
    standard = features[:: count // 50_000 + 1]
    batch, epochs = min(1024, count // 16 + 1), min(16, 5 + 700_000 // count)
    network, inductive = (
        Network.standardised(standard, relations, x) for x in (None, transductive)
    )
    unseen, _ = in_lanes(
        lambda job: job[0].fit_logistic(examples, batch, job[1], seed, deadline),
        [(network, epochs), (inductive, epochs // 2)],
    )
    bins = bins_of(_log_ratios(unseen, held_out.own))
    proposed = np.concatenate([part.proposed for part in sample])
    stands_for = np.where(labels, not held_out.own, 1 / chances)
    counts = np.zeros((3, len(frequencies), len(LOG_RATIOS)), np.float32)
    for into, values in zip(counts, (labels, stands_for, stands_for**2), strict=True):
        np.add.at(into, (relation_of(directed.numpy()), bins), values * proposed)
    frequencies = frequencies * (counts[:2].sum((0, 2)) > 0)  # A deadline may leave some unsampled.
    sampled = np.bincount(relation_of(directed.numpy()), labels, len(frequencies))
    retained = sampled / held_out.graph.relation_sizes.clip(min=1)
    return Calibrator(
        network, inductive, Counts(*counts), frequencies.astype(np.float32), held_out.own,
        retained.astype(np.float32), np.zeros_like(counts[0]),
    )  # fmt: skip


def corrections(labels: Array, chances: Array) -> tuple[Array, Array]:
    """The offset and the weight that undo each triple's chance of being drawn.

    Offsets alone barely punish a high probability for a rarely drawn triple, which stands for many.
    Weights alone would let a few such triples decide everything.
    """
    weights = np.minimum(1 / chances, MOST_WEIGHT)
    return -np.log(chances * weights), np.where(labels, 1, weights)
