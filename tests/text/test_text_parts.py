"""Tokens, mentions, products and the correlation, against values by hand and brute force."""

import re

import numpy as np
import polars as pl
import pytest
from scipy import linalg, sparse

from kgsql.graph.vocabulary import Vocabulary
from kgsql.text import correlation
from kgsql.text.corpus import Corpus
from kgsql.text.documents import has_text, read_documents
from kgsql.text.stems import TOKEN, stem
from kgsql.text.words import tokens_of
from kgsql.values.products import best_products, row_products


def corpus_of(entries, encoded=None):
    texts = [f"{name}: {text}" if name and text else name or text for name, text in entries]
    return Corpus(pl.DataFrame({"name": [e[0] for e in entries], "text": texts}), encoded or {})


def test_explain_and_the_features_read_the_same_stems():
    text = "Making self-made Berries (Größe 12) 北京, a_b's"
    expected = [
        "mak",
        "self",
        "mad",
        "berr",
        "(",
        "größ",
        "12",
        ")",
        "北",
        "京",
        ",",
        "a",
        "b",
        "'",
        "s",
    ]
    assert tokens_of(pl.Series([text]))["stem"].to_list() == expected
    assert [stem(token) for token in re.findall(TOKEN, text)] == expected


def test_mentions_are_those_that_a_search_of_each_text_finds():
    rng = np.random.default_rng(0)

    def words(most):
        return " ".join(rng.choice(list("pqrtu"), rng.integers(most)))

    entries = [(words(4), words(9)) for _ in range(60)]
    texts, others = (x.ravel() for x in np.mgrid[:60, :60])
    expected = [
        bool(entries[b][0]) and any(f" {entries[b][0]} " in f" {part} " for part in entries[a])
        for a, b in zip(texts, others, strict=True)
    ]
    assert corpus_of(entries).mentions.namings(texts, others)[0].tolist() == expected


@pytest.mark.parametrize(
    "entries", [[("", "")], [("", ""), ("", "no name")], [("?!", ""), ("a", "")]]
)
def test_blank_texts_are_no_fault(entries):
    corpus, none = corpus_of(entries), np.zeros(0, int)
    assert np.isfinite(corpus.mentions.logits(none, none)).all()
    head, _ = correlation.fit_ends(corpus.style, none, none)
    assert head.points(np.arange(len(entries))).isfinite().all()


def test_products_are_those_of_dense_matrices():
    rng = np.random.default_rng(0)
    left, right = (rng.random((30, 30), np.float32) * (rng.random((30, 30)) < 0.2) for _ in "lr")
    ones, others = rng.integers(30, size=(2, 200))
    expected = pytest.approx((left[ones] * right[others]).sum(1), abs=1e-6)
    assert row_products(left, ones, right, others) == expected
    assert row_products(sparse.csr_array(left), ones, sparse.csr_array(right), others) == expected

    whole = left @ (right * ((right > 0).sum(1, keepdims=True) <= 7))
    whole[whole < np.sort(whole)[:, -4, None]] = 0
    best = best_products(sparse.csr_array(left), sparse.csr_array(right), 4, 7)
    assert best.toarray() == pytest.approx(whole, abs=1e-6)


def test_the_correlation_scores_pairs_as_a_gaussians_likelihood_ratio(monkeypatch):
    monkeypatch.setattr(correlation, "PRIOR_EXAMPLES", 0)
    monkeypatch.setattr(correlation, "RIDGE", 0)
    rng = np.random.default_rng(0)
    first = rng.normal(size=(500, 5))
    vectors = np.vstack([first, first @ rng.normal(size=(5, 5)) + rng.normal(size=(500, 5))])
    space = correlation.Space(vectors.astype(np.float32), np.ones(1000, bool))
    head, tail = correlation.fit_ends(space, np.arange(500), np.arange(500, 1000))
    joint = np.cov(np.hstack([space.vectors[:500], space.vectors[500:]]).T, bias=True)
    assert (head.projection @ tail.projection.T).numpy() == pytest.approx(
        -linalg.inv(joint)[:5, 5:], abs=0.01
    )
    points = head.points(np.arange(3))
    assert (tail.products(points) / tail.lengths()).numpy() == pytest.approx(
        (points @ tail.points(np.arange(1000)).T).numpy(), abs=1e-5
    )


def test_a_text_with_no_vector_takes_that_of_texts_with_its_words(warnings):
    entries = [("", "red wine"), ("", "blue sky"), ("", "green tea"), ("", "wine list"), ("", "")]
    stored = np.array([True, True, True, False, False])
    vectors = (
        corpus_of(entries, {"m": (stored, np.eye(3, dtype=np.float16))}).sentences("m").vectors
    )
    assert vectors[3] == pytest.approx(vectors[0])
    assert not vectors[4].any()
    assert "1 of the texts" in warnings()


def test_a_document_has_a_name_and_a_description_and_a_literal_has_neither(bench):
    facts = {"head": ["q1", "q2", "New_York"], "relation": "r", "tail": ["q3", "q3", "q1"]}
    bench.load(pl.DataFrame(facts), name="facts")
    with bench.database.read() as store:
        assert not has_text(store)
    values = [
        ("q1", "title", "Emma"),
        ("q1", "b", "second"),
        ("q1", "a", "first"),
        ("q2", "a", "12"),
    ]
    bench.load(
        pl.DataFrame(values, ["entity", "attribute", "value"], orient="row"), attributes=True
    )
    bench.load(pl.DataFrame({"name": ["q3"], "label": ["Third"]}), labels=True, name="labels")
    bench.load(pl.DataFrame({"head": ["q3"], "relation": "says", "tail": '"hello"'}), name="rdf")
    with bench.database.read() as store:
        assert has_text(store)
        texts = read_documents(store, Vocabulary.of(store, derived=False).entities)["text"]
    assert texts.to_list() == ["", "", "New York", "Emma: first; second", "", "Third: hello"]
