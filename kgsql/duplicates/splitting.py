"""Duplicates made on purpose, by splitting entities in two, to learn what real ones look like."""

import numpy as np
import polars as pl

SHARE_SPLIT = 0.1  # More would change how the other entities look.
DEALT_APART = 0.5  # So many duplicates have no fact twice. The others overlap by any share.
VALUE_KEPT, MISSPELT, WORD_KEPT = 0.9, 0.4, 0.7

_TWIN = 2**63  # Added to an entity's key, which is below it.


def are_twins() -> pl.Expr:
    return pl.col("b") - pl.col("a") == pl.lit(_TWIN, pl.UInt64)


def with_twins(traits: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Some entities' facts are dealt between them and a twin, who misspells some values."""

    def draw(purpose: int, *columns: str) -> pl.Expr:
        """From 0 to 1. It is the same wherever the values are, whatever their columns."""
        values = pl.struct(pl.col(column).alias(str(n)) for n, column in enumerate(columns))
        return values.hash(10 * seed + purpose) / np.float64(2**64)

    is_fact = pl.col("kind") == "fact"
    for end, applies in (("entity", pl.lit(True)), ("other", is_fact)):
        is_split = applies & (draw(0, end) < SHARE_SPLIT)
        overlap = (draw(1, end) - DEALT_APART) / (1 - DEALT_APART)
        both = draw(2, end, "fact") < pl.when(is_fact).then(overlap).otherwise(VALUE_KEPT)
        first = draw(3, end, "fact") < 0.5
        twins = traits.filter(is_split & (both | ~first))
        if end == "entity":
            changed = (pl.col("kind") == "value") | (draw(5, "fact", "other") > WORD_KEPT)
            misspelt = ~is_fact & (draw(4, "fact") < MISSPELT) & changed
            another = pl.struct("other", "fact").hash(seed)
            twins = twins.with_columns(other=pl.when(misspelt).then(another).otherwise("other"))
        twins = twins.with_columns(pl.col(end) + pl.lit(_TWIN, pl.UInt64))
        traits = pl.concat([traits.filter(~is_split | both | first), twins])
    return traits
