"""A rule's weight W, and its strength 1 - exp(-3W): how likely it makes a conclusion."""

from typing import Any

import numpy as np

STEEPNESS = 3.0  # Gives the trusted weight a strength of 0.95.
TRUSTED_WEIGHT = 1.0
CERTAIN_WEIGHT = 5.0  # Training needs a finite one.


def strength(weight: Any) -> Any:
    """Of a float, a NumPy array, a tensor or a Polars column."""
    return 1 - np.e ** (-STEEPNESS * weight)


def weight_of(strength: Any) -> Any:
    """The inverse of `strength`, for a float, a NumPy array or a Polars column."""
    return -np.log1p(-strength) / STEEPNESS
