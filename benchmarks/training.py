"""Training and ranking speed beside PyKEEN, in one process with the same threads.

python benchmarks/training.py FOLDER...      (needs the `bench` extra)
"""

import logging

import click
import torch
from harness import FOLDER, read_split, seconds_of, show, workbench
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import RotatE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import TriplesFactory

from kgsql.evaluation.ranks import RankingTask
from kgsql.fitting.holdout import held_out_facts
from kgsql.inference.stored import Reasoner
from kgsql.settings import Settings

DIM, NEGATIVES, BATCH = 256, 64, 512
MANY_NEGATIVES = 1024  # As by default on most graphs.
PEER_FACTS, PEER_SCORES = 16_384, 2_000_000  # PyKEEN's rates are taken on this much work.


def pykeen_rates(folder) -> tuple[float, float]:
    """Facts a second in training, and filtered queries a second."""
    facts = TriplesFactory.from_labeled_triples(read_split(folder, "train").to_numpy().astype(str))
    order = torch.randperm(facts.num_triples)
    part = facts.clone_and_exchange_triples(facts.mapped_triples[order[:PEER_FACTS]])
    model = RotatE(triples_factory=facts, embedding_dim=DIM, random_seed=0)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=part,
        negative_sampler_kwargs={"num_negs_per_pos": NEGATIVES},
        automatic_memory_optimization=False,
    )
    training = seconds_of(lambda: loop.train(part, 1, BATCH, use_tqdm=False))
    asked = facts.mapped_triples[order[-(PEER_SCORES // facts.num_entities) :]]
    ranking = seconds_of(
        lambda: RankBasedEvaluator().evaluate(
            model,
            asked,
            batch_size=4,
            additional_filter_triples=facts.mapped_triples,
            use_tqdm=False,
        )
    )
    return part.num_triples / training, 2 * len(asked) / ranking


def kgsql_rates(folder, negatives: int) -> tuple[float, float, float]:
    """The same two rates, and the FLOP/s of training's three products."""
    with workbench() as bench:
        bench.load(folder)
        bench.mine(max_body=2, constants=False)
        epochs = bench.train(model="rotate", dim=DIM, negatives=negatives, epochs=3)
        with bench.database.read() as store:
            beliefs = Reasoner.read(bench.database, store, Settings(), False).beliefs
            test = beliefs.graph.reachable(held_out_facts(store, "test"))
    graph = beliefs.graph
    ranking = seconds_of(
        lambda: RankingTask(test, test).embedding_mrr(beliefs.extractor.context.embedding, graph)
    )
    rate = len(graph.facts) / epochs["seconds"].mean()
    return rate, 2 * len(test.facts) / ranking, rate * 2 * 6 * negatives * 2 * DIM


def bare_flops() -> float:
    matrix = torch.randn(1024, 1024)
    return 50 * 2 * 1024**3 / seconds_of(lambda: [torch.mm(matrix, matrix) for _ in range(50)])


@click.command()
@click.argument("folders", type=FOLDER, nargs=-1, required=True)
def main(folders):
    logging.getLogger("pykeen").setLevel(logging.ERROR)
    rows = []
    for folder in folders:
        training, ranking = pykeen_rates(folder)
        few, many = kgsql_rates(folder, NEGATIVES), kgsql_rates(folder, MANY_NEGATIVES)
        rates = [
            (f"training facts/s, {NEGATIVES} negatives", few[0], training),
            (f"the same, kgsql with {MANY_NEGATIVES}", many[0], training),
            ("its GFLOP/s, against torch.mm", many[2] / 1e9, bare_flops() / 1e9),
            ("filtered queries/s", many[1], ranking),
        ]
        rows += [
            {"graph": folder.name, "job": job, "kgsql": own, "peer": peer, "ratio": own / peer}
            for job, own, peer in rates
        ]
    show(rows)


if __name__ == "__main__":
    main()
