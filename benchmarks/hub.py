"""A parent of 200,000 children: the refusal of a rule for siblings, and a run with mined rules.

python benchmarks/hub.py
"""

import click
import polars as pl
from harness import TRIPLE, command, program, show, workbench
from processes import measure

SIBLING = "sibling(X, Y) :- parent(P, X), parent(P, Y)."


def family(children: int, couples: int) -> pl.DataFrame:
    """One huge family, and small ones whose siblings are known."""
    facts = [("Genghis", "parent", f"child{n}") for n in range(children)]
    for n in range(couples):
        facts += [(f"p{n}", "parent", f"a{n}"), (f"p{n}", "parent", f"b{n}")]
        facts += [(f"a{n}", "sibling", f"b{n}"), (f"b{n}", "sibling", f"a{n}")]
    return pl.DataFrame(facts, TRIPLE, orient="row")


@click.command(help=__doc__)
def main():
    with workbench() as bench:
        bench.load(family(200_000, 500))
        bench.add_rules(SIBLING)
        code, cost = measure(program(bench, "ground"))
        show([{"job": "ground", "exit_code": code} | cost._asdict()])
    with workbench() as bench:
        bench.load(family(200_000, 500))
        show([{"job": "run"} | command(bench, "run")._asdict()])


if __name__ == "__main__":
    main()
