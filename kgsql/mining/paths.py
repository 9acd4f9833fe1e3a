"""Path rules of three or more premises: found between the ends of known facts, then measured."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from kgsql.compiler.shapes import Shape
from kgsql.graph.arrays import Array, expand
from kgsql.graph.directions import direct, is_backward, relation_of, reverse
from kgsql.graph.graph import Edges, Graph
from kgsql.graph.kernels import in_threads, kernel
from kgsql.graph.walks import Scratch, Trie, answer_range, walk
from kgsql.progress import Deadline
from kgsql.rules.catalog import RuleBatch
from kgsql.settings import MAX_BODY

SHORTEST = 3  # Shorter ones are closed rules, which are counted exactly.
FACTS_SEARCHED = 60_000  # Over all relations.
PATHS_FROM_AN_END = 120
RULES_FOR_A_FACT = 0.4  # Of those searched.
STARTS_MEASURED = 3000
PATHS_FOR_A_FACT = 60  # A rule with more paths than this for each fact of its relation is dropped.


def affordable_length(graph: Graph) -> int:
    """The longest paths of which an entity has only some thousands."""
    mean_degree = max(2 * len(graph.facts) / graph.entities, 2)
    return min(MAX_BODY, max(SHORTEST, int(math.log(8000, mean_degree))))


def path_rules(
    graph: Graph, relations: Array, longest: int, threads: int, deadline: Deadline
) -> Iterator[RuleBatch]:
    """`relations` are the rows of the binary relations to conclude."""
    shares = np.sqrt(graph.relation_sizes[relations])
    samples = dict(zip(relations, np.ceil(FACTS_SEARCHED * shares / shares.sum()), strict=True))

    def mine(relation: int) -> pl.DataFrame:
        random = np.random.default_rng(relation)
        facts = graph.facts.filter(relation_row=relation)
        facts = facts[random.permutation(len(facts))[: int(samples[relation])]]
        most = 20 + int(RULES_FOR_A_FACT * len(facts))
        paths = _frequent_paths(graph, facts, longest, random).head(most)["hops"].to_list()
        return _measured(graph, relation, paths, random)

    rules = pl.concat(in_threads(mine, list(relations), threads, deadline))
    ids = dict(enumerate(graph.vocabulary.relations.tolist()))
    rules = rules.with_columns(
        inverses=pl.col("hops").list.eval(is_backward(pl.element())),
        relations=pl.concat_list("relation", relation_of(pl.col("hops"))).list.eval(
            pl.element().replace_strict(ids, return_dtype=pl.Int32)
        ),
        constants=pl.lit([], pl.List(pl.Int32)),
    ).drop("relation", "hops")
    for batch in rules.partition_by("inverses"):
        yield RuleBatch(Shape.path(tuple(batch["inverses"][0]), True), batch.drop("inverses"))


def _frequent_paths(
    graph: Graph, facts: pl.DataFrame, longest: int, random: np.random.Generator
) -> pl.DataFrame:
    """The `hops` of the paths that join the ends of the most facts. Walks meet in the middle."""
    reach = (longest + 1) // 2
    outward = _walks(graph, facts["head_row"].to_numpy(), reach, "a", random)
    inward = _walks(graph, facts["tail_row"].to_numpy(), reach, "b", random)
    found = []
    for length in range(SHORTEST, longest + 1):
        met = []
        for near in sorted({length // 2, (length + 1) // 2}):
            far = length - near
            hops = [pl.col(f"a_hop{n}") for n in range(near)]
            hops += [reverse(pl.col(f"b_hop{n}")) for n in reversed(range(far))]
            apart = [pl.col(f"a{i}") != pl.col(f"b{j}") for i in range(near) for j in range(far)]
            met.append(
                outward[near]
                .join(inward[far], left_on=["fact", f"a{near}"], right_on=["fact", f"b{far}"])
                .filter(apart)
                .select("fact", *(hop.alias(f"hop{n}") for n, hop in enumerate(hops)))
            )
        counts = pl.concat(met).unique().group_by(pl.exclude("fact")).len()
        found.append(counts.select("len", hops=pl.concat_list(pl.exclude("len"))))
    frequent = pl.concat(found).filter(pl.col("len") > 1).collect()
    # Short paths are fewer, cheaper and surer, so they need less support to be tried.
    merit = pl.col("len") / 1.5 ** pl.col("hops").list.len()
    return frequent.sort(-merit, "hops")


def _walks(
    graph: Graph, starts: Array, reach: int, side: str, random: np.random.Generator
) -> list[pl.LazyFrame]:
    """For each length, some paths from each start that visit no entity twice."""
    paths = {"fact": np.arange(len(starts), dtype=np.int32), f"{side}0": starts}
    levels = [pl.LazyFrame(paths)]
    for depth in range(reach):
        at = paths[f"{side}{depth}"]
        degrees = graph.degrees[at]
        share = np.maximum(PATHS_FROM_AN_END // np.bincount(paths["fact"])[paths["fact"]], 1)
        taken = np.minimum(degrees, share)
        nth, parents = expand(np.zeros_like(taken), taken)
        spread = (nth + random.random(len(nth))) * (degrees / taken)[parents]
        chosen = graph.edges.offsets[at][parents] + spread.astype(np.int64)
        targets = graph.edges.targets[chosen]
        kept = targets != 0
        for earlier in range(depth + 1):
            kept &= targets != paths[f"{side}{earlier}"][parents]
        paths = {name: column[parents[kept]] for name, column in paths.items()}
        paths[f"{side}{depth + 1}"] = targets[kept]
        paths[f"{side}_hop{depth}"] = graph.edges.directed[chosen[kept]]
        levels.append(pl.LazyFrame(paths))
    return levels


def _measured(
    graph: Graph, relation: int, paths: list[list[int]], random: np.random.Generator
) -> pl.DataFrame:
    """The paths' statistics, from both ends. Paths that cost too much are lost."""
    backwards = [[reverse(hop) for hop in reversed(path)] for path in paths]
    (support, by_head, body), cheap, exact = _statistics(graph, direct(relation), paths, random)
    (support_back, by_tail, _), cheap_back, exact_back = _statistics(
        graph, direct(relation, True), backwards, random
    )
    # Each sample's ratio is surer than its totals, so the two are brought to one support.
    mean = (support + support_back) / 2
    counts = {
        "support": mean,
        "body_size": mean + body - support,
        "head_body_size": by_head * mean / np.maximum(support, 1),
        "tail_body_size": by_tail * mean / np.maximum(support_back, 1),
    }
    return (
        pl.DataFrame(
            {"hops": pl.Series(paths, dtype=pl.List(pl.Int32))}
            | {name: count.round().astype(np.int64) for name, count in counts.items()}
        )
        .with_columns(relation=pl.lit(relation, pl.Int32), sampled=not (exact and exact_back))
        .filter(cheap & cheap_back & (support > 0) & (support_back > 0))
    )


