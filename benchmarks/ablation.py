"""What each part adds to the test MRR, over one embedding.

python benchmarks/ablation.py DATABASE...

Each database is trained, and has `valid` and `test` facts, as `accuracy.py --keep` leaves it. Each
row adds a part, and fits the joint score again on `valid` alone.
"""

import dataclasses
from pathlib import Path
from unittest.mock import patch

import click
import polars as pl
from harness import show

from kgsql.evaluation.metrics import held_out_ranks, rank_metrics
from kgsql.features.extractor import FeatureExtractor
from kgsql.features.rule_index import RuleIndex
from kgsql.fitting.holdout import held_out_facts
from kgsql.fitting.reranking import example_lists
from kgsql.graph import traits
from kgsql.graph.regularities import Regularities
from kgsql.inference.stored import read_scorer
from kgsql.progress import NEVER
from kgsql.scoring.reranker import Lists, fit_reranker
from kgsql.scoring.scorer import NO_SOLUTION, Scorer
from kgsql.store.database import Database

PLAIN = pl.col("constants").list.len() == 0
# The rules that each row has, and the traits in its regression.
PARTS = {
    "+ degrees and walks": (pl.lit(False), 0),
    "+ closed rules": (PLAIN & (pl.col("relations").list.len() <= 3), 0),
    "+ longer paths": (PLAIN, 0),
    "+ rules with constants": (pl.lit(True), 0),
    "+ regression on traits": (pl.lit(True), traits.MOST_TRAITS),
}


def ablate(path: Path) -> dict[str, float]:
    whole = read_scorer(Database(path))
    with Database(path).read() as store:
        valid, test = (held_out_facts(store, split) for split in ("valid", "test"))
    graph, context = whole.graph, whole.beliefs.extractor.context

    def mrr(scorer: Scorer) -> dict[str, float]:
        metrics = rank_metrics(held_out_ranks(scorer, test, pl.concat([valid, test])))
        overall = metrics.filter(pl.col("relation").is_null(), metric="mrr")
        return dict(overall.select("scorer", "value").rows())

    stored = mrr(whole)
    rows = {"embedding": stored["embedding"]}
    for name, (kept, most_traits) in PARTS.items():
        rules, concluded = context.rules.rules.filter(kept), context.rules.concluded.facts
        index = RuleIndex(graph, rules, concluded if len(rules) else concluded.clear())
        with patch.object(traits, "MOST_TRAITS", most_traits):
            fewer = dataclasses.replace(context, rules=index, regularities=Regularities(graph))
            extractor = FeatureExtractor(fewer)
        lists = Lists.joined(example_lists(extractor, graph.reachable(valid), NEVER))
        reranker = fit_reranker(lists, extractor, 0, NEVER)
        beliefs = dataclasses.replace(whole.beliefs, extractor=extractor, reranker=reranker)
        # The reranker's own order.
        with patch.object(Scorer, "_put_likely_first", return_value=NO_SOLUTION.triples):
            rows[name] = mrr(Scorer(beliefs, whole.logic))["joint"]
    return rows | {"+ an auxiliary set, and likely answers first": stored["joint"]}


@click.command(help=__doc__)
@click.argument("databases", type=click.Path(exists=True, path_type=Path), nargs=-1, required=True)
def main(databases):
    for path in databases:
        show([{"part": part, path.stem: mrr} for part, mrr in ablate(path).items()])


if __name__ == "__main__":
    main()
