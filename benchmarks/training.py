"""Training and ranking speed beside PyTorch-BigGraph and PyKEEN, with the same threads.

python benchmarks/training.py FOLDER...      (needs the `bench` extra)

Equal work is the same model, dimension and number of negatives, from both ends of every fact.
PyTorch-BigGraph runs one worker for each thread, and is not charged for reading or saving.
"""

import logging
import subprocess
import sys
from pathlib import Path

import click
import torch
from harness import FOLDER, read_split, seconds_of, show, workbench
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import RotatE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import TriplesFactory

from kgsql.evaluation.ranks import RankingTask
from kgsql.fitting.holdout import held_out_facts
from kgsql.fitting.snapshot import Snapshot
from kgsql.graph.vocabulary import Vocabulary
from kgsql.learning.machine import prepare_torch
from kgsql.learning.training import Trainer, hyperparameters_for, new_model
from kgsql.settings import Settings

DIM, NEGATIVES, BATCH = 256, 64, 512
COMPLEX_DIM, COMPLEX_NEGATIVES = 96, 512  # As by default on dense graphs.
EPOCHS = 4
PEER_FACTS, PEER_SCORES = 16_384, 2_000_000  # PyKEEN's rates are taken on this much work.


def biggraph_rate(folder) -> float:
    sizes = COMPLEX_DIM, COMPLEX_NEGATIVES, BATCH, EPOCHS
    script = [sys.executable, "-W", "ignore", Path(__file__).with_name("biggraph.py"), folder]
    return float(subprocess.check_output([*script, *map(str, sizes)]))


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


def kgsql_rates(folder, model: str, dim: int, negatives: int) -> tuple[float, float]:
    """The same two rates. As for PyTorch-BigGraph, the quickest epoch counts."""
    facts = read_split(folder, "train")
    with workbench() as bench:
        bench.load(folder)
        with bench.database.read() as store:
            whole = Snapshot.of(store, Vocabulary.of(store, derived=True))
            test = whole.graph.reachable(held_out_facts(store, "test"))
    graph, settings = whole.graph, Settings(model=model, dim=dim, negatives=negatives)
    chosen = hyperparameters_for(whole.problem, settings)
    embedding = new_model(settings, graph.entities, graph.relations, chosen.width)
    trainer = Trainer(embedding, chosen, settings)
    trainer.fit(whole.problem, whole.problem.rules.start_weights, EPOCHS, quiet=True)
    ranking = seconds_of(lambda: RankingTask(test, test).embedding_mrr(embedding, graph))
    training = min(seconds for seconds, *_ in trainer.history.epochs)
    return len(facts) / training, 2 * len(test.facts) / ranking


@click.command()
@click.argument("folders", type=FOLDER, nargs=-1, required=True)
def main(folders):
    logging.getLogger("pykeen").setLevel(logging.ERROR)
    prepare_torch(None)
    rows = []
    for folder in folders:
        training, ranking = pykeen_rates(folder)
        rotate = kgsql_rates(folder, "rotate", DIM, NEGATIVES)
        complex_rate, _ = kgsql_rates(folder, "complex", COMPLEX_DIM, COMPLEX_NEGATIVES)
        rates = [
            ("ComplEx, facts/s, against PyTorch-BigGraph", complex_rate, biggraph_rate(folder)),
            ("RotatE, facts/s, against PyKEEN", rotate[0], training),
            ("RotatE, filtered queries/s, against PyKEEN", rotate[1], ranking),
        ]
        rows += [
            {"graph": folder.name, "job": job, "kgsql": own, "peer": peer, "ratio": own / peer}
            for job, own, peer in rates
        ]
    show(rows)


if __name__ == "__main__":
    main()
