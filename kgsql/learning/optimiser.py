"""Adagrad for a model of which a batch touches few entities."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kgsql.learning.models import Model

EPSILON = 1e-10
LAYER_PACE = 0.1  # A layer's matrix serves every fact, so it moves more slowly than a vector.


class Adagrad:
    """`state` sums the squared gradients: for each entity as one, and for each other number."""

    def __init__(self, model: Model, rate: float) -> None:
        self.model, self.rate = model, rate
        self.state = {name: torch.zeros_like(p) for name, p in model.named_parameters()}
        self.state["entities"] = model.entities.new_zeros(len(model.entities))

    @torch.no_grad()
    def step(self, gathered: Sequence[tuple[Tensor, Tensor]]) -> None:
        """`gathered` pairs the rows of entities with copies of their vectors, with gradients."""
        model = self.model
        rows, places = torch.cat([rows for rows, _ in gathered]).unique(return_inverse=True)
        gradients = model.entities.new_zeros(len(rows), model.entities.shape[1])
        sizes = [len(rows) for rows, _ in gathered]
        for place, (_, vectors) in zip(places.split(sizes), gathered, strict=True):
            assert vectors.grad is not None
            gradients.index_add_(0, place, vectors.grad)
        sums = self.state["entities"]
        sums[rows] += gradients.norm(dim=1).square() / gradients.shape[1]
        gradients *= (-self.rate / (sums[rows].sqrt() + EPSILON))[:, None]
        model.entities.index_add_(0, rows, gradients)

        for name, parameter in model.named_parameters():
            assert parameter.grad is not None
            self.state[name].addcmul_(parameter.grad, parameter.grad)
            pace = self.rate * (LAYER_PACE if name in model.layers else 1)
            parameter.addcdiv_(parameter.grad, self.state[name].sqrt() + EPSILON, value=-pace)
            parameter.grad = None
