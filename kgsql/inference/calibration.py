"""From features to the chance that a triple which the graph lacks is true.

Held-out facts are a known share of the missing ones, and look like them. So the odds that a
candidate is a held-out fact, divided by that share, give the chance that it is a missing one.
"""

import dataclasses
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.inference.features import Candidates, Examiner
from kgsql.inference.network import Network
from kgsql.inference.proposals import concluded_entities, propose, questions_along
from kgsql.progress import track
from kgsql.settings import Settings
from kgsql.store.graph import Array, Graph, find

FEWEST_FACTS = 20  # A relation with fewer is not calibrated.
QUESTIONS = 40_000  # Asked in all, besides those that have held-out answers.
NOISE = 3  # Random triples for each held-out fact, so that unlikely triples are in order too.
MOST_WEIGHT = 20.0
SURE = 0.95  # Above this, probabilities bend towards 1.
KNOTS = np.log([0.003, 0.02, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.2])  # Odds, against the surest.
STIFFNESS = 40.0  # Of the curve through them: neighbouring knots shift alike, within about 0.16.


@dataclass(frozen=True)
class Yardstick:
    """How the held-out facts relate to the missing ones."""

    known: int
    held_out: int
    own: bool  # They were taken from the known facts. A user's are among the missing ones.

    @staticmethod
    def of(graph: Graph, held_out: pl.DataFrame, relations: Array, own: bool) -> "Yardstick":
        """Within the calibrated `relations`. The held-out facts are by id."""
        held = np.isin(held_out["relation"], graph.numbering.relations[relations]).sum()
        return Yardstick(int(graph.relation_sizes[relations].sum()), int(held), own)

    def missing(self, share: float) -> float:
        missing = self.known * share / (1 - share)
        return missing if self.own else max(missing, self.held_out)

    def surest_odds(self) -> float:
        """The odds that a certain candidate is held out, if the usual share is missing."""
        others = self.missing(Settings.missing) - (0 if self.own else self.held_out)
        return self.held_out / max(others, self.held_out / 20)

    def probabilities(self, odds: Array, share: float) -> Array:
        chances = (odds if self.own else odds / (1 + odds)) * self.missing(share) / self.held_out
        bent = SURE + (1 - SURE) * np.tanh((chances - SURE) / (1 - SURE))
        return np.where(chances < SURE, chances, bent.clip(max=0.999))


@dataclass(frozen=True)
class Calibrator:
    network: Network
    yardstick: Yardstick
    relations: Array  # Whether each is calibrated.
    shifts: Array  # What to add to the network's log-odds at each knot.

    def probabilities(self, candidates: Candidates, missing: float) -> Array:
        log_odds = self.mean_log_odds(candidates)
        odds = np.exp(log_odds + np.interp(log_odds, self.knots, self.shifts))
        return self.yardstick.probabilities(odds, missing)

    @property
    def knots(self) -> Array:
        return KNOTS + math.log(self.yardstick.surest_odds())

    @torch.no_grad()
    def mean_log_odds(self, candidates: Candidates) -> Array:
        outputs = self.network.outputs(candidates.features, candidates.step)
        return self.log_odds(outputs).double().mean(1).numpy()

    def log_odds(self, outputs: Tensor) -> Tensor:
        """The odds level off at certain candidates, and higher if fewer facts are missing."""
        ceiling = functional.softplus(4 * self.network.ceiling.flatten() - 2)
        return functional.logsigmoid(outputs - 3) + ceiling + math.log(self.yardstick.surest_odds())


@dataclass(frozen=True)
class Examples:
    """Held-out facts, and other triples with the chance that each had of being drawn."""

    candidates: Candidates
    held_out: Array
    chances: Array
    proposed: Array  # Whether inference would find it.


def calibrated_relations(graph: Graph, held_out: Graph, wanted: Array) -> Array:
    """The wanted relations that are large enough, and that the hold-out has not left out."""
    sizes, held = graph.relation_sizes * wanted, held_out.relation_sizes * wanted
    left_out = (held == 0) & (sizes * held.sum() > 8 * sizes.sum())
    return (sizes + held >= FEWEST_FACTS) & (sizes > 0) & ~left_out


