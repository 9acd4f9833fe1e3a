"""A false rule must lose its weight, and harm nothing. Compare the MRR with accuracy.py's.

python benchmarks/false_rule.py FOLDER 'P27(X, Y) :- P1412(X, Y).' 'P26(X, Y) :- P26(Y, X).'
"""

import click
from harness import FOLDER, held_out_figures, show, workbench


@click.command()
@click.argument("folder", type=FOLDER)
@click.argument("false_rule")
@click.argument("true_rule")
def main(folder, false_rule, true_rule):
    with workbench() as bench:
        bench.load(folder)
        false_id = bench.add_rules(false_rule)["rule_id"].item()
        bench.run()
        rules = bench.sql("SELECT rule_id, rule, weight FROM rules")
        conclusions = bench.sql(
            f"SELECT DISTINCT unnest(conclusions[1]) FROM formulas WHERE rule_id = {false_id}"
        )
        scored = bench.score(conclusions)
        figures = {
            "false_weight": rules.filter(rule_id=false_id)["weight"].item(),
            "true_weight": rules.filter(rule=true_rule)["weight"].item(),
            "conclusions": len(scored),
            "highest_probability": scored.filter(scored["status"] != "known")["probability"].max(),
            "joint_mrr": held_out_figures(bench)["joint_mrr"],
        }
    show([figures])


if __name__ == "__main__":
    main()
