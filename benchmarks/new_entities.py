"""Filtered MRR on a graph of unseen entities, with no training after its facts are loaded.

    python benchmarks/new_entities.py FOLDER...

Each folder has `train` and `valid` to learn from, the new facts in `inference`, and the facts to
find in `inference_valid` and `inference_test`. Those are ranked from both ends among the new
entities, by `predict`.
"""

from pathlib import Path

import click
import polars as pl
from harness import FOLDER, TRIPLE, command, read_split, show, workbench

from kgsql import Workbench

ANSWERS = 200  # One that is further down counts as never found.


def reciprocal_ranks(bench: Workbench, hidden: pl.DataFrame, among: list[str]) -> pl.Series:
    found = []
    for end in ("head", "tail"):
        queries = hidden.with_columns(pl.lit("?").alias(end)).unique(maintain_order=True)
        answers = bench.predict(queries=queries, top=ANSWERS, among=among)
        answers = answers.join(hidden.with_columns(right=True), TRIPLE, "left")
        wrong = pl.when(pl.col("right").is_null()).then(pl.col("score"))
        # Other right answers do not compete, and a tie takes the mean of its ranks.
        rivals = answers.group_by("query").agg(rivals=wrong.drop_nulls())
        right = answers.filter("right").join(rivals, "query").explode("rivals")
        ahead = ((pl.col("rivals") - pl.col("score")).sign() + 1).sum() / 2
        ranks = right.group_by(TRIPLE).agg(reciprocal=1 / (1 + ahead))
        found.append(hidden.join(ranks, TRIPLE, "left")["reciprocal"].fill_null(0))
    return pl.concat(found)


def measure(folder: Path, keep: Path | None) -> dict:
    new = read_split(folder, "inference")
    hidden = pl.concat(read_split(folder, f"inference_{split}") for split in ("valid", "test"))
    with workbench(keep) as bench:
        bench.load(folder / "valid.tsv", split="valid")
        bench.run(folder / "train.tsv")
        bench.load(folder / "inference.tsv")
        first = command(bench, "predict", *hidden.row(0)[:2], "?")
        among = pl.concat([new["head"], new["tail"]]).unique().to_list()
        mrr = reciprocal_ranks(bench, hidden, among).mean()
    return {"graph": folder.name, "mrr": mrr, "first_answer_seconds": first.seconds}


@click.command(help=__doc__)
@click.argument("folders", type=FOLDER, nargs=-1, required=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the last database here.")
def main(folders, keep):
    rows = pl.DataFrame([measure(folder, keep) for folder in folders])
    show(pl.concat([rows, rows.mean().with_columns(graph=pl.lit("mean"))]))


if __name__ == "__main__":
    main()
