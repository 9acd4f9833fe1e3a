"""The calibration's sample, against all the candidates that it stands for."""

import numpy as np
import pytest

from kgsql import Workbench
from kgsql.demo import generate
from kgsql.inference.stored import Reasoner
from kgsql.scoring import sampling
from kgsql.scoring.candidates import questions_along, screen
from kgsql.settings import Settings


def test_the_weighted_sample_counts_what_full_enumeration_does(monkeypatch):
    known, hidden = generate(families=5)
    bench = Workbench(":memory:", threads=1)
    bench.load(known)
    bench.load(hidden, split="valid")
    bench.mine(max_body=2)
    bench.train(epochs=2, dim=8)
    with bench.database.read() as store:
        beliefs = Reasoner.read(bench.database, store, Settings(), False).beliefs
        held = beliefs.graph.reachable(store.frame("FROM kgsql_store.facts WHERE split = 'valid'"))
    extractor, directions = beliefs.extractor, beliefs.directions[:4]
    everything = np.zeros(2)
    for directed in directions.tolist():
        for found in screen(extractor, directed, questions_along(extractor.context, directed)):
            others = ~held.holds(found.pairs.entities, directed, found.pairs.answers)
            everything += others.sum(), found.rules.scores()[others].sum()

    monkeypatch.setattr(sampling, "QUESTIONS", 200)
    monkeypatch.setattr(sampling, "LEAST_CHANCE", 0.2)
    estimates = np.zeros((12, 2))
    for seed, estimate in enumerate(estimates):
        for part in sampling.sample(
            extractor, beliefs.reranker, sampling.HeldOutFacts(held, False), directions, seed
        ):
            weights = (part.proposed & ~part.held_out) / part.chances
            estimate += weights.sum(), weights @ part.candidates.rules.scores()
    assert estimates.std(0).min() > 0
    assert estimates.mean(0) == pytest.approx(everything, rel=0.1)
