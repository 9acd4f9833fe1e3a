"""The figures of a scorer on held-out facts."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from kgsql.inference.calibration import Calibrator, Examples, Yardstick, reliability
from kgsql.inference.metrics import HeldOut, auc, best_threshold, rank_metrics
from kgsql.inference.scorer import Scorer
from kgsql.store.graph import HAS_ROWS, Array, Graph

# `relation` is an id, and null for a figure over all relations.
METRICS = pl.Schema(
    {"scorer": pl.String, "relation": pl.Int32, "metric": pl.String}
    | {"value": pl.Float64, "queries": pl.Int64}
)
SCORERS = {"embedding": "embedding_score", "rules": "rule_score", "joint": "probability"}


def within(graph: Graph, facts: pl.DataFrame) -> Graph:
    """Those of the facts, given by id, whose entities have known facts in the graph."""
    rows = graph.numbering.to_rows(facts).filter(HAS_ROWS)
    seen = graph.degrees > 0
    seen[0] = True
    return Graph(graph.numbering, rows.filter(seen[rows["head"]] & seen[rows["tail"]]))


def ranking_figures(scorer: Scorer, facts: pl.DataFrame, filtered: pl.DataFrame) -> pl.DataFrame:
    """`METRICS` of facts by id. One with an entity that the graph lacks has no rank."""
    graph = scorer.graph
    rankable = within(graph, facts).facts
    lost = facts.join(graph.numbering.to_ids(rankable), ["head", "relation", "tail"], "anti")
    lost = pl.concat([lost, lost.filter(pl.col("tail") != 0)])
    ranks = [
        lost.select("relation", scorer=pl.lit(name), rank=np.inf).head(len(lost))
        for name in SCORERS
    ]
    if len(rankable):
        ranked = HeldOut(rankable, within(graph, filtered)).ranks(scorer.all_scores)
        ids = pl.Series("relation", graph.numbering.relations[ranked["step"] // 2])
        ranks.append(ranked.select(ids, "scorer", "rank"))
    return rank_metrics(pl.concat(ranks)).select(METRICS.names()).cast(METRICS)


def labelled_figures(labelled: pl.DataFrame, tuning: pl.DataFrame) -> pl.DataFrame:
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


def calibration_figures(
    calibrator: Calibrator, sample: Iterable[Examples], yardstick: Yardstick, missing: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The bins, and as `METRICS` the mean gap in those from 0.1 up, where people act."""
    bins = reliability(calibrator, sample, yardstick, missing)
    likely = bins.filter(pl.col("bin") > 0)
    gaps = (pl.col("probability") - pl.col("share_true")).abs()
    error = likely.select(
        scorer=pl.lit("joint"),
        relation=None,
        metric=pl.lit("calibration_error"),
        value=(gaps * pl.col("facts")).sum() / pl.col("facts").sum(),
        queries=pl.col("facts").sum(),
    )
    return bins, error.cast(METRICS).filter(pl.col("queries") > 0)


def _threshold(labelled: pl.DataFrame, column: str, usual: float | None = None) -> float:
    return best_threshold(_logits(labelled[column].to_numpy()), labelled["true"].to_numpy(), usual)


def _logits(scores: Array) -> Array:
    return np.log((scores + 1e-10) / (1 - scores + 1e-10))
