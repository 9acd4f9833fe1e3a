"""Measuring the stored model on the held-out splits."""

import polars as pl

from kgsql.evaluation import metrics, reliability
from kgsql.fitting.holdout import held_out_facts, in_targets
from kgsql.inference.stored import read_scorer, score_ids
from kgsql.progress import log, phase
from kgsql.scoring.scorer import Scorer
from kgsql.store import stages
from kgsql.store.database import Database, Store

FEWEST_TO_CHECK_CALIBRATION = 60


def evaluate(database: Database) -> None:
    """Store the metrics of the user's `valid` and `test` facts, in place of any earlier ones."""
    with database.read() as store:
        settings, key = stages.load_settings(store), stages.evaluation_key(store)
        run_id = int(store.meta("run_id") or 0)
        held = {s: held_out_facts(store, s, in_targets(settings)) for s in ("valid", "test")}
        # Only training could measure its own hold-out, so those metrics stay.
        own = stages.detail_of(store, "train")["own_hold_out"]
        if own:
            held["valid"] = held["valid"].filter(pl.col("truth") == 0)
    measured = _measure(read_scorer(database), held) if any(map(len, held.values())) else {}
    with database.write(patient=True) as store:
        replaced = f"run_id = {run_id} AND (split = 'test' OR NOT {own})"
        for table in ("metrics", "ranks", "calibration"):
            store.run(f"DELETE FROM kgsql_store.{table} WHERE {replaced}")
        for split, (values, ranks, bins) in measured.items():
            record_metrics(store, run_id, split, values, ranks, bins)
        store.set_meta("evaluated", key)


def _measure(
    scorer: Scorer, held: dict[str, pl.DataFrame]
) -> dict[str, tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame | None]]:
    labelled = {split: _labelled(scorer, facts) for split, facts in held.items()}
    measured, seen = {}, held["valid"].clear()
    total = sum(map(len, held.values()))
    for split, facts in held.items():
        true, bins = facts.filter(pl.col("truth") > 0), None
        ranks = metrics.RANKS.to_frame()
        seen = pl.concat([seen, true])  # `valid` ranks are filtered without `test`.
        parts = [metrics.labelled_metrics(labelled[split], labelled["valid"])]
        if len(true):
            log.info(f"Ranking {len(true):,} {split} facts.")
            with phase("evaluating", len(true) / (total - len(seen) + len(true))):
                ranks = metrics.held_out_ranks(scorer, true, seen)
            parts.append(metrics.rank_metrics(ranks))
        if scorer.beliefs.calibrator and len(true) >= FEWEST_TO_CHECK_CALIBRATION:
            bins, error = reliability.of_completion(scorer, scorer.graph.reachable(true))
            parts.append(error)
        measured[split] = pl.concat(parts), ranks, bins
    return measured


def record_metrics(
    store: Store,
    run_id: int,
    split: str,
    values: pl.DataFrame,
    ranks: pl.DataFrame,
    bins: pl.DataFrame | None,
) -> None:
    """Add `METRICS`, in place of any earlier ones of the same names."""
    with store.using(kgsql_metrics=values):
        store.run(
            f"""
            DELETE FROM kgsql_store.metrics WHERE run_id = {run_id} AND split = '{split}'
                AND metric IN (SELECT metric FROM kgsql_metrics);
            INSERT INTO kgsql_store.metrics
            SELECT {run_id}, '{split}', scorer, name, metric, value, queries
            FROM kgsql_metrics LEFT JOIN kgsql_store.relations ON id = relation ORDER BY ALL
            """
        )
    store.insert("ranks", ranks.with_columns(run_id=run_id, split=pl.lit(split)))
    if bins is not None:
        store.insert("calibration", bins.with_columns(run_id=run_id, split=pl.lit(split)))


def _labelled(scorer: Scorer, facts: pl.DataFrame) -> pl.DataFrame:
    """The facts with their scores, if some are false. A triple with an unknown name scores 0."""
    scores, _ = score_ids(scorer, facts if (facts["truth"] == 0).any() else facts.clear())
    return scores.with_columns(
        pl.col(metrics.SCORERS.values()).fill_null(0), true=pl.col("truth") > 0
    )
