"""A full run, `refresh` after 1% of the facts has changed, and training afresh on those facts.

    python benchmarks/refresh.py FOLDER

Half of the change removes true facts and half adds wrong ones, so the MRR can only lose by it.
"""

from pathlib import Path

import click
import polars as pl
from harness import FOLDER, command, held_out_figures, read_split, show, workbench

AS_TSV = {"separator": "\t", "include_header": False, "quote_style": "never"}


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the database here.")
def main(folder, keep):
    train = read_split(folder, "train").sample(fraction=1, shuffle=True, seed=0)
    half = len(train) // 200
    wrong = train[:half].with_columns(pl.col("tail").shuffle(0).over("relation"))
    changed = pl.concat([train[half:], wrong])
    with workbench(keep) as bench:
        source = bench.database.path.with_name("train.tsv")
        for path in sorted(folder.glob("[tv][ea]*.tsv*")):
            split = path.name.split(".")[0].removesuffix("_negatives")
            bench.load(path, split=split, false="negatives" in path.name)
        for facts, job in ((train, ["run", source]), (changed, ["refresh"])):
            facts.write_csv(source, **AS_TSV)
            show([{"job": job[0]} | command(bench, *job)._asdict() | held_out_figures(bench)])
        show([{"job": "refresh with no change"} | command(bench, "refresh")._asdict()])
        show([{"job": "train"} | command(bench, "train")._asdict() | held_out_figures(bench)])


if __name__ == "__main__":
    main()
