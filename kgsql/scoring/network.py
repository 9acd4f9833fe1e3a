"""A small ensemble over features. The reranker, the calibrator and the audit each have one."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from kgsql.progress import Deadline

MEMBERS, HIDDEN = 4, 16
RATE = 0.01
RELATION_PENALTY = 100.0  # Shrinks each relation's own weights, as so many examples would.
SHARED_PENALTY = 3.0
OUTLIER = 6.0  # Standard deviations.
GROUP = 16


class Labelled(NamedTuple):
    features: Tensor
    directed: Tensor
    labels: Tensor
    offsets: Tensor  # Added to each logit in training.
    weights: Tensor


class Network(nn.Module):
    """Each member is linear plus one hidden layer, with offsets for each directed relation."""

    centres: Tensor
    spreads: Tensor

    def __init__(self, features: int, directed_relations: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(features))
        self.register_buffer("spreads", torch.ones(features))
        self.hidden = nn.Parameter(torch.zeros(MEMBERS, hidden, features + 1))
        self.output = nn.Parameter(torch.zeros(MEMBERS, hidden, 1))
        self.linear = nn.Parameter(torch.zeros(MEMBERS, 1, features + 1))
        self.offsets = nn.Parameter(torch.zeros(directed_relations, MEMBERS, features + 1))

    @staticmethod
    def standardised(
        sample: Tensor, directed_relations: int, ignored: Tensor | None = None, hidden: int = HIDDEN
    ) -> "Network":
        """`sample` is (rows, features). The network never sees the `ignored` ones."""
        network = Network(sample.shape[1], directed_relations, hidden)
        network.centres.copy_(sample.mean(0))
        network.spreads.copy_(sample.std(0).nan_to_num(1).clamp(min=0.05))
        if ignored is not None:
            network.spreads[: len(ignored)][ignored] = torch.inf
        return network

    @staticmethod
    def of(state: Mapping[str, Tensor]) -> "Network":
        network = Network(len(state["centres"]), len(state["offsets"]), state["hidden"].shape[1])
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
        self.linear.data.zero_()
        self.offsets.data.zero_()
        self.hidden.data.normal_(std=0.3 / math.sqrt(len(self.centres)), generator=random)
        self.output.data.normal_(std=0.3 / math.sqrt(self.hidden.shape[1]), generator=random)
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

    def fit_logistic(
        self, examples: Labelled, batch: int, epochs: int, seed: int, deadline: Deadline
    ) -> Tensor:
        """Returns each example's output from the member that never saw it."""
        rows = _in_groups(examples.directed, min(GROUP, batch // GROUP + 1), seed)
        inputs, directed = self.inputs(examples.features[rows]), examples.directed[rows[:, 0]]
        labels, offsets, weights = (column[rows, None].float() for column in examples[2:])
        weights = weights * (rows >= 0)[..., None]

        def losses(chosen: Tensor) -> Tensor:
            logits = self.of_inputs(inputs[chosen], directed[chosen]) + offsets[chosen]
            each = nn.functional.softplus(logits) - logits * labels[chosen]
            return (each * weights[chosen]).sum(1)

        members = self.fit(len(rows), losses, batch // rows.shape[1] + 1, epochs, seed, deadline)
        unseen = torch.zeros(len(examples.labels) + 1)  # The last takes the padding.
        with torch.no_grad():
            for part in torch.arange(len(rows)).split(256):
                outputs = self.of_inputs(inputs[part], directed[part])
                unseen[rows[part]] = outputs[torch.arange(len(part)), :, members[part]]
        return unseen[:-1]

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


def _in_groups(directed: Tensor, size: int, seed: int) -> Tensor:
    """(groups, size): random examples that share their relation's offsets, padded with -1."""
    counts = directed.bincount()
    size = min(size, len(directed) // int((counts > 0).sum()) // 2 + 1)  # Or most is padding.
    order = torch.randperm(len(directed), generator=torch.Generator().manual_seed(seed))
    order = order[directed[order].argsort(stable=True)]
    padding = -counts % size
    rows = torch.full((len(order) + int(padding.sum()),), -1)
    rows[torch.arange(len(order)) + (padding.cumsum(0) - padding)[directed[order]]] = order
    return rows.view(-1, size)
