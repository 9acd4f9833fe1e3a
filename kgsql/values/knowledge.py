"""The known facts and values, as sparse matrices over the entities."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Matrix = Any  # A `scipy.sparse.csr_array`.


@dataclass(frozen=True)
class Knowledge:
    """Entities are numbered from 0. They and `relation_names` follow the order of the names."""

    facts: pl.DataFrame  # `head`, `relation`, `tail`
    values: pl.DataFrame  # `entity`, `attribute`, `text`, and `number`, in which a date is seconds.
    words: pl.Series  # For each entity, a name that is worth reading, or null.
    names: pl.Series  # For each entity, what a reason calls it.
    relation_names: Mapping[int, str]
    dates: frozenset[int] = frozenset()  # The attributes whose numbers are dates.

    @property
    def entities(self) -> int:
        return len(self.names)

    @cached_property
    def pairs(self) -> dict[int, tuple[Array, Array]]:
        """The heads and the tails of each relation."""
        groups = self._in_order(self.facts, "relation").items()
        return {key: (group["head"].to_numpy(), group["tail"].to_numpy()) for key, group in groups}

    @cached_property
    def attributes(self) -> dict[int, pl.DataFrame]:
        return self._in_order(self.values, "attribute")

    def _in_order(self, rows: pl.DataFrame, column: str) -> dict[int, pl.DataFrame]:
        groups = rows.partition_by(column, as_dict=True)
        return {key: groups[key,] for key in self.relation_names if (key,) in groups}

    def adjacency(self, relation: int, backward: bool) -> Matrix:
        heads, tails = self.pairs[relation][:: -1 if backward else 1]
        return incidence(heads, tails, (self.entities, self.entities))


def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    """How often each pair is given."""
    at = (np.asarray(rows, np.int32), np.asarray(columns, np.int32))
    return sparse.csr_array((np.ones(len(rows), np.float32), at), shape=shape)


def row_of_each(matrix: Matrix) -> Array:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def scale_rows(matrix: Matrix, factors: Array) -> Matrix:
    scaled = sparse.csr_array(sparse.diags_array(factors.astype(np.float32)) @ matrix)
    scaled.eliminate_zeros()
    return scaled


def largest_in_rows(matrix: Matrix, count: int) -> Matrix:
    """Only the largest entries of each row."""
    matrix = sparse.csr_array(matrix).sorted_indices()
    rows = row_of_each(matrix)
    order = np.lexsort((-matrix.data, rows))
    kept = order[np.arange(len(rows)) - matrix.indptr[rows] < count]
    return sparse.csr_array((matrix.data[kept], (rows[kept], matrix.indices[kept])), matrix.shape)
