"""A pretrained sentence model's vector of each text. It is stored, so a text is encoded once."""

from __future__ import annotations

import os
import time
from typing import Any

import numpy as np
import polars as pl

from kgsql.errors import KgsqlError
from kgsql.graph.arrays import Array, in_slices
from kgsql.graph.vocabulary import Vocabulary
from kgsql.progress import NEVER, Deadline, log, track
from kgsql.store.database import Database, Store, quote_text
from kgsql.text.documents import read_documents

CHOSEN = "text_model"  # The key of `meta` for the model of the latest training.
MOST_TOKENS = 64  # A text says what its entity is at its start, and the cost is by the token.
TEXTS_AT_ONCE = 512
SECONDS_BETWEEN_SAVES = 30
SAME_MODEL = 0.999  # The least cosine of a text's stored vector and its new one.


def encode_texts(
    database: Database, model: str | None, device: str = "cpu", deadline: Deadline = NEVER
) -> None:
    """Store a vector for each text that lacks one, with the file closed while the model works."""
    with database.read() as store:
        if not (model or store.meta(CHOSEN)):
            return
        if model:
            documents = read_documents(store, Vocabulary.of(store, derived=True).entities)
            documents = documents.filter(pl.col("text") != "").unique("digest").sort("digest")
            stored, vectors = read_vectors(store, model, documents["digest"])
    if model and not stored.all():
        encoder = _load(model, device)
        if stored.any() and not _agrees(encoder, documents.filter(stored)["text"][0], vectors[0]):
            log.info("%s is not the model that it was, so every text is encoded again.", model)
            stored[:] = False
        with database.write(patient=True) as store, store.using(kept=documents.filter(stored)):
            store.run(
                f"DELETE FROM kgsql_store.text_vectors WHERE model = {quote_text(model)} "
                "AND digest NOT IN (SELECT digest FROM kept)"
            )
        _encode_all(database, model, encoder, documents.filter(~stored), deadline)
    with database.write(patient=True) as store:
        store.set_meta(CHOSEN, model or "")


def read_vectors(store: Store, model: str, digests: pl.Series) -> tuple[Array, Array]:
    """Whether each text has a vector, and the vectors of those that do."""
    stored = store.frame(
        f"SELECT digest, vector FROM kgsql_store.text_vectors WHERE model = {quote_text(model)}"
    ).unique("digest")  # Two processes may have encoded the same text.
    found = digests.to_frame().join(stored, "digest", "left", maintain_order="left")["vector"]
    blobs = found.drop_nulls().to_list()
    vectors = np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), -1 if blobs else 1)
    return found.is_not_null().to_numpy(writable=True), vectors


def _encode_all(
    database: Database, model: str, encoder: Any, documents: pl.DataFrame, deadline: Deadline
) -> None:
    log.info(f"Encoding {len(documents):,} texts with {model}.")
    texts, order = documents["text"], np.arange(len(documents))
    if callable(encoder.tokenizer):  # A batch of equal lengths wastes no time on padding.
        tokens = encoder.tokenizer(texts.to_list(), truncation=True, max_length=MOST_TOKENS)
        order = np.argsort([len(ids) for ids in tokens["input_ids"]], kind="stable")
    batches, unsaved, saved = in_slices(order, TEXTS_AT_ONCE), [], time.monotonic()
    for batch in track(batches, "encoding"):
        vectors = [row.tobytes() for row in _encode(encoder, texts.gather(batch).to_list())]
        unsaved.append(documents[batch].select("digest", vector=pl.Series(vectors)))
        last = batch is batches[-1] or deadline.passed()
        if last or time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
            with database.write(patient=True) as store:
                store.insert("text_vectors", pl.concat(unsaved).with_columns(model=pl.lit(model)))
            unsaved, saved = [], time.monotonic()
        if last:
            return


def _encode(encoder: Any, texts: list[str]) -> Array:
    return encoder.encode(texts, normalize_embeddings=True, show_progress_bar=False).astype("<f2")


def _agrees(encoder: Any, text: str, stored: Array) -> bool:
    now = _encode(encoder, [text])[0].astype(np.float32)
    return now.shape == stored.shape and now @ stored >= SAME_MODEL


def _load(model: str, device: str) -> Any:
    remedy = (
        "Name a sentence-transformers model, such as sentence-transformers/all-MiniLM-L6-v2, or a "
        "folder that holds one. `--text-model auto` does without."
    )
    if (os.path.isabs(model) or model.startswith(".")) and not os.path.isdir(model):
        raise KgsqlError(f"--text-model: there is no folder {model}.\n{remedy}")
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise KgsqlError(
            "--text-model needs sentence-transformers. Run: pip install 'kgsql[text]'"
        ) from None
    disable_progress_bar()
    log.info("Loading %s.", model)
    try:
        encoder = SentenceTransformer(model, device=device)
    except Exception as error:  # The hub, the network and each kind of file have their own.
        cause = str(error).strip().partition("\n")[0]
        raise KgsqlError(f"--text-model: cannot load {model}: {cause}\n{remedy}") from None
    if callable(encoder.tokenizer):
        encoder.max_seq_length = min(encoder.max_seq_length or MOST_TOKENS, MOST_TOKENS)
    return encoder
