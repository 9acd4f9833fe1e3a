"""The commands that learn and infer, and say how far they have come."""

from __future__ import annotations

import dataclasses
import time
from typing import TYPE_CHECKING, Any

from kgsql.errors import KgsqlError
from kgsql.progress import log, one_bar
from kgsql.settings import AUTO, Settings
from kgsql.spark import is_spark
from kgsql.store import cell_runs, stages
from kgsql.store.database import read_sql
from kgsql.workbench import cells
from kgsql.workbench.settings import changed_settings, kept_settings

if TYPE_CHECKING:
    import polars as pl

    from kgsql.workbench import Workbench


def run(bench: Workbench, *sources: Any, **options: Any) -> pl.DataFrame:
    """Load the sources, run every stage that is missing or stale, and return the status.

    Keywords that are no settings go to `load`.
    """
    from kgsql.pipeline.run import run

    started = time.monotonic()
    names = {setting.name for setting in dataclasses.fields(Settings)}
    changes = {name: options.pop(name) for name in names & options.keys()}
    Settings().changed(changes)  # A wrong setting is refused before anything is loaded.
    if sources or options.get("table") or options.get("query"):
        bench.load(*sources, **options)
    elif options:
        Settings().changed(options)
    with kept_settings(bench.database, changes) as settings:
        with bench.database.read() as store:
            unfinished = stages.unfinished(store, settings)
        if unfinished and changes.get("time_budget") is None:
            log.info("Finishing `%s`, which --time-budget cut short.", unfinished)
            settings = settings.changed({"time_budget": AUTO})
        cells.renew(bench, settings.target)
        run(bench.database, settings, started)
    return bench.status()


def refresh(bench: Workbench, force: bool = False) -> pl.DataFrame:
    """Read the sources again, update the results from the stored model, and return the changes.

    A source that has lost over half its facts stops it, unless `force`.
    """
    from kgsql.pipeline.run import run

    started = time.monotonic()
    changes = bench.reread_sources(force)
    with bench.database.read() as store:
        warm = stages.has_model(store) or not stages.detail_of(store, "train")
        only_cells = not stages.detail_of(store, "mine") and any(
            cell_runs.has_run(store, job) for job in cell_runs.RESULTS
        )
    cells.renew(bench)
    if not only_cells:
        run(bench.database, changed_settings(bench.database, {}), started, warm=warm)
    return changes


def train(bench: Workbench, **settings: Any) -> pl.DataFrame:
    """Learn the embedding and the rule weights afresh, and return a row for each epoch."""
    from kgsql.pipeline.run import train_afresh

    with kept_settings(bench.database, settings) as chosen:
        train_afresh(bench.database, chosen)
    with bench.database.read() as store:
        return store.frame(
            f"FROM kgsql.epochs WHERE run_id = {store.meta('run_id')} ORDER BY epoch"
        )


def infer(bench: Workbench, *, engine: str = "duckdb", **settings: Any) -> pl.DataFrame:
    """Write the inferred facts with their evidence, and return them, the likeliest first.

    With the engine `spark`, its executors answer the questions.
    """
    on_spark = is_spark(engine)
    chosen = changed_settings(bench.database, settings)
    with bench.database.read() as store:
        stages.require(store, "train")
        stages.warn_if_stale(store, "train")
    if on_spark:
        from kgsql.spark import inference as spark

        spark.infer(bench.database, chosen)
    else:
        from kgsql.pipeline.infer import infer

        with one_bar():
            infer(bench.database, chosen)
    with bench.database.read() as store:
        return store.frame(
            "FROM kgsql.inferred_facts ORDER BY probability DESC, head, relation, tail"
        )


def evaluate(bench: Workbench, by_relation: bool = False) -> pl.DataFrame:
    """The figures on held-out facts, one to a row. Those of `valid` were tuned on."""
    with bench.database.read() as store:
        stages.require(store, "train")
        stages.warn_if_stale(store, "train")
        if leaked := store.value(read_sql("evaluation/leaked_facts")):
            raise KgsqlError(
                f"The model was trained on {leaked:,} facts that are now held out, so their "
                "figures would mean nothing. Use `kgsql run` first."
            )
        current = store.meta("evaluated") == stages.evaluation_key(store)
    if not current:
        from kgsql.pipeline.evaluate import evaluate

        evaluate(bench.database)
    with bench.database.read() as store:
        metrics = store.frame(
            read_sql("evaluation/latest_metrics").format(by_relation=bool(by_relation))
        )
    if metrics.is_empty():
        raise KgsqlError(
            "No facts are held out, so there is nothing to measure. Load some with "
            "--split test, or use `kgsql split --test 0.1` and then `kgsql run`."
        )
    return metrics


def status(bench: Workbench) -> pl.DataFrame:
    """Each stage's `state` (current, stale, partial or missing), time, results and settings."""
    import polars as pl

    with bench.database.read() as store:
        rows = stages.overview(store)
    schema = {"stage": pl.String, "state": pl.String, "seconds": pl.Float64}
    schema |= {"finished_at": pl.Datetime, "results": pl.String, "settings": pl.String}
    return pl.DataFrame(rows, schema, orient="row")
