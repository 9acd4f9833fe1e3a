"""Whole texts as dense vectors: a pretrained model's, or those of their commonest words."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from kgsql.features.block import Context, Pairs, Questions, State, from_both_ends
from kgsql.features.texts import TEXTS, TextBlock
from kgsql.graph.arrays import Array, expand, in_slices
from kgsql.graph.caching import remembered
from kgsql.graph.directions import direct, is_backward, relation_of, reverse
from kgsql.text.correlation import SHARPNESS, End, Space, fit_ends, log_partitions
from kgsql.text.words import unit_rows
from kgsql.values.knowledge import incidence, scale_rows
from kgsql.values.products import row_products

KNOWN_ANSWERS_AVERAGED = 16
COMMON_ANSWERS, QUESTIONS_AT_ONCE = 512, 256


class StyleFeatures(TextBlock):
    """How well two texts go together, as the relation's known facts have it."""

    name = "style"
    used_columns: ClassVar[tuple[str, ...]] = ("fit", *from_both_ends(("log_share", "typicality")))

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._fitted = remembered(self._fit_ends, 512)

    @property
    def space(self) -> Space:
        return self.texts.corpus.style

    def describe(self, pairs: Pairs) -> list[Array]:
        ends, points, rows, columns = self.ends(pairs.directed), [], [], []
        for end, other, entities in zip(
            ends, ends[::-1], (pairs.entities, pairs.answers), strict=True
        ):
            distinct, places = np.unique(entities, return_inverse=True)
            points.append(end.points(distinct))
            rows.append(places)
            columns.append((log_partitions(points[-1], other), end.typicalities(distinct)))
        fits = row_products(points[0].numpy(), rows[0], points[1].numpy(), rows[1])
        found = [fits]
        for (partitions, typicalities), places in zip(columns, rows, strict=True):
            found += [SHARPNESS * fits - partitions.numpy()[places], typicalities.numpy()[places]]
        return found

    def ends(self, directed: int) -> tuple[End, End]:
        """That of the entity asked, and that of the answer."""
        head, tail = self._fitted(relation_of(directed))
        return (tail, head) if is_backward(directed) else (head, tail)

    def _fit_ends(self, relation: int) -> tuple[End, End]:
        return fit_ends(self.space, *self.facts_along(direct(relation)))


class SentenceFeatures(StyleFeatures):
    """The same with `--text-model`, whose vectors also propose answers and compare meanings."""

    name = "sentences"
    used_columns = (
        *StyleFeatures.used_columns,
        *from_both_ends(("likeness_to_known", "likeness_to_near")),
        "cosine",
        "near_cosine",
    )

    @staticmethod
    def fit(context: Context) -> State:
        texts = context.inputs.get(TEXTS)
        return {"model": _mark_of(texts.model)} if texts and texts.model else {}

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._pooled = remembered(self._points_of_pool, 4)
        self._common = remembered(self._find_common, 32)
        self._lengths = remembered(self._measure, self.cached_relations(self.graph.entities))

    @cached_property
    def space(self) -> Space:
        (model,) = (m for m in self.texts.encoded if (_mark_of(m) == self.state["model"]).all())
        return self.texts.corpus.sentences(model)

    def suggest(self, questions: Questions) -> Iterator[tuple[Array, Array]]:
        """Those whose texts fit, and those that similar texts have, which need no text."""
        directed, count = questions.directed, questions.count
        asking, answering = self.ends(directed)
        pool = self.context.statistics.pool(directed)
        common, centres = self._common(directed)
        for rows in in_slices(np.arange(len(questions.entities)), QUESTIONS_AT_ONCE):
            asked = questions.entities[rows]
            points = asking.points(asked)
            if questions.thorough:
                scores = answering.products(points).div_(self._lengths(directed))
                yield _best(scores, 1 + count // 2, rows, np.arange(self.graph.entities))
            else:
                yield _best(points @ self._pooled(directed).T, 1 + count // 2, rows, pool)
            yield _best(self.space.of(asked) @ centres.T, 1 + count // 12, rows, common)

    def describe(self, pairs: Pairs) -> list[Array]:
        vectors, near, asked, answers = (
            self.space.vectors,
            self._near,
            pairs.entities,
            pairs.answers,
        )
        return [
            *super().describe(pairs),
            self._likeness_to_known(pairs.directed, asked, answers),
            row_products(near, asked, vectors, answers),
            self._likeness_to_known(reverse(pairs.directed), answers, asked),
            row_products(vectors, asked, near, answers),
            row_products(vectors, asked, vectors, answers),
            row_products(near, asked, near, answers),
        ]

    def _likeness_to_known(self, directed: int, entities: Array, answers: Array) -> Array:
        """Each answer's mean cosine with the known answers to its question."""
        distinct, places = np.unique(entities, return_inverse=True)
        return row_products(self._centres(directed, distinct), places, self.space.vectors, answers)

    def _centres(self, directed: int, entities: Array) -> Array:
        """The mean vector of the known answers to each question."""
        graph = self.graph
        starts, sizes = graph.answer_ranges(entities, directed)
        taken = sizes.clip(max=KNOWN_ANSWERS_AVERAGED)
        nth, owners = expand(np.zeros_like(taken), taken)
        known = graph.edges.targets[starts[owners] + nth * sizes[owners] // taken[owners]]
        weights = incidence(owners, known, (len(entities), graph.entities))
        return scale_rows(weights, 1 / taken.clip(1)) @ self.space.vectors

    def _find_common(self, directed: int) -> tuple[Array, Tensor]:
        """The commonest answers, and the direction of each one's subjects."""
        answers, sizes = self.graph.subjects(reverse(directed))
        common = answers[np.argsort(-sizes, kind="stable")[:COMMON_ANSWERS]]
        return common, torch.from_numpy(unit_rows(self._centres(reverse(directed), common)))

    @cached_property
    def _near(self) -> Array:
        """The direction of each entity's neighbours."""
        return unit_rows(self.links @ self.space.vectors)

    def _points_of_pool(self, directed: int) -> Tensor:
        return self.ends(directed)[1].points(self.context.statistics.pool(directed))

    def _measure(self, directed: int) -> Tensor:
        return self.ends(directed)[1].lengths()


def _best(scores: Tensor, count: int, rows: Array, answers: Array) -> tuple[Array, Array]:
    best = scores.topk(min(count, len(answers)), sorted=False).indices.numpy()
    return np.repeat(rows, best.shape[1]), answers[best.ravel()]


def _mark_of(model: str) -> Array:
    """The model's name, in numbers."""
    return np.frombuffer(hashlib.sha256(model.encode()).digest(), np.uint8).astype(np.float32)