def _statistics(
    graph: Graph, directed: int, paths: list[list[int]], random: np.random.Generator
) -> tuple[Array, Array, bool]:
    """Support, PCA body size and body size; the affordable paths; and whether all is exact."""
    is_subject = np.zeros(graph.entities, bool)
    is_subject[graph.subjects(directed)[0]] = True
    # Hubs weigh most in the totals, so they are the likeliest to be measured.
    chances = np.zeros(graph.entities)
    for group, size in ((is_subject, STARTS_MEASURED), (~is_subject, STARTS_MEASURED / 3)):
        weights = np.sqrt(graph.degrees[group])
        chances[group] = 1 if group.sum() <= size else weights * size / weights.sum()
    chances = chances.clip(max=1)
    starts = random.permutation(np.flatnonzero(random.random(graph.entities) < chances))
    trie = Trie.of([(True, path) for path in paths], range(len(paths)))
    credit = np.full(
        len(trie.directed), PATHS_FOR_A_FACT * graph.relation_sizes[relation_of(directed)] + 3e4
    )
    statistics = np.zeros((3, len(paths)))
    scratch = Scratch.of(graph.entities)
    _count(graph.edges, trie, directed, starts, 1 / chances[starts], scratch, credit, statistics)
    spent = np.zeros(len(credit), bool)
    for node in np.flatnonzero(credit <= 0):
        spent[node : trie.skips[node]] = True
    affordable = ~np.isin(np.arange(len(paths)), trie.rules[spent])
    return statistics, affordable, len(starts) == graph.entities


@kernel
def _count(
    edges: Edges,
    trie: Trie,
    directed: int,
    starts: Array,
    weights: Array,
    scratch: Scratch,
    credit: Array,
    statistics: Array,
) -> None:
    answer_of = np.full(len(scratch.places), -1, np.int32)
    arrivals = scratch.arrivals
    for n in range(len(starts)):
        start, weight = starts[n], weights[n]
        first, last = answer_range(edges, start, directed)
        for edge in range(first, last):
            answer_of[edges.targets[edge]] = start
        for arrival in range(walk(edges, trie, start, scratch, credit, weight)):
            rule = arrivals[arrival, 0]
            statistics[0, rule] += weight * (answer_of[arrivals[arrival, 1]] == start)
            statistics[1, rule] += weight * (last > first)
            statistics[2, rule] += weight
