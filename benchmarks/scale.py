"""Each stage's time and memory on generated graphs, and whether the planted rules come back.

python benchmarks/scale.py 1000000 10000000
python benchmarks/scale.py 10000000 --time-budget 1800 --memory-limit 8GB
"""

import click
from harness import TRIPLE, command, show, workbench
from synthetic import generate

LIKELY = "SELECT head, relation, tail FROM inferred_facts WHERE probability >= 0.5"


@click.command(help=__doc__)
@click.argument("sizes", type=int, nargs=-1, required=True)
@click.option("--memory-limit", default="4GB", show_default=True)
@click.option("--threads", default=2, show_default=True)
@click.option("--time-budget", type=float, help="Time the whole `run`. 0 sets no budget.")
def main(sizes, memory_limit, threads, time_budget):
    limits = ("--memory-limit", memory_limit, "--threads", threads)
    for facts in sizes:
        known, hidden, planted = generate(facts, facts // 10)
        with workbench() as bench:
            source = bench.database.path.with_name("known.parquet")
            known.write_parquet(source)
            jobs = [("load", source), ("mine",), ("ground",)]
            if time_budget is not None:
                jobs = [("run", source, "--time-budget", time_budget)]
            show([{"job": job[0]} | command(bench, *job, *limits)._asdict() for job in jobs])
            grounded = bench.rules(grounded=True)["rule"]
            found = {"facts": len(known), "planted": grounded.is_in(planted).sum() / len(planted)}
            if time_budget is not None:
                show(bench.status().select("stage", "seconds", "results"))
                likely = bench.sql(LIKELY)
                right = len(likely.join(hidden, TRIPLE))
                found |= {"recall": right / len(hidden), "precision": right / max(len(likely), 1)}
            show([found])


if __name__ == "__main__":
    main()
