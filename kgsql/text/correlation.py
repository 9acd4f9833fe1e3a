"""How the texts at a relation's two ends go together, by canonical correlation (Hotelling 1936).

It has a closed form, so every hold-out can fit its own, and nothing needs to be stored.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgsql.graph.arrays import Array
from kgsql.text.words import unit_rows

MOST_EXAMPLES, SAMPLED = 20_000, 256
# Each relation starts with so many examples, whose two ends are so far alike.
PRIOR_EXAMPLES, PRIOR_CORRELATION = 200, 0.5
RIDGE = 0.03
MOST_COMPONENTS = 160
SHARPNESS = 20.0  # From a cosine to a logit.


class Space:
    """Unit vectors around their mean. An entity that is not `described` has zeros."""

    def __init__(self, vectors: Array, described: Array) -> None:
        vectors -= vectors.sum(0) / np.float32(max(described.sum(), 1))
        vectors[~described] = 0
        self.vectors = unit_rows(vectors)
        some = self.of(_spaced(np.flatnonzero(described), MOST_EXAMPLES))
        self.covariance = some.T @ some / max(len(some), 1)
        self.ridge = torch.eye(vectors.shape[1]) * RIDGE / vectors.shape[1]
        self.precision = torch.linalg.inv(self.covariance + self.ridge)

    def of(self, entities: Array) -> Tensor:
        return torch.from_numpy(self.vectors.take(entities, 0))


@dataclass(frozen=True)
class End:
    """One end of a relation. Its points are near those of the other end that go with them."""

    space: Space
    mean: Tensor
    projection: Tensor

    def points(self, entities: Array) -> Tensor:
        shift = -self.mean @ self.projection
        return functional.normalize(torch.addmm(shift, self.space.of(entities), self.projection))

    def products(self, points: Tensor) -> Tensor:
        """(points, all entities), before the division by their `lengths`."""
        queries, vectors = points @ self.projection.T, torch.from_numpy(self.space.vectors)
        return torch.addmm(-queries @ self.mean[:, None], queries, vectors.T)

    def lengths(self) -> Tensor:
        parts = torch.from_numpy(self.space.vectors).split(4096)
        return torch.cat([((x - self.mean) @ self.projection).norm(dim=1) for x in parts]) + 1e-9

    @cached_property
    def sample(self) -> Tensor:
        return self.points(_spaced(np.arange(len(self.space.vectors)), SAMPLED))

    def typicalities(self, entities: Array) -> Tensor:
        """How far each text is like those at this end, by linear discriminant."""
        return self.space.of(entities) @ (self.space.precision @ self.mean)


def fit_ends(space: Space, heads: Array, tails: Array) -> tuple[End, End]:
    ends = [space.of(_spaced(entities, MOST_EXAMPLES)) for entities in (heads, tails)]
    means = [vectors.sum(0) / max(len(vectors), 1) for vectors in ends]
    left, right = (vectors.sub_(mean) for vectors, mean in zip(ends, means, strict=True))

    def covariance(ones: Tensor, others: Tensor, prior: float) -> Tensor:
        total = ones.T @ others + PRIOR_EXAMPLES * prior * space.covariance
        return total / (len(ones) + PRIOR_EXAMPLES)

    def whitening(vectors: Tensor) -> Tensor:
        factor = torch.linalg.cholesky(covariance(vectors, vectors, 1) + space.ridge)
        return torch.linalg.solve_triangular(factor.T, torch.eye(len(factor)), upper=True)

    from_left, from_right = whitening(left), whitening(right)
    cross = from_left.T @ covariance(left, right, PRIOR_CORRELATION) @ from_right
    squares, axes = (x[..., -MOST_COMPONENTS:] for x in torch.linalg.eigh(cross.T @ cross))
    correlations = squares.clamp(1e-6, 0.99).sqrt()
    # So weighted, the inner product is that of the log likelihood ratio under a Gaussian.
    weights = (correlations / (1 - correlations**2)).sqrt()
    return (
        End(space, means[0], from_left @ cross @ axes * (weights / correlations)),
        End(space, means[1], from_right @ axes * weights),
    )


def log_partitions(points: Tensor, other: End) -> Tensor:
    """How well each point suits a sample of all entities. A vague text suits many."""
    return (points @ other.sample.T).mul_(SHARPNESS).exp_().sum(1).log()


def _spaced(items: Array, most: int) -> Array:
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]
