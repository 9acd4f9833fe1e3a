"""Filtered ranks, and the figures made from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.learning.models import Model
from kgsql.store.graph import Array, Graph, expand

SCORES_AT_ONCE = 4_000_000
HITS = (1, 3, 10)


def questions_of(facts: pl.DataFrame) -> pl.DataFrame:
    """`entity`, `step` and `answer` from both ends of each fact. A unary fact has one end."""
    step = 2 * pl.col("relation")
    forward = facts.filter(pl.col("tail") != 0).select(entity="head", step=step, answer="tail")
    backward = facts.select(entity="tail", step=step + 1, answer="head")
    return pl.concat([forward, backward]).sort("step", "entity", "answer")


def in_batches(entities: Array, graph: Graph) -> Iterator[Array]:
    """So many questions at a time that their scores for every entity fit in memory."""
    size = max(SCORES_AT_ONCE // graph.entities, 16)
    return (entities[start : start + size] for start in range(0, len(entities), size))


def rule_out(scores: Tensor, graph: Graph, entities: Array, steps: Array | int) -> Tensor:
    """Give each question's known answers the lowest score."""
    edges, questions = expand(*graph.fans_of(entities, steps))
    scores[questions, graph.edges.targets[edges]] = -torch.inf
    return scores


@torch.no_grad()
def embedding_scores(model: Model, graph: Graph, entities: Array, steps: Array | int) -> Tensor:
    """(questions, entities), with the known answers and the unary tail ruled out."""
    rows = torch.tensor(np.broadcast_to(steps, entities.shape), device=model.entities.device)
    scores = model.all_scores(model.query(model.entities[entities], rows), model.entities)
    scores[:, 0] = -torch.inf
    return rule_out(scores, graph, entities, steps)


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
class HeldOut:
    """Facts to rank, and all the held-out facts that are filtered out of their ranks."""

    facts: pl.DataFrame
    filtered: Graph

    def ranks(self, scorers: Callable[[Array, int], dict[str, Tensor]]) -> pl.DataFrame:
        """`step`, `scorer` and `rank` of each question. `scorers` scores every entity."""
        ranked = []
        for questions in questions_of(self.facts).partition_by("step"):
            step = questions["step"][0]
            for entities in in_batches(
                questions["entity"].unique().sort().to_numpy(), self.filtered
            ):
                batch = questions.filter(pl.col("entity").is_between(entities[0], entities[-1]))
                rows = np.searchsorted(entities, batch["entity"])
                edges, owners = expand(*self.filtered.fans_of(entities, step))
                others = owners, self.filtered.edges.targets[edges]
                answers = batch["answer"].to_numpy(writable=True)
                for scorer, scores in scorers(entities.copy(), step).items():
                    ranks = filtered_ranks(scores, rows, answers, others)
                    ranked.append(batch.select("step", scorer=pl.lit(scorer), rank=ranks))
        return pl.concat(ranked)

    def embedding_mrr(self, model: Model, graph: Graph) -> float:
        ranks = self.ranks(lambda *asked: {"embedding": embedding_scores(model, graph, *asked)})
        return float(np.mean(1 / ranks["rank"].to_numpy()))


def rank_metrics(ranks: pl.DataFrame) -> pl.DataFrame:
    """`scorer`, `relation`, `metric`, `value` and `queries`. The relation is null for all."""
    figures = {"mrr": (1 / pl.col("rank")).mean()}
    figures |= {f"hits@{k}": (pl.col("rank") <= k).mean() for k in HITS}
    both = pl.concat([ranks, ranks.with_columns(relation=pl.lit(None, ranks.schema["relation"]))])
    return (
        both.group_by("scorer", "relation")
        .agg(queries=pl.len(), **figures)
        .unpivot(list(figures), index=["scorer", "relation", "queries"], variable_name="metric")
    )


def auc(scores: Array, true: Array) -> float:
    """The chance that a true fact scores above a false one. A tie counts as half."""
    ranks = pl.Series(scores).rank().to_numpy()
    trues, falses = true.sum(), (~true).sum()
    return float((ranks[true].sum() - trues * (trues + 1) / 2) / (trues * falses))


def best_threshold(logits: Array, true: Array, usual: float | None = None) -> float:
    """The cut above which facts are best called true.

    Few examples would fit a sharp cut by luck, so it is blurred, and drawn towards the `usual` one.
    """
    cuts = np.linspace(-25, 25, 501)
    values, groups = np.unique(logits.round(1), return_inverse=True)
    merits = np.bincount(groups, np.where(true, 1, -1)) @ np.tanh(values[:, None] - cuts)
    return float(cuts[(merits - (0 if usual is None else abs(cuts - usual) / 2)).argmax()])
