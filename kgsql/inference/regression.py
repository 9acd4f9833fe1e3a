"""Each common trait of an entity, predicted from its other traits by ridge regression.

A trait is a step and where it leads, such as "born in Paris", or a step alone. Rules with constants
weigh one trait at a time. This weighs them all at once, for and against (Steck 2019, EASE).
"""

import functools

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.inference.caching import remembered
from kgsql.store.graph import Array, Graph, expand, find, offsets_of

MOST_TRAITS = 3072
FEWEST_HOLDERS = 5
RIDGES = (30.0, 300.0)  # The weaker one suits common traits, and the stronger one rare traits.
PAIRS_AT_ONCE = 10_000_000


class TraitRegression:
    def __init__(self, graph: Graph) -> None:
        self.graph, fans = graph, graph.fans
        askers = np.bincount(fans.steps, minlength=2 * graph.relations)
        counts = np.concatenate([fans.sizes, askers])
        common = np.flatnonzero(counts >= FEWEST_HOLDERS)
        common = np.sort(common[np.argsort(-counts[common], kind="stable")[:MOST_TRAITS]])
        self.size = len(common)
        # A fan, reversed, is a trait: the fan's targets hold it.
        chosen, steps = np.split(common, [np.searchsorted(common, len(fans.sizes))])
        self._steps, self._answers = fans.steps[chosen] ^ 1, fans.entities[chosen]
        edges, traits = expand(fans.starts[chosen], fans.sizes[chosen])
        asks, places = find(steps - len(fans.sizes), fans.steps)
        holders = np.concatenate([graph.edges.targets[edges], fans.entities[asks]])
        held = np.concatenate([traits, len(chosen) + places[asks]])
        self._held = held[np.argsort(holders, kind="stable")].astype(np.int32)
        self._offsets = offsets_of(holders, graph.entities)
        self._weights = remembered(self._solve)

    def columns(self, step: int, entities: Array, answers: Array) -> Tensor:
        """(pairs, 5): for each ridge the prediction on two scales, and whether there is one."""
        common, places = find(self._answers[self._steps == step], answers)
        predictions = torch.zeros(len(entities), len(RIDGES))
        if common.any():
            rows = np.flatnonzero(common)
            for part in self._parts(rows, self._sizes(entities[rows])):
                sizes = self._sizes(entities[part])
                held, pairs = expand(self._offsets[entities[part]], sizes)
                cells = torch.from_numpy(places[part][pairs] * self.size + self._held[held])
                starts = torch.from_numpy(np.cumsum(sizes) - sizes)
                predictions[part] = functional.embedding_bag(
                    cells, self._weights(step), starts, mode="sum"
                )
        return torch.column_stack([predictions, (100 * predictions).asinh(), torch.tensor(common)])

    def _solve(self, step: int) -> Tensor:
        """(the step's traits * all traits, ridges). No trait helps to predict itself."""
        units = functional.one_hot(torch.tensor(np.flatnonzero(self._steps == step)), self.size)
        weights = []
        for factor in self._factors:
            half = torch.linalg.solve_triangular(factor, units.T.float(), upper=False)
            precisions = torch.linalg.solve_triangular(factor.T, half, upper=True).T
            weights.append(units - precisions / (precisions * units).sum(1, keepdim=True))
        return torch.stack(weights, 2).flatten(0, 1)

    @functools.cached_property
    def _factors(self) -> list[Tensor]:
        """Of the counts of entities that hold each two traits, with each ridge."""
        together = torch.zeros(self.size**2)
        entities = np.arange(self.graph.entities)
        for part in self._parts(entities, self._sizes(entities) ** 2):
            ones, owners = expand(self._offsets[part], self._sizes(part))
            others, firsts = expand(ones, self._offsets[part + 1][owners] - ones)
            cells = torch.from_numpy(self._held[others] * self.size + self._held[ones][firsts])
            together.index_add_(0, cells, torch.ones(()).expand(len(cells)))
        # Only the lower triangle is filled, and read. The relative ridge outweighs any rounding.
        together = together.view(self.size, self.size)
        holders = together.diagonal() * 1.0001
        return [
            torch.linalg.cholesky(together.diagonal_scatter(holders + ridge)) for ridge in RIDGES
        ]

    def _sizes(self, entities: Array) -> Array:
        return self._offsets[entities + 1] - self._offsets[entities]

    @staticmethod
    def _parts(items: Array, costs: Array) -> list[Array]:
        return np.split(items, np.flatnonzero(np.diff(np.cumsum(costs) // PAIRS_AT_ONCE)) + 1)
