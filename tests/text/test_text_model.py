"""`--text-model`: what is encoded and when, and what its vectors add."""

import os
import sys
import zlib

import numpy as np
import polars as pl
import pytest

from kgsql import KgsqlError
from kgsql.text import encoding

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder:
    """A model that knows what no word shows: texts whose numbers end alike mean the same."""

    tokenizer = None

    def __init__(self):
        self.seen, self.version = [], 0

    def encode(self, texts, **options):
        self.seen += texts
        seeds = [zlib.crc32(text[-2:].encode()) + self.version for text in texts]
        vectors = np.array([np.random.default_rng(seed).normal(size=24) for seed in seeds])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def encoder(monkeypatch):
    encoder = Encoder()
    monkeypatch.setattr(encoding, "_load", lambda model, device: encoder)
    return encoder


def describe(bench, texts):
    frame = pl.DataFrame({"entity": list(texts), "value": list(texts.values())})
    bench.load(
        frame,
        attributes=True,
        relation="about",
        name="texts",
        replace=bool(len(bench.sql("FROM sources WHERE name = 'texts'"))),
    )


@pytest.fixture
def small(bench):
    bench.load(pl.DataFrame({"head": ["a", "b"], "relation": "r", "tail": "c"}), name="facts")
    describe(bench, {"a": "one", "b": "two", "c": "two"})
    return bench


def test_only_new_and_changed_texts_are_encoded(small, encoder):
    encoding.encode_texts(small.database, "m")
    encoding.encode_texts(small.database, "m")
    assert sorted(encoder.seen) == ["one", "two"]
    describe(small, {"a": "first", "b": "two", "d": "new"})
    encoding.encode_texts(small.database, "m")
    assert sorted(encoder.seen[2:]) == ["first", "new", "two"]  # The last checks the model.
    assert small.sql("SELECT count(*) FROM kgsql_store.text_vectors").item() == 3


def test_vectors_of_two_versions_of_a_model_are_never_mixed(small, encoder):
    encoding.encode_texts(small.database, "m")
    encoder.version, encoder.seen = 1, []
    describe(small, {"a": "one", "b": "two", "d": "new"})
    encoding.encode_texts(small.database, "m")
    assert sorted(encoder.seen[1:]) == ["new", "one", "two"]


def test_a_refusal_names_its_remedy_and_keeps_no_setting(small, monkeypatch, tmp_path):
    with pytest.raises(KgsqlError, match="no folder"):
        small.train(text_model=tmp_path / "nowhere")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(KgsqlError, match=r"kgsql\[text\]"):
        small.train(text_model=MODEL)
    assert "text_model" not in "".join(small.status()["settings"])


@pytest.mark.slow
def test_vectors_answer_what_words_cannot_and_outlast_an_unfinished_change_of_model(bench, encoder):
    rng = np.random.default_rng(0)
    shelves = rng.integers(10, 40, 680)
    items = pl.DataFrame({"head": [f"i{n}" for n in range(680)], "relation": "on"})
    items = items.with_columns(tail=pl.Series([f"s{shelf}" for shelf in shelves]))
    bench.load(items[:620], name="known")
    # Only the start of a long word counts as a word, and a long text is not spelt.
    texts = [f"{'x' * 90}{rng.integers(10**6)}{shelf}" for shelf in shelves]
    describe(bench, dict(zip(items["head"], texts, strict=True)))
    bench.train(epochs=1, dim=4, max_body=1, text_model="m")
    queries = items[620:].with_columns(tail=pl.lit("?"))
    best = bench.predict(queries=queries, top=1)
    assert (best["tail"] == items[620:]["tail"]).mean() > 0.9

    encoder.version = 1
    encoding.encode_texts(bench.database, "another")
    assert bench.predict(queries=queries, top=1).equals(best)


@pytest.mark.slow
def test_a_real_model_from_the_hub_and_from_a_folder(small, tmp_path, monkeypatch):
    library = pytest.importorskip("sentence_transformers")
    try:
        model = library.SentenceTransformer(MODEL)
    except OSError:
        pytest.skip("the model cannot be downloaded")
    model.save(str(tmp_path / "model"))
    monkeypatch.chdir(tmp_path)
    small.train(epochs=1, dim=4, text_model="model")
    with small.database.read() as store:
        digests = store.frame("SELECT md5(unnest(['one', 'two'])) AS digest")["digest"]
        _, vectors = encoding.read_vectors(store, os.path.abspath("model"), digests)
    assert vectors == pytest.approx(model.encode(["one", "two"]), abs=1e-3)
    (tmp_path / "empty").mkdir()
    with pytest.raises(KgsqlError, match="cannot load"):
        small.train(text_model="empty")
