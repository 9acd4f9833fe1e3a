"""`refresh` after 1% of the facts has changed, against a full run on the changed facts.

python benchmarks/refresh.py FOLDER
"""

import click
import polars as pl
from harness import FOLDER, command, held_out_figures, read_split, show, workbench


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--compare/--no-compare", default=True, help="Also run afresh on the changed facts.")
def main(folder, compare):
    train = read_split(folder, "train")
    half = len(train) // 200
    # The earlier graph lacks half a percent of `train`, and has as many facts that are wrong.
    shuffled = train.sample(fraction=1, shuffle=True, seed=0)
    wrong = shuffled[:half].with_columns(pl.col("tail").shuffle(0).over("relation"))
    rows = []
    with workbench() as bench:
        source = bench.database.path.with_name("train.tsv")
        as_tsv = {"separator": "\t", "include_header": False, "quote_style": "never"}
        pl.concat([shuffled[half:], wrong]).write_csv(source, **as_tsv)
        for split in ("valid", "test"):
            bench.load(read_split(folder, split), split=split)
        rows.append({"job": "first run"} | command(bench, "run", source)._asdict())
        train.write_csv(source, **as_tsv)
        cost = command(bench, "refresh")
        rows.append({"job": "refresh"} | cost._asdict() | held_out_figures(bench))
        rows.append({"job": "refresh, no change"} | command(bench, "refresh")._asdict())
    if compare:
        with workbench() as bench:
            cost = command(bench, "run", folder)
            rows.append({"job": "full run"} | cost._asdict() | held_out_figures(bench))
    show(pl.DataFrame(rows).select("job", "seconds", "peak_mb", "joint_mrr"))


if __name__ == "__main__":
    main()
