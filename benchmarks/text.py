"""What text adds to the filtered test MRR of `kgsql run`, with the whole process's time and memory.

    python benchmarks/text.py DATA/wn18rr structure text model shuffled
    python benchmarks/text.py DATA/codex-s structure text --seeds 3

The folder has `entity_labels.tsv` and `entity_descriptions.tsv`. `text` loads both, and `model`
also encodes them. `shuffled` deals the descriptions out at random, and has no labels, so that
nothing in it says anything: it should equal `structure`.
"""

from pathlib import Path

import click
import polars as pl
from harness import FOLDER, command, held_out_figures, show, workbench

CASES = ("structure", "text", "model", "shuffled")
FIGURES = ("joint_mrr", "hits@1", "hits@10")


def load(bench, folder, case, seed):
    bench.load(folder)
    if case == "structure":
        return
    descriptions = pl.read_csv(
        folder / "entity_descriptions.tsv",
        separator="\t",
        has_header=False,
        quote_char=None,
        schema={"entity": pl.String, "value": pl.String},
    )
    if case == "shuffled":
        descriptions = descriptions.with_columns(pl.col("value").shuffle(seed))
    else:
        bench.load(folder / "entity_labels.tsv", labels=True)
    bench.load(descriptions, attributes=True, relation="description", name="descriptions")


@click.command()
@click.argument("folder", type=FOLDER)
@click.argument("cases", nargs=-1, type=click.Choice(CASES))
@click.option("--text-model", default="sentence-transformers/all-MiniLM-L6-v2", show_default=True)
@click.option("--seeds", default=1)
@click.option("--threads", type=int)
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the last database here.")
def main(folder, cases, text_model, seeds, threads, keep):
    rows = []
    for case in cases or CASES:
        options = ["--text-model", text_model] * (case == "model")
        options += ["--threads", threads] * bool(threads)
        for seed in range(seeds):
            with workbench(keep) as bench:
                load(bench, folder, case, seed)
                cost = command(bench, "run", "--seed", seed, *options)
                figures = held_out_figures(bench)
            row = {"case": case, "seed": str(seed)} | {name: figures[name] for name in FIGURES}
            rows.append(row | cost._asdict())
    click.echo(folder.name)
    show(rows)


if __name__ == "__main__":
    main()
