"""Following many path rules at once from one entity, as a compiled kernel.

Rules that begin alike share the work through a trie. The kernel measures rules when they are mined,
and applies them when facts are scored.
"""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np

from kgsql.store.graph import Array, Edges

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# Paths held at once from one entity. A rule that needs more is passed over for that entity.
ROOM = 2_000_000
MAX_DEPTH = 17


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def in_threads(
    job: Callable[[Any], T], items: Sequence[Any], threads: int, deadline: float = math.inf
) -> list[T]:
    """The result for each item. After the deadline no job starts, except the first."""
    if len(items) == 1:
        return [job(items[0])]

    def in_time(number: int) -> T | None:
        return None if number and time.monotonic() > deadline else job(items[number])

    pool = ThreadPoolExecutor(threads)
    try:
        return [done for done in pool.map(in_time, range(len(items))) if done is not None]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # So that Ctrl-C need not wait.


class Trie(NamedTuple):
    """The prefixes of path rules, in depth-first order."""

    steps: Array
    depths: Array
    distinct: Array  # Whether the entities on the path must differ.
    skips: Array  # The first node that is not below this one.
    rules: Array  # The rule that ends here, or -1.

    @staticmethod
    def of(paths: Sequence[tuple[bool, Sequence[int]]], rules: Sequence[int]) -> "Trie":
        """Each path is whether its entities must differ, and its steps."""
        ends = {
            (distinct, *steps): rule for (distinct, steps), rule in zip(paths, rules, strict=True)
        }
        nodes = sorted({end[:length] for end in ends for length in range(2, len(end) + 1)})
        skips, above = [len(nodes)] * len(nodes), list[int]()
        for position, node in enumerate(nodes):
            while above and len(nodes[above[-1]]) >= len(node):
                skips[above.pop()] = position
            above.append(position)
        columns = (
            [node[-1] for node in nodes],
            [len(node) - 1 for node in nodes],
            [node[0] for node in nodes],
            skips,
            [ends.get(node, -1) for node in nodes],
        )
        return Trie(*(np.array(column, np.int32) for column in columns))


class Scratch(NamedTuple):
    """One thread's working memory. Pages that are never touched cost nothing."""

    ends: Array  # The last entity of each path.
    parents: Array  # The path that it extends.
    closeness: Array
    places: Array  # For each entity, where it last stood among the arrivals.
    arrivals: Array  # Rows of rule, entity and number of paths.
    arrival_closeness: Array

    @staticmethod
    def of(entities: int) -> "Scratch":
        return Scratch(
            np.empty(ROOM, np.int32),
            np.empty(ROOM, np.int32),
            np.empty(ROOM, np.float32),
            np.zeros(entities, np.int32),
            np.empty((2 * ROOM, 3), np.int32),
            np.empty(2 * ROOM, np.float32),
        )


@kernel
def first_at_least(values: Array, low: int, high: int, wanted: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def fan(edges: Edges, entity: int, step: int) -> tuple[int, int]:
    """The range of the entity's edges along the step."""
    last = edges.offsets[entity + 1]
    first = first_at_least(edges.steps, edges.offsets[entity], last, step)
    return first, first_at_least(edges.steps, first, last, step + 1)


@kernel
def walk(edges: Edges, trie: Trie, start: int, scratch: Scratch, credit: Array, cost: float) -> int:
    """Write each entity that each rule reaches into `scratch.arrivals`, and return their number.

    A path's closeness falls with the degrees of the entities inside it. Each path takes `cost`
    from its node's `credit`, and a node with no credit left is passed over.
    """
    offsets, steps, targets = edges.offsets, edges.steps, edges.targets
    ends, parents, closeness, places, arrivals, arrival_closeness = scratch
    ends[0], parents[0], closeness[0] = start, -1, 1.0
    bounds = np.zeros(MAX_DEPTH + 1, np.int64)  # Paths of depth d end at bounds[d + 1].
    bounds[1] = 1
    node = arrived = 0
    while node < len(trie.steps):
        depth, step, distinct = trie.depths[node], trie.steps[node], trie.distinct[node]
        first = held = bounds[depth]
        for path in range(bounds[depth - 1], first if credit[node] > 0 else 0):
            entity = ends[path]
            last = offsets[entity + 1]
            edge = first_at_least(steps, offsets[entity], last, step)
            if edge == last or steps[edge] != step:
                continue
            close = closeness[path] / (np.sqrt(last - offsets[entity]) if depth > 1 else 1.0)
            while edge < last and steps[edge] == step and held < ROOM:
                target, before = targets[edge], path if distinct else -1
                while before >= 0 and ends[before] != target:
                    before = parents[before]
                if before < 0:
                    ends[held], parents[held], closeness[held] = target, path, close
                    held += 1
                edge += 1
        credit[node] -= cost * (held - first)
        if held in (first, ROOM) or arrived > ROOM:
            node = trie.skips[node]
            continue
        bounds[depth + 1] = held
        rule, earlier = trie.rules[node], arrived
        for path in range(first, held if rule >= 0 else 0):
            target = ends[path]
            place = places[target]
            if not (earlier <= place < arrived and arrivals[place, 1] == target):
                place = places[target] = arrived
                arrivals[place, 0], arrivals[place, 1], arrivals[place, 2] = rule, target, 0
                arrival_closeness[place] = 0
                arrived += 1
            arrivals[place, 2] += 1
            arrival_closeness[place] += closeness[path]
        node += 1
    return arrived
