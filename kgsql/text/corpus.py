"""The entities' texts as vectors. They are the same for every hold-out, so they are made once."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import polars as pl
import torch

from kgsql.graph.arrays import Array
from kgsql.progress import log
from kgsql.text.correlation import Space
from kgsql.text.mentions import Mentions
from kgsql.text.stems import ROOT
from kgsql.text.words import MOST_HOLDERS, holders_of, rarities, tokens_of, trigrams_of, unit_rows
from kgsql.values.knowledge import Matrix
from kgsql.values.products import best_products

COMMON_TOKENS = 128
STAND_INS = 16


class Corpus:
    """Each matrix has a row for each entity."""

    def __init__(self, documents: pl.DataFrame, encoded: dict[str, tuple[Array, Array]]) -> None:
        """`encoded` has the `read_vectors` of each pretrained model."""
        self._encoded = encoded
        self._has_text = (documents["text"] != "").to_numpy()
        self._sentences: dict[str, Space] = {}
        count = len(documents)
        tokens, names = tokens_of(documents["text"]), tokens_of(documents["name"])
        self.mentions = Mentions(tokens, names, count)
        self._tokens = holders_of(tokens["entity"], tokens["stem"], count)

        both = pl.concat([tokens, names.with_columns(pl.col("entity") + count)]).filter("is_word")
        roots = holders_of(both["entity"], both["stem"].str.head(ROOT), 2 * count)
        self.roots, self.name_roots = roots[:count], roots[count:]
        weights = rarities(self.roots)
        self.words, self.name_words = (
            unit_rows(x @ weights) for x in (self.roots, self.name_roots)
        )
        self.name_shares = self.name_words.power(2)  # Each row sums to 1.
        trigrams = trigrams_of(documents["name"])
        self.letters = unit_rows(trigrams @ rarities(trigrams))

    @cached_property
    def word_holders(self) -> Matrix:
        return self.words.T.tocsr()

    @cached_property
    def letter_holders(self) -> Matrix:
        return self.letters.T.tocsr()

    @cached_property
    def style(self) -> Space:
        """The commonest words and marks. They tell a verb's gloss from a person's."""
        common = self._tokens[:, np.argsort(-self._tokens.sum(0), kind="stable")[:COMMON_TOKENS]]
        return Space(unit_rows(common @ rarities(common)).toarray(), self._has_text)

    def sentences(self, model: str) -> Space:
        """For a text that has no vector yet, those that share most words with it stand in."""
        if model not in self._sentences:
            stored, found = self._encoded[model]
            vectors = np.zeros((len(stored), found.shape[1]), np.float32)
            torch.from_numpy(vectors)[stored] = torch.tensor(found).float()
            if len(missing := np.flatnonzero(self._has_text & ~stored)):
                log.warning(
                    f"{len(missing):,} of the texts are not encoded yet, so similar ones stand in. "
                    "`kgsql refresh` encodes them, or after a change of labels `kgsql train`."
                )
                holders = (self.word_holders * stored).tocsr()
                alike = best_products(self.words[missing], holders, STAND_INS, MOST_HOLDERS)
                vectors[missing] = unit_rows(alike @ vectors)
            self._sentences[model] = Space(vectors, np.count_nonzero(vectors, axis=1) > 0)
        return self._sentences[model]
