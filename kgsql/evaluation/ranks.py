"""Filtered ranks of held-out answers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.features.embedding import SCORES_AT_ONCE, all_scores, in_batches
from kgsql.features.lanes import Batch
from kgsql.graph.arrays import Array
from kgsql.graph.directions import is_backward, relation_of
from kgsql.graph.graph import Graph
from kgsql.learning.models import Model


def questions_of(facts: Graph, asked: Array | bool = True) -> Iterator[tuple[int, Array]]:
    """The questions from both ends of the facts, in batches. A unary fact has one end.

    `asked` picks among those of the adjacency.
    """
    entities, directed = facts.adjacency.entities, facts.adjacency.directed
    asked = asked & _has_an_end(facts)
    for along in np.unique(directed[asked]).tolist():
        for batch in in_batches(entities[asked & (directed == along)], facts):
            yield along, batch


def _has_an_end(facts: Graph) -> Array:
    directed = facts.adjacency.directed
    return is_backward(directed) | ~facts.vocabulary.unary[relation_of(directed)]


def filtered_ranks(
    scores: Tensor, rows: Array, answers: Array, others: tuple[Array, Array]
) -> Array:
    """The rank of each answer in its row of scores. A tie takes the mean of its ranks.

    `others` are the rows and columns of all held-out answers, which do not compete.
    """
    right = scores[rows, answers]
    scores[others] = -torch.inf
    ranks = []
    size = max(SCORES_AT_ONCE // scores.shape[1] // 8, 1)
    for part, wanted in zip(torch.tensor(rows).split(size), right.split(size), strict=True):
        # The signs sum to the number above less the number below, so a tie counts as neither.
        signs = scores[part].sub_(wanted[:, None]).sign_().sum(1)
        ranks.append((scores.shape[1] + signs.double()) / 2 + 1)
    return torch.cat(ranks).cpu().numpy()


@dataclass(frozen=True)
class RankingTask:
    """Facts to rank, and all the held-out facts that are filtered out of their ranks."""

    facts: Graph
    filtered: Graph

    def ranks(self, batch: Batch, scorers: dict[str, Tensor]) -> pl.DataFrame:
        """`entity`, `directed`, `answer`, `scorer` and `rank`, from scores for every entity."""
        directed, entities = batch
        rows, answers = self.facts.answers(entities, directed)
        others = self.filtered.answers(entities, directed)
        asked = pl.DataFrame({"entity": entities[rows], "directed": directed, "answer": answers})
        return pl.concat(
            asked.with_columns(scorer=pl.lit(name), rank=filtered_ranks(s, rows, answers, others))
            for name, s in scorers.items()
        )

    def embedding_mrr(self, model: Model, graph: Graph) -> float:
        """Its batches mix the relations, since it runs after every epoch."""
        asked, ranks = self.facts.adjacency, []
        for batch in in_batches(np.flatnonzero(_has_an_end(self.facts)), graph):
            entities, directed = asked.entities[batch], asked.directed[batch]
            scores = all_scores(model, graph, directed, entities)
            others = self.filtered.answers(entities, directed)
            ranks.append(filtered_ranks(scores, *self.facts.answers(entities, directed), others))
        return float(np.mean(1 / np.concatenate(ranks)))
