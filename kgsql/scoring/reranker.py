"""The joint score, which orders the answers to a question: learned, or the paper's mixture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.features.extractor import Candidates
from kgsql.graph.arrays import Array
from kgsql.progress import Deadline
from kgsql.rules.weights import STEEPNESS
from kgsql.scoring.network import Network

DEFAULT_ETA = 0.9  # With nothing held out, the rules speak and the embedding breaks ties.
FEWEST_QUESTIONS = 20


@dataclass(frozen=True)
class Reranker:
    network: Network | None = None
    eta: float = DEFAULT_ETA
    paper: bool = False

    def scores(self, candidates: Candidates) -> Array:
        """The candidates are all those of their questions."""
        if self.network:
            outputs = self.network.outputs(with_standing(candidates), candidates.pairs.directed)
            return outputs.mean(1).numpy()
        return mixture(*mixture_parts(candidates, self.paper), self.eta)

    def shares(self, candidates: Candidates) -> Array:
        """The chance of each candidate, if exactly one of its question's is right."""
        scores = pl.DataFrame({"question": candidates.pairs.entities, "s": self.scores(candidates)})
        powers = (pl.col("s") - pl.col("s").max()).cast(pl.Float64).exp()
        return scores.select((powers / powers.sum()).over("question")).to_series().to_numpy()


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
    scores = {
        "question": candidates.pairs.entities,
        "embedding": candidates["embedding.asked_logit"].contiguous().numpy(),
        "rules": np.log(candidates.rules.scores() + 1e-3),
    }
    each = pl.col("embedding", "rules")
    standing = pl.DataFrame(scores).select(
        (each - each.max().over("question")).name.suffix("_gap"),
        each.rank(descending=True).over("question").log(),
        auxiliary=auxiliary,
    )
    return torch.cat([candidates.features, standing.cast(pl.Float32).to_torch()], 1)


@dataclass(frozen=True)
class Lists:
    """Questions that have a right candidate. Each tensor is by question, and then by place."""

    values: Tensor
    right: Tensor
    wrong: Tensor
    directed: Tensor

    @staticmethod
    def of(candidates: Candidates, right: Array, values: Tensor) -> "Lists":
        _, firsts, rows = np.unique(candidates.pairs.entities, True, True)
        places = np.arange(len(rows)) - firsts[rows]
        answerable = torch.from_numpy(np.bincount(rows, right, len(firsts)) > 0)
        padded = []
        for column in (values, torch.from_numpy(right), torch.from_numpy(~right)):
            table = column.new_zeros(len(firsts), places.max(initial=0) + 1, *column.shape[1:])
            table[rows, places] = column
            padded.append(table[answerable])
        values, is_right, is_wrong = padded
        directed = torch.full((len(values),), candidates.pairs.directed)
        return Lists(values, is_right, is_wrong, directed)

    @staticmethod
    def joined(parts: list["Lists"]) -> "Lists":
        """It empties the list as it goes, so that the features are not held twice."""
        directed = torch.cat([part.directed for part in parts])
        shape = len(directed), max(part.right.shape[1] for part in parts)
        values = parts[0].values.new_zeros(*shape, parts[0].values.shape[2])
        right, wrong = torch.zeros(2, *shape, dtype=torch.bool)
        end = len(directed)
        while parts:
            part = parts.pop()
            at = slice(end - len(part.right), end), slice(part.right.shape[1])
            values[at], right[at], wrong[at] = part.values, part.right, part.wrong
            end -= len(part.right)
        return Lists(values, right, wrong, directed)


def fit_reranker(lists: Lists, directed_relations: int, seed: int, deadline: Deadline) -> Reranker:
    """Softmax over each question's candidates. Its right answers do not compete."""
    features, right, wrong, count = lists.values, lists.right, lists.wrong, len(lists.right)
    if count < FEWEST_QUESTIONS:
        return Reranker()
    network = Network(features.shape[2], directed_relations)

    def losses(chosen: Tensor) -> Tensor:
        scores = network(features[chosen].float(), lists.directed[chosen])
        negatives = scores.masked_fill(~wrong[chosen, :, None], -1e4).logsumexp(1, keepdim=True)
        return (functional.softplus(negatives - scores) * right[chosen, :, None]).sum(1)

    some = slice(None, None, count // 1000 + 1)
    sample = features[some][(right | wrong)[some]].float()
    batch, epochs = min(64, count // 8 + 1), min(16, 6 + 50_000 // count)
    network.fit(sample, count, losses, batch, epochs, seed, deadline)
    return Reranker(network)
