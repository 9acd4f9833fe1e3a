"""Each block's columns against brute force, and a new block from its file to a stored model."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch

from kgsql import KgsqlError, Workbench
from kgsql.demo import generate
from kgsql.features import extractor
from kgsql.features.block import Pairs
from kgsql.inference.stored import Reasoner
from kgsql.settings import Settings

COUNT = 14


def extractor_of(bench):
    with bench.database.read() as store:
        return Reasoner.read(bench.database, store, Settings(), False).beliefs.extractor


@pytest.fixture(scope="module")
def world():
    """The adjacency by directed relation, the embedding, and the features of all pairs along 0."""
    draws = np.random.default_rng(0).integers([1, 0, 1], [COUNT, 2, COUNT], (45, 3))
    draws = np.vstack([draws, [(n, 1, n % (COUNT - 1) + 1) for n in range(1, COUNT)]])
    bench = Workbench(":memory:", threads=1)
    rows = [(f"e{h:02}", f"r{r}", f"e{t:02}") for h, r, t in draws]
    bench.run(pl.DataFrame(rows, ["head", "relation", "tail"], orient="row"), epochs=5, dim=4)
    edges = np.zeros((4, COUNT, COUNT))
    edges[2 * draws[:, 1], draws[:, 0], draws[:, 2]] = edges[
        2 * draws[:, 1] + 1, draws[:, 2], draws[:, 0]
    ] = 1
    asked, answers = (x.ravel() for x in np.mgrid[1:COUNT, 1:COUNT])
    found = extractor_of(bench)
    return edges, found.context.embedding, found.extract(Pairs.of(0, asked, answers))


def agree(candidates, name, table):
    expected = np.broadcast_to(table, (COUNT, COUNT))[1:, 1:].ravel()
    assert candidates[name].numpy() == pytest.approx(expected, abs=2e-4), name


def test_the_degrees_and_type_scores(world):
    edges, _, candidates = world
    has, degrees = edges.any(2), edges.sum((0, 2))
    for end, directed, turn in (("asked", 0, np.transpose), ("answer", 1, np.asarray)):
        shares = (has & has[directed]).sum(1) / (has.sum(1) + 1) * (np.arange(4) != directed)
        others = has.sum(0) - has[directed]
        best, mean = (has.T * shares).max(1), shares @ has / others.clip(min=1)
        for name, values in {
            "log_answers": np.log1p(edges[directed].sum(1)),
            "log_reverse_answers": np.log1p(edges[1 - directed].sum(1)),
            "has_answer": 1.0 * has[directed],
            "log_degree": np.log1p(degrees),
            "inverse_degree": 1 / (degrees + 0.5),
            "log_other_relations": np.log1p(others),
            "type_score": np.log((best + 0.001) / (1.01 - best)),
            "mean_type_score": np.log((mean + 0.001) / (1.01 - mean)),
        }.items():
            agree(candidates, f"degrees.{end}_{name}", turn(values[None]))
    agree(candidates, "degrees.loop", np.eye(COUNT))
    agree(candidates, "degrees.linked", edges.max(0))
    agree(candidates, "degrees.log_answers_each", np.log((edges[0].sum() + 1) / (has[0].sum() + 1)))


def test_the_random_walks(world):
    edges, _, candidates = world
    hop = edges.sum(0) / edges.sum((0, 2)).clip(min=1)[:, None]
    for first in (1, 3, 5):
        chances = sum(np.linalg.matrix_power(hop, hops) for hops in (first, first + 1))
        ours = candidates.rules[f"walks_{first}_{first + 1}"] / 1000
        assert ours == pytest.approx(chances[1:, 1:].ravel(), abs=2e-3)


@torch.no_grad()
def test_the_embedding(world):
    edges, model, candidates = world
    vectors = model.entities.numpy()
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    agree(candidates, "embedding.cosine", units @ units.T)
    for end, directed, turn in (("asked", 0, np.asarray), ("answer", 1, np.transpose)):
        scores = model.query(model.entities, torch.full((COUNT,), directed)).numpy() @ vectors.T
        known = edges[directed]
        counts, centres = known.sum(1, keepdims=True), known @ vectors
        margins = (scores - (scores * known).sum(1, keepdims=True) / counts.clip(min=1)) * (
            counts > 0
        )
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-12
        log_scale, bias = model.scale_and_bias.numpy()
        partitions = np.log((np.exp(scores) * (1 - known))[:, 1:].sum(1, keepdims=True))
        agree(candidates, f"embedding.{end}_logit", turn(scores * np.exp(log_scale) + bias))
        agree(candidates, f"embedding.{end}_margin_over_known", turn(margins))
        agree(candidates, f"embedding.{end}_likeness_to_known", turn(centres @ units.T))
        agree(candidates, f"embedding.{end}_log_share", turn((scores - partitions).clip(-25, 3)))


def test_the_manuals_block_is_trained_stored_and_used(bench, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
    code, defined = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {}
    assert len(code.splitlines()) < 30
    exec(code, defined)
    with monkeypatch.context() as patched:
        patched.setattr(extractor, "BLOCKS", [defined["PopularityFeatures"], *extractor.BLOCKS])
        bench.run(generate(families=7)[0], epochs=1, dim=4, max_body=1)
        stored = extractor_of(bench)
        assert stored.names[0] == "popularity.log_neighbour_degree"
        state = stored.states["popularity"]["usual"]
        assert state == pytest.approx(defined["PopularityFeatures"].fit(stored.context)["usual"])
    with pytest.raises(KgsqlError, match="other features"):
        bench.predict("Lyon", "locatedIn", "?")
