"""Time `kgsql mine` as a whole process, with AMIE's default thresholds.

python benchmarks/mining.py GRAPH/train.tsv [--amie AMIE_OUTPUT --amie-seconds S --amie-gb GB]

AMIE's time includes reading the file, so `kgsql load` is timed too. With AMIE's console output,
the two tools' rules and figures are compared.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from kgsql import Workbench
from kgsql.logic.dialects import read_rules
from kgsql.logic.parser import parse_rule
from kgsql.logic.tree import Rule

AMIE_THRESHOLDS = [
    *("--max-body", "2", "--no-constants", "--min-support", "1"),
    *("--min-head-coverage", "0.01", "--min-confidence", "0", "--min-pca-confidence", "0.1"),
]


def run(*arguments: str) -> tuple[float, float, float]:
    """The seconds, CPU seconds and peak gigabytes of one command."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("kgsql"), *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        messages = process.stderr.read()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(messages.decode())
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, peak / 1e9


def meaning(rule: Rule) -> object:
    """The same for closed rules that differ only in variables' names and premises' order."""
    (conclusion,) = rule.conclusions
    names = {conclusion.head: "x", conclusion.tail: "y"}
    return conclusion.relation, frozenset(
        (atom.relation, names.get(atom.head, "z"), names.get(atom.tail, "z"))
        for atom in rule.premises
    )


def compare(db: str, amie_output: Path) -> None:
    text = amie_output.read_text("utf-8")
    rows = [line.split("\t") for line in text.splitlines() if line.startswith("?")]
    theirs = {
        meaning(statement.rule): (int(row[4]), int(row[6]))
        for statement, row in zip(read_rules(text, "amie").statements, rows, strict=True)
    }
    mined = Workbench(db).rules()["rule", "support", "pca_body_size"].rows()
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
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{n}.duckdb" for n in range(repeats)]
        runs = {
            "load": [run("load", facts, "--db", db) for db in files],
            "mine": [run("mine", *AMIE_THRESHOLDS, "--db", db) for db in files],
        }
        medians = {
            name: list(map(statistics.median, zip(*results, strict=True)))
            for name, results in runs.items()
        }
        for name, (wall, cpu, peak) in medians.items():
            print(f"{name}: {wall:.2f} s (CPU {cpu:.2f} s), {peak:.2f} GB")
        if amie:
            compare(files[0], amie)
    (load, _, _), (mine, _, peak) = medians.values()
    if amie_seconds:
        both = amie_seconds / (load + mine)
        print(f"{amie_seconds / mine:.1f} times as fast as AMIE; {both:.1f} times with the load.")
    if amie_gb:
        print(f"{peak / amie_gb:.0%} of AMIE's memory.")


if __name__ == "__main__":
    main()
