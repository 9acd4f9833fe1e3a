"""Inner products between the rows of two matrices, for given pairs or for the best ones."""

import numpy as np
from scipy import sparse

from kgsql.graph.arrays import Array
from kgsql.graph.kernels import kernel
from kgsql.values.knowledge import Matrix

Rows = tuple[Array, Array, Array]  # The offsets, columns and values of a matrix.


def row_products(left: Matrix, ones: Array, right: Matrix, others: Array) -> Array:
    """Of `left[ones]` with `right[others]`, row by row. It is fastest if `ones` are sorted."""
    ones, others = ones.astype(np.int32), others.astype(np.int32)
    if isinstance(left, np.ndarray):
        return _dense_products(left, ones, right, others)
    return _row_products(_rows(left), ones, _rows(right), others, left.shape[1])


def best_products(left: Matrix, right: Matrix, count: int, longest: int) -> Matrix:
    """The largest entries in each row of `left @ right`, without the longer rows of `right`."""
    columns, values = _best_products(_rows(left), _rows(right), right.shape[1], count, longest)
    found = values > 0
    offsets = np.concatenate([[0], np.cumsum(found.sum(1))])
    return sparse.csr_array((values[found], columns[found], offsets), (len(found), right.shape[1]))


def _rows(matrix: Matrix) -> Rows:
    """Of fixed types, so that each kernel is compiled once."""
    return (
        np.asarray(matrix.indptr, np.int32),
        np.asarray(matrix.indices, np.int32),
        np.asarray(matrix.data, np.float32),
    )


@kernel
def _dense_products(left: Array, ones: Array, right: Array, others: Array) -> Array:
    products = np.zeros(len(ones), np.float32)
    for pair in range(len(ones)):
        products[pair] = np.dot(left[ones[pair]], right[others[pair]])
    return products


@kernel
def _row_products(left: Rows, ones: Array, right: Rows, others: Array, width: int) -> Array:
    products, spread = np.zeros(len(ones), np.float32), np.zeros(width, np.float32)
    start = end = 0
    for pair in range(len(ones)):
        if not pair or ones[pair] != ones[pair - 1]:
            spread[left[1][start:end]] = 0
            start, end = left[0][ones[pair]], left[0][ones[pair] + 1]
            spread[left[1][start:end]] = left[2][start:end]
        total = np.float32(0)
        for at in range(right[0][others[pair]], right[0][others[pair] + 1]):
            total += spread[right[1][at]] * right[2][at]
        products[pair] = total
    return products


@kernel
def _best_products(
    left: Rows, right: Rows, width: int, count: int, longest: int
) -> tuple[Array, Array]:
    rows = len(left[0]) - 1
    columns, values = np.zeros((rows, count), np.int32), np.zeros((rows, count), np.float32)
    sums, touched = np.zeros(width, np.float32), np.zeros(width + 1, np.int32)
    for row in range(rows):
        size = 0
        for at in range(left[0][row], left[0][row + 1]):
            start, end = right[0][left[1][at]], right[0][left[1][at] + 1]
            for entry in range(start, end if end - start <= longest else start):
                column = right[1][entry]
                touched[size] = column
                size += sums[column] == 0
                sums[column] += left[2][at] * right[2][entry] + 1e-12
        for column in touched[:size]:
            place, total = count, sums[column]
            sums[column] = 0
            while place and values[row, place - 1] < total:
                place -= 1
                if place + 1 < count:
                    values[row, place + 1] = values[row, place]
                    columns[row, place + 1] = columns[row, place]
            if place < count:
                values[row, place], columns[row, place] = total, column
    return columns, values
