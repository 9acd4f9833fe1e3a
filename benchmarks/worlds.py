"""Whether probabilities hold under default settings, where the whole truth is known.

python benchmarks/worlds.py demo 0 0.02 0.1 0.3 mixed
python benchmarks/worlds.py FOLDER 0.02 0.1 0.3 mixed

Each share of the facts is hidden in turn. `mixed` draws 0, 2%, 10% or 30% for each relation.
"""

from pathlib import Path

import click
import numpy as np
import polars as pl
from harness import TRIPLE, read_split, show, workbench
from probabilities import reliability

from kgsql import demo


def hide(world: str, share: str) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, float]]:
    """The known facts, the hidden ones, and each relation's share."""
    if world == "demo":
        facts, kept = pl.concat(demo.generate()), ["locatedIn", "basedIn"]
    else:
        facts, kept = pl.concat(read_split(Path(world), s) for s in ("train", "valid", "test")), []
    random, relations = np.random.default_rng(0), facts["relation"].unique().sort()
    drawn = random.choice([0, 0.02, 0.1, 0.3], len(relations)) if share == "mixed" else None
    shares = dict(
        zip(relations, [float(share)] * len(relations) if drawn is None else drawn, strict=True)
    )
    shares |= dict.fromkeys(kept, 0.0)
    if (world, share) == ("demo", str(demo.HIDDEN_SHARE)):
        return *demo.generate(), shares
    hidden = random.random(len(facts)) < facts["relation"].replace_strict(shares).to_numpy()
    return facts.filter(~hidden), facts.filter(hidden), shares


def right(inferred: pl.DataFrame, hidden: pl.DataFrame, least: float) -> str:
    likely = inferred.filter(pl.col("probability") >= least)
    return f"{len(likely.join(hidden, TRIPLE))} of {len(likely)}"


@click.command(help=__doc__)
@click.argument("world")
@click.argument("shares", nargs=-1)
def main(world, shares):
    for share in shares:
        known, hidden, by_relation = hide(world, share)
        with workbench() as bench:
            bench.run(known)
            inferred = bench.sql("FROM inferred_facts")
            counts = {f"true_from_{least}": right(inferred, hidden, least) for least in (0.5, 0.9)}
            show([{"share": share, "hidden": len(hidden)} | counts])
            if share in ("0.3", "mixed"):
                click.echo("With --missing given:")
                given = {r: s for r, s in by_relation.items() if r in known["relation"]}
                show(reliability(bench.infer(missing=given).select(*TRIPLE, "probability"), hidden))


if __name__ == "__main__":
    main()
