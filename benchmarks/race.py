"""How soon kgsql's embedding reaches the `valid` MRR that PyKEEN's ComplEx has after some minutes.

python benchmarks/race.py FOLDER      (needs the `bench` extra)

PyKEEN trains as is usual for ComplEx: reciprocal relations, a softmax over all entities, dropout
and Adam. Its best MRR after any epoch is the mark. Neither side is charged for measuring the MRR.
"""

import logging
import time

import click
import polars as pl
import torch
from harness import FOLDER, read_split, show, workbench
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ERModel
from pykeen.training import LCWATrainingLoop
from pykeen.triples import TriplesFactory

SECONDS_BETWEEN_CHECKS = 30


def pykeen_curve(folder, seconds: float) -> pl.DataFrame:
    train, valid = (read_split(folder, s).to_numpy().astype(str) for s in ("train", "valid"))
    facts = TriplesFactory.from_labeled_triples(train, create_inverse_triples=True)
    asked = facts.map_triples(valid)
    vectors = {"shape": 256, "initializer": "xavier_normal"}  # 128 complex numbers, as kgsql's.
    model = ERModel(
        triples_factory=facts,
        interaction="complex",
        entity_representations_kwargs=vectors | {"dropout": 0.3},
        relation_representations_kwargs=vectors | {"dropout": 0.1},
        loss="crossentropy",
        random_seed=0,
    )
    loop = LCWATrainingLoop(
        model=model,
        triples_factory=facts,
        optimizer=torch.optim.Adam(model.get_grad_params(), lr=0.003),
        automatic_memory_optimization=False,
    )
    curve, spent, epochs = [], 0.0, 0
    while spent < seconds:
        started = time.perf_counter()
        while time.perf_counter() - started < min(SECONDS_BETWEEN_CHECKS, seconds - spent):
            loop.train(facts, epochs + 1, 512, use_tqdm=False, continue_training=bool(epochs))
            epochs += 1
        spent += time.perf_counter() - started
        ranks = RankBasedEvaluator().evaluate(
            model, asked, 256, additional_filter_triples=facts.mapped_triples, use_tqdm=False
        )
        curve.append({"epoch": epochs, "seconds": spent, "valid_mrr": ranks.get_metric("mrr")})
    return pl.DataFrame(curve)


def kgsql_curve(folder) -> pl.DataFrame:
    with workbench() as bench:
        bench.load(*folder.glob("train.tsv*"))
        bench.load(*folder.glob("valid.tsv*"), split="valid")
        bench.mine(mine=False)
        return bench.train().select("epoch", pl.col("seconds").cum_sum(), "valid_mrr")


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--seconds", default=600.0, show_default=True)
def main(folder, seconds):
    logging.getLogger("pykeen").setLevel(logging.ERROR)
    theirs, ours = pykeen_curve(folder, seconds), kgsql_curve(folder)
    show(theirs)
    show(ours)
    mark = theirs.sort("valid_mrr").row(-1, named=True)
    reached = ours.filter(pl.col("valid_mrr") >= mark["valid_mrr"])["seconds"].min()
    show([{"mark": mark["valid_mrr"], "pykeen_seconds": mark["seconds"], "kgsql_seconds": reached}])


if __name__ == "__main__":
    main()
