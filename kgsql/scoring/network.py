"""A small ensemble over features. The reranker, the calibrator and the audit each have one."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from kgsql.progress import Deadline

MEMBERS, HIDDEN = 4, 32
RATE = 0.01
RELATION_PENALTY = 100.0  # Shrinks each relation's own weights, as so many examples would.
SHARED_PENALTY = 3.0
OUTLIER = 6.0  # Standard deviations.


class Network(nn.Module):
    """Each member is linear plus one hidden layer, with offsets for each directed relation."""

    centres: Tensor
    spreads: Tensor

    def __init__(self, features: int, directed_relations: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(features))
        self.register_buffer("spreads", torch.ones(features))
        self.hidden = nn.Parameter(torch.zeros(MEMBERS, HIDDEN, features + 1))
        self.output = nn.Parameter(torch.zeros(MEMBERS, HIDDEN, 1))
        self.linear = nn.Parameter(torch.zeros(MEMBERS, 1, features + 1))
        self.offsets = nn.Parameter(torch.zeros(directed_relations, MEMBERS, features + 1))

    @staticmethod
    def standardised(
        sample: Tensor, directed_relations: int, ignored: Tensor | None = None
    ) -> "Network":
        """`sample` is (rows, features). The network never sees the `ignored` ones."""
        network = Network(sample.shape[1], directed_relations)
        network.centres.copy_(sample.mean(0))
        network.spreads.copy_(sample.std(0).nan_to_num(1).clamp(min=0.05))
        if ignored is not None:
            network.spreads[: len(ignored)][ignored] = torch.inf
        return network

    @staticmethod
    def of(state: Mapping[str, Tensor]) -> "Network":
        network = Network(len(state["centres"]), len(state["offsets"]))
        network.load_state_dict(state)
        return network

    def forward(self, features: Tensor, directed: Tensor) -> Tensor:
        """(groups, rows, features) and (groups) to (groups, rows, members)."""
        return self.of_inputs(self.inputs(features), directed)

    def inputs(self, features: Tensor) -> Tensor:
        """Standardised, and with a column of ones. Training does this once, not in each epoch."""
        inputs = (features - self.centres).div_(self.spreads).clamp_(-OUTLIER, OUTLIER)
        return nn.functional.pad(inputs, (0, 1), value=1.0)

    def of_inputs(self, inputs: Tensor, directed: Tensor) -> Tensor:
        weights = self.linear[:, 0] + self.offsets.index_select(0, directed)
        hidden = (inputs @ self.hidden.flatten(0, 1).T).relu_()
        return inputs @ weights.mT + hidden @ torch.block_diag(*self.output)

    @torch.no_grad()
    def outputs(self, features: Tensor, directed: int) -> Tensor:
        """(rows, features) along one directed relation to (rows, members)."""
        along = torch.tensor([directed])
        return torch.cat([self(part[None], along)[0] for part in features.split(4096)])

    def fit(
        self,
        examples: int,
        losses: Callable[[Tensor], Tensor],
        batch: int,
        epochs: int,
        seed: int,
        deadline: Deadline,
    ) -> Tensor:
        """`losses` gives (examples, members).

        Each example is unseen by one member, which is returned. A member is kept as it was when it
        did best on those.
        """
        random = torch.Generator().manual_seed(seed)
        self.hidden.data.normal_(std=0.3 / math.sqrt(len(self.centres)), generator=random)
        self.output.data.normal_(std=0.3 / math.sqrt(HIDDEN), generator=random)
        folds = torch.randperm(examples, generator=random) % MEMBERS
        unseen = folds[:, None] == torch.arange(MEMBERS)
        step = self._adam(min(batch / examples, 1))
        best = [weights.clone() for weights in self._by_member()]
        least = torch.full((MEMBERS,), torch.inf)
        for epoch in range(epochs):
            tested = torch.zeros(MEMBERS)
            for chosen in torch.randperm(examples, generator=random).split(batch):
                loss = losses(chosen)
                tested += (loss.detach() * unseen[chosen]).sum(0)
                step((loss * ~unseen[chosen]).sum(), RATE * (1 - epoch / epochs) ** 2)
            for kept, weights in zip(best, self._by_member(), strict=True):
                kept[tested < least] = weights[tested < least]
            least = torch.minimum(least, tested)
            if deadline.passed():
                break
        for kept, weights in zip(best, self._by_member(), strict=True):
            weights.copy_(kept)
        return folds

    @staticmethod
    @torch.no_grad()
    def unseen(outputs: Callable[[Tensor], Tensor], members: Tensor) -> Tensor:
        """Each example's output from the member that `fit` kept it from."""
        every = torch.cat([outputs(part) for part in torch.arange(len(members)).split(4096)])
        return every.gather(1, members[:, None])[:, 0]

    def _by_member(self) -> list[Tensor]:
        shared = (self.hidden, self.output, self.linear)
        return [weights.data for weights in (*shared, self.offsets.transpose(0, 1))]

    def _adam(self, share: float) -> Callable[[Tensor, float], None]:
        """One step on a batch, which bears its `share` of the penalties.

        `torch.optim.Adam` would import the compiler, which takes longer than most fits.
        """
        weights = [self.hidden, self.output, self.linear, self.offsets]
        penalties = [2 * share * p for p in (*[SHARED_PENALTY] * 3, RELATION_PENALTY)]
        means, squares = ([torch.zeros_like(w) for w in weights] for _ in range(2))
        steps = [torch.zeros(()) for _ in weights]

        @torch.no_grad()
        def step(loss: Tensor, rate: float) -> None:
            gradients = [g.contiguous() for g in torch.autograd.grad(loss, weights)]
            for gradient, values, penalty in zip(gradients, weights, penalties, strict=True):
                gradient.add_(values, alpha=penalty)
            adam(
                [*weights], gradients, means, squares, [], steps, fused=True, lr=rate,
                amsgrad=False, beta1=0.9, beta2=0.999, weight_decay=0, eps=1e-8, maximize=False,
            )  # fmt: skip

        return step
