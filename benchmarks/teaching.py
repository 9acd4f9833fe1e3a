"""A simulated review: do 100 decisions from the teaching queue beat 100 drawn at random?

    python benchmarks/teaching.py --seeds 3

Each seed is a world of the demo's kind with 30% of its facts hidden, run under default settings.
The reviewer knows the whole world. The calibration error is the mean gap, over the inferred facts
of 0.1 or more, between their tenth's mean probability and its share of true facts.
"""

import shutil
from pathlib import Path

import click
import polars as pl
from harness import TRIPLE, show, workbench

from kgsql import Workbench
from kgsql.demo import generate
from kgsql.review.queues import PAGE, QUEUES, Filter, Selection

HIDDEN = 0.3


def calibration_error(bench: Workbench, world: pl.DataFrame) -> float:
    inferred = bench.sql("FROM inferred_facts WHERE probability >= 0.1")
    judged = inferred.join(world.with_columns(true=1), TRIPLE, "left").fill_null(0)
    tenth = (pl.col("probability") * 10).floor().clip(upper_bound=9)
    gaps = judged.group_by(tenth=tenth).agg(gap=(pl.col("probability") - pl.col("true")).sum())
    return gaps["gap"].abs().sum() / judged.height


def decide(bench: Workbench, facts: pl.DataFrame, world: pl.DataFrame) -> None:
    for method, how in ((bench.accept, "semi"), (bench.reject, "anti")):
        if (rows := facts.join(world, TRIPLE, how)).height:
            method(rows)


def from_the_queue(bench: Workbench, world: pl.DataFrame, decisions: int, seed: int) -> None:
    for _ in range(decisions // PAGE):
        with bench.database.read() as store:
            cards = Selection(store, QUEUES["teaching"], Filter()).page()
        decide(bench, pl.DataFrame([card.fact for card in cards], TRIPLE, orient="row"), world)


def at_random(bench: Workbench, world: pl.DataFrame, decisions: int, seed: int) -> None:
    inferred = bench.sql("SELECT head, relation, tail FROM inferred_facts ORDER BY ALL")
    decide(bench, inferred.sample(decisions, seed=seed), world)


def review(seed: int, decisions: int) -> dict:
    world = pl.concat(generate(seed)).unique().sort(TRIPLE)
    known = world.sample(fraction=1 - HIDDEN, seed=seed)
    with workbench() as trained:
        trained.run(known)
        row = {"seed": seed, "before": calibration_error(trained, world)}
        for name, choose in (("teaching", from_the_queue), ("random", at_random)):
            path = trained.database.path
            bench = Workbench(Path(shutil.copy(path, path.with_stem(name))))
            choose(bench, world, decisions, seed)
            bench.refresh()
            row[name] = calibration_error(bench, world)
    return row


@click.command()
@click.option("--seeds", default=3, show_default=True)
@click.option("--decisions", default=100, show_default=True)
def main(seeds: int, decisions: int) -> None:
    rows = pl.DataFrame([review(seed, decisions) for seed in range(seeds)])
    show(pl.concat([rows, rows.mean().with_columns(seed=pl.lit("mean"))], how="vertical_relaxed"))


if __name__ == "__main__":
    main()
