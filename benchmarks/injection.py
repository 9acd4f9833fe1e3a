"""The paper's rule injection: rules stand in for the training facts that they conclude.

python benchmarks/injection.py WN18_FOLDER [--no-logic]
"""

import time

import click
import polars as pl
from harness import FOLDER, TRIPLE, read_split, show, workbench

from kgsql.evaluation.metrics import held_out_ranks, rank_metrics
from kgsql.inference.answers import Answerer
from kgsql.logic.printer import print_relation


def inverse_pairs(train: pl.DataFrame) -> pl.DataFrame:
    """Each `relation`, and the later `inverse` that mirrors nine tenths of its facts."""
    sized = train.with_columns(size=pl.len().over("relation"))
    mirrors = train.select(head="tail", inverse="relation", tail="head")
    pairs = sized.join(mirrors, ["head", "tail"]).group_by("relation", "inverse", "size").len()
    kept = pairs.filter(
        pl.col("len") > 0.9 * pl.col("size"), pl.col("relation") < pl.col("inverse")
    )
    return kept.select("relation", "inverse").sort("relation")


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--share", "shares", multiple=True, default=(0.0, 0.1, 0.2, 1.0), help="Put back.")
@click.option("--logic/--no-logic", default=True)
@click.option("--dim", type=int)
@click.option("--epochs", type=int)
def main(folder, shares, logic, dim, epochs):
    train, valid, test = (read_split(folder, split) for split in ("train", "valid", "test"))
    pairs = inverse_pairs(train)
    rules = "\n".join(
        f"{print_relation(inverse)}(Y, X) :- {print_relation(relation)}(X, Y)."
        for relation, inverse in pairs.rows()
    )
    click.echo(rules)
    concluded = train.join(pairs, "relation").select(head="tail", relation="inverse", tail="head")
    removed = train.join(concluded, TRIPLE, "semi", maintain_order="left")
    for share in shares:
        started = time.perf_counter()
        with workbench() as bench:
            bench.load(train.join(removed.sample(fraction=1 - share, seed=0), TRIPLE, "anti"))
            bench.load(valid, split="valid")
            bench.add_rules(rules)
            bench.train(logic=logic, dim=dim, epochs=epochs)
            seconds = time.perf_counter() - started
            answerer = Answerer(bench.database)
            # The removed facts are filtered out of the ranks, which no split would do.
            filtered = answerer.ids(pl.concat([removed, valid, test])).unique()
            ranks = held_out_ranks(
                answerer.scorer, answerer.ids(test).fill_null(2**31 - 1), filtered.drop_nulls()
            )
        mrr = rank_metrics(ranks).filter(pl.col("relation").is_null(), metric="mrr").sort("scorer")
        show(
            [
                {"share": share, "logic": logic, "seconds": seconds}
                | dict(mrr["scorer", "value"].rows())
            ]
        )


if __name__ == "__main__":
    main()
