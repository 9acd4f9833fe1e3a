"""What accepted and rejected facts say about the probabilities of facts like them.

Facts are alike if they share a relation, or one of their best rules. Each such group has an effect
e, and a belief p becomes 1 - (1 - p) ** exp(e): a multiple of a small p, and never more than 1.
"""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy import sparse

from kgsql.graph.arrays import Array, find

# How far an effect may be from 0 before any review: that of all facts, their slope, that of a
# relation, of its questions with or without an answer, of the best rule, and of each further rule.
SPREADS = np.array([0.8, 0.7, 0.3, 0.5, 1.2, 0.6, 0.6, 0.6])
SLOPE_FROM = 0.03  # The slope's effect grows with the logarithm of beliefs above this.


@dataclass(frozen=True)
class Corrections:
    groups: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # Sorted.
    effects: Array = field(default_factory=lambda: np.zeros(0))

    @staticmethod
    def fit(labels: pl.DataFrame) -> "Corrections":
        """`labels` are `BELIEFS` from before each review, and whether it found them `true`."""
        if labels.is_empty():
            return Corrections()
        from scipy.sparse.linalg import spsolve

        true, keys = labels["true"].to_numpy(), _groups(labels)
        spreads = _spreads(labels)
        # Someone who only accepts, or only rejects, has said nothing about the graph as a whole.
        spreads[:, :2] *= 2 * true.std()
        groups, columns = np.unique(keys, return_inverse=True)
        rows = np.repeat(np.arange(len(labels)), len(SPREADS))
        design = sparse.csr_array(((spreads * (keys >= 0)).ravel(), (rows, columns.ravel())))
        starts = _log_rates(labels)
        effects = np.zeros(len(groups))
        for _ in range(25):  # Newton's method, on a concave likelihood.
            rates = np.exp((starts + design @ effects).clip(-20, 4))
            pulls = rates / np.expm1(rates)
            slopes = np.where(true, pulls, -rates)
            curvatures = np.where(true, pulls * (pulls + rates - 1), rates)
            hessian = (design.T * curvatures) @ design + sparse.eye_array(len(groups))
            step = spsolve(hessian.tocsc(), design.T @ slopes - effects)
            effects += step / max(1, abs(step).max())
            if abs(step).max() < 1e-6:
                break
        effects[groups <= 1] *= 2 * true.std()
        return Corrections(groups, effects)

    def __call__(self, beliefs: pl.DataFrame) -> Array:
        """The corrected `belief`."""
        believed = beliefs["belief"].to_numpy()
        if not len(self.groups):
            return believed
        keys = _groups(beliefs)
        found, at = find(self.groups, keys)
        effects = (self.effects[at] * (found & (keys >= 0)) * _spreads(beliefs)).sum(1)
        corrected = -np.expm1(np.exp(effects) * np.log1p(-believed))
        return np.where(effects == 0, believed, np.minimum(corrected, np.maximum(believed, 0.999)))


def _log_rates(beliefs: pl.DataFrame) -> Array:
    return np.log(-np.log1p(-beliefs["belief"].to_numpy().clip(0.005, 0.995)))


def _spreads(beliefs: pl.DataFrame) -> Array:
    """(triples, groups). Reviews may show that the likelier facts were underrated most."""
    spreads = np.tile(SPREADS, (len(beliefs), 1))
    spreads[:, 1] *= (_log_rates(beliefs) - np.log(SLOPE_FROM)).clip(min=0)
    return spreads


def _groups(beliefs: pl.DataFrame) -> Array:
    """(triples, groups): a number for each, or -1 for none."""
    relations = beliefs["relation_row"].to_numpy().astype(np.int64)
    rules = beliefs["rule_ids"].to_numpy().astype(np.int64).reshape(len(beliefs), 4)
    questions = 2 * relations + beliefs["answered"].to_numpy()
    of_rules = np.where(rules > 0, 3 << 32 | rules, -1)
    of_all = np.tile([0, 1], (len(beliefs), 1))
    return np.column_stack([of_all, 1 << 32 | relations, 2 << 32 | questions, of_rules])
