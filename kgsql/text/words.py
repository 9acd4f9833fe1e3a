"""Texts as tokens, and as sparse vectors of stems and of letters."""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy import sparse

from kgsql.graph.arrays import Array
from kgsql.text.stems import INFLECTED, TOKEN, WORD_START
from kgsql.values.knowledge import Matrix, incidence, scale_rows

MOST_TOKENS, MOST_LETTERS = 160, 40  # Of a text, and of a name.
MOST_HOLDERS = 1000  # A commoner term finds no candidates: it says little, and costs much.


def tokens_of(texts: pl.Series) -> pl.DataFrame:
    """The `entity` and `position` of each `token`, its `stem`, and whether it `is_word`."""
    listed = texts.str.extract_all(TOKEN).list.head(MOST_TOKENS).alias("token")
    tokens = listed.to_frame().with_row_index("entity").explode("token").drop_nulls()
    token, row = pl.col("token"), pl.int_range(pl.len())
    distinct = tokens.select(token.unique()).with_columns(
        stem=token.str.to_lowercase().str.replace(INFLECTED, "$1"),
        is_word=token.str.contains(WORD_START),
    )
    first = pl.when(pl.col("entity").diff().ne_missing(0)).then(row).forward_fill()
    return tokens.with_columns(position=row - first).join(distinct, "token", maintain_order="left")


def codes_of(terms: pl.Series) -> Array:
    """Each term's place among the distinct ones, in their own order."""
    return terms.cast(pl.Enum(terms.unique().sort())).to_physical().to_numpy().astype(np.int64)


def holders_of(entities: pl.Series, terms: pl.Series, count: int) -> Matrix:
    """(entities, terms), of 0 and 1."""
    codes = codes_of(terms)
    return incidence(entities.to_numpy(), codes, (count, codes.max(initial=0) + 1)).sign()


def trigrams_of(names: pl.Series) -> Matrix:
    """(names, each three letters in a row)"""
    padded = (" " + names.str.to_lowercase().str.head(MOST_LETTERS) + " ").to_frame("name")
    starts = pl.int_ranges(pl.col("name").str.len_chars().cast(pl.Int32) - 2)
    spelt = padded.with_row_index("entity").with_columns(start=starts).explode("start").drop_nulls()
    letters = spelt.select(pl.col("name").str.slice("start", 3)).to_series()
    return holders_of(spelt["entity"], letters, len(names))


def rarities(counts: Matrix) -> Matrix:
    """The diagonal matrix of each term's inverse document frequency."""
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    return sparse.diags_array(np.log((counts.shape[0] + 1) / (holders + 0.5), dtype=np.float32))


def unit_rows(vectors: Matrix) -> Matrix:
    """Dense or sparse. A row of zeros stays so."""
    if isinstance(vectors, np.ndarray):
        return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-9)[:, None]
    return scale_rows(vectors, 1 / np.sqrt(vectors.power(2).sum(1)).clip(1e-9))
