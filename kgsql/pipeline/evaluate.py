"""Measuring the stored model on the held-out splits."""

import polars as pl

from kgsql.inference import calibration, evaluation
from kgsql.inference.calibration import Yardstick
from kgsql.inference.scorer import Scorer
from kgsql.pipeline.holdout import held_out_facts, in_targets
from kgsql.pipeline.scoring import read_scorer, scores_of
from kgsql.progress import log
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store

FEWEST_TO_CHECK_CALIBRATION = 200


def evaluate(database: Database) -> None:
    """Store the figures of the user's `valid` and `test` facts."""
    with database.read() as store:
        settings, key = stages.load_settings(store), stages.evaluation_key(store)
        run_id = int(store.meta("run_id") or 0)
        held = {s: held_out_facts(store, s, in_targets(settings)) for s in ("valid", "test")}
        if stages.detail_of(store, "train")["own_hold_out"]:
            held["valid"] = held["valid"].filter(pl.col("truth") == 0)
        if not any(map(len, held.values())):
            return
        scorer = read_scorer(store, settings, database.resources.threads)
        labelled = {split: _labelled(store, scorer, facts) for split, facts in held.items()}

    figures, bins = {}, {}
    seen = held["valid"].clear()
    for split, facts in held.items():
        true = facts.filter(pl.col("truth") > 0)
        seen = pl.concat([seen, true])  # `valid` ranks are filtered without `test`.
        parts = [evaluation.labelled_figures(labelled[split], labelled["valid"])]
        if len(true):
            log.info(f"Ranking {len(true):,} {split} facts.")
            parts.append(evaluation.ranking_figures(scorer, true, seen))
        if split == "test" and len(true) >= FEWEST_TO_CHECK_CALIBRATION:
            bins[split], error = _calibration(scorer, true, settings)
            parts.append(error)
        figures[split] = pl.concat(parts)

    with database.write() as store:
        for table in ("metrics", "calibration"):
            store.run(f"DELETE FROM kgsql_store.{table} WHERE run_id = {run_id} AND split = 'test'")
        for split, metrics in figures.items():
            record_figures(store, run_id, split, metrics, bins.get(split))
        store.set_meta("evaluated", key)


def record_figures(
    store: Store, run_id: int, split: str, metrics: pl.DataFrame, bins: pl.DataFrame | None
) -> None:
    """Add the figures, in place of any earlier ones of the same metrics."""
    with store.using(kgsql_figures=metrics):
        store.run(
            f"""
            DELETE FROM kgsql_store.metrics WHERE run_id = {run_id} AND split = '{split}'
                AND metric IN (SELECT metric FROM kgsql_figures);
            INSERT INTO kgsql_store.metrics
            SELECT {run_id}, '{split}', scorer, name, metric, value, queries
            FROM kgsql_figures LEFT JOIN kgsql_store.relations ON id = relation ORDER BY ALL
            """
        )
    if bins is not None:
        store.insert("calibration", bins.with_columns(run_id=run_id, split=pl.lit(split)))


def _labelled(store: Store, scorer: Scorer, facts: pl.DataFrame) -> pl.DataFrame:
    """The facts with their scores, if some are false. A triple with an unknown name scores 0."""
    facts = facts if (facts["truth"] == 0).any() else facts.clear()
    scores = scores_of(store, scorer, facts).with_columns(true=pl.col("truth") > 0)
    return scores.with_columns(pl.col(evaluation.SCORERS.values()).fill_null(0))


def _calibration(
    scorer: Scorer, facts: pl.DataFrame, settings: Settings
) -> tuple[pl.DataFrame | None, pl.DataFrame]:
    calibrator, held_out = scorer.calibrator, evaluation.within(scorer.graph, facts)
    if calibrator:
        relations = calibration.calibrated_relations(scorer.graph, held_out, calibrator.relations)
        if held_out.relation_sizes[relations].any():
            sample = calibration.examples(scorer.examiner, held_out, relations, settings.seed + 1)
            yardstick = Yardstick.of(scorer.graph, facts, relations, own=False)
            return evaluation.calibration_figures(calibrator, sample, yardstick, settings.missing)
    return None, evaluation.METRICS.to_frame()
