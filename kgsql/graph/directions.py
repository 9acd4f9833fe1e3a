"""Directed relations: a relation read forward, from head to tail, or backward.

A *question* is an entity and a directed relation. These functions take single numbers and whole
columns alike: of NumPy, PyTorch or polars.
"""

from typing import Any, TypeVar

T = TypeVar("T")

FORWARD, BACKWARD = slice(0, None, 2), slice(1, None, 2)  # Of an array by directed relation.


def direct(relation: Any, backward: Any = False) -> Any:
    return 2 * relation + backward


def directed_count(relations: int) -> int:
    return 2 * relations


def relation_of(directed: Any) -> Any:
    return directed // 2


def is_backward(directed: Any) -> Any:
    return directed % 2 == 1


def reverse(directed: Any) -> Any:
    return directed ^ 1


def oriented(directed: int, first: T, second: T) -> tuple[T, T]:
    """Head and tail as entity and answer, or entity and answer as head and tail."""
    return (second, first) if is_backward(directed) else (first, second)


def asks_backward(heads: Any, tails: Any) -> Any:
    """Whether the tail is a relation's more functional end, given its distinct heads and tails."""
    return tails > heads
