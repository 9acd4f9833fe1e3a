"""The data loss: a softmax over sampled negatives, with its gradient written out.

Autograd would keep and add up a tensor for each use of a vector, which costs as much as the scores.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kgsql.learning.batches import Questions
from kgsql.learning.models import Model


class Softmax(NamedTuple):
    loss: Tensor
    query_gradients: Tensor
    right: Tensor  # The score of each question's first answer.


@torch.no_grad()
def sampled_softmax(
    model: Model,
    queries: Tensor,
    questions: Questions,
    negatives: Tensor,
    corrections: Tensor,
    vectors: Tensor,
    gradients: Tensor,
) -> Softmax:
    """The sum of truth * -log softmax over the answers. It adds the `vectors`' to `gradients`.

    Entities are places among the `vectors`. An answer competes with its question's other answers,
    the negatives, and the entity asked, which resembles itself and yet is seldom drawn.
    The first negative is a spare.
    """
    asked, answers, starts = questions.entities, questions.answers, questions.offsets[:-1]
    count = len(asked)
    owners = torch.repeat_interleave(questions.offsets.diff(), output_size=len(answers))
    # The sure rivals, which are not left to the draw: the answers, and then the entities asked.
    sure = torch.cat([answers, asked])
    rows = torch.cat([owners, torch.arange(count, device=asked.device)])
    terms, asking = model.answer_terms(vectors), queries.index_select(0, rows)
    scores = vectors.index_select(0, sure).mul_(asking).sum(1).add_(terms[sure])
    loops = scores.new_zeros(count).index_add_(0, owners, (answers == asked[owners]) * 1e4)
    scores[len(answers) :] -= loops
    highest = scores.new_empty(count).scatter_reduce_(0, rows, scores, "amax", include_self=False)
    powers = (scores - highest[rows]).clamp_(min=-40).exp_()
    totals = scores.new_zeros(count).index_add_(0, rows, powers)

    # The spare's column stands for them all, and takes the marks of those that were not drawn.
    drawn = vectors.index_select(0, negatives)
    columns = negatives.new_zeros(len(vectors))
    columns[negatives] = torch.arange(len(negatives), device=asked.device)
    table = torch.addmm(terms[negatives] + corrections, queries, drawn.T)
    table[rows, columns[sure]] = -torch.inf
    table[:, 0] = together = totals.log() + highest
    table = table.softmax(1).clamp_(min=1e-20)  # Denormals are slow.
    shares = table[:, 0].clone()
    table[:, 0] = 0

    weights = scores.new_zeros(count).index_add_(0, owners, questions.truths)
    loss = weights @ (together - shares.log()) - questions.truths @ scores[: len(answers)]
    pulls = powers.mul_((weights * shares / totals)[rows])
    pulls[: len(answers)] -= questions.truths
    on_queries = functional.embedding_bag(
        answers, vectors, starts, mode="sum", per_sample_weights=pulls[: len(answers)]
    )
    on_queries.addcmul_(vectors.index_select(0, asked), pulls[len(answers) :, None])
    table *= weights[:, None]
    gradients.index_add_(0, sure, asking.mul_(pulls[:, None]))
    gradients.index_add_(0, negatives, table.T @ queries)
    if model.by_distance:  # Each vector's own term.
        sums = torch.zeros_like(terms).index_add_(0, sure, pulls)
        gradients.addcmul_(vectors, sums.index_add_(0, negatives, table.sum(0))[:, None], value=-1)
    return Softmax(loss, on_queries.addmm_(table, drawn), scores[starts])


def relation_loss(
    model: Model, heads: Tensor, directed: Tensor, tails: Tensor, among: Tensor
) -> Tensor:
    """-log softmax of the relation between each pair, `among` some sorted ones."""
    scores = model.relation_scores(heads, among, tails)
    if scores is None:
        return heads.new_zeros(len(heads))
    return functional.cross_entropy(scores, torch.searchsorted(among, directed), reduction="none")


def scale_and_bias_loss(model: Model, queries: Tensor, right: Tensor, negatives: Tensor) -> Tensor:
    """Fits only truth's scale and bias, on a sample, so that facts are true and negatives false."""
    queries, right = queries[::2].detach(), right[::2]
    wrong = model.all_scores(queries, negatives)
    return -(
        functional.logsigmoid(model.logits(queries, right)).mean()
        + functional.logsigmoid(-model.logits(queries, wrong.T)).mean() * 10
    )
