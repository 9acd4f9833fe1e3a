"""Columns that determine another, such as zip to city, and the cells that break them.

Most columns only lean one way given another, and their exceptions are no errors. So each group of
rows is either *pure*, with one true value and some noise, or *mixed*, with a distribution of its
own. Only a dependency whose groups are nearly all pure makes a cell suspect.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from kgsql.cleaning.grid import EMPTY, Array, Grid, claims
from kgsql.cleaning.spelling import MOST_SLIPS, count_slips
from kgsql.progress import track

LEAST_AGREEMENT = 0.6  # Between two rows of a group, for a dependency to be looked at.
FEWEST_PAIRS, LEAST_COVERAGE = 10, 0.15  # Of the rows, those that repeat an earlier one's group.
MOST_FOR_A_COLUMN, MOST_PAIRED_COLUMNS = 4, 24
LEAST_LAWFULNESS = 0.5
MOST_NOISE = 0.15  # At this share of exceptions, they are as likely to be real as wrong.
SLIP_ODDS = 20.0
MOST_PAIRS = 100_000


@dataclass(frozen=True)
class Dependency:
    determinants: tuple[int, ...]
    column: int
    rows: int  # Those that have a value, and share their group with another.
    exceptions: int
    lawfulness: float  # The chance that its exceptions are errors, as a rule.
    claims: pl.DataFrame


def agreement(grid: Grid, groups: Array) -> tuple[Array, Array]:
    """For each column: how often two rows of one group agree in it, and on how many pairs."""
    shuffled = np.random.default_rng(0).permutation(len(groups))
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    together = (groups[order[1:]] == groups[order[:-1]]) & (groups[order[1:]] != EMPTY)
    every = 1 + len(groups) // MOST_PAIRS
    ones, others = (grid.codes[rows[together][::every]] for rows in (order[1:], order[:-1]))
    filled = (ones != EMPTY) & (others != EMPTY)
    return (filled & (ones == others)).sum(0) / filled.sum(0).clip(1), every * filled.sum(0)


def chance_agreement(grid: Grid) -> Array:
    shares = (counts / max(1, counts.sum()) for counts in map(grid.counts, range(len(grid.names))))
    return np.array([share @ share for share in shares])


def find_dependencies(grid: Grid) -> list[Dependency]:
    """Two determinants are tried only for the columns that no single one determines."""
    columns, chance = range(len(grid.names)), chance_agreement(grid)
    repeating = [c for c in columns if 1 < len(grid.texts[c]) < grid.counts(c).sum()]
    found = list(_best(grid, [(c,) for c in repeating], set(repeating), chance))
    implied = {(d.determinants[0], d.column) for d in found}
    coarse = sorted(repeating, key=lambda c: len(grid.texts[c]))[:MOST_PAIRED_COLUMNS]
    pairs = [
        pair
        for pair in itertools.combinations(sorted(coarse), 2)
        if not {pair, pair[::-1]} & implied
    ]
    undetermined = set(repeating) - {d.column for d in found}
    return found + list(_best(grid, pairs if undetermined else [], undetermined, chance))


def _best(
    grid: Grid, candidates: Sequence[tuple[int, ...]], columns: set[int], chance: Array
) -> Iterator[Dependency]:
    promising: dict[int, list[tuple[float, tuple[int, ...]]]] = {c: [] for c in sorted(columns)}
    filled = (grid.codes != EMPTY).sum(0)
    for determinants in track(candidates, "looking for dependencies"):
        agreed, pairs = agreement(grid, grid.groups(determinants))
        for column in columns - set(determinants):
            enough = pairs[column] >= max(FEWEST_PAIRS, LEAST_COVERAGE * filled[column])
            if enough and agreed[column] >= max(LEAST_AGREEMENT, chance[column] - 0.05):
                merit = agreed[column] - 2 / np.sqrt(pairs[column])
                promising[column].append((merit, determinants))
    for column, tried in promising.items():
        best = sorted(tried, reverse=True)[: 2 * MOST_FOR_A_COLUMN]
        fitted = [_fit(grid, determinants, column) for _, determinants in best]
        lawful = [d for d in fitted if d.lawfulness >= LEAST_LAWFULNESS]
        yield from sorted(lawful, key=lambda d: -d.lawfulness)[:MOST_FOR_A_COLUMN]


def _fit(grid: Grid, determinants: tuple[int, ...], column: int) -> Dependency:
    cells = pl.DataFrame({"group": grid.groups(determinants), "value": grid.codes[:, column]})
    cells = cells.with_row_index("row").filter(pl.col("group") != EMPTY)
    tally = _tally(grid, cells.filter(pl.col("value") != EMPTY), column)
    real = tally.filter(~pl.col("slip")).with_columns(
        pl.when("leads").then(pl.col("count") + pl.col("slips")).otherwise("count").alias("count")
    )
    real, mixed, noise = _chances(real)
    shared = real.filter(pl.col("size") > 1)
    rows = int(shared["count"].sum())
    exceptions = int(shared.filter(~pl.col("leads"))["count"].sum())
    commonest = (
        shared.group_by("value").agg(pl.col("count").sum())["count"].to_numpy().max(initial=0)
    )
    # It must explain much of what the commonest value leaves open, beyond what chance could.
    unexplained = (exceptions + 1) / (rows - commonest + 0.5)
    lawfulness = (1 - mixed) ** 2 / (1 + (noise / MOST_NOISE) ** 4) / (1 + (unexplained / 0.3) ** 4)
    slips = int(tally.filter("slip")["count"].sum())
    found = pl.DataFrame()
    if lawfulness >= LEAST_LAWFULNESS:
        found = _claims(grid, determinants, column, cells, tally, real, lawfulness)
    return Dependency(determinants, column, rows, exceptions + slips, lawfulness, found)


def _tally(grid: Grid, cells: pl.DataFrame, column: int) -> pl.DataFrame:
    """The `count` of each value in each group, whether it `leads`, and whether it is a `slip`."""
    counts, texts = grid.counts(column), grid.texts[column]
    tally = cells.group_by("group", "value").agg(count=pl.len().cast(pl.Int64))
    tally = tally.with_columns(overall=counts[tally["value"].to_numpy()])
    tally = tally.sort("group", "count", "overall", "value", descending=[False, True, True, False])
    tally = tally.with_columns(
        leader=pl.col("value").first().over("group"),
        lead=pl.col("count").first().over("group"),
        size=pl.col("count").sum().over("group"),
    ).with_columns(leads=pl.col("value") == pl.col("leader"))
    established = tally.filter("leads", pl.col("count") > 1)["value"].implode()
    rarer = 3 * tally["overall"].to_numpy() <= counts[tally["leader"].to_numpy()] + 1
    possible = np.flatnonzero(
        rarer & ~(tally["leads"] | tally["value"].is_in(established)).to_numpy()
    )
    slip = np.zeros(len(tally), bool)
    slip[possible] = (
        count_slips(*(texts.gather(tally[c].gather(possible)) for c in ("value", "leader")))
        <= MOST_SLIPS
    )
    return tally.with_columns(slip=slip).with_columns(
        slips=(pl.col("count") * pl.col("slip")).sum().over("group")
    )


def _chances(tally: pl.DataFrame) -> tuple[pl.DataFrame, float, float]:
    """By EM: the `chance` that a group is pure with each value, the mixed share and the noise."""
    group = np.unique(tally["group"].to_numpy(), return_inverse=True)[1]
    count, size = tally["count"].to_numpy(), tally["size"].to_numpy()
    share = tally["overall"].to_numpy() / max(1, count.sum())
    sizes = np.bincount(group, count)
    # A Dirichlet-multinomial with concentration 1, against the same values drawn independently.
    drawn = count * np.log(share)
    if_mixed = np.bincount(group, special.gammaln(share + count) - special.gammaln(share) - drawn)
    if_mixed = if_mixed - special.gammaln(1 + sizes)
    mixed, noise = 0.2, 0.02
    telling = sizes > 1
    for _ in range(30):
        kept = count * np.log((1 - noise) / share + noise) + (size - count) * np.log(noise)
        pure, impure = np.log(share * (1 - mixed)) + kept, if_mixed + np.log(mixed)
        top = impure.copy()
        np.maximum.at(top, group, pure)
        chance, rest = np.exp(pure - top[group]), np.exp(impure - top)
        totals = np.bincount(group, chance) + rest
        chance /= totals[group]
        mixed = ((rest / totals)[telling].sum() + 0.5) / (telling.sum() + 2)
        weights = chance * telling[group]
        noise = (weights @ (size - count) + 0.1) / (weights @ size + 10)
    return tally.with_columns(chance=chance), float(mixed), float(noise)


def _claims(
    grid: Grid,
    determinants: tuple[int, ...],
    column: int,
    cells: pl.DataFrame,
    tally: pl.DataFrame,
    real: pl.DataFrame,
    lawfulness: float,
) -> pl.DataFrame:
    """For each cell of a group of several: that it should be the group's value."""
    cells = (
        cells.join(
            real.filter("leads").select("group", "leader", "lead", "size", "chance"), "group"
        )
        .join(tally.select("group", "value", "slip", "count"), ["group", "value"], how="left")
        .filter((pl.col("size") > 1) | (pl.col("value") == EMPTY))
    )
    differs = (cells["value"] != cells["leader"]).to_numpy()
    chance = cells["chance"].to_numpy().clip(max=0.999) * lawfulness
    lead, count = cells["lead"].to_numpy(), cells["count"].fill_null(1).to_numpy()
    odds = chance / (1 - chance)
    odds = np.where(
        cells["slip"].fill_null(False), odds * np.minimum(SLIP_ODDS, lead / count), odds
    )
    cells = cells.with_columns(odds=odds)
    rows = cells["row"].to_numpy()
    cells = cells.filter(~(differs & grid.systematic(rows, differs, {column, *determinants})))
    broken = cells.filter(pl.col("value") != pl.col("leader"))
    at = broken["row"].to_numpy()
    given = [f"{grid.names[d]} " + grid.quoted(d, grid.codes[at, d]) for d in determinants]
    others = broken["size"] - (broken["value"] != EMPTY).cast(pl.Int64)
    reasons = broken.select(
        "row",
        reason=pl.format(
            "{} of the {} other rows with {} have {}",
            "lead",
            others,
            pl.concat_str(given, separator=" and "),
            grid.quoted(column, broken["leader"].to_numpy()),
        ),
    )
    cells = cells.join(reasons, "row", how="left").rename({"leader": "suggestion"})
    return claims(
        column, determinants, **cells.select("row", "suggestion", "odds", "reason").to_dict()
    )
