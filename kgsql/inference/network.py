"""A small ensemble over features. The ranker, the calibrator and the audit each have one."""

import math
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

MEMBERS, HIDDEN = 4, 32
RATE = 0.01
STEP_PENALTY = 100.0  # Shrinks each step's own weights, as so many examples would.
HIDDEN_PENALTY = 3.0
OUTLIER = 6.0  # Standard deviations.


class Network(nn.Module):
    """Each member is linear plus one hidden layer, with an offset to its weights for each step."""

    centres: Tensor
    spreads: Tensor

    def __init__(self, features: int, steps: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(features))
        self.register_buffer("spreads", torch.ones(features))
        self.hidden = nn.Parameter(torch.zeros(MEMBERS, HIDDEN, features + 1))
        self.output = nn.Parameter(torch.zeros(MEMBERS, HIDDEN, 1))
        self.linear = nn.Parameter(torch.zeros(MEMBERS, 1, features + 1))
        self.offsets = nn.Parameter(torch.zeros(MEMBERS, steps, features + 1))
        self.ceiling = nn.Parameter(torch.zeros(MEMBERS, 1, 1))

    def forward(self, features: Tensor, steps: Tensor) -> Tensor:
        """(groups, rows, features) and (groups) to (groups, rows, members)."""
        inputs = ((features - self.centres) / self.spreads).clamp_(-OUTLIER, OUTLIER)
        inputs = nn.functional.pad(inputs, (0, 1), value=1.0)
        weights = self.linear + self.offsets.index_select(1, steps)
        hidden = (inputs @ self.hidden.flatten(0, 1).T).relu_()
        return inputs @ weights.permute(1, 2, 0) + hidden @ torch.block_diag(*self.output)

    @torch.no_grad()
    def outputs(self, features: Tensor, step: int) -> Tensor:
        """(rows, features) along one step to (rows, members)."""
        steps = torch.tensor([step])
        return torch.cat([self(part[None], steps)[0] for part in features.split(4096)])

    def fit(
        self,
        sample: Tensor,
        examples: int,
        losses: Callable[[Tensor], Tensor],
        batch: int,
        epochs: int,
        seed: int,
        deadline: float,
    ) -> None:
        """`losses` gives (examples, members). `sample` is (rows, features), to standardise by.

        Each member is kept as it was when it did best on the examples that it never trains on.
        """
        random = torch.Generator().manual_seed(seed)
        self.centres.copy_(sample.mean(0))
        self.spreads.copy_(sample.std(0).clamp(min=0.05))
        self.hidden.data.normal_(std=0.3 / math.sqrt(len(self.centres)), generator=random)
        self.output.data.normal_(std=0.3 / math.sqrt(HIDDEN), generator=random)
        folds = torch.randperm(examples, generator=random) % MEMBERS
        unseen = folds[:, None] == torch.arange(MEMBERS)
        optimiser = _Adam([*self.parameters()])
        best = [parameter.detach().clone() for parameter in self.parameters()]
        least = torch.full((MEMBERS,), torch.inf)
        for epoch in range(epochs):
            tested = torch.zeros(MEMBERS)
            for chosen in torch.randperm(examples, generator=random).split(batch):
                loss = losses(chosen)
                tested += (loss.detach() * unseen[chosen]).sum(0)
                objective = (loss * ~unseen[chosen]).sum() + self._penalty() * len(
                    chosen
                ) / examples
                optimiser.descend(objective, RATE * (1 - epoch / epochs) ** 2)
            for kept, parameter in zip(best, self.parameters(), strict=True):
                kept[tested < least] = parameter.detach()[tested < least]
            least = torch.minimum(least, tested)
            if time.monotonic() > deadline:
                break
        for kept, parameter in zip(best, self.parameters(), strict=True):
            parameter.data = kept

    def _penalty(self) -> Tensor:
        shared = (
            self.hidden.square().sum() + self.output.square().sum() + self.linear.square().sum()
        )
        return STEP_PENALTY * self.offsets.square().sum() + HIDDEN_PENALTY * shared


class _Adam:
    """PyTorch's own class would import its compiler, which takes longer than a small fit."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.moments = [[torch.zeros_like(p) for p in parameters] for _ in range(2)]
        self.counts = [torch.zeros(()) for _ in parameters]

    def descend(self, objective: Tensor, rate: float) -> None:
        found = torch.autograd.grad(objective, self.parameters, materialize_grads=True)
        gradients = [gradient.contiguous() for gradient in found]
        means, squares = self.moments
        with torch.no_grad():
            adam(
                self.parameters, gradients, means, squares, [], self.counts,
                fused=True, amsgrad=False, maximize=False, weight_decay=0,
                lr=rate, beta1=0.9, beta2=0.999, eps=1e-8,
            )  # fmt: skip
