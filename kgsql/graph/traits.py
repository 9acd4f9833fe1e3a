"""The graph's common traits, and who holds them.

A *trait* is a directed relation and its answer, such as "born in Paris", or the relation alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kgsql.graph.arrays import Array, expand, find
from kgsql.graph.directions import reverse
from kgsql.graph.graph import Graph

MOST_TRAITS = 2048
FEWEST_HOLDERS = 5
ANY_ANSWER = -1


@dataclass(frozen=True)
class Traits:
    directed: Array
    answers: Array
    holders: sparse.csr_array  # (entities, traits), of ones.

    @staticmethod
    def of(graph: Graph) -> "Traits":
        questions = graph.adjacency
        counts = np.concatenate([questions.sizes, graph.distinct_subjects])
        common = np.flatnonzero(counts >= FEWEST_HOLDERS)
        common = np.sort(common[np.argsort(-counts[common], kind="stable")[:MOST_TRAITS]])
        # A question, reversed, is a trait: its answers hold it.
        asked = common[common < len(questions.sizes)]
        alone = common[len(asked) :] - len(questions.sizes)
        edges, traits = expand(questions.starts[asked], questions.sizes[asked])
        has, places = find(alone, questions.directed)
        rows = np.concatenate([graph.edges.targets[edges], questions.entities[has]])
        columns = np.concatenate([traits, len(asked) + places[has]]).astype(np.int32)
        ones = np.ones(len(rows), np.float32)
        return Traits(
            np.concatenate([reverse(questions.directed[asked]), alone]),
            np.concatenate([questions.entities[asked], np.full(len(alone), ANY_ANSWER)]),
            sparse.csr_array((ones, (rows, columns)), (graph.entities, len(common))),
        )

    def __len__(self) -> int:
        return len(self.directed)

    def with_answers(self, directed: int) -> Array:
        """The traits that are answers along the directed relation, in the order of those."""
        return np.flatnonzero((self.directed == directed) & (self.answers != ANY_ANSWER))
