"""Whether probabilities hold. Only `train` is loaded, so that the other splits are the truth.

python benchmarks/probabilities.py FOLDER
"""

from pathlib import Path

import click
import polars as pl
from harness import FOLDER, TRIPLE, command, read_split, show, workbench

from kgsql import Workbench

ANSWERS = 400


def reliability(inferred: pl.DataFrame, hidden: pl.DataFrame) -> pl.DataFrame:
    judged = inferred.join(hidden.with_columns(true=1.0), TRIPLE, "left").fill_null(0)
    tenths = judged.group_by(tenth=(pl.col("probability") * 10).cast(int))
    bins = tenths.agg(pl.len(), pl.col("probability", "true").mean()).sort("tenth")
    return bins.with_columns(gap=pl.col("true") - pl.col("probability"))


def mrr_by_predict(bench: Workbench, test: pl.DataFrame, hidden: pl.DataFrame) -> float:
    """Filtered of the other hidden answers. An answer past the listed ones counts as 0."""
    asked = [test.with_columns(pl.lit("?").alias(end)) for end in ("head", "tail")]
    right = pl.concat([test, test]).with_row_index("query", 1).with_columns(right=True)
    answers = (
        bench.predict(queries=pl.concat(asked), top=ANSWERS)
        .join(right.cast({"query": pl.Int64}), ["query", *TRIPLE], "left")
        .join(hidden.with_columns(hidden=True), TRIPLE, "left")
        .filter(pl.col("right") | pl.col("hidden").is_null())
        .with_columns(pl.col("rank").rank().over("query"))
    )
    return (1 / answers.filter("right")["rank"]).sum() / len(right)


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--predict", is_flag=True, help="Also rank the test facts by `predict`.")
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the database here.")
def main(folder, predict, keep):
    train, valid, test = (read_split(folder, split) for split in ("train", "valid", "test"))
    hidden = pl.concat([valid, test]).unique()
    with workbench(keep) as bench:
        missing = len(hidden) / (len(hidden) + len(train))
        cost = command(bench, "run", *folder.glob("train.tsv*"), "--missing", missing)
        inferred = bench.sql("SELECT head, relation, tail, probability FROM inferred_facts")
        show(reliability(inferred, hidden))
        likely = bench.score(hidden).filter(pl.col("probability") >= 0.5)
        listed = likely.join(inferred, TRIPLE)
        gap = (listed["probability"] - listed["probability_right"]).abs().max()
        figures = {"likely_hidden": len(likely), "share_listed": len(listed) / len(likely)}
        figures |= {"largest_gap": f"{gap:.0e}"} | cost._asdict()
        if predict:
            figures["predict_mrr"] = mrr_by_predict(bench, test, test)
            bench.load(test, split="test")
            mrr = bench.evaluate().filter(split="test", scorer="joint", metric="mrr")
            figures["evaluate_mrr"] = mrr["value"].item()
    show([figures])


if __name__ == "__main__":
    main()
