"""Each common trait of an entity, predicted from its other traits by ridge regression.

Rules with constants weigh one trait at a time. This weighs them all at once, for and against
(Steck 2019, EASE).
"""

import functools

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.features.block import Block, Context, Pairs, State, from_both_ends
from kgsql.graph.arrays import Array, find, in_slices
from kgsql.graph.caching import remembered
from kgsql.graph.directions import reverse

RIDGES = (30.0, 300.0)  # The weaker one suits common traits, and the stronger one rare traits.
PAIRS_AT_ONCE = 20_000


class TraitFeatures(Block):
    name = "traits"
    columns = from_both_ends(("weak", "strong", "scaled_weak", "scaled_strong", "is_common"))

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self.traits = context.regularities.traits
        self._weights = remembered(self._solve)

    def extract(self, pairs: Pairs) -> Tensor:
        ahead = self._predict(pairs.directed, pairs.entities, pairs.answers)
        behind = self._predict(reverse(pairs.directed), pairs.answers, pairs.entities)
        return torch.cat([ahead, behind], 1)

    def _predict(self, directed: int, entities: Array, answers: Array) -> Tensor:
        traits = self.traits
        common, places = find(traits.answers[traits.with_answers(directed)], answers)
        predictions = torch.zeros(len(entities), len(RIDGES))
        for part in in_slices(np.flatnonzero(common), PAIRS_AT_ONCE):
            held = traits.holders[entities[part]]
            cells = np.repeat(places[part] * len(traits), np.diff(held.indptr)) + held.indices
            starts = torch.from_numpy(held.indptr[:-1]).long()
            predictions[part] = functional.embedding_bag(
                torch.from_numpy(cells), self._weights(directed), starts, mode="sum"
            )
        return torch.column_stack([predictions, (100 * predictions).asinh(), torch.tensor(common)])

    def _solve(self, directed: int) -> Tensor:
        """(the relation's traits * all traits, ridges). No trait helps to predict itself."""
        predicted = torch.tensor(self.traits.with_answers(directed))
        rows = self._precisions[predicted]
        weights = -rows / rows[torch.arange(len(rows)), predicted][:, None]
        weights[torch.arange(len(rows)), predicted] = 0
        return weights.flatten(0, 1)

    @functools.cached_property
    def _precisions(self) -> Tensor:
        """(traits, traits, ridges): the inverse of the counts of entities that hold both traits."""
        holders = self.traits.holders
        together = torch.from_numpy((holders.T @ holders).toarray())
        counts = together.diagonal() * 1.0001  # This relative ridge outweighs any rounding.
        factors = (torch.linalg.cholesky(together.diagonal_scatter(counts + r)) for r in RIDGES)
        return torch.stack([torch.cholesky_inverse(factor).T for factor in factors], 2)
