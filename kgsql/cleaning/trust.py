"""Tables in which several sources report on the same things, and disagree.

A source is trusted as far as it agrees with what is likely true (Dawid and Skene 1979), and
sources that copy each other share one vote (Dong, Berti-Equille and Srivastava 2009).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from kgsql.cleaning.dependencies import Dependency, agreement, chance_agreement
from kgsql.cleaning.grid import EMPTY, Array, Grid, claims

FEWEST_SOURCES, MOST_SOURCES, FEWEST_SUBJECTS = 3, 200, 10
LEAST_AGREEMENT = 0.25  # Beyond chance, in every column that reports something.
LEAST_SPREAD = 3  # The variance of the sources' accuracies, over what chance would give.
WRONG_VALUES = 5  # The ways in which a report is usually wrong.
FIRST_HAND_ACCURACY = 0.98
COPYING = 8  # Two sources are copies to the degree of their agreement, raised to this power.


@dataclass(frozen=True)
class Reports:
    subject: int
    source: int
    columns: tuple[int, ...]


def find_reports(grid: Grid) -> Reports | None:
    """Each source speaks once of each subject, and all else in a row is about the subject."""
    rows, chance = len(grid.codes), chance_agreement(grid)
    varied = [c for c, texts in enumerate(grid.texts) if 1 < len(texts) < 0.9 * rows]
    # A column that goes by years or days holds history, in which values may change.
    sources = [
        c
        for c in varied
        if FEWEST_SOURCES <= len(grid.texts[c]) <= MOST_SOURCES
        and grid.texts[c].str.contains(r"^[\d\W]*[QT]?[\d\W]+$").sum() < len(grid.texts[c]) / 2
    ]
    subjects = [c for c in varied if FEWEST_SUBJECTS <= len(grid.texts[c]) <= rows / FEWEST_SOURCES]
    for subject in subjects:
        agreed, _ = agreement(grid, grid.groups([subject]))
        told = (agreed - chance) / (1.001 - chance) >= LEAST_AGREEMENT
        rest = [c for c in varied if not told[c]]
        if len(rest) == 1:
            (source,) = rest
            pairs = grid.groups([subject, source])
            once = (pairs != EMPTY).all() and pairs.max() + 1 >= 0.98 * rows
            columns = tuple(c for c in varied if c not in (subject, source))
            reports = Reports(subject, source, columns)
            if source in sources and once and _sources_differ(grid, reports, chance):
                return reports
    return None


def _sources_differ(grid: Grid, reports: Reports, chance: Array) -> bool:
    """In how often they are with the majority, and not in what they tend to say.

    Otherwise they are merely a second dimension, as the products are in a table of shops.
    """
    sources = grid.codes[:, reports.source]
    agreed, _ = agreement(grid, sources)
    spreads = []
    for column in reports.columns:
        if (agreed[column] - chance[column]) / (1.001 - chance[column]) > LEAST_AGREEMENT / 2:
            return False
        ends = {"subject": grid.codes[:, reports.subject], "value": grid.codes[:, column]}
        told = pl.DataFrame(ends | {"source": sources}).filter(pl.col("value") != EMPTY)
        told = told.with_columns(backers=pl.len().over("subject", "value"))
        told = told.with_columns(right=pl.col("backers") == pl.col("backers").max().over("subject"))
        share, made = (
            told.group_by("source").agg(pl.mean("right"), pl.len()).drop("source").to_numpy().T
        )
        usual = np.average(share, weights=made)
        spreads.append(np.mean(made * (share - usual) ** 2) / (usual * (1 - usual) + 1e-9))
    return max(spreads, default=0) > LEAST_SPREAD


def weigh_reports(grid: Grid, reports: Reports) -> list[Dependency]:
    subject, source = grid.codes[:, reports.subject], grid.codes[:, reports.source]
    named = _names_its_source(grid, reports)
    return [_weigh(grid, reports, column, subject, source, named) for column in reports.columns]


def _names_its_source(grid: Grid, reports: Reports) -> Array:
    """What bears a source's name, as a product bears its maker's, is known to it at first hand."""
    subject, source = (
        " "
        + grid.texts[c].str.to_lowercase().str.replace_all(r"[\W_]+", " ").gather(grid.codes[:, c])
        + " "
        for c in (reports.subject, reports.source)
    )
    both = pl.DataFrame({"subject": subject, "source": source})
    return both.select(pl.col("subject").str.starts_with(pl.col("source"))).to_series().to_numpy()


def _weigh(
    grid: Grid, reports: Reports, column: int, subjects: Array, sources: Array, named: Array
) -> Dependency:
    values = grid.codes[:, column]
    told = values != EMPTY
    subject, source, first_hand = subjects[told], sources[told], named[told]
    bare = _undecorated(grid.texts[column], subject, values[told])
    pairs, claim = np.unique(np.stack([subject, bare]), axis=1, return_inverse=True)
    votes = _own_votes(claim, subject, source, len(grid.texts[reports.source]))
    # Where some reports are first-hand, the other sources are judged by those alone.
    judged = (
        np.isin(subject, subject[first_hand]) if first_hand.any() else np.ones(len(claim), bool)
    )
    accuracy = np.full(len(claim), 0.3 if first_hand.any() else 0.7)
    for _ in range(10):
        accuracy[first_hand] = FIRST_HAND_ACCURACY
        weights = np.log(WRONG_VALUES * accuracy / (1 - accuracy)).clip(0)
        support = np.exp(np.bincount(claim, np.where(first_hand, 1, votes) * weights).clip(max=200))
        chance = support / (np.bincount(pairs[0], support)[pairs[0]] + 1)
        right, made = np.bincount(source, chance[claim] * judged), np.bincount(source, judged)
        accuracy = ((right + 1) / (made + 2))[source]

    best = pl.DataFrame(
        {
            "subject": pairs[0],
            "suggestion": pairs[1],
            "chance": chance,
            "backers": np.bincount(claim),
        }
    ).with_columns(reports=pl.col("backers").sum().over("subject"))
    trusted = pl.DataFrame({"claim": claim, "source": source, "accuracy": accuracy + first_hand})
    trusted = trusted.sort("claim", "accuracy", "source").unique(
        "claim", keep="last", maintain_order=True
    )
    best = (
        best.with_columns(by=trusted["source"])
        .sort("chance", "suggestion")
        .unique("subject", keep="last")
    )
    cells = pl.DataFrame({"subject": subjects, "value": values}).with_row_index("row")
    cells = cells.join(best.cast({"subject": cells["subject"].dtype}), "subject")
    reason = pl.format(
        "{} of the {} reports on {} say {}, and the most reliable of them is by {}",
        "backers",
        "reports",
        grid.quoted(reports.subject, cells["subject"].to_numpy()),
        grid.quoted(column, cells["suggestion"].to_numpy()),
        grid.quoted(reports.source, cells["by"].to_numpy()),
    )
    likely = pl.col("chance").clip(upper_bound=0.99)
    found = cells.select("row", "suggestion", odds=likely / (1 - likely), reason=reason)
    exceptions = int(((cells["value"] != cells["suggestion"]) & (cells["value"] != EMPTY)).sum())
    determinants = (reports.subject,)
    return Dependency(
        determinants,
        column,
        int(told.sum()),
        exceptions,
        1.0,
        claims(column, (), **found.to_dict()),
    )


def _undecorated(texts: pl.Series, subjects: Array, values: Array) -> Array:
    """ "9:10 (estimated)" speaks for "9:10", if another source reports that."""
    made = pl.DataFrame({"subject": subjects, "value": values})
    distinct = made.unique()
    distinct = distinct.with_columns(text=texts.gather(distinct["value"]))
    text, part = pl.col("text"), pl.col("text_right")
    parts = (
        distinct.join(distinct, "subject")
        .filter(text.str.starts_with(part + " ") | text.str.ends_with(" " + part))
        .group_by("subject", "value")
        .agg(pl.col("value_right").sort_by(part.str.len_chars(), part).first())
    )
    made = made.join(parts, ["subject", "value"], how="left", maintain_order="left")
    return made["value_right"].fill_null(made["value"]).to_numpy()


def _own_votes(claim: Array, subject: Array, source: Array, sources: int) -> Array:
    """For each report: 1 if it is the source's own, and 1 / n if n copies make it."""
    made, covered = (
        np.zeros((at.max(initial=0) + 1, sources), np.float32) for at in (claim, subject)
    )
    made[claim, source] = covered[subject, source] = 1
    alike = ((made.T @ made) / (covered.T @ covered + 1)) ** COPYING
    np.fill_diagonal(alike, 1)
    return 1 / (made @ alike)[claim, source]
