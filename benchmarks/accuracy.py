"""Filtered test figures of `kgsql run`, with its time and memory as a whole process.

    python benchmarks/accuracy.py FOLDER --seeds 3
    python benchmarks/accuracy.py FOLDER --train-only -- --preset paper --no-logic

What follows `--` goes to kgsql, which is how the paper's rows and the ablations are run.
"""

from pathlib import Path

import click
import polars as pl
from harness import FOLDER, command, held_out_figures, show, workbench


@click.command()
@click.argument("folder", type=FOLDER)
@click.argument("options", nargs=-1)
@click.option("--seeds", default=1)
@click.option("--first-seed", default=0)
@click.option("--train-only", is_flag=True, help="Skip inference, which changes no rank.")
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the last database here.")
def main(folder, options, seeds, first_seed, train_only, keep):
    rows = []
    for seed in range(first_seed, first_seed + seeds):
        with workbench(keep) as bench:
            if train_only:
                bench.load(folder)
                mining = [o for o in options if o in ("--no-constants", "--no-mine")]
                mining += [o for o in options if o.startswith("--max-body=")]
                if mining:
                    command(bench, "mine", *mining)
                cost = command(
                    bench, "train", "--seed", seed, *(o for o in options if o not in mining)
                )
            else:
                cost = command(bench, "run", folder, "--seed", seed, *options)
            rows.append({"seed": str(seed)} | held_out_figures(bench) | cost._asdict())
    means = pl.DataFrame(rows).drop("seed").mean().row(0, named=True)
    click.echo(" ".join([folder.name, *options]))
    show(rows + [{"seed": "mean"} | means] * (seeds > 1))


if __name__ == "__main__":
    main()
