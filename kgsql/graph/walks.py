"""Following many path rules at once from one entity, as a compiled kernel.

Rules that begin alike share the work through a trie. The kernel measures rules when they are mined,
and applies them when facts are scored.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgsql.graph.arrays import Array
from kgsql.graph.graph import Edges
from kgsql.graph.kernels import kernel

# Paths held at once from one entity. A rule that needs more is passed over for that entity.
MOST_PATHS = 2_000_000
MAX_DEPTH = 17
LONG = 4  # Hops.


class Trie(NamedTuple):
    """The prefixes of path rules, in depth-first order."""

    directed: Array
    depths: Array
    distinct: Array  # Whether the entities on the path must differ.
    skips: Array  # The first node that is not below this one.
    rules: Array  # The rule that ends here, or -1.

    @staticmethod
    def of(paths: Sequence[tuple[bool, Sequence[int]]], rules: Sequence[int]) -> "Trie":
        """Each path is whether its entities must differ, and its directed relations."""
        ends = {
            (distinct, *path): rule for (distinct, path), rule in zip(paths, rules, strict=True)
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
    truths: Array  # Of the least true fact on the path.
    places: Array  # For each entity, where it last stood among the arrivals.
    arrivals: Array  # Rows of rule, entity and number of paths.
    arrival_closeness: Array
    arrival_truths: Array  # Of the truest path.

    @staticmethod
    def of(entities: int) -> "Scratch":
        return Scratch(
            np.empty(MOST_PATHS, np.int32),
            np.empty(MOST_PATHS, np.int32),
            np.empty(MOST_PATHS, np.float32),
            np.empty(MOST_PATHS, np.float32),
            np.zeros(entities, np.int32),
            np.empty((2 * MOST_PATHS, 3), np.int32),
            np.empty(2 * MOST_PATHS, np.float32),
            np.empty(2 * MOST_PATHS, np.float32),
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
def answer_range(edges: Edges, entity: int, directed: int) -> tuple[int, int]:
    """Where the question's answers lie among the edges."""
    last = edges.offsets[entity + 1]
    first = first_at_least(edges.directed, edges.offsets[entity], last, directed)
    return first, first_at_least(edges.directed, first, last, directed + 1)


@kernel
def walk(
    edges: Edges,
    trie: Trie,
    start: int,
    scratch: Scratch,
    credit: Array,
    cost: float,
    most_long: int = MOST_PATHS,
) -> int:
    """Write each entity that each rule reaches into `scratch.arrivals`, and return their number.

    A path's closeness falls with the degrees of the entities inside it. Each path takes `cost`
    from its node's `credit`, and a node with no credit left is passed over. So is one that
    is `LONG` and has `most_long` paths or more, and all below any such node past the first hop.
    """
    offsets, directed, targets = edges.offsets, edges.directed, edges.targets
    ends, parents, closeness, truths, places, arrivals, arrival_closeness, arrival_truths = scratch
    ends[0], parents[0], closeness[0], truths[0] = start, -1, 1.0, 1.0
    partly_true = len(edges.truths) > 0
    bounds = np.zeros(MAX_DEPTH + 1, np.int64)  # Paths of depth d end at bounds[d + 1].
    bounds[1] = 1
    node = arrived = 0
    while node < len(trie.directed):
        depth, wanted, distinct = trie.depths[node], trie.directed[node], trie.distinct[node]
        first = held = bounds[depth]
        most = min(first + most_long, MOST_PATHS) if depth >= LONG else MOST_PATHS
        for path in range(bounds[depth - 1], first if credit[node] > 0 else 0):
            if held == most:
                break
            entity = ends[path]
            last = offsets[entity + 1]
            edge = first_at_least(directed, offsets[entity], last, wanted)
            if edge == last or directed[edge] != wanted:
                continue
            close = closeness[path] / (np.sqrt(last - offsets[entity]) if depth > 1 else 1.0)
            while edge < last and directed[edge] == wanted and held < most:
                target, before = targets[edge], path if distinct else -1
                while before >= 0 and ends[before] != target:
                    before = parents[before]
                if before < 0:
                    ends[held], parents[held], closeness[held] = target, path, close
                    if partly_true:
                        truths[held] = min(truths[path], edges.truths[edge])
                    held += 1
                edge += 1
        credit[node] -= cost * (held - first)
        if held in (first, most) or arrived > MOST_PATHS:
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
                arrival_closeness[place], arrival_truths[place] = 0, 0 if partly_true else 1
                arrived += 1
            arrivals[place, 2] += 1
            arrival_closeness[place] += closeness[path]
            if partly_true:
                arrival_truths[place] = max(arrival_truths[place], truths[path])
        node = trie.skips[node] if depth > 1 and held - first >= most_long else node + 1
    return arrived
