"""Embedding models. Each turns a question into a vector, and scores answers by a matrix product."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn

from kgsql.graph.directions import FORWARD, direct, directed_count

SMALL = 1e-3


def both_directions(relations: Tensor) -> Tensor:
    return torch.cat([direct(relations), direct(relations, True)])


class Model(nn.Module):
    """`entities` is (entities, width) and `relations` is (directed relations, width)."""

    numbers_in_a_dim: ClassVar[int] = 1
    by_distance: ClassVar[bool] = False  # Otherwise a score is an inner product.
    layers: ClassVar[tuple[str, ...]] = ()  # The parameters that every fact shares.
    entities: Tensor

    def __init__(self, entities: int, relations: int, width: int) -> None:
        super().__init__()
        # A buffer, because training updates only the rows that a batch touches.
        self.register_buffer("entities", torch.randn(entities, width) * SMALL)
        self.relations = nn.Parameter(torch.randn(directed_count(relations), width) * SMALL)
        # Softmax leaves scores without an absolute level, so truth has its own scale and bias.
        self.scale_and_bias = nn.Parameter(torch.tensor([0.0, -3.0]))

    def query(self, entities: Tensor, directed: Tensor) -> Tensor:
        """Entity vectors (n, width) and directed relations (n) to queries (n, width)."""
        raise NotImplementedError

    def relation_scores(self, heads: Tensor, among: Tensor, tails: Tensor) -> Tensor | None:
        """How well some directed relations join each head to its tail, if that is one product."""
        return None

    def shrinkage(self, vectors: Tensor, weights: Tensor) -> Tensor:
        """The gradient of the weighted penalty on each vector, here half its squared length."""
        return vectors * weights[:, None]

    def answer_terms(self, answers: Tensor) -> Tensor:
        """What each vector adds to an inner product to make it -|query - answer|² / 2."""
        if self.by_distance:
            return -0.5 * torch.linalg.vecdot(answers, answers)
        return answers.new_zeros(len(answers))

    def pair_scores(self, queries: Tensor, answers: Tensor) -> Tensor:
        """The score of each query for its own answer, without the query's own term."""
        if self.by_distance:  # The answer's own term, in the same product.
            queries = queries.sub(answers, alpha=0.5)
        return torch.linalg.vecdot(queries, answers)

    def all_scores(self, queries: Tensor, answers: Tensor) -> Tensor:
        """(queries, answers), without the queries' own terms, which change no ranking."""
        if self.by_distance:
            return torch.addmm(self.answer_terms(answers), queries, answers.T)
        return queries @ answers.T

    def logits(self, queries: Tensor, scores: Tensor) -> Tensor:
        """The log-odds of truth for each query's score."""
        log_scale, bias = self.scale_and_bias
        return (scores + self.answer_terms(queries)) * log_scale.exp() + bias

    def truth_logits(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """The log-odds of each triple, by its vectors and its relation's row. Both ends agree."""
        queries = self.query(torch.cat([heads, tails]), both_directions(relations))
        logits = self.logits(queries, self.pair_scores(queries, torch.cat([tails, heads])))
        return logits.view(2, -1).mean(0)

    @torch.no_grad()
    def truths_of(self, facts: Tensor) -> Tensor:
        """The truths of rows of head, relation and tail."""
        parts = facts.to(self.entities.device).long().split(4096)
        vectors = self.entities
        logits = [self.truth_logits(vectors[p[:, 0]], p[:, 1], vectors[p[:, 2]]) for p in parts]
        return torch.cat(logits).sigmoid()


def _complex(vectors: Tensor) -> Tensor:
    return torch.view_as_complex(vectors.unflatten(-1, (-1, 2)))


def _real(numbers: Tensor) -> Tensor:
    return torch.view_as_real(numbers).flatten(-2)


class ComplEx(Model):
    """score = Re <head * relation, conj(tail)>, with the N3 penalty."""

    numbers_in_a_dim = 2

    def factors(self) -> Tensor:
        return self.relations

    def query(self, entities: Tensor, directed: Tensor) -> Tensor:
        return _real(_complex(entities) * _complex(self.factors().index_select(0, directed)))

    def relation_scores(self, heads: Tensor, among: Tensor, tails: Tensor) -> Tensor:
        factors = self.factors().index_select(0, among)
        return _real(_complex(heads).conj() * _complex(tails)) @ factors.T

    def shrinkage(self, vectors: Tensor, weights: Tensor) -> Tensor:
        """The penalty is the sum of |z|³."""
        squares = vectors.square()
        moduli = (squares[:, 0::2] + squares[:, 1::2]).sqrt_().mul_(3 * weights[:, None])
        return _real(_complex(vectors) * moduli)


class RotatE(ComplEx):
    """score = -|head * relation - tail|² / 2, where each number of a relation has modulus 1."""

    by_distance = True

    def __init__(self, entities: int, relations: int, width: int) -> None:
        super().__init__(entities, relations, width)
        self.relations.data.normal_()

    def factors(self) -> Tensor:
        """The way back undoes the rotation."""
        turns = _complex(self.relations[FORWARD]).sgn()
        return _real(torch.stack([turns, turns.conj()], 1).flatten(0, 1))


class TransE(Model):
    """score = -|head + relation - tail|² / 2."""

    by_distance = True

    def query(self, entities: Tensor, directed: Tensor) -> Tensor:
        return entities + self.relations.index_select(0, directed)


class MLP(Model):
    """score = <network(head, relation), tail>, with one hidden layer."""

    layers = ("hidden", "output")

    def __init__(self, entities: int, relations: int, width: int) -> None:
        super().__init__(entities, relations, width)
        self.entities.normal_(std=0.1)
        self.relations.data.normal_(std=0.1)
        self.hidden = nn.Parameter(torch.randn(width, width) / math.sqrt(width))
        self.output = nn.Parameter(torch.randn(width, width) / math.sqrt(width))

    def query(self, entities: Tensor, directed: Tensor) -> Tensor:
        return (
            entities @ self.hidden + self.relations.index_select(0, directed)
        ).relu() @ self.output


MODELS: dict[str, type[Model]] = {
    "complex": ComplEx,
    "rotate": RotatE,
    "transe": TransE,
    "mlp": MLP,
}
