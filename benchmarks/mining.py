"""Time `kgsql mine` as a whole process, with AMIE's default thresholds.

python benchmarks/mining.py GRAPH/train.tsv [--amie AMIE_OUTPUT --amie-seconds S --amie-gb GB]

AMIE's time includes reading the file, and so does that of `kgsql mine FILE`. `load` and `mine`
are also timed as two processes. With AMIE's console output, the two tools' rules are compared.
"""

from pathlib import Path

import click
from harness import command, show, workbench

from kgsql import Workbench
from kgsql.logic.dialects import read_rules
from kgsql.logic.parser import parse_rule
from kgsql.logic.tree import Rule

AMIE_THRESHOLDS = [
    *("--max-body", "2", "--no-constants", "--min-support", "1"),
    *("--min-head-coverage", "0.01", "--min-confidence", "0", "--min-pca-confidence", "0.1"),
]


def meaning(rule: Rule) -> object:
    """The same for closed rules that differ only in variables' names and premises' order."""
    (conclusion,) = rule.conclusions
    names = {conclusion.head: "x", conclusion.tail: "y"}
    return conclusion.relation, frozenset(
        (atom.relation, names.get(atom.head, "z"), names.get(atom.tail, "z"))
        for atom in rule.premises
    )


def compare(bench: Workbench, amie_output: Path) -> None:
    text = amie_output.read_text("utf-8")
    rows = [line.split("\t") for line in text.splitlines() if line.startswith("?")]
    theirs = {
        meaning(statement.rule): (int(row[4]), int(row[6]))
        for statement, row in zip(read_rules(text, "amie").statements, rows, strict=True)
    }
    mined = bench.rules()["rule", "support", "pca_body_size"].rows()
    ours = {meaning(parse_rule(rule)): (support, pca) for rule, support, pca in mined}
    same = sum(ours.get(rule) == figures for rule, figures in theirs.items())
    print(f"{len(ours)} rules; {same} of AMIE's {len(theirs)} with the same support and PCA body.")


@click.command(help=__doc__)
@click.argument("facts", type=click.Path(exists=True, dir_okay=False))
@click.option("--amie", type=click.Path(exists=True, path_type=Path), help="AMIE's output.")
@click.option("--amie-seconds", type=float, help="AMIE's time on this machine.")
@click.option("--amie-gb", type=float, help="AMIE's peak memory.")
@click.option("--repeats", default=3, show_default=True, help="The median is reported.")
def main(
    facts: str, amie: Path | None, amie_seconds: float | None, amie_gb: float | None, repeats: int
) -> None:
    runs = []
    for _ in range(repeats):
        with workbench() as bench:
            apart = command(bench, "load", facts), command(bench, "mine", *AMIE_THRESHOLDS)
        with workbench() as bench:
            runs.append((*apart, command(bench, "mine", facts, *AMIE_THRESHOLDS)))
            if amie and len(runs) == repeats:
                compare(bench, amie)
    load, mine, whole = (sorted(costs)[repeats // 2] for costs in zip(*runs, strict=True))
    figures = whole._asdict() | {"load_seconds": load.seconds, "mine_seconds": mine.seconds}
    if amie_seconds:
        figures["times_as_fast"] = amie_seconds / whole.seconds
        figures["as_two_processes"] = amie_seconds / (load.seconds + mine.seconds)
    if amie_gb:
        figures["share_of_memory"] = whole.peak_mb / 1000 / amie_gb
    show([figures])


if __name__ == "__main__":
    main()
