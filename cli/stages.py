"""The commands that learn and infer, and say how far they have come."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from kgsql.progress import log
from kgsql.settings import AUTO

from .data import load_options
from .output import print_rows
from .settings import setting_options
from .shared import engine_option, format_option, with_workbench

if TYPE_CHECKING:
    import polars as pl

    from kgsql.workbench import Workbench


@click.command()
@click.argument("source", nargs=-1)
@setting_options("mine", "ground", "train", "infer")
@load_options
@with_workbench
def run(bench: Workbench, source: tuple[str, ...], **options: Any) -> None:
    """Load facts, and run every stage that is missing or stale.

    SOURCE is as in `load`. The stages are mine, ground, train and infer.
    """
    given = click.get_current_context().get_parameter_source
    typed = {n: v for n, v in options.items() if given(n) != ParameterSource.DEFAULT or v == AUTO}
    bench.run(*source, **typed)
    _suggest_a_look(bench)


@click.command()
@setting_options("train")
@with_workbench
def train(bench: Workbench, **settings: Any) -> None:
    """Learn the embedding and the rule weights, starting afresh."""
    bench.train(**settings)


@click.command()
@setting_options("infer")
@engine_option("Where the questions are answered: in this process, or on Spark.")
@with_workbench
def infer(bench: Workbench, **settings: Any) -> None:
    """Write the inferred facts with their evidence, and audit the known facts."""
    bench.infer(**settings)
    _suggest_a_look(bench)


@click.command()
@click.option("--by-relation", is_flag=True, help="Also give each relation's figures.")
@format_option
@with_workbench
def evaluate(bench: Workbench, by_relation: bool, output_format: str) -> None:
    """Measure accuracy on held-out facts.

    Ranks are filtered, and a tie takes the mean of its ranks. `asked` is the end that was hidden:
    for a table's column, read `tail`. `baseline` always gives the relation's commonest answers.
    ± is half the width of the MRR's 95% interval. The view `ranks` has each question's rank.
    """
    metrics = bench.evaluate(by_relation)
    print_rows(_wide(metrics, by_relation) if output_format == "table" else metrics, output_format)
    for row in metrics.filter(metric="unseen").iter_rows(named=True):
        log.info(
            f"{row['value']:,.0f} of {row['queries']:,} {row['split']} facts have an entity "
            f"that is unseen in training.{' They count as misses.' if row['value'] else ''}"
        )


@click.command()
@click.option("--force", is_flag=True, help="Go on even if a source has lost over half its facts.")
@format_option
@with_workbench
def refresh(bench: Workbench, force: bool, output_format: str) -> None:
    """Read the sources again, and update the results from the stored model."""
    print_rows(bench.refresh(force), output_format)


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 unless every stage is current.")
@format_option
@with_workbench
def status(bench: Workbench, check: bool, output_format: str) -> None:
    """Show the settings, and which results are current, stale, partial or missing."""
    stages = bench.status()
    print_rows(stages, output_format)
    if check and (due := [stage for stage, state, *_ in stages.rows() if state != "current"]):
        remedy = "run" if "partial" in stages["state"] else "refresh"
        raise click.ClickException(f"Not current: {', '.join(due)}. Use `kgsql {remedy}`.")


def _wide(metrics: pl.DataFrame, by_relation: bool) -> pl.DataFrame:
    import polars as pl

    keys = ["split", *["relation"] * by_relation, "scorer", "asked"]
    metric = pl.col("metric")
    labelled = (
        metrics.remove(metric="unseen")
        .with_columns(
            pl.col("split").replace("valid", "valid (tuned on)"),
            pl.col("relation").fill_null("(all)"),
            metric.str.replace("^(head|tail)_", ""),
            asked=metric.str.extract("^(head|tail)_").fill_null("both"),
        )
        .with_columns(pl.col("queries").first().over(keys))
    )
    margin = ((pl.col("high") - pl.col("low")) / 2).alias("value")
    margins = labelled.filter(metric="mrr").with_columns(margin, metric=pl.lit("±"))
    wide = pl.concat([labelled, margins]).pivot("metric", index=[*keys, "queries"], values="value")
    first = [name for name in (*keys, "queries", "mrr", "±") if name in wide.columns]
    return wide.select(*first, pl.exclude(first))


def _suggest_a_look(bench: Workbench) -> None:
    query = "FROM inferred_facts ORDER BY probability DESC LIMIT 10"
    log.info('See them: kgsql sql --db %s "%s"', shlex.quote(bench.database.name), query)


COMMANDS: list[click.Command] = [train, infer, evaluate, status, refresh]