def fit_calibrator(
    sample: list[Examples], relations: Array, yardstick: Yardstick, seed: int, deadline: float
) -> Calibrator:
    """Logistic regression on a case-control sample."""
    features = torch.cat([found.candidates.features for found in sample])
    steps = torch.cat([torch.full((len(f.candidates),), f.candidates.step) for f in sample])
    labels, offsets, weights = (torch.tensor(x, dtype=torch.float32) for x in _corrections(sample))
    network = Network(features.shape[1], 2 * len(relations))
    calibrator = Calibrator(network, yardstick, relations, np.zeros(len(KNOTS)))

    def losses(chosen: Tensor) -> Tensor:
        outputs = network(features[chosen, None], steps[chosen])[:, 0]
        logits = calibrator.log_odds(outputs) + offsets[chosen, None]
        return (functional.softplus(logits) - logits * labels[chosen, None]) * weights[chosen, None]

    batch, epochs = min(1024, len(features) // 16 + 1), min(16, 6 + 1_000_000 // len(features))
    network.fit(
        features[:: len(features) // 50_000 + 1],
        len(features),
        losses,
        batch,
        epochs,
        seed,
        deadline,
    )
    return dataclasses.replace(calibrator, shifts=_best_shifts(calibrator, sample))


def _corrections(sample: list[Examples]) -> tuple[Array, Array, Array]:
    """Each triple's label, and the offset and the weight that undo its chance of being drawn.

    Offsets alone barely punish a high probability for a rarely drawn triple, which stands for many.
    Weights alone would let a few such triples decide everything.
    """
    labels = np.concatenate([found.held_out for found in sample])
    chances = np.concatenate([found.chances for found in sample])
    weights = np.minimum(1 / chances, MOST_WEIGHT)
    return labels, -np.log(chances * weights), np.where(labels, 1, weights)


def _best_shifts(calibrator: Calibrator, sample: list[Examples]) -> Array:
    """A shrunk network is too timid about the few likely triples. A rising curve corrects that."""
    log_odds = np.concatenate([calibrator.mean_log_odds(found.candidates) for found in sample])
    labels, offsets, weights = _corrections(sample)
    knots, units = calibrator.knots, np.eye(len(KNOTS))
    basis = np.column_stack([np.interp(log_odds, knots, unit) for unit in units])
    prior = STIFFNESS * np.diff(units) @ np.diff(units).T + units
    shifts = np.zeros(len(knots))
    for _ in range(8):  # Newton's method.
        fitted = 1 / (1 + np.exp(-log_odds - offsets - basis @ shifts))
        slope = basis.T @ (weights * (fitted - labels)) + prior @ shifts
        curvature = (basis.T * weights * fitted * (1 - fitted)) @ basis + prior
        shifts -= np.linalg.solve(curvature, slope)
    rising = np.maximum.accumulate(shifts + 0.8 * knots) - 0.8 * knots
    return rising.astype(np.float32)  # As they are stored.


def examples(
    examiner: Examiner, held_out: Graph, relations: Array, seed: int, deadline: float = math.inf
) -> Iterator[Examples]:
    """A sample of what inference would propose, some random triples, and every held-out fact."""
    random = np.random.default_rng(seed)
    steps = examiner.sides.step_of(np.flatnonzero(relations))
    shares = np.sqrt(examiner.graph.relation_sizes[steps // 2])
    budgets = dict(zip(steps.tolist(), QUESTIONS * shares / shares.sum(), strict=True))
    for step in track(sorted(budgets, key=lambda step: -budgets[step]), "calibrating"):
        yield _examples_along(examiner, held_out, step, budgets[step], random)
        if time.monotonic() > deadline:
            return


def _examples_along(
    examiner: Examiner, held_out: Graph, step: int, budget: float, random: np.random.Generator
) -> Examples:
    graph = examiner.graph
    along = held_out.edges.steps == step
    true = held_out.sources[along], held_out.edges.targets[along]
    rates = np.zeros(graph.entities)
    for entities in (questions_along(examiner, step), concluded_entities(examiner, step)):
        rates[entities] = np.maximum(rates[entities], min(1, budget / max(len(entities), 1)))
    drawn = random.random(graph.entities) < rates

    # The chance that each proposal is drawn. Most are hopeless, and few of those are needed.
    asked = np.union1d(np.flatnonzero(drawn), true[0][rates[true[0]] > 0])
    keys, chances, kept = [np.zeros(0, np.int64)], [np.zeros(0)], [np.zeros(0, bool)]
    for found in propose(examiner, step, asked):
        promise = (4 * found.rule_scores() ** 2 + found.shares()).clip(0.03, 1)
        keys.append(graph.keys(found.entities, step, found.answers))
        chances.append(promise * rates[found.entities])
        kept.append(drawn[found.entities] & (random.random(len(found)) < promise))
    proposed, order = np.unique(np.concatenate(keys), return_index=True)
    sampled = proposed[np.concatenate(kept)[order]]

    count = NOISE * len(true[0]) + 50
    appeals = _appeal(examiner, step), _appeal(examiner, step ^ 1)
    noise = [random.choice(graph.entities, count, p=appeal) for appeal in appeals]
    unknown = ~graph.holds(noise[0], step, noise[1])
    found = examiner.examine(
        step,
        np.concatenate(
            [true[0], noise[0][unknown], sampled // graph.entities // (2 * graph.relations)]
        ),
        np.concatenate([true[1], noise[1][unknown], sampled % graph.entities]),
    )
    is_proposed, at = find(proposed, graph.keys(found.entities, step, found.answers))
    as_proposal = np.append(np.concatenate(chances)[order], 0)[at] * is_proposed
    as_noise = -np.expm1(-count * appeals[0][found.entities] * appeals[1][found.answers])
    chance = as_proposal + as_noise - as_proposal * as_noise
    labels = held_out.holds(found.entities, step, found.answers)
    return Examples(found, labels, chance + 1e-12, is_proposed)


def _appeal(examiner: Examiner, step: int) -> Array:
    """How often each entity asks in random triples: by its facts, by its kind, and evenly."""
    graph = examiner.graph
    if graph.numbering.unary[step // 2] and step % 2:
        return (np.arange(graph.entities) == 0).astype(np.float64)
    sizes = np.expm1(examiner.sides.columns(step)[:, 0].astype(np.float64))
    appeal = 0.45 * sizes / sizes.sum() + 0.15 / graph.entities
    plausible = examiner.sides.plausible(step)
    appeal[plausible] += 0.4 / len(plausible)
    appeal[0] = 0
    return appeal / appeal.sum()


def reliability(
    calibrator: Calibrator, sample: Iterable[Examples], yardstick: Yardstick, missing: float
) -> pl.DataFrame:
    """For each tenth of the range: its `facts`, their mean `probability`, and the `share_true`.

    It speaks of what inference proposes. Only held-out facts can be seen to be true, so the share
    is scaled up by the yardstick.
    """
    rows = pl.concat(
        pl.DataFrame(
            {
                "probability": calibrator.probabilities(found.candidates, missing),
                "true": found.held_out,
                "others": ~found.held_out / found.chances,
            }
        ).filter(found.proposed)
        for found in sample
    )
    weights = pl.col("true") + pl.col("others")
    bins = rows.group_by(bin=(pl.col("probability") * 10).cast(pl.Int32)).agg(
        facts=weights.sum().round().cast(pl.Int64),
        probability=(pl.col("probability") * weights).sum() / weights.sum(),
        odds=pl.col("true").sum() / pl.col("others").sum().clip(lower_bound=0.5),
    )
    shares = yardstick.probabilities(bins["odds"].to_numpy(), missing)
    return bins.drop("odds").with_columns(share_true=shares).sort("bin")
