"""The hinge-loss field: the probabilities nearest to some targets that obey linear limits.

It minimises `sum KL(p || target) + sum weight * max(0, a @ p - bound)`, which is convex. At the
minimum, `logit p = logit target - A.T @ forces`, and each limit's force lies between 0 and its
weight. So the forces are found one at a time, and each says how far its limit moved its atoms.
"""

import numpy as np
from scipy import sparse

from kgsql.graph.arrays import Array, offsets_of
from kgsql.graph.kernels import kernel

MARGIN = 1e-9  # Keeps the log-odds of 0 and 1 finite.
MOST_SWEEPS = 500
TOLERANCE = 1e-5  # In log-odds.


def solve(
    targets: Array, limits: sparse.csr_array, bounds: Array, weights: Array
) -> tuple[Array, Array]:
    """The log-odds of each atom, and the force of each limit. `limits` is (limits, atoms)."""
    from scipy.sparse.csgraph import connected_components

    log_odds, forces = logit(targets), np.zeros(len(bounds))
    links = sparse.block_array([[None, abs(limits)], [abs(limits).T, None]])
    count, parts = connected_components(links, directed=False)
    parts = parts[: len(bounds)]
    # Within a part the heaviest limits come last, so they hold even if the sweeps run out.
    order = np.lexsort([weights, parts])
    arrays = (x.astype(np.int64) for x in (limits.indptr, limits.indices))
    terms = *arrays, limits.data.astype(np.float64)
    _sweep(offsets_of(parts, count), order, terms, bounds + MARGIN, weights * 1.0, log_odds, forces)
    return log_odds, forces


def logit(probabilities: Array) -> Array:
    kept = probabilities.clip(MARGIN, 1 - MARGIN)
    return np.log(kept) - np.log1p(-kept)


def sigmoid(log_odds: Array) -> Array:
    return np.exp(-np.logaddexp(0, -log_odds))


@kernel
def _sweep(
    parts: Array,
    order: Array,
    terms: tuple[Array, ...],
    bounds: Array,
    weights: Array,
    log_odds: Array,
    forces: Array,
) -> None:
    starts, atoms, factors = terms
    for part in range(len(parts) - 1):
        for _ in range(MOST_SWEEPS):
            largest = 0.0
            for limit in order[parts[part] : parts[part + 1]]:
                mine = slice(starts[limit], starts[limit + 1])
                low, high = -forces[limit], weights[limit] - forces[limit]
                change = _best_change(
                    log_odds, atoms[mine], factors[mine], bounds[limit], low, high
                )
                for term in range(starts[limit], starts[limit + 1]):
                    log_odds[atoms[term]] -= change * factors[term]
                forces[limit] += change
                largest = max(largest, abs(change))
            if largest < TOLERANCE:
                break


@kernel
def _best_change(
    log_odds: Array, atoms: Array, factors: Array, bound: float, low: float, high: float
) -> float:
    """The change of force, within its range, that just meets the limit. Newton's, in a bracket."""
    change = 0.0
    for _ in range(80):
        excess, slope = -bound, 1e-300
        for term in range(len(atoms)):
            probability = 1 / (1 + np.exp(change * factors[term] - log_odds[atoms[term]]))
            excess += factors[term] * probability
            slope += factors[term] ** 2 * probability * (1 - probability)
        if excess > 0:
            low = change
        else:
            high = change
        step = excess / slope
        if high - low < 1e-9 or abs(step) < 1e-9:
            break
        change = change + step if low < change + step < high else (low + high) / 2
    return change
