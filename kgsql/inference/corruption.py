"""Made-up errors of the kinds that graphs have, from which the audit learns what one looks like."""

import numpy as np
import polars as pl

from kgsql.graph.directions import direct
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import row_columns, row_frame

# How often each is made. The blatant kinds are learned from few examples.
KINDS = {
    "tail of the same kind": 0.4,
    "common tail": 0.15,
    "head of the same kind": 0.15,
    "any tail": 0.1,
    "ends swapped": 0.1,
    "ends of another relation": 0.1,
}


def corrupted(graph: Graph, facts: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """Copies of some facts of one relation, each wrong in one way. None is in the graph."""
    head, relations, tail = row_columns(facts)
    relation, count = int(relations[0]), len(facts)
    anything = random.integers(1, graph.entities, count)
    if graph.vocabulary.unary[relation]:
        heads, tails = anything, tail
    else:
        subjects, (objects, uses) = (
            graph.subjects(direct(relation))[0],
            graph.subjects(direct(relation, True)),
        )
        others = graph.edges.offsets[head] + random.integers(graph.degrees[head])
        ends = {
            "tail of the same kind": (head, random.choice(objects, count)),
            "common tail": (head, random.choice(objects, count, p=uses / uses.sum())),
            "head of the same kind": (random.choice(subjects, count), tail),
            "any tail": (head, anything),
            "ends swapped": (tail, head),
            "ends of another relation": (head, graph.edges.targets[others]),
        }
        kinds = random.choice(len(KINDS), count, p=list(KINDS.values()))
        heads, tails = (np.choose(kinds, [ends[kind][end] for kind in KINDS]) for end in (0, 1))
    possible = (tails == 0) == graph.vocabulary.unary[relation]
    return row_frame(heads, relation, tails).filter(
        possible & ~graph.holds(heads, direct(relation), tails)
    )
