"""Typos: rare values that are a slip away from common ones."""

from __future__ import annotations

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein
from scipy import special

from kgsql.cleaning.grid import CLAIMS, EMPTY, Array, Grid, claims

MOST_COMMON, MOST_RARE = 2000, 20_000
TIMES_RARER = 4
MOST_SLIPS, SLIP_CHANCE = 2, 0.03  # Each further slip makes a typo so much rarer.
FEWEST_FOR_COMMON = 5
TYPO_RATE, RATE_WEIGHT = 0.002, 500  # The share of cells with a typo, as if seen in so many.


def count_slips(written: pl.Series, meant: pl.Series) -> Array:
    """The slips that turn each meant text into the written one, or infinity if it is no typo."""
    ones, others = _bare(written).to_list(), _bare(meant).to_list()
    edits = process.cpdist(ones, others, scorer=OSA.distance)
    slips = np.full(len(ones), np.inf)
    near = np.flatnonzero(edits <= np.ceil(0.4 * meant.str.len_chars().to_numpy()))
    texts = zip(written.gather(near), meant.gather(near), edits[near], strict=True)
    slips[near] = [_slips(*pair) for pair in texts]
    return slips


def _slips(written: str, meant: str, edits: int) -> float:
    """A bad key or encoding makes one slip in many places. Another number is another value."""
    if not edits:
        return 0
    changes = set()
    for edit in Levenshtein.editops(meant, written):
        old = "" if edit.tag == "insert" else meant[edit.src_pos]
        new = "" if edit.tag == "delete" else written[edit.dest_pos]
        if (old + new).strip(".,+-").isdigit() or (old + new in ".,+-" and meant[-1].isdigit()):
            return np.inf
        changes.add((old, new))
    return min(len(changes), edits)


def _bare(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace_all(r"\s", "")


def typos(grid: Grid, column: int) -> pl.DataFrame:
    """`CLAIMS` from the column alone.

    The more rows hold a value, the more typos of it there are. Against that stands how often the
    column's real values are a slip apart, which is often among codes and seldom among names.
    """
    texts, counts = grid.texts[column], grid.counts(column)
    order = np.argsort(-counts, kind="stable")
    common = order[counts[order] >= FEWEST_FOR_COMMON][:MOST_COMMON]
    rare = order[counts[order] * TIMES_RARER <= counts.max(initial=0)][-MOST_RARE:]
    if not (len(common) and len(rare)):
        return CLAIMS.to_frame()
    written, meant, edits = _near_pairs(texts, rare, common)
    kept = counts[written] * TIMES_RARER <= counts[meant]
    written, meant, edits = written[kept], meant[kept], edits[kept]
    ones, others, apart = _near_pairs(texts, common, common)
    alike = ones[(apart > 0) & (abs(np.log10(counts[ones] / counts[others])) < 1)]
    alike = alike[~np.isin(alike, written[counts[written] * 50 <= counts[meant]])]
    crowding = (len(np.unique(alike)) + 0.25) / (len(common) + 2)
    as_frequent = np.bincount(counts)[counts[written]] / len(counts)
    # A short code has few neighbours that are no value, and a real variant seldom differs in case.
    lengths = texts.str.len_chars().to_numpy()[meant]
    closeness = SLIP_CHANCE ** (edits - 1.0) * np.minimum(1, lengths / 6) ** 2
    repeats = np.where(edits == 0, 1, counts[written])
    rate = TYPO_RATE
    for _ in range(5):
        expected = counts[meant] * rate
        again = (repeats - 1) * np.log(expected / (2 * lengths)) - special.gammaln(repeats + 1)
        # People favour some slips, so where typos abound, the same one may well recur.
        again = np.where(repeats <= expected, np.maximum(again, -np.log(repeats)), again)
        odds = expected * closeness * np.exp(again.clip(max=0)) / (crowding * as_frequent)
        totals = np.bincount(written, odds, len(counts))
        found = (counts * totals / (1 + totals)).sum()
        rate = (found + TYPO_RATE * RATE_WEIGHT) / (counts.sum() + RATE_WEIGHT)
    pairs = pl.DataFrame({"written": written, "meant": meant, "odds": odds}).filter(odds > 0.05)
    cells = pl.DataFrame({"written": grid.codes[:, column].astype(written.dtype)})
    hits = cells.with_row_index("row").filter(pl.col("written") != EMPTY).join(pairs, "written")
    doubted = np.isin(np.arange(len(cells)), hits["row"])
    explained = grid.systematic(np.arange(len(cells)), doubted, {column})
    hits = hits.filter(~explained[hits["row"].to_numpy()])
    to = hits["meant"].to_numpy()
    reason = "it is spelt nearly as " + grid.quoted(column, to) + ", which is in "
    reason += pl.Series(counts[to]).cast(pl.String) + " rows"
    return claims(column, (), row=hits["row"], suggestion=to, odds=hits["odds"], reason=reason)


def _near_pairs(texts: pl.Series, some: Array, others: Array) -> tuple[Array, Array, Array]:
    """The pairs of different texts that are a slip apart, and the slips beyond case and spaces."""
    bare = _bare(texts)
    edits = process.cdist(
        bare.gather(some).to_list(),
        bare.gather(others).to_list(),
        scorer=OSA.distance,
        score_cutoff=12,
        dtype=np.uint8,
    )
    limits = np.minimum(12, np.ceil(0.25 * bare.str.len_chars().to_numpy()[others]))
    at = np.nonzero(edits <= limits)
    left, right = some[at[0]], others[at[1]]
    slips = count_slips(texts.gather(left), texts.gather(right))
    kept = (left != right) & (slips <= MOST_SLIPS)
    return left[kept], right[kept], slips[kept].astype(int)
