"""The metrics of a scorer on held-out facts."""

import numpy as np
import polars as pl

from kgsql.evaluation.ranks import RankingTask
from kgsql.graph.arrays import Array
from kgsql.graph.directions import relation_of
from kgsql.graph.vocabulary import NO_TAIL, TRIPLE
from kgsql.scoring.scorer import Scorer

# `relation` is an id, and null for a metric over all relations.
METRICS = pl.Schema(
    {"scorer": pl.String, "relation": pl.Int32, "metric": pl.String}
    | {"value": pl.Float64, "queries": pl.Int64}
)
SCORERS = {"embedding": "embedding_score", "rules": "rule_score", "joint": "probability"}
HITS = (1, 3, 10)


def ranking_metrics(scorer: Scorer, facts: pl.DataFrame, filtered: pl.DataFrame) -> pl.DataFrame:
    """`METRICS` of facts by id. One with an entity that the graph lacks has no rank."""
    graph = scorer.graph
    rankable = graph.reachable(facts)
    unseen = facts.join(graph.vocabulary.to_ids(rankable.facts), TRIPLE, "anti")
    lost = pl.concat([unseen, unseen.filter(pl.col("tail") != NO_TAIL)])
    ranks = [
        lost.select("relation", scorer=pl.lit(s), rank=np.inf).head(len(lost)) for s in SCORERS
    ]
    if len(rankable.facts):
        task = RankingTask(rankable, graph.reachable(filtered))
        ranked = task.ranks(lambda *asked: scorer.rank(*asked).all_scorers())
        ids = pl.Series("relation", graph.vocabulary.relations[relation_of(ranked["directed"])])
        ranks.append(ranked.select(ids, "scorer", "rank"))
    count = pl.DataFrame(
        [("joint", None, "unseen", len(unseen), len(facts))], METRICS, orient="row"
    )
    return pl.concat([rank_metrics(pl.concat(ranks)), count])


def rank_metrics(ranks: pl.DataFrame) -> pl.DataFrame:
    """`METRICS` of each `scorer`'s ranks, by `relation` and over all."""
    metrics = {"mrr": (1 / pl.col("rank")).mean()}
    metrics |= {f"hits@{k}": (pl.col("rank") <= k).mean() for k in HITS}
    both = pl.concat([ranks, ranks.with_columns(relation=pl.lit(None, ranks.schema["relation"]))])
    return (
        both.group_by("scorer", "relation")
        .agg(queries=pl.len(), **metrics)
        .unpivot(list(metrics), index=["scorer", "relation", "queries"], variable_name="metric")
        .select(METRICS.names())
        .cast(METRICS)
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
