"""The metrics of a scorer on held-out facts."""

import numpy as np
import polars as pl
import torch

from kgsql.evaluation.ranks import RankingTask, questions_of
from kgsql.features.lanes import Batch
from kgsql.graph.arrays import Array
from kgsql.graph.directions import is_backward, relation_of, reverse
from kgsql.graph.vocabulary import NO_TAIL, TRIPLE, row_frame
from kgsql.progress import track
from kgsql.scoring.scorer import Scorer

# `relation` is an id, and null for a metric over all relations.
METRICS = pl.Schema(
    {"scorer": pl.String, "relation": pl.Int32, "metric": pl.String}
    | {"value": pl.Float64, "queries": pl.Int64}
)
SCORERS = {"embedding": "embedding_score", "rules": "rule_score", "joint": "probability"}
RANKS = pl.Schema(
    dict.fromkeys(TRIPLE, pl.Int32)
    | {"direction": pl.String, "scorer": pl.String, "rank": pl.Float64}
)
BASELINE = "baseline"  # Orders the answers by how often they are the relation's.
HITS = (1, 3, 10)


def held_out_ranks(scorer: Scorer, facts: pl.DataFrame, filtered: pl.DataFrame) -> pl.DataFrame:
    """`RANKS` of facts by id. One with an entity that the graph lacks has no rank."""
    graph = scorer.graph
    rankable = graph.reachable(facts)
    unseen = facts.select(TRIPLE).join(graph.vocabulary.to_ids(rankable.facts), TRIPLE, "anti")
    ends = pl.DataFrame({"direction": ["head", "tail"]})
    lost = unseen.join(ends, how="cross").join(
        pl.DataFrame({"scorer": [*SCORERS, BASELINE]}), how="cross"
    )
    ranks = [
        RANKS.to_frame(),
        lost.filter((pl.col("tail") != NO_TAIL) | (pl.col("direction") == "head")),
    ]

    task = RankingTask(rankable, graph.reachable(filtered))

    def ranks_of(batch: Batch) -> pl.DataFrame:
        scores = scorer.rank(*batch).all_scorers()
        counts = graph.answer_counts(np.arange(graph.entities), reverse(batch[0]))
        usual = torch.from_numpy(counts).to(scores["embedding"])
        scores[BASELINE] = torch.where(scores["embedding"].isinf(), -torch.inf, usual)
        return task.ranks(batch, scores)

    if len(rankable.facts):
        batches = list(questions_of(rankable))
        found = scorer.each(ranks_of, batches)
        ranked = pl.concat(next(found) for _ in track(batches, "evaluating"))
        entity, directed, answer = (ranked[c].to_numpy() for c in ("entity", "directed", "answer"))
        backward = is_backward(directed)
        head, tail = np.where(backward, [answer, entity], [entity, answer])
        triples = graph.vocabulary.to_ids(row_frame(head, relation_of(directed), tail))
        direction = pl.Series(np.where(backward, "head", "tail"))
        ranks.append(triples.with_columns(*ranked["scorer", "rank"], direction=direction))
    return pl.concat(ranks, how="diagonal_relaxed").cast(RANKS)


def rank_metrics(ranks: pl.DataFrame) -> pl.DataFrame:
    """`METRICS` by relation and over all: from both ends, and as `tail_mrr` and so on from one."""
    rank = pl.col("rank").fill_null(np.inf)
    metrics = {"mrr": (1 / rank).mean()} | {f"hits@{k}": (rank <= k).mean() for k in HITS}
    every = pl.concat([ranks, ranks.with_columns(relation=pl.lit(None, pl.Int32))])
    apart = every.filter(pl.col("scorer").is_in(["joint", BASELINE]))
    ends = [every.with_columns(end=pl.lit("")), apart.with_columns(end=pl.col("direction") + "_")]
    values = (
        pl.concat(ends)
        .group_by("scorer", "relation", "end")
        .agg(queries=pl.len(), **metrics)
        .unpivot(list(metrics), index=["scorer", "relation", "end", "queries"])
        .with_columns(metric=pl.col("end") + pl.col("variable"))
    )
    facts = ranks.filter(scorer="joint", direction="head")["rank"]
    unseen = [("joint", None, "unseen", facts.null_count(), len(facts))]
    return pl.concat(
        [values.select(METRICS.names()).cast(METRICS), pl.DataFrame(unseen, METRICS, orient="row")]
    )


def labelled_metrics(labelled: pl.DataFrame, tuning: pl.DataFrame) -> pl.DataFrame:
    """AUC and accuracy of scored triples with a column `true`. `tuning` sets the thresholds."""
    rows = []
    for scorer, column in SCORERS.items() if labelled["true"].n_unique() == 2 else ():
        scores, true = labelled[column].to_numpy(), labelled["true"].to_numpy()
        usual = _threshold(tuning, column) if tuning["true"].n_unique() == 2 else 0.0
        own = {
            g["relation"][0]: _threshold(g, column, usual) for g in tuning.partition_by("relation")
        }
        thresholds = labelled["relation"].replace_strict(
            own, default=usual, return_dtype=pl.Float64
        )
        right = (_logits(scores) > thresholds.to_numpy()) == true
        rows.append((scorer, None, "auc", auc(scores, true), len(true)))
        rows.append((scorer, None, "accuracy", right.mean(), len(true)))
    return pl.DataFrame(rows, METRICS, orient="row")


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


def _threshold(labelled: pl.DataFrame, column: str, usual: float | None = None) -> float:
    return best_threshold(_logits(labelled[column].to_numpy()), labelled["true"].to_numpy(), usual)


def _logits(scores: Array) -> Array:
    return np.log((scores + 1e-10) / (1 - scores + 1e-10))
