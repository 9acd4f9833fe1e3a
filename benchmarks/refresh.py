"""A full run, `refresh` after 1% of the facts has changed, and two fresh runs on those facts.

    python benchmarks/refresh.py FOLDER

Half of the change removes true facts and half adds wrong ones, so the MRR can only lose by it.
`overlap` is the Jaccard index of the facts above 0.9 with those of the first fresh run.
"""

from pathlib import Path

import click
import polars as pl
from harness import FOLDER, command, held_out_figures, read_split, show, workbench

AS_TSV = {"separator": "\t", "include_header": False, "quote_style": "never"}
SURE = "SELECT head, relation, tail FROM inferred_facts WHERE probability > 0.9"


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the database here.")
def main(folder, keep):
    train = read_split(folder, "train").sample(fraction=1, shuffle=True, seed=0)
    half = len(train) // 200
    wrong = train[:half].with_columns(pl.col("tail").shuffle(0).over("relation"))
    changed = pl.concat([train[half:], wrong])
    rows, sure = [], []
    with workbench(keep) as bench:
        source = bench.database.path.with_name("train.tsv")
        for path in sorted(folder.glob("[tv][ea]*.tsv*")):
            split = path.name.split(".")[0].removesuffix("_negatives")
            bench.load(path, split=split, false="negatives" in path.name)
        jobs = {
            "run": (train, "run", source),
            "refresh": (changed, "refresh"),
            "refresh with no change": (None, "refresh"),
            "fresh run": (None, "run", "--seed", 1),
            "fresh run, another seed": (None, "run", "--seed", 2),
        }
        for name, (facts, *job) in jobs.items():
            if facts is not None:
                facts.write_csv(source, **AS_TSV)
            if name == "fresh run":
                bench.mine()
            cost = command(bench, *job)._asdict()
            sure.append(set(bench.sql(SURE).rows()))
            rows.append({"job": name, "mrr": held_out_figures(bench)["joint_mrr"]} | cost)
    overlaps = [len(each & sure[3]) / len(each | sure[3]) for each in sure]
    show(pl.DataFrame(rows).with_columns(overlap=pl.Series(overlaps)))


if __name__ == "__main__":
    main()
