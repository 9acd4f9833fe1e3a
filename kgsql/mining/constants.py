"""Rules with constants, `r(X, c) :- b(X, d)`, with X at either end of either atom.

A *trait* is a step and the entity that it leads to, such as "born in Paris". A rule says that
entities with one trait have another. Unary facts are traits that lead to entity 0.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from kgsql.compiler.shapes import Shape, X
from kgsql.logic.tree import Atom, Constant, Rule
from kgsql.mining.walks import in_threads, kernel
from kgsql.rules.catalog import UNSEEN_FAILURES, RuleBatch
from kgsql.store.graph import Array, Graph, offsets_of

RULES_FOR_A_HOLDER = 3  # A trait that more entities hold keeps more rules, ...
RULES_FOR_A_TRAIT = 400  # ... up to this many.
MAX_RULES = 1_000_000
VISITS = 1_500_000_000  # The work of the whole search, in edges visited.

FORWARD, BACKWARD, UNARY = range(3)


def _atom(relation: str, form: int, constant: Constant) -> Atom:
    return Atom(relation, *((X, constant), (constant, X), (X, None))[form])


def _shape(conclusion: int, premise: int, same_constant: bool) -> Shape:
    first, second = Constant("c"), Constant("c" if same_constant else "d")
    return Shape.of(Rule((_atom("r", conclusion, first),), (_atom("b", premise, second),)))[0]


# By the forms of the conclusion and the premise, and whether their constants are the same.
SHAPES = {forms: _shape(*forms) for forms in itertools.product(range(3), range(3), (False, True))}


class Traits(NamedTuple):
    """Trait i is fan i, reversed: its holders are that fan's targets."""

    starts: Array
    sizes: Array
    holders: Array
    offsets: Array  # Entity e's traits lie in `held` from offsets[e] to offsets[e + 1].
    held: Array


def constant_rules(
    graph: Graph, relations: Array, min_support: int, threads: int, deadline: float
) -> Iterator[RuleBatch]:
    fans, holders = graph.fans, graph.edges.targets
    owners = np.repeat(np.arange(len(fans.sizes), dtype=np.int32), fans.sizes)
    useful = (fans.sizes[owners] >= min_support) & (holders != 0)
    order = np.argsort(holders[useful], kind="stable")
    offsets = offsets_of(holders[useful], graph.entities)
    traits = Traits(fans.starts, fans.sizes, holders, offsets, owners[useful][order])

    # The traits that the most entities hold, for the least work, come first.
    visits = np.bincount(owners[useful], np.diff(offsets)[holders[useful]], len(fans.sizes))
    wanted = np.flatnonzero((visits > 0) & np.isin(fans.steps // 2, relations))
    wanted = wanted[np.argsort(visits[wanted] / fans.sizes[wanted] ** 2, kind="stable")]
    quotas = np.minimum(RULES_FOR_A_HOLDER * fans.sizes, RULES_FOR_A_TRAIT)
    wanted = wanted[(np.cumsum(visits[wanted]) < VISITS) & (np.cumsum(quotas[wanted]) < MAX_RULES)]

    def mine(step: int) -> Array:
        conclusions = wanted[fans.steps[wanted] == step]
        having = np.unique(holders[graph.edges.steps == step])
        rules = np.empty((quotas[conclusions].sum(), 4), np.int32)
        return rules[: _best_premises(traits, conclusions, quotas, having, min_support, rules)]

    if len(wanted):
        steps = list(np.unique(fans.steps[wanted]))
        rules = np.concatenate(in_threads(mine, steps, threads, deadline))
        yield from _batches(graph, *rules.T)


@kernel
def _best_premises(
    traits: Traits, conclusions: Array, quotas: Array, having: Array, min_support: int, rules: Array
) -> int:
    """Fill `rules` with conclusion, premise, support and the premise's holders among `having`."""
    starts, sizes, holders, offsets, held = traits
    pca_sizes = np.zeros(len(sizes), np.int32)
    for entity in having:
        for at in range(offsets[entity], offsets[entity + 1]):
            pca_sizes[held[at]] += 1
    supports = np.zeros(len(sizes), np.int32)
    touched, merits = np.empty(len(sizes), np.int32), np.empty(len(sizes))
    found = 0
    for conclusion in conclusions:
        count = kept = 0
        for edge in range(starts[conclusion], starts[conclusion] + sizes[conclusion]):
            for at in range(offsets[holders[edge]], offsets[holders[edge] + 1]):
                trait = held[at]
                if supports[trait] == 0:
                    touched[count] = trait
                    count += 1
                supports[trait] += 1
        for n in range(count):
            trait = touched[n]
            if supports[trait] >= min_support and trait != conclusion:
                touched[kept] = trait
                merits[kept] = -supports[trait] / (pca_sizes[trait] + UNSEEN_FAILURES)
                kept += 1
            else:
                supports[trait] = 0
        order = np.argsort(merits[:kept], kind="mergesort")
        for n in range(kept):
            trait = touched[order[n]]
            if n < quotas[conclusion]:
                rules[found, 0], rules[found, 1] = conclusion, trait
                rules[found, 2], rules[found, 3] = supports[trait], pca_sizes[trait]
                found += 1
            supports[trait] = 0
    return found


def _batches(
    graph: Graph, conclusions: Array, premises: Array, supports: Array, pca_sizes: Array
) -> Iterator[RuleBatch]:
    fans, numbering = graph.fans, graph.numbering
    forms = np.where(fans.entities == 0, UNARY, np.where(fans.steps % 2, FORWARD, BACKWARD))
    bodies, backward = fans.sizes[premises], forms[conclusions] == BACKWARD
    rules = pl.DataFrame(
        {
            "conclusion": forms[conclusions],
            "premise": forms[premises],
            "same": fans.entities[conclusions] == fans.entities[premises],
            "r1": numbering.relations[fans.steps[conclusions] // 2],
            "r2": numbering.relations[fans.steps[premises] // 2],
            "c1": numbering.entities[fans.entities[conclusions]],
            "c2": numbering.entities[fans.entities[premises]],
            "support": supports.astype(np.int64),
            "body_size": bodies,
            "head_body_size": np.where(backward, bodies, pca_sizes),
            "tail_body_size": np.where(backward, pca_sizes, bodies),
        }
    ).with_columns(sampled=False)
    for key, batch in rules.group_by("conclusion", "premise", "same"):
        shape = SHAPES[key]
        if key[0] == UNARY:
            batch = batch.with_columns(c1="c2")
        unused = {"conclusion", "premise", "same", "c1", "c2"} - set(shape.slots)
        yield RuleBatch.from_slots(shape, batch.drop(unused))
