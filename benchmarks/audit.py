"""Whether `suspicion` is the chance that a fact is wrong, with 2% of wrong facts added.

python benchmarks/audit.py FOLDER

The wrong facts are of three kinds in equal parts, or with --one-kind all of the first.
"""

from pathlib import Path

import click
import numpy as np
import polars as pl
from harness import FOLDER, TRIPLE, read_split, show, workbench

from kgsql.evaluation.metrics import auc

WRONG_SHARE = 0.02


def wrong_facts(known: pl.DataFrame, true: pl.DataFrame, kinds: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    facts = known[random.permutation(len(known))]
    tails = known.group_by("relation").agg(tails=pl.col("tail").unique().sort())
    draw = (pl.Series(random.random(len(known))) * pl.col("tails").list.len()).cast(int)
    entities = pl.concat([known["head"], known["tail"]]).unique().sort()
    made = {
        "tail of the relation": facts.join(tails, "relation", maintain_order="left").select(
            "head", "relation", tail=pl.col("tails").list.get(draw)
        ),
        "any head": facts.with_columns(
            head=entities[random.integers(len(entities), size=len(facts))]
        ),
        "other relation": facts.with_columns(pl.col("relation").shuffle(seed)),
    }
    count = round(WRONG_SHARE * len(known) / kinds)
    return pl.concat(
        wrong.join(true, TRIPLE, "anti", maintain_order="left")
        .unique(maintain_order=True)[n * count : (n + 1) * count]
        .with_columns(kind=pl.lit(kind))
        for n, (kind, wrong) in enumerate(list(made.items())[:kinds])
    ).unique(TRIPLE, maintain_order=True)


def report(suspects: pl.DataFrame, wrong: pl.DataFrame) -> None:
    judged = suspects.join(wrong, TRIPLE, "left").with_columns(wrong=pl.col("kind").is_not_null())
    rows = []
    for kind in wrong["kind"].unique().sort():
        part = judged.filter(pl.col("kind").is_null() | (pl.col("kind") == kind))
        found = (part.filter("wrong")["suspicion"] >= 0.5).mean()
        area = auc(part["suspicion"].to_numpy(), part["wrong"].to_numpy())
        rows.append({"kind": kind, "auc": area, "at_0.5_or_more": found})
    show(rows)
    fifths = judged.group_by(fifth=(pl.col("suspicion") * 5).cast(int))
    show(fifths.agg(pl.len(), pl.col("suspicion", "wrong").mean()).sort("fifth"))
    flagged = judged.filter(pl.col("suspicion") >= 0.5)
    show([{"at_0.5_or_more": len(flagged), "wrong": flagged["wrong"].mean()}])


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--one-kind", is_flag=True)
@click.option("--seed", default=0)
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the database here.")
def main(folder, one_kind, seed, keep):
    known, *held_out = (read_split(folder, split) for split in ("train", "valid", "test"))
    wrong = wrong_facts(known, pl.concat([known, *held_out]), 1 if one_kind else 3, seed)
    with workbench(keep) as bench:
        bench.load(wrong.select(TRIPLE), name="wrong facts")
        bench.load(folder)
        bench.mine()
        bench.train(seed=seed, epochs=1)  # The audit trains its own embeddings.
        bench.infer()
        report(bench.sql("SELECT head, relation, tail, suspicion FROM suspect_facts"), wrong)


if __name__ == "__main__":
    main()
