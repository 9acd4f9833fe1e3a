"""Weighing what speaks for and against each cell."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgsql.cleaning import spelling, trust
from kgsql.cleaning.dependencies import Dependency, find_dependencies
from kgsql.cleaning.grid import CLAIMS, EMPTY, Grid
from kgsql.progress import track

CELL = ("row", "column")


@dataclass(frozen=True)
class Findings:
    cells: pl.DataFrame  # `row`, `column`, `suggestion`, `probability` and `reason`.
    dependencies: list[Dependency]


def find_suspects(table: pl.DataFrame, spelt: Collection[str]) -> Findings:
    """The cells that are likelier wrong than right. Typos are looked for in the `spelt` columns."""
    grid = Grid.of(table)
    reports = trust.find_reports(grid)
    dependencies = trust.weigh_reports(grid, reports) if reports else find_dependencies(grid)
    reported = (reports.source, *reports.columns) if reports else ()
    columns = [c for c, name in enumerate(grid.names) if name in spelt and c not in reported]
    typos = [spelling.typos(grid, column) for column in track(columns, "looking for typos")]
    claims = pl.concat([CLAIMS.to_frame(), *typos, *(d.claims for d in dependencies)])
    own = grid.codes[claims["row"].to_numpy(), claims["column"].to_numpy()]
    claims = claims.with_columns(agrees=claims["suggestion"] == own, empty=own == EMPTY)
    claims = claims.filter(~pl.col("agrees").all().over(CELL))
    doubts = _weighed(claims)
    cells = _weighed(_blaming_one(claims, doubts)).filter(pl.col("odds") > 1)
    suggestions = np.empty(len(cells), object)
    for column, texts in enumerate(grid.texts):
        here = (cells["column"] == column).to_numpy()
        suggestions[here] = texts.gather(cells["suggestion"].filter(here))
    found = cells.select(
        *CELL,
        suggestion=pl.Series(suggestions.tolist(), dtype=pl.String),
        probability=pl.col("odds") / (1 + pl.col("odds")),
        reason="reason",
    )
    return Findings(found.sort(CELL), dependencies)


def _weighed(claims: pl.DataFrame) -> pl.DataFrame:
    """For each doubted cell: the `odds` that it is wrong, and its best suggestion.

    Dependencies overlap, so each further argument for a value counts half as much as the last.
    """
    odds = pl.col("odds")
    ranked = claims.sort("odds", "reason", descending=True)
    values = ranked.group_by(*CELL, "suggestion", maintain_order=True).agg(
        (odds.log1p() * 0.5 ** pl.int_range(pl.len())).sum().exp() - 1,
        pl.col("agrees", "reason").first(),
    )
    for_it = (odds * pl.col("agrees")).sum().over(CELL)
    return (
        values.with_columns(for_it=for_it)
        .filter(~pl.col("agrees"))
        .sort("odds", "suggestion", descending=True)
        .group_by(CELL)
        .agg(pl.col("suggestion", "reason").first(), odds.sum() / (1 + pl.col("for_it").first()))
    )


def _blaming_one(claims: pl.DataFrame, doubts: pl.DataFrame) -> pl.DataFrame:
    """If a zip and a city do not go together, one wrong cell explains it, and not two."""
    claims = claims.with_row_index("claim")
    premises = claims.select("claim", "row", column="because").explode("column").join(doubts, CELL)
    doubted = premises.group_by("claim").agg(doubt=pl.col("odds").sum())
    claims = claims.join(doubted, "claim", how="left")
    return claims.with_columns(pl.col("odds") / (1 + pl.col("doubt").fill_null(0)))
