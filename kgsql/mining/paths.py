"""Path rules of three or more premises: found between the ends of known facts, then measured."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from kgsql.compiler.shapes import Shape
from kgsql.graph.arrays import Array
from kgsql.graph.directions import is_backward, relation_of
from kgsql.graph.graph import Edges, Graph
from kgsql.graph.kernels import in_threads, kernel
from kgsql.graph.vocabulary import NO_TAIL, row_columns
from kgsql.mining.path_statistics import PathCounter
from kgsql.progress import Deadline
from kgsql.rules.catalog import RuleBatch
from kgsql.rules.statistics import COUNTS
from kgsql.settings import MAX_BODY

SHORTEST = 3  # Shorter ones are closed rules, which are counted exactly.
FACTS_SEARCHED = 60_000  # Over all relations.
PATHS_FROM_AN_END = 120  # Of each length.
RULES_FOR_A_FACT = 0.4  # Of those searched.
SLOTS_FOR_A_FACT = 128  # In the hash table of the paths that are found.
NO_HOP = -1  # It pads a path to `MAX_BODY` hops.

ENTITY, PARENT, HOP, DEPTH, NEXT = range(5)  # The columns of a tree of paths.
FACTS, LAST_FACT, HOPS = range(3)  # Those of the hash table. The hops take the rest of a row.


def affordable_length(graph: Graph) -> int:
    """The longest paths of which an entity has only some thousands."""
    mean_degree = max(2 * len(graph.facts) / graph.entities, 2)
    return min(MAX_BODY, max(SHORTEST, int(math.log(8000, mean_degree))))


def path_rules(
    graph: Graph, relations: Array, longest: int, threads: int, deadline: Deadline
) -> Iterator[RuleBatch]:
    """`relations` are the rows of the binary relations to conclude."""
    sizes = graph.relation_sizes
    searched = np.ceil(FACTS_SEARCHED * np.sqrt(sizes) / np.sqrt(sizes[relations]).sum())
    heads, _, tails = row_columns(graph.facts)
    starts, counter = np.cumsum(sizes) - sizes, PathCounter(graph)

    def mine(relation: int) -> tuple[Array, ...]:
        random = np.random.default_rng(relation)
        facts = starts[relation] + random.permutation(sizes[relation])[: int(searched[relation])]
        paths = _frequent_paths(graph, heads[facts], tails[facts], longest, relation)
        paths = paths[: 20 + int(RULES_FOR_A_FACT * len(facts))]
        hops = [[hop for hop in path if hop != NO_HOP] for path in paths.tolist()]
        kept, counts, sampled = counter.measure(relation, hops, random)
        return np.full(len(counts), relation), paths[kept], counts, sampled

    # The largest come first, so that no thread is left to finish one alone.
    largest_first = relations[np.argsort(-sizes[relations], kind="stable")].tolist()
    found = in_threads(mine, largest_first, threads, deadline)
    yield from _batches(graph, *map(np.concatenate, zip(*found, strict=True)))


def _batches(
    graph: Graph, concluded: Array, paths: Array, counts: Array, sampled: Array
) -> Iterator[RuleBatch]:
    ids = graph.vocabulary.relations[np.column_stack([concluded, relation_of(paths)])]
    forms = np.where(paths == NO_HOP, NO_HOP, is_backward(paths))
    rules = pl.DataFrame(counts, COUNTS, orient="row").with_columns(
        pl.Series("relations", ids.astype(np.int32)).arr.to_list(),
        form=pl.Series(forms),
        sampled=sampled,
        constants=pl.lit([], pl.List(pl.Int32)),
    )
    for batch in rules.partition_by("form"):
        inverses = tuple(bool(form) for form in batch["form"][0] if form != NO_HOP)
        unpadded = pl.col("relations").list.head(1 + len(inverses))
        yield RuleBatch(Shape.path(inverses, True), batch.with_columns(unpadded).drop("form"))


def _frequent_paths(graph: Graph, heads: Array, tails: Array, longest: int, seed: int) -> Array:
    """The hops of the paths that join the ends of several facts, the most promising first."""
    slots = 1 << (1024 + SLOTS_FOR_A_FACT * len(heads)).bit_length() - 1
    table = np.zeros((slots, HOPS + MAX_BODY), np.int32)
    _meet(graph.edges, heads, tails, longest, seed, np.zeros(graph.entities, np.int32), table)
    found = table[table[:, FACTS] > 1]
    paths = found[:, HOPS:]
    # Short paths are fewer, cheaper and surer, so they need less support to be tried.
    merits = found[:, FACTS] / 1.5 ** (paths != NO_HOP).sum(1)
    return paths[np.argsort(-merits, kind="stable")]


@kernel
def _meet(
    edges: Edges, heads: Array, tails: Array, longest: int, seed: int, latest: Array, table: Array
) -> None:
    """Tally the paths on which walks from both ends of a fact meet in the middle.

    `latest` is all 0, and has room for each entity. Once the table is nearly full it takes no new
    path: the facts come in random order, so the frequent ones are in it by then.
    """
    np.random.seed(seed)
    reach = (longest + 1) // 2
    outward = np.zeros((1 + reach * PATHS_FROM_AN_END, 5), np.int32)
    inward = np.zeros((1 + reach * PATHS_FROM_AN_END, 5), np.int32)
    hops = np.zeros(MAX_BODY, np.int32)
    room = len(table) * 3 // 4
    for fact in range(len(heads)):
        outs = _spread(edges, heads[fact], reach, outward)
        ins = _spread(edges, tails[fact], reach, inward)
        for far in range(1, ins):  # Those that end at one entity are chained.
            inward[far, NEXT], latest[inward[far, ENTITY]] = latest[inward[far, ENTITY]], far
        for near in range(1, outs):
            far = latest[outward[near, ENTITY]]
            while far:
                there, back = outward[near, DEPTH], inward[far, DEPTH]
                if (
                    SHORTEST <= there + back <= longest
                    and abs(there - back) <= 1
                    and _joined(outward, near, inward, far, hops)
                ):
                    room -= _tally(table, hops, fact + 1, room)
                far = inward[far, NEXT]
        for far in range(1, ins):
            latest[inward[far, ENTITY]] = 0


@kernel
def _spread(edges: Edges, start: int, reach: int, tree: Array) -> int:
    """Fill the tree with some paths of each length that visit no entity twice, and count them."""
    offsets, directed, targets = edges.offsets, edges.directed, edges.targets
    tree[0, ENTITY], tree[0, PARENT] = start, -1
    first, held = 0, 1
    for depth in range(1, reach + 1):
        last = held
        share = PATHS_FROM_AN_END // max(last - first, 1)
        for path in range(first, last):
            edge = offsets[tree[path, ENTITY]]
            degree = offsets[tree[path, ENTITY] + 1] - edge
            shift = np.random.random() if degree > share else 0.0
            step = max(degree / share, 1.0)
            for nth in range(min(degree, share)):
                chosen = edge + min(int((nth + shift) * step), degree - 1)
                target, before = targets[chosen], path
                while before >= 0 and tree[before, ENTITY] != target:
                    before = tree[before, PARENT]
                if before < 0 and target != NO_TAIL:
                    tree[held, ENTITY], tree[held, PARENT] = target, path
                    tree[held, HOP], tree[held, DEPTH] = directed[chosen], depth
                    held += 1
        first = last
    return held


@kernel
def _joined(outward: Array, near: int, inward: Array, far: int, hops: Array) -> bool:
    """Whether two paths share only their last entity. If so, `hops` leads from start to start."""
    length = outward[near, DEPTH]
    while near:
        hops[outward[near, DEPTH] - 1] = outward[near, HOP]
        near, other = outward[near, PARENT], inward[far, PARENT]
        while other >= 0:
            if inward[other, ENTITY] == outward[near, ENTITY]:
                return False
            other = inward[other, PARENT]
    for place in range(length, MAX_BODY):
        hops[place] = inward[far, HOP] ^ 1 if far > 0 else NO_HOP
        far = max(inward[far, PARENT], 0)
    return True


@kernel
def _tally(table: Array, hops: Array, fact: int, room: int) -> int:
    """Count the fact, once, for the path. Return how many slots that has newly taken."""
    key = 0
    for place in range(MAX_BODY):
        key = (key + hops[place] + 2) * 0x5851F42D4C957F2D
    slot = key >> 40
    while True:
        slot = (slot + 1) & (len(table) - 1)
        if not table[slot, FACTS]:
            if not room:
                return 0
            for place in range(MAX_BODY):
                table[slot, HOPS + place] = hops[place]
            table[slot, FACTS], table[slot, LAST_FACT] = 1, fact
            return 1
        same = True
        for place in range(MAX_BODY):
            same &= table[slot, HOPS + place] == hops[place]
        if same:
            table[slot, FACTS] += table[slot, LAST_FACT] != fact
            table[slot, LAST_FACT] = fact
            return 0
