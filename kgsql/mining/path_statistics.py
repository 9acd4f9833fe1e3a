"""Counting path rules by following them from entities in random order.

A rule is followed until it has cost a fixed amount of work, and its counts are then scaled up. So
the rules that reach few entities, which are the confident ones, are counted in full.
"""

from typing import NamedTuple

import numpy as np

from kgsql.graph.arrays import Array, find
from kgsql.graph.directions import direct, reverse
from kgsql.graph.graph import Edges, Graph
from kgsql.graph.kernels import kernel
from kgsql.graph.walks import Scratch, Trie, answer_range, walk
from kgsql.rules.statistics import COUNTS

STARTS_MEASURED = 3000
FIRST_STARTS = 32  # Every rule is followed from so many. Their number then doubles.
PATHS_FOLLOWED = 8000  # By one rule, from each end of its relation.
PATHS_FOR_A_FACT = 60  # A rule with more paths than this for each fact of its relation is dropped,
PATHS_ALLOWED = 30_000  # ... beyond these.


class Starts(NamedTuple):
    entities: Array
    weights: Array  # How many entities each stands for.

    @staticmethod
    def among(graph: Graph, entities: Array, random: np.random.Generator) -> "Starts":
        """Hubs weigh most in the totals, so they are the likeliest to be measured."""
        chances = np.ones(len(entities))
        if len(entities) > STARTS_MEASURED:
            chances = np.sqrt(graph.degrees[entities])
            chances = (chances * STARTS_MEASURED / chances.sum()).clip(max=1)
        chosen = random.permutation(np.flatnonzero(random.random(len(entities)) < chances))
        return Starts(entities[chosen].astype(np.int32), 1 / chances[chosen])


class Counts(NamedTuple):
    """For each rule, from one set of starts."""

    support: Array
    pairs: Array
    paths: Array  # On the way to the rule's end, where they are most.
    share: Array  # Of all those entities, the share that the rule was followed from.


