"""Adagrad for a model of which a batch touches few entities."""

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
    def step(self, rows: Tensor, gradients: Tensor) -> None:
        """The `gradients` of distinct entities are used up, and so are the parameters' own."""
        model, entities = self.model, self.state["entities"]
        entities[rows] = sums = entities[rows] + gradients.norm(dim=1).square() / gradients.shape[1]
        gradients *= (-self.rate / (sums.sqrt() + EPSILON))[:, None]
        model.entities.index_add_(0, rows, gradients)

        for name, parameter in model.named_parameters():
            if parameter.grad is not None:
                sums = self.state[name].addcmul_(parameter.grad, parameter.grad)
                pace = self.rate * (LAYER_PACE if name in model.layers else 1)
                parameter.addcdiv_(parameter.grad, sums.sqrt().add_(EPSILON), value=-pace)
                parameter.grad = None
