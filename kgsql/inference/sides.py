"""What an entity's own facts say about the questions that it may ask or answer."""

import functools

import numpy as np

from kgsql.inference.caching import remembered
from kgsql.store.graph import Array, Graph, find

POOL = 4096  # The most answers that a question's embedding scores are compared with.
LARGE_POOL_ENTITIES = 200_000  # Above this many entities, the pool is a quarter as large.
LEAST_FIT = 0.03


class Sides:
    """An entity *fits* a step as far as others with its steps have it. That stands for type."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.askers = np.bincount(graph.fans.steps, minlength=2 * graph.relations)
        self.columns = remembered(self._columns, max(4, 4_000_000 // graph.entities))
        self.pool = remembered(self._pool)

    def step_of(self, relations: Array) -> Array:
        """The direction in which each relation has fewer answers. Probabilities are asked so."""
        return 2 * relations + (self.askers[2 * relations + 1] > self.askers[2 * relations])

    def plausible(self, step: int, least_fit: float = LEAST_FIT) -> Array:
        """The entities that are worth asking."""
        columns = self.columns(step)
        fitting = (columns[:, 0] > 0) | (columns[:, 1] >= np.log(least_fit))
        if not self.askers[step]:
            fitting[:] = self.graph.numbering.unary[step // 2]
        return np.flatnonzero(fitting[1:]) + 1

    def relation_columns(self, step: int) -> Array:
        size = self.graph.relation_sizes[step // 2] + 1
        ratios = [size / (self.askers[step] + 1), size / (self.askers[step ^ 1] + 1)]
        return np.log([*ratios, size / (len(self.graph.facts) + 1)], dtype=np.float32)

    def linked(self, entities: Array, answers: Array) -> Array:
        """Whether some known fact joins the two."""
        return find(self._links, entities.astype(np.int64) * self.graph.entities + answers)[0]

    def resemblance(self, members: Array) -> Array:
        """From 0 to 1: how far each entity has the steps of a group's members, by naive Bayes."""
        fans, inside = self.graph.fans, self._among_askers(members)
        usual = np.log((members.sum() + 0.5) / ((~members).sum() + 0.5))
        leanings = np.log((inside + 0.5) / (self.askers - inside + 0.5)) - usual
        totals = np.bincount(fans.entities, leanings[fans.steps], len(members))
        # An entity's steps are far from independent, so together they count for less.
        steps = np.bincount(fans.entities, minlength=len(members)).clip(min=1)
        return 1 / (1 + np.exp(-usual - totals / np.sqrt(steps)))

    def _among_askers(self, members: Array) -> Array:
        """How many of the members have each step."""
        fans = self.graph.fans
        return np.bincount(fans.steps, members[fans.entities], len(self.askers))

    @functools.cached_property
    def _links(self) -> Array:
        graph = self.graph
        return np.sort(graph.sources.astype(np.int64) * graph.entities + graph.edges.targets)

    def _pool(self, step: int) -> Array:
        """The likeliest answers along the step, sorted."""
        graph = self.graph
        if graph.numbering.unary[step // 2] and not step % 2:
            return np.zeros(1, np.int64)
        columns = self.columns(step ^ 1)
        fitting = self.plausible(step ^ 1)
        fitting = fitting if len(fitting) else np.arange(1, graph.entities)
        merits = 10 * columns[fitting, 0] + columns[fitting, 1] + columns[fitting, 3]
        size = POOL if graph.entities <= LARGE_POOL_ENTITIES else POOL // 4
        return np.sort(fitting[np.argsort(-merits, kind="stable")[:size]])

    def _columns(self, step: int) -> Array:
        """(entities, 8): the answers along the step, the fit, and the degrees."""
        graph, fans = self.graph, self.graph.fans
        sizes = np.zeros((2, graph.entities))
        for row, along in enumerate((step, step ^ 1)):
            sizes[row, fans.entities[fans.steps == along]] = fans.sizes[fans.steps == along]
        shares = self._among_askers(sizes[0] > 0) / (self.askers + 1)
        shares[step] = 0
        best = np.zeros(graph.entities)
        np.maximum.at(best, fans.entities, shares[fans.steps])
        steps = np.bincount(fans.entities, minlength=graph.entities) - (sizes[0] > 0)
        mean = np.bincount(fans.entities, shares[fans.steps], graph.entities) / steps.clip(min=1)
        columns = (
            np.log1p(sizes[0]),
            np.log(best + 1e-3) - np.log(1.01 - best),
            np.log(mean + 1e-3) - np.log(1.01 - mean),
            np.log1p(graph.degrees),
            np.log1p(sizes[1]),
            np.log1p(steps),
            sizes[0] > 0,
            1 / (graph.degrees + 0.5),
        )
        return np.stack(columns, 1, dtype=np.float32)
