"""Entities by their own values, for judging any pair of them."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from kgsql.values import learners
from kgsql.values.knowledge import Array, Knowledge, Matrix, incidence
from kgsql.values.products import row_products
from kgsql.values.traits import own_aspects

MOST_EXAMPLES = 1500  # A graph has a regression for each relation, direction and hold-out.
FEWEST_HOLDERS = 3  # Of an answer, for a regression to learn it.
MOST_NUMBERS = 32


class Likeness:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.everyone = knowledge, np.arange(knowledge.entities)
        self.aspects = own_aspects(knowledge)
        numbers = [a.numbers for a in self.aspects if a.numbers is not None][:MOST_NUMBERS]
        self.numbers = np.column_stack([np.full(knowledge.entities, np.nan, np.float32), *numbers])

    @cached_property
    def vectors(self) -> Matrix:
        if not self.aspects:
            return sparse.csr_array((self.knowledge.entities, 1), dtype=np.float32)
        return normalize(learners.vectors(self.aspects, [1.0] * len(self.aspects)))

    def cosines(self, ones: Array, others: Array) -> Array:
        return row_products(self.vectors, ones, self.vectors, others)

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
        return (total - inside * (np.diff(self.vectors.indptr) > 0)) / max(1, inside.sum() - 1)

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
