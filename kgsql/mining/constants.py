"""Rules with constants, `r(X, c) :- b(X, d)`, with X at either end of either atom.

A *trait* is a directed relation and the entity that it leads to, such as "born in Paris". A rule
says that entities with one trait have another. Unary facts are traits that lead to entity 0.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from kgsql.compiler.shapes import Shape, X
from kgsql.graph.arrays import Array, offsets_of
from kgsql.graph.directions import is_backward, relation_of
from kgsql.graph.graph import Graph
from kgsql.graph.kernels import in_threads, kernel
from kgsql.logic.tree import Atom, Constant, Rule
from kgsql.progress import Deadline
from kgsql.rules.catalog import RuleBatch
from kgsql.rules.kinds import UNSEEN_FAILURES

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
    """Trait i is question i of the adjacency, reversed: its holders are that one's answers."""

    starts: Array
    sizes: Array
    holders: Array
    offsets: Array  # Entity e's traits lie in `held` from offsets[e] to offsets[e + 1].
    held: Array


def constant_rules(
    graph: Graph, relations: Array, min_support: int, threads: int, deadline: Deadline
) -> Iterator[RuleBatch]:
    questions, holders = graph.adjacency, graph.edges.targets
    owners = np.repeat(np.arange(len(questions.sizes), dtype=np.int32), questions.sizes)
    useful = (questions.sizes[owners] >= min_support) & (holders != 0)
    order = np.argsort(holders[useful], kind="stable")
    offsets = offsets_of(holders[useful], graph.entities)
    traits = Traits(questions.starts, questions.sizes, holders, offsets, owners[useful][order])

    # The traits that the most entities hold, for the least work, come first.
    visits = np.bincount(owners[useful], np.diff(offsets)[holders[useful]], len(questions.sizes))
    wanted = np.flatnonzero((visits > 0) & np.isin(relation_of(questions.directed), relations))
    wanted = wanted[np.argsort(visits[wanted] / questions.sizes[wanted] ** 2, kind="stable")]
    quotas = np.minimum(RULES_FOR_A_HOLDER * questions.sizes, RULES_FOR_A_TRAIT)
    wanted = wanted[(np.cumsum(visits[wanted]) < VISITS) & (np.cumsum(quotas[wanted]) < MAX_RULES)]

    def mine(directed: int) -> Array:
        conclusions = wanted[questions.directed[wanted] == directed]
        having = np.unique(holders[graph.edges.directed == directed])
        rules = np.empty((quotas[conclusions].sum(), 4), np.int32)
        return rules[: _best_premises(traits, conclusions, quotas, having, min_support, rules)]

    if len(wanted):
        concluded = list(np.unique(questions.directed[wanted]))
        rules = np.concatenate(in_threads(mine, concluded, threads, deadline))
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
    questions, vocabulary = graph.adjacency, graph.vocabulary
    forms = np.where(
        questions.entities == 0, UNARY, np.where(is_backward(questions.directed), FORWARD, BACKWARD)
    )
    bodies, backward = questions.sizes[premises], forms[conclusions] == BACKWARD
    rules = pl.DataFrame(
        {
            "conclusion": forms[conclusions],
            "premise": forms[premises],
            "same": questions.entities[conclusions] == questions.entities[premises],
            "r1": vocabulary.relations[relation_of(questions.directed[conclusions])],
            "r2": vocabulary.relations[relation_of(questions.directed[premises])],
            "c1": vocabulary.entities[questions.entities[conclusions]],
            "c2": vocabulary.entities[questions.entities[premises]],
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
