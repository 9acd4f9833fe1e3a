"""Questions of several premises, and the model in SQL, on a trained database.

python benchmarks/questions.py hops codex-s.duckdb
python benchmarks/questions.py function codex-m.duckdb

`hops` ranks the answers that need a test fact, among the entities that are no answer at all. Its
baseline is the same search and the same join, with the embedding's scores for probabilities.
"""

import random
import statistics
import tempfile
import time
from collections import defaultdict

import click
import numpy as np
import polars as pl
from harness import TRIPLE, show

from kgsql import Workbench
from kgsql.compiler.queries import query_sql
from kgsql.features.embedding import all_scores
from kgsql.graph.directions import direct
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import row_columns
from kgsql.inference.queries import facts_for
from kgsql.logic.printer import print_constant, print_relation
from kgsql.rules.queries import read_query
from kgsql.workbench.answers import warm_answerer

# The edges of each shape, from the answer Y back to the constants, which are a and b.
SHAPES = {
    "two hops": ["YX", "Xa"],
    "three hops": ["YX", "XW", "Wa"],
    "two joined": ["Ya", "Yb"],
    "joined then a hop": ["YX", "Xa", "Xb"],
}
MOST_HARD_ANSWERS = 100  # As in BetaE's questions.


def neighbours(facts: pl.DataFrame) -> dict:
    """By entity, and then by relation and whether the entity is the tail."""
    found = defaultdict(lambda: defaultdict(set))
    for head, relation, tail in facts.select(TRIPLE).rows():
        found[head][relation, False].add(tail)
        found[tail][relation, True].add(head)
    return found


def answers_in(graph: dict, edges: list, constants: dict) -> set:
    holders = {name: {entity} for name, entity in constants.items()}
    for near, far, (relation, is_tail) in reversed(edges):
        reached = {
            e for entity in holders[far] for e in graph[entity].get((relation, not is_tail), ())
        }
        holders[near] = holders.get(near, reached) & reached
    return holders["Y"]


def questions(shape: list[str], whole: dict, before_test: dict, chance: random.Random):
    """Endless texts, each with all its answers and those that need a test fact."""
    entities = sorted(whole)
    while True:
        at, edges = {"Y": chance.choice(entities)}, []
        for near, far in shape:
            link = chance.choice(sorted(whole[at[near]]))
            at[far] = chance.choice(sorted(whole[at[near]][link]))
            edges.append((near, far, link))
        constants = {name: entity for name, entity in at.items() if name.islower()}
        every = answers_in(whole, edges, constants)
        hard = every - answers_in(before_test, edges, constants)
        if len(set(at.values())) == len(at) and 0 < len(hard) <= MOST_HARD_ANSWERS:
            terms = {name: name for name in at} | {
                n: print_constant(e) for n, e in constants.items()
            }
            atoms = (
                f"{print_relation(relation)}({terms[head]}, {terms[tail]})"
                for near, far, (relation, is_tail) in edges
                for head, tail in [(far, near) if is_tail else (near, far)]
            )
            yield f"answer(Y) :- {', '.join(atoms)}.", every, hard


def reciprocal_rank(answers: pl.DataFrame, every: set, hard: set, entities: int) -> float:
    """Filtered, and with ties at their mean rank."""
    scores = dict(answers["Y", "probability"].rows())
    wrong = [score for entity, score in scores.items() if entity not in every]
    wrong += [0] * (entities - len(every) - len(wrong))
    wrong = pl.Series(wrong, dtype=pl.Float64)
    own = (scores.get(entity, 0) for entity in hard)
    return statistics.mean(1 / (1 + (wrong > s).sum() + (wrong == s).sum() / 2) for s in own)


def by_embedding(bench: Workbench, text: str) -> pl.DataFrame:
    """An unknown fact has its softmax score, scaled by the known answers as in QTO."""
    answerer = warm_answerer(bench)
    scorer = answerer.scorer

    def score(triples: pl.DataFrame) -> pl.DataFrame:
        return triples.with_columns(probability=embedding_shares(scorer, *row_columns(triples)))

    with bench.database.read() as store:
        query, _ = read_query(store, text)
        asked = facts_for(store, query, (), answerer, score)
    sql = query_sql(query, (), "asked").replace(
        "all_facts WHERE", "all_facts WHERE status = 'known' AND"
    )
    with bench.database.read() as store, store.using(asked=asked):
        return store.frame(sql)


def embedding_shares(scorer, head, relation, tail):
    """The geometric mean of the two ends' shares, which no fact has in full."""
    graph, model, shares = scorer.graph, scorer.beliefs.extractor.context.embedding, 1.0
    empty = Graph(graph.vocabulary, graph.facts.clear())
    for backward, (asked, answers) in enumerate(((head, tail), (tail, head))):
        directed = direct(int(relation[0]), backward)
        entities, rows = np.unique(asked, return_inverse=True)
        softmax = all_scores(model, empty, directed, entities).double().softmax(1).numpy()
        shares = shares * softmax[rows, answers] * graph.answer_counts(asked, directed).clip(min=1)
    return np.sqrt(shares).clip(max=0.9999)


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("database")
@click.option("--count", default=500, help="Questions of each shape.")
@click.option("--split", default="test", help="The split whose facts the answers need.")
def hops(database: str, count: int, split: str) -> None:
    bench = Workbench(database)
    facts = bench.sql("FROM triples WHERE truth > 0")
    if split == "valid":
        facts = facts.filter(pl.col("split") != "test")
    whole, before = neighbours(facts), neighbours(facts.filter(pl.col("split") != split))
    warm_answerer(bench)
    rows = []
    for name, shape in SHAPES.items():
        asked, results = questions(shape, whole, before, random.Random(name)), []
        for text, every, hard in (next(asked) for _ in range(count)):
            started, used = time.perf_counter(), time.process_time()
            answers = bench.query(text, min_probability=0)
            times = time.perf_counter() - started, time.process_time() - used
            both = answers, by_embedding(bench, text)
            results.append((*(reciprocal_rank(a, every, hard, len(whole)) for a in both), *times))
        ours, plain, seconds, cpu = zip(*results, strict=True)
        rows.append(
            {"shape": name, "mrr": statistics.mean(ours), "embedding_mrr": statistics.mean(plain)}
            | {"ratio": sum(ours) / sum(plain), "median_seconds": statistics.median(seconds)}
            | {"median_cpu": statistics.median(cpu)}
        )
    show(rows)


@main.command()
@click.argument("database")
def function(database: str) -> None:
    """100,000 pairs: of the commonest relation, and of all relations mixed."""
    bench = Workbench(database)
    known = bench.sql("SELECT head, relation, tail FROM triples WHERE split = 'train' ORDER BY ALL")
    commonest = known.filter(relation=known["relation"].mode()[0])
    warm_answerer(bench)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, facts in (("one relation", commonest), ("mixed", known)):
            drawn = facts.sample(100_000, with_replacement=True, seed=0)
            pairs = drawn.with_columns(pl.col("tail").shuffle(1).over("relation"))
            pairs.write_parquet(path := f"{folder}/pairs.parquet")
            started, used = time.perf_counter(), time.process_time()
            found = bench.sql(f"SELECT probability(head, relation, tail) AS p FROM '{path}'")["p"]
            times = {"seconds": time.perf_counter() - started, "cpu": time.process_time() - used}
            gap = (found - bench.score(pairs)["probability"]).abs().max()
            rows.append({"pairs": name} | times | {"largest_gap_to_score": f"{gap:.0e}"})
    show(rows)


if __name__ == "__main__":
    main()
