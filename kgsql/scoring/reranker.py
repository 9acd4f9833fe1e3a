"""The joint score, which orders the answers to a question: learned, or the paper's mixture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.features.extractor import Candidates, FeatureExtractor
from kgsql.features.lanes import in_lanes
from kgsql.graph.arrays import Array
from kgsql.progress import Deadline
from kgsql.rules.weights import STEEPNESS
from kgsql.scoring.network import HIDDEN, Network

DEFAULT_ETA = 0.9  # With nothing held out, the rules speak and the embedding breaks ties.
FEWEST_QUESTIONS = 20
PILOT_QUESTIONS, INDUCTIVE_QUESTIONS = 1500, 6000
KEPT_RIGHT, KEPT = 10, 28  # Of a question's candidates, to train on.
_STANDING_IN_EMBEDDING = torch.tensor([True, False, True, False])


@dataclass(frozen=True)
class Reranker:
    network: Network | None = None
    eta: float = DEFAULT_ETA
    paper: bool = False
    inductive: Network | None = None  # For new entities. It sees nothing of the embedding.

    def scores(self, candidates: Candidates) -> Array:
        """The candidates are all those of their questions."""
        if not (self.network and self.inductive):
            return mixture(*mixture_parts(candidates, self.paper), self.eta)
        features, directed = with_standing(candidates), candidates.pairs.directed
        scores = self.network.outputs(features, directed).mean(1).numpy()
        if not candidates.new.any():
            return scores
        # Both networks give the old candidates of a question the same share in all.
        inductive = self.inductive.outputs(features, directed).mean(1).numpy()
        _, questions = np.unique(candidates.pairs.entities, return_inverse=True)
        totals = [
            np.log(np.bincount(questions, np.exp(x, dtype=float) * ~candidates.new) + 1e-300)
            for x in (scores, inductive)
        ]
        shifts = (totals[0] - totals[1]).astype(scores.dtype)
        return np.where(candidates.new, inductive + shifts[questions], scores)

    def shares(self, candidates: Candidates) -> Array:
        """The chance of each candidate, if exactly one of its question's is right."""
        scores = self.scores(candidates).astype(np.float64)
        _, firsts, questions = np.unique(candidates.pairs.entities, True, True)
        powers = np.exp(scores - np.maximum.reduceat(scores, firsts)[questions])
        return powers / np.bincount(questions, powers)[questions]


def mixture(truths: Any, rule_scores: Any, eta: float) -> Any:
    return (1 - eta) * truths + eta * rule_scores


def mixture_parts(candidates: Candidates, paper: bool) -> tuple[Array, Array]:
    """Each truth, in the direction asked, and rule score. The paper's is a sum of weights."""
    truths, rules = candidates["embedding.asked_logit"].double().sigmoid().numpy(), candidates.rules
    if not paper:
        return truths, rules.scores()
    # A weak rule, which is not grounded, has about the weight that its confidence implies.
    weights = rules["weights"].astype(np.float64) + rules["paths_asked_pca_sum"] / STEEPNESS
    return truths, weights / (1 + weights)


def with_standing(candidates: Candidates, auxiliary: bool = False) -> Tensor:
    """The candidates' features, and how each stands against the best for its question.

    `auxiliary` marks questions that may differ from the user's, so that the network can tell.
    """
    _, firsts, questions = np.unique(candidates.pairs.entities, True, True)
    gaps, ranks = [], []
    embedding = candidates["embedding.asked_logit"].numpy()
    for scores in (embedding, np.log(candidates.rules.scores(stored=False) + 1e-3)):
        gaps.append(scores - np.maximum.reduceat(scores, firsts)[questions])
        keys = questions * 1e3 - gaps[-1].clip(min=-999)  # By question, and then the best first.
        above, through = (np.sort(keys).searchsorted(keys, side) for side in ("left", "right"))
        ranks.append(np.log((above + through + 1) / 2 - firsts[questions]))
    standing = np.stack([*gaps, *ranks, np.full(len(questions), auxiliary)], 1, dtype=np.float32)
    return torch.cat([candidates.features, torch.from_numpy(standing)], 1)


