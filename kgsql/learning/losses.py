"""The data loss: a softmax over sampled negatives."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from kgsql.learning.models import Model


class LogPartition(torch.autograd.Function):
    """log sum exp(queries @ negatives.T + terms), leaving out one negative for each query.

    Passes over the scores cost as much as their product. So the terms, the shift that keeps `exp`
    in range, and the sums all ride in two more columns of the products, and one buffer is reused.
    """

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        negatives: Tensor,
        terms: Tensor,
        skip: Tensor,
        shifts: Tensor,
        buffer: Tensor,
    ) -> Tensor:
        queries = torch.column_stack([queries, torch.ones_like(shifts), -shifts])
        negatives = torch.column_stack([negatives, terms, torch.ones_like(terms)])
        powers = torch.mm(queries, negatives.T, out=buffer.resize_(len(queries), len(negatives)))
        powers.clamp_(-40, 40).exp_().scatter_(1, skip[:, None], 1e-17)
        sums = powers @ negatives
        ctx.tensors = queries, powers, sums
        return sums[:, -1].log() + shifts

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        queries, powers, sums = ctx.tensors
        scales = (gradients[0] / sums[:, -1])[:, None]
        pulls = powers.T @ queries.mul_(scales)
        return sums[:, :-2] * scales, pulls[:, :-2], pulls[:, -2], None, None, None


def sampled_softmax(
    model: Model,
    queries: Tensor,
    answers: Tensor,
    right: Tensor,
    itself: Tensor,
    negatives: Tensor,
    vectors: Tensor,
    corrections: Tensor,
    buffer: Tensor,
) -> Tensor:
    """-log softmax of each query's `right` score, against `itself` and the sorted `negatives`.

    `vectors` are those of the negatives after a spare, which is the one left out when the right
    answer was not drawn.
    """
    terms = model.answer_terms(vectors) + functional.pad(corrections, (1, 0), value=-1e4)
    place = torch.searchsorted(negatives, answers).clamp(max=len(negatives) - 1)
    skip = (place + 1) * (negatives[place] == answers)
    others = LogPartition.apply(queries, vectors, terms, skip, right.detach(), buffer)  # type: ignore[no-untyped-call]
    return torch.stack([right, others, itself]).logsumexp(0) - right


def scale_and_bias_loss(model: Model, queries: Tensor, right: Tensor, negatives: Tensor) -> Tensor:
    """Fits only truth's scale and bias, on a sample, so that facts are true and negatives false."""
    queries, right = queries[::8].detach(), right[::8].detach()
    wrong = model.all_scores(queries, negatives[::32].detach())
    return -(
        functional.logsigmoid(model.logits(queries, right)).mean()
        + functional.logsigmoid(-model.logits(queries, wrong.T)).mean() * 10
    )
