"""A softmax over each question's candidates and "none of these": a conditional logit."""

from __future__ import annotations

import numpy as np
from scipy import optimize, special

from kgsql.values.knowledge import Array

PENALTY, FEW = 1.0, 100  # With few questions, leaving one out says more than it should.
FOLDS = 3


def probabilities(features: Array, valid: Array, weights: Array) -> Array:
    """`features` is (questions, candidates, features), and `valid` leaves the padding out."""
    logits = features @ weights.astype(np.float32)
    return special.softmax(np.where(valid, logits.astype(np.float64), -np.inf), axis=1)


def fit(features: Array, valid: Array, chosen: Array, prior: Array, start: Array) -> Array:
    """The weights under which the `chosen` candidates are likeliest, drawn towards `prior`."""
    flat, questions = features.reshape(-1, len(prior)), np.arange(len(chosen))
    penalty = PENALTY + FEW / (1 + len(chosen))

    def loss(weights: Array) -> tuple[float, Array]:
        errors, away = probabilities(features, valid, weights), weights - prior
        surprise = -np.log(errors[questions, chosen] + 1e-300).sum()
        errors[questions, chosen] -= 1
        gradient = errors.ravel().astype(np.float32) @ flat
        return surprise + penalty * away @ away / 2, gradient + penalty * away

    def curvature(weights: Array) -> Array:
        shares = probabilities(features, valid, weights).astype(np.float32)
        centred = features - shares[:, None, :] @ features
        centred *= np.sqrt(shares)[:, :, None]
        centred = centred.reshape(flat.shape)
        return centred.T @ centred + penalty * np.eye(len(prior))

    options = {"gtol": 0.05, "maxiter": 30}
    return optimize.minimize(
        loss, start, jac=True, hess=curvature, method="trust-exact", options=options
    ).x


def cross_fit(features: Array, valid: Array, chosen: Array, prior: Array) -> tuple[Array, Array]:
    """The weights, and each question's probabilities under weights that it had no part in."""
    weights = fit(features, valid, chosen, prior, prior)
    held_out = np.zeros(valid.shape)
    for fold in range(FOLDS):
        out = np.arange(len(chosen)) % FOLDS == fold
        others = fit(features[~out], valid[~out], chosen[~out], prior, weights)
        held_out[out] = probabilities(features[out], valid[out], others)
    return weights, held_out
