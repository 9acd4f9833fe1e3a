"""What each part adds to the test MRR, over one embedding.

python benchmarks/ablation.py DATABASE...

Each database is trained, and has `valid` and `test` facts, as `accuracy.py --keep` leaves it. Each
row adds a part, and fits the joint score again on `valid` alone.
"""

import math
from pathlib import Path
from unittest.mock import patch

import click
import polars as pl
from harness import show
from kgsql.inference.features import Examiner
from kgsql.inference.rulebook import Rulebook
from kgsql.inference.scorer import Scorer
from kgsql.pipeline.holdout import held_out_facts
from kgsql.pipeline.scoring import read_scorer

from kgsql.inference import evaluation, ranking, regression
from kgsql.settings import Settings
from kgsql.store.database import Database

PLAIN = pl.col("constants").list.len() == 0
# The rules that each row has, and the traits in its regression.
PARTS = {
    "+ degrees and walks": (pl.lit(False), 0),
    "+ closed rules": (PLAIN & (pl.col("relations").list.len() <= 3), 0),
    "+ longer paths": (PLAIN, 0),
    "+ rules with constants": (pl.lit(True), 0),
    "+ regression on traits": (pl.lit(True), regression.MOST_TRAITS),
}


def ablate(path: Path) -> dict[str, float]:
    with Database(path).read() as store:
        whole = read_scorer(store, Settings(), None)
        valid, test = (held_out_facts(store, split) for split in ("valid", "test"))
    graph, book = whole.graph, whole.examiner.rulebook

    def mrr(scorer: Scorer) -> dict[str, float]:
        figures = evaluation.ranking_figures(scorer, test, pl.concat([valid, test]))
        overall = figures.filter(pl.col("relation").is_null(), metric="mrr")
        return dict(overall.select("scorer", "value").rows())

    stored = mrr(whole)
    rows = {"embedding": stored["embedding"]}
    for name, (kept, traits) in PARTS.items():
        rules = book.rules.filter(kept)
        concluded = book.concluded if len(rules) else book.concluded.clear()
        with patch.object(regression, "MOST_TRAITS", traits):
            examiner = Examiner(whole.examiner.model, Rulebook(graph, rules, concluded))
        examples = ranking.ranking_examples(examiner, evaluation.within(graph, valid), math.inf)
        ranker = ranking.fit_ranker(examples, 2 * graph.relations, 0, math.inf)
        rows[name] = mrr(Scorer(examiner, ranker, None, whole.missing))["joint"]
    return rows | {"+ practice on an own hold-out": stored["joint"]}


@click.command(help=__doc__)
@click.argument("databases", type=click.Path(exists=True, path_type=Path), nargs=-1, required=True)
def main(databases):
    for path in databases:
        show([{"part": part, path.stem: mrr} for part, mrr in ablate(path).items()])


if __name__ == "__main__":
    main()
