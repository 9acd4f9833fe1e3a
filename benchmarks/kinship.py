"""The paper's Kinship experiment: who is male, given 22 rules and no fact that says so.

python benchmarks/kinship.py FOLDER...      (each with the files facts, rules and queries)
"""

import re
import statistics

import click
import polars as pl
from harness import FOLDER, TRIPLE, command, show, workbench

from kgsql.evaluation.metrics import auc
from kgsql.logic.parser import parse_rule


@click.command()
@click.argument("folders", type=FOLDER, nargs=-1, required=True)
@click.option("--seeds", default=5)
def main(folders, seeds):
    rows = []
    for folder in folders:
        atoms = re.findall(r"(\w+)\((\w+), *(\w+)\)", (folder / "facts").read_text())
        facts = pl.DataFrame(atoms, ["relation", "head", "tail"], orient="row").select(TRIPLE)
        asked = re.findall(r"(!?)male\((\w+)\)", (folder / "queries").read_text())
        queries = pl.DataFrame(asked, ["negated", "head"], orient="row")
        areas, seconds = [], []
        for seed in range(seeds):
            with workbench() as bench:
                bench.load(facts)
                rules = bench.add_rules(folder / "rules", "mln")["rule"]
                seconds.append(command(bench, "run", "--no-mine", "--seed", seed).seconds)
                scores = bench.score(queries.select("head"), relation="male")["probability"]
                areas.append(
                    auc(scores.fill_null(0).to_numpy(), (queries["negated"] == "").to_numpy())
                )
                formulas = bench.sql("SELECT count(*) FROM formulas").item()
        people = pl.concat([facts["head"], facts["tail"]]).n_unique()
        full = sum(people ** len(parse_rule(rule).variables) for rule in rules)
        rows.append(
            {"graph": folder.name, "auc": statistics.mean(areas), "least": min(areas)}
            | {"seconds": max(seconds), "formulas": formulas, "full_grounding": full}
        )
    show(rows)


if __name__ == "__main__":
    main()