class PathCounter:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.anywhere = Starts.among(graph, np.flatnonzero(graph.degrees), np.random.default_rng(0))
        self.from_everywhere = bool((self.anywhere.weights == 1).all())
        graph.subjects(0)  # Its index is built before the threads share it.

    def measure(
        self, relation: int, paths: list[list[int]], random: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Which paths are worth keeping, their `COUNTS`, and whether those are estimates."""
        if not paths:
            return np.zeros(0, bool), np.zeros((0, len(COUNTS)), np.int64), np.zeros(0, bool)
        graph, scratch = self.graph, Scratch.of(self.graph.entities)
        forward, backward = direct(relation), direct(relation, True)
        limit = PATHS_FOR_A_FACT * graph.relation_sizes[relation] + PATHS_ALLOWED
        reversed_paths = [[reverse(hop) for hop in reversed(path)] for path in paths]
        ahead, behind = (
            Trie.of([(True, path) for path in each], range(len(paths)))
            for each in (paths, reversed_paths)
        )
        heads, tails = graph.subjects(forward)[0], graph.subjects(backward)[0]
        is_other = ~find(heads, self.anywhere.entities)[0]
        others = Starts(*(column[is_other] for column in self.anywhere))

        def follow(trie: Trie, directed: int, starts: Starts, kept: Array, work: float) -> Counts:
            return _follow(graph.edges, trie, directed, starts, kept, work, limit, scratch)

        kept = np.ones(len(paths), bool)
        rest = follow(ahead, forward, others, kept, PATHS_FOLLOWED / 4)
        kept &= rest.paths < limit
        by_head = follow(ahead, forward, Starts.among(graph, heads, random), kept, PATHS_FOLLOWED)
        kept &= (by_head.paths + rest.paths < limit) & (by_head.support > 0)
        by_tail = follow(behind, backward, Starts.among(graph, tails, random), kept, PATHS_FOLLOWED)
        kept &= (by_tail.paths < limit) & (by_tail.support > 0)
        rest, by_head, by_tail = (Counts(*(c[kept] for c in n)) for n in (rest, by_head, by_tail))

        # Each sample's ratio is surer than its totals, so the two are brought to one support.
        ends = by_head, by_tail
        precisions = [end.share / (1 + 1e-9 - end.share) for end in ends]
        support = np.average([end.support for end in ends], 0, precisions)
        head_body, tail_body = (end.pairs * support / end.support for end in ends)
        body = np.maximum(head_body + rest.pairs, tail_body)
        counts = np.column_stack([support, body, head_body, tail_body]).round().astype(np.int64)
        exact = (rest.share == 1) & (by_head.share == 1) & (by_tail.share == 1)
        return kept, counts, ~(exact & self.from_everywhere)


def _follow(
    edges: Edges,
    trie: Trie,
    directed: int,
    starts: Starts,
    wanted: Array,
    work: float,
    limit: float,
    scratch: Scratch,
) -> Counts:
    """Count the `wanted` rules. Each stops once it has followed `work` paths."""
    nodes, total = len(trie.rules), len(starts.entities)
    ends = np.empty(len(wanted), np.int64)
    ends[trie.rules[trie.rules >= 0]] = np.flatnonzero(trie.rules >= 0)
    totals, paths = np.zeros((2, len(wanted))), np.zeros(len(wanted))
    spent, shares = np.zeros(nodes), np.ones(len(wanted))
    weight = starts.weights.mean() if total else 1.0
    answer_of = np.zeros(len(scratch.places), np.int32)
    going, done = np.flatnonzero(wanted), 0
    while len(going) and done < total:
        rules = np.full(nodes, -1, np.int32)
        rules[ends[going]] = going
        before = np.concatenate([[0], np.cumsum(rules >= 0)])
        given = np.where(before[trie.skips] > before[:-1], limit - spent, 0)  # A rule lies below.
        part = slice(done, min(max(2 * done, FIRST_STARTS), total))
        credit, done = given.copy(), part.stop
        entities, weights = starts.entities[part], starts.weights[part]
        left = trie._replace(rules=rules)
        _count(edges, left, directed, entities, weights, scratch, credit, answer_of, totals)
        spent += given - credit
        sums, most = _along_paths(trie, spent)
        shares[going], paths[going] = done / total, most[ends[going]]
        going = going[(sums[ends[going]] < work * weight) & (paths[going] < limit)]
    support, pairs = totals / shares
    return Counts(support, pairs, paths / shares, shares / weight)


def _along_paths(trie: Trie, values: Array) -> tuple[Array, Array]:
    """For each node, the sum and the largest of its own value and those above it."""
    sums, most = values.copy(), values.copy()
    for depth in range(2, trie.depths.max() + 1):
        above, nodes = (np.flatnonzero(trie.depths == level) for level in (depth - 1, depth))
        parents = above[np.searchsorted(above, nodes) - 1]
        sums[nodes] += sums[parents]
        most[nodes] = np.maximum(most[nodes], most[parents])
    return sums, most


@kernel
def _count(
    edges: Edges,
    trie: Trie,
    directed: int,
    starts: Array,
    weights: Array,
    scratch: Scratch,
    credit: Array,
    answer_of: Array,
    totals: Array,
) -> None:
    """Add to each rule's support and pairs. `answer_of` marks the answers of the start at hand."""
    arrivals, targets = scratch.arrivals, edges.targets
    for n in range(len(starts)):
        start, weight = starts[n], weights[n]
        first, last = answer_range(edges, start, directed)
        for edge in range(first, last):
            answer_of[targets[edge]] = start + 1
        for arrival in range(walk(edges, trie, start, scratch, credit, weight)):
            rule = arrivals[arrival, 0]
            totals[0, rule] += weight * (answer_of[arrivals[arrival, 1]] == start + 1)
            totals[1, rule] += weight
