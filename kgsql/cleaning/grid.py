"""A table as integers, and what speaks for or against its cells."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
EMPTY = -1
FEWEST_FOR_A_PATTERN = 4
# The `odds` that a cell should be `suggestion`, by one argument. It may be the cell's own value.
# `because` holds the columns whose cells the argument takes to be right.
CLAIMS = pl.Schema(
    {
        "row": pl.Int64(),
        "column": pl.Int64(),
        "suggestion": pl.Int64(),
        "odds": pl.Float64(),
        "because": pl.List(pl.Int64),
        "reason": pl.String(),
    }
)


@dataclass(frozen=True)
class Grid:
    names: Sequence[str]
    codes: Array  # (rows, columns): each cell's place among its column's `texts`, or `EMPTY`.
    texts: Sequence[pl.Series]

    @staticmethod
    def of(table: pl.DataFrame) -> Grid:
        codes = table.select((pl.all().rank("dense").cast(pl.Int32) - 1).fill_null(EMPTY))
        texts = [column.drop_nulls().unique().sort() for column in table]
        return Grid(table.columns, codes.to_numpy(order="fortran"), texts)

    def counts(self, column: int) -> Array:
        cells = self.codes[:, column]
        return np.bincount(cells[cells != EMPTY], minlength=len(self.texts[column]))

    def groups(self, columns: Sequence[int]) -> Array:
        """One number for the rows that agree in these columns. `EMPTY` if a cell of them is."""
        if len(columns) == 1:
            return self.codes[:, columns[0]]
        cells = self.codes[:, columns]
        joined = np.ravel_multi_index(cells.clip(0).T, [len(self.texts[c]) + 1 for c in columns])
        return np.where((cells == EMPTY).any(1), EMPTY, np.unique(joined, return_inverse=True)[1])

    def systematic(self, rows: Array, odd: Array, involved: set[int]) -> Array:
        """Errors are scattered. If nearly all rows with some third value are odd, it is why."""
        explained = np.zeros(len(rows), bool)
        filled = (self.codes[:, sorted(involved)][rows] != EMPTY).all(1)
        if (odd & filled).sum() >= FEWEST_FOR_A_PATTERN:
            for other in set(range(len(self.names))) - involved:
                values = self.codes[rows, other] + 1
                held, broken = np.bincount(values, filled), np.bincount(values, odd & filled)
                explained |= ((broken >= FEWEST_FOR_A_PATTERN) & (broken >= 0.7 * held))[values]
        return explained & filled

    def quoted(self, column: int, codes: Array) -> pl.Series:
        return '"' + self.texts[column].gather(codes).str.head(60) + '"'


def claims(column: int, because: Sequence[int], **columns: Any) -> pl.DataFrame:
    fixed = {"column": pl.lit(column), "because": pl.lit(list(because), pl.List(pl.Int64))}
    return pl.DataFrame(columns).with_columns(**fixed).select(CLAIMS.names()).cast(CLAIMS)
