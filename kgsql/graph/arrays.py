"""Sorted arrays and ranges within them, of which the graph's indexes are made."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def find(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Whether each wanted value is in the sorted array, and where."""
    if not len(ordered):
        return np.zeros(wanted.shape, bool), np.zeros(wanted.shape, np.int64)
    at = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return ordered[at] == wanted, at


def look_up(keys: Array, values: Array, wanted: Array) -> Array:
    """The value of each wanted key among the sorted ones, or 0."""
    found, at = find(keys, wanted)
    return np.where(found, values[at], 0) if len(keys) else np.zeros(wanted.shape, values.dtype)


def expand(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Every position in the ranges, and the range that it belongs to."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners], owners


def offsets_of(groups: Array, count: int) -> Array:
    """Where each group starts, and the last one ends, once the rows are sorted by group."""
    return np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])


def in_slices(items: Array, size: int) -> list[Array]:
    return [items[start : start + size] for start in range(0, len(items), size)]