@dataclass(frozen=True)
class Lists:
    """Questions that have a right candidate. Each tensor is by question, and then by place."""

    rows: list[Tensor]  # Each question's (places, values). Padding them all would take gigabytes.
    right: Tensor
    wrong: Tensor
    directed: Tensor

    @staticmethod
    def of(candidates: Candidates, right: Array, values: Tensor) -> "Lists":
        _, firsts, rows, sizes = np.unique(candidates.pairs.entities, True, True, True)
        places = np.arange(len(rows)) - firsts[rows]
        answerable = np.bincount(rows, right, len(firsts)) > 0
        tables = np.zeros((2, len(firsts), places.max(initial=0) + 1), bool)
        tables[:, rows, places] = right, ~right
        is_right, is_wrong = torch.from_numpy(tables[:, answerable])
        kept = values[torch.from_numpy(answerable[rows])].split(sizes[answerable].tolist())
        directed = torch.full((len(is_right),), candidates.pairs.directed)
        return Lists(list(kept), is_right, is_wrong, directed)

    @staticmethod
    def joined(parts: list["Lists"]) -> "Lists":
        width = max(part.right.shape[1] for part in parts)

        def stacked(tables: list[Tensor]) -> Tensor:
            return torch.cat([functional.pad(x, (0, width - x.shape[1])) for x in tables])

        return Lists(
            [row for part in parts for row in part.rows],
            stacked([part.right for part in parts]),
            stacked([part.wrong for part in parts]),
            torch.cat([part.directed for part in parts]),
        )

    def values(self, questions: Tensor) -> Tensor:
        """(questions, places, values)"""
        first = self.rows[0]
        table = first.new_zeros(len(questions), self.right.shape[1], first.shape[1])
        table[self.right[questions] | self.wrong[questions]] = torch.cat(
            [self.rows[question] for question in questions.tolist()]
        )
        return table


def fit_reranker(
    lists: Lists, extractor: FeatureExtractor, seed: int, deadline: Deadline
) -> Reranker:
    if len(lists.right) < FEWEST_QUESTIONS:
        return Reranker()
    sample = torch.cat(lists.rows[:: len(lists.rows) // 1000 + 1]).float()
    relations = extractor.graph.directed_relations
    ignored = torch.cat([extractor.transductive, _STANDING_IN_EMBEDDING])
    network = Network.standardised(sample, relations, hidden=2 * HIDDEN)
    inductive = Network.standardised(sample, relations, ignored)
    order = torch.randperm(len(lists.right), generator=torch.Generator().manual_seed(seed))
    jobs = [(network, order), (inductive, order[:INDUCTIVE_QUESTIONS])]
    list(in_lanes(lambda job: _fit_on_rivals(*job, lists, seed, deadline), jobs))
    return Reranker(network, inductive=inductive)


def _fit_on_rivals(
    network: Network, questions: Tensor, lists: Lists, seed: int, deadline: Deadline
) -> None:
    """Most candidates are hopeless. A short pilot finds the rivals, and they are sampled most."""
    pilot = questions[:PILOT_QUESTIONS]
    inputs, weights = network.inputs(lists.values(pilot)), lists.wrong[pilot].float()
    _fit(network, inputs, lists.right[pilot], weights, lists.directed[pilot], 2, seed, deadline)
    random, parts = torch.Generator().manual_seed(seed), []
    for part in questions.split(256):
        inputs, right = network.inputs(lists.values(part)), lists.right[part]
        with torch.no_grad():
            scores = network.of_inputs(inputs, lists.directed[part]).mean(2)
        places, weights = sampled_rivals(scores, right, lists.wrong[part], random)
        kept = torch.arange(len(part))[:, None], places
        parts.append((inputs[kept], right[kept], weights))
    inputs, right, weights = map(torch.cat, zip(*parts, strict=True))
    epochs = min(16, 5 + 50_000 // len(questions))
    _fit(network, inputs, right, weights, lists.directed[questions], epochs, seed, deadline)


def sampled_rivals(
    scores: Tensor, right: Tensor, wrong: Tensor, random: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The places to keep in each list, and how many wrong candidates each stands for.

    Priority sampling (Duffield, Lund and Thorup 2007), whose weighted sums are unbiased.
    """
    appeals = (0.7 * (scores - scores.amax(1, keepdim=True))).clamp(min=-30).exp() * wrong
    priorities = appeals / (1 - torch.rand(scores.shape, generator=random))
    priorities[right & (right.cumsum(1) <= KEPT_RIGHT)] = torch.inf
    best, places = functional.pad(priorities, (0, 1)).sort(descending=True, stable=True)
    count = min(KEPT, scores.shape[1])
    places, threshold = places[:, :count], best[:, count, None]
    appeals = appeals.gather(1, places)
    return places, torch.where(appeals > 0, (threshold / appeals).clamp(min=1), 0)


def _fit(
    network: Network,
    inputs: Tensor,
    right: Tensor,
    weights: Tensor,
    directed: Tensor,
    epochs: int,
    seed: int,
    deadline: Deadline,
) -> None:
    """Softmax over each question's candidates. Its right answers do not compete."""
    offsets, count = weights.log().clamp(min=-60)[..., None], len(right)

    def losses(chosen: Tensor) -> Tensor:
        scores = network.of_inputs(inputs[chosen], directed[chosen])
        negatives = (scores + offsets[chosen]).logsumexp(1, keepdim=True)
        return (functional.softplus(negatives - scores) * right[chosen, :, None]).sum(1)

    network.fit(count, losses, min(96, count // 8 + 1), epochs, seed, deadline)
