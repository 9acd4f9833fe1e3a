"""Entities by their own values, for judging any pair of them."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from kgsql.values import learners
from kgsql.values.knowledge import Array, Knowledge, Matrix, incidence, largest_in_rows
from kgsql.values.traits import own_aspects

MOST_EXAMPLES = 1500  # A graph has a regression for each relation, direction and hold-out.
FEWEST_HOLDERS = 3  # Of an answer, for a regression to learn it.
MOST_NUMBERS = 32
PAIRS_AT_ONCE = 100_000


class Likeness:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.everyone = knowledge, np.arange(knowledge.entities)
        self.aspects = own_aspects(knowledge)
        self.mentions = learners.Mentions(knowledge, self.everyone, self.everyone)
        numbers = [a.numbers for a in self.aspects if a.numbers is not None][:MOST_NUMBERS]
        self.numbers = np.column_stack([np.full(knowledge.entities, np.nan, np.float32), *numbers])

    @cached_property
    def vectors(self) -> Matrix:
        if not self.aspects:
            return sparse.csr_array((self.knowledge.entities, 1), dtype=np.float32)
        return normalize(learners.vectors(self.aspects, [1.0] * len(self.aspects)))

    def cosines(self, ones: Array, others: Array) -> Array:
        return _row_products(self.vectors, ones, self.vectors, others)

    def named(self, texts: Array, names: Array) -> Array:
        """The share of each name that is in the text beside it."""
        return _row_products(self.mentions.said, texts, self._names, names)

    def distances(self, ones: Array, others: Array) -> tuple[Array, Array]:
        """In quantiles, over the numbers that both have: the mean distance and the mean lead."""
        leads = self.numbers[ones] - self.numbers[others]
        shared = (~np.isnan(leads)).sum(1)
        apart = np.where(shared, np.nansum(abs(leads), 1) / shared.clip(1), 1)
        return apart, np.nansum(leads, 1) / shared.clip(1)

    def typicality(self, members: Array) -> Array:
        """Each entity's mean cosine with the members other than itself."""
        inside = np.bincount(members, minlength=len(self.everyone)) > 0
        total = self.vectors @ (inside.astype(np.float32) @ self.vectors)
        return (total - inside * self.vectors.power(2).sum(1)) / max(1, inside.sum() - 1)

    def regression(self, subjects: Array, answers: Array) -> learners.Regression | None:
        """From a subject's values to its answers, where those are few enough to be learned."""
        described = np.diff(self.vectors.indptr)[subjects] > 0
        subjects, answers = subjects[described], answers[described]
        common = np.bincount(answers, minlength=1)[answers] >= FEWEST_HOLDERS
        if not len(answers) or common.mean() < 0.5:
            return None
        known = incidence(subjects[common], answers[common], (len(self.everyone),) * 2)
        examples = np.random.default_rng(0).permutation(np.unique(subjects))[:MOST_EXAMPLES]
        return learners.Regression(self.vectors, known, examples, examples)

    def most_named(self, texts: Array, count: int) -> Matrix:
        return largest_in_rows(self.mentions.scores(texts), count)

    @cached_property
    def _names(self) -> Matrix:
        return sparse.csr_array(self.mentions.names.T)


def _row_products(left: Matrix, ones: Array, right: Matrix, others: Array) -> Array:
    parts = (slice(at, at + PAIRS_AT_ONCE) for at in range(0, len(ones), PAIRS_AT_ONCE))
    return np.concatenate([[], *((left[ones[p]] * right[others[p]]).sum(1) for p in parts)])
