"""The joint step's solver, against a general one."""

import numpy as np
import pytest
from scipy import optimize, sparse, special

from kgsql.scoring import field


def general_solution(targets, limits, bounds, weights):
    """Sequential quadratic programming, with a slack for each hinge."""
    atoms = len(targets)

    def objective(x):
        p = x[:atoms]
        divergence = special.rel_entr(p, targets) + special.rel_entr(1 - p, 1 - targets)
        return divergence.sum() + weights @ x[atoms:]

    within = {"type": "ineq", "fun": lambda x: bounds + x[atoms:] - limits @ x[:atoms]}
    box = [(1e-9, 1 - 1e-9)] * atoms + [(0, None)] * len(bounds)
    start = np.append(targets, np.maximum(limits @ targets - bounds, 0))
    options = {"ftol": 1e-13, "maxiter": 1000}
    found = optimize.minimize(
        objective, start, method="SLSQP", bounds=box, constraints=within, options=options
    )
    return found.x[:atoms]


@pytest.mark.parametrize("seed", range(12))
def test_the_solution_is_that_of_a_general_convex_solver(seed):
    random = np.random.default_rng(seed)
    targets = random.uniform(0.05, 0.95, 7)
    limits = random.choice([0, 1, -1], (6, 7), p=[0.6, 0.3, 0.1]).astype(float)
    limits[:, 0] += ~limits.any(1)
    bounds, weights = random.uniform(-0.2, 1, 6), random.choice([0.5, 2.0, 6.0], 6)
    log_odds, forces = field.solve(targets, sparse.csr_array(limits), bounds, weights)
    expected = general_solution(targets, limits, bounds, weights)
    assert abs(expected - targets).max() > 0.05
    assert field.sigmoid(log_odds) == pytest.approx(expected, abs=2e-3)
    assert log_odds == pytest.approx(field.logit(targets) - forces @ limits, abs=1e-6)


def test_two_rivals_worked_out_by_hand():
    # Both odds, 9 and 1, are divided by 3.
    log_odds, _ = field.solve(
        np.array([0.9, 0.5]), sparse.csr_array([[1.0, 1.0]]), np.ones(1), np.full(1, 99)
    )
    assert field.sigmoid(log_odds) == pytest.approx([0.75, 0.25], abs=1e-6)
