"""Each trait as a rule for an answer, with the share of its holders that have that answer."""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy import sparse

from kgsql.values.knowledge import Array, Matrix, row_of_each
from kgsql.values.traits import Aspect

DOUBT = 1.0  # Holders with another answer that are imagined, so that one example proves little.
LEAST_SHARE = 0.04


class Votes:
    """The rules of one aspect. `answers` has a row for each subject, empty if it is no example."""

    def __init__(self, aspect: Aspect, answers: Matrix) -> None:
        self.aspect, self.answers = aspect, answers
        counts = sparse.csr_array(aspect.holders.T @ answers)
        self.totals = counts.sum(1)
        # Taking an example away never raises a share by more than this allows for.
        counts.data[counts.data < LEAST_SHARE * (self.totals[row_of_each(counts)] - 1)] = 0
        counts.eliminate_zeros()
        self.counts = counts

    def rules(self, subjects: Array) -> pl.DataFrame:
        """`row`, `answer`, `trait`, `right`, `total` and `confidence`. No example counts itself."""
        held, own = self.aspect.holders[subjects], self.answers[subjects]
        own_answers = np.full(len(subjects), -1)
        own_answers[row_of_each(own)] = own.indices
        found = self.counts[held.indices]
        pairs = row_of_each(found)
        rows, traits = row_of_each(held)[pairs], held.indices[pairs]
        right = found.data - (own_answers[rows] == found.indices)
        total = self.totals[traits] - (own_answers[rows] >= 0)
        rules = pl.DataFrame(
            {"row": rows, "answer": found.indices, "trait": traits, "right": right, "total": total}
        )
        rules = rules.with_columns(confidence=right / (total + DOUBT))
        return rules.filter((right > 0) & (right >= LEAST_SHARE * total))

    def scores(self, subjects: Array) -> Matrix:
        """(subjects, answers): the best rule's confidence."""
        best = self.rules(subjects).group_by("row", "answer").agg(pl.col("confidence").max())
        at = (best["row"].to_numpy(), best["answer"].to_numpy())
        shape = (len(subjects), self.answers.shape[1])
        return sparse.csr_array((best["confidence"].to_numpy().astype(np.float32), at), shape)
