"""How to train on a graph, chosen from its size and density."""

import math
from dataclasses import dataclass

import numpy as np

from kgsql.learning.models import MODELS
from kgsql.settings import Settings

# Floating-point operations that training may take by default: in all, and for each fact.
WORK, WORK_FOR_A_FACT = 2.4e13, 3e8
WORK_FOR_A_SECOND = 1.5e10  # Of a time budget, most of which goes to other stages.
FEWEST_EPOCHS, MOST_EPOCHS = 5, 60
ENTITY_NUMBERS = 64_000_000  # The entity table's default size is at most this.

# Sparse graphs give each vector few facts, so they need the stronger penalty.
DENSITIES = (2.1, 3.5, 11, 16, 30)  # Facts for each entity.
PENALTIES = (
    (0.096, 0.035, 0.028, 0.013, 0.008),  # For models that score by an inner product,
    (0.25, 0.05, 0.03, 0.013, 0.008),  # and by a distance.
)


@dataclass(frozen=True)
class Recipe:
    width: int
    batch: int  # Facts. Each asks two questions.
    negatives: int  # Shared by the batch.
    learning_rate: float
    penalty: float
    step_loss: float  # The weight of predicting the relation between two entities.
    max_epochs: int

    @property
    def batch_work(self) -> int:
        return 2 * self.batch * self.negatives * self.width

    @staticmethod
    def choose(settings: Settings, facts: int, entities: int) -> "Recipe":
        density, model = facts / entities, MODELS[settings.model_name]
        width, negatives = _sizes(settings, facts, entities)
        if settings.dim:
            width = settings.dim * model.numbers_in_a_dim
        negatives = min(entities, settings.negatives or negatives)
        epochs = round(min(WORK, WORK_FOR_A_FACT * facts) / _epoch_work(facts, width, negatives))
        return Recipe(
            width=width,
            batch=min(
                max(facts // 25, 32), 500 if facts < 60_000 else 1000 if facts < 2e6 else 4000
            ),
            negatives=negatives,
            learning_rate=0.3 if facts < 60_000 else 0.4,
            penalty=float(np.interp(density, DENSITIES, PENALTIES[model.by_distance])),
            step_loss=min(max(0.0018 * density**2, 0.05), 0.5),
            max_epochs=min(max(epochs, FEWEST_EPOCHS), MOST_EPOCHS),
        )


def _sizes(settings: Settings, facts: int, entities: int) -> tuple[int, int]:
    """The width and the negatives. A small model that gets several epochs beats a large one."""
    width, negatives = 256, 2048 if facts < 60_000 else 1024
    while width > 32 and (width * entities > ENTITY_NUMBERS or width > entities):
        width //= 2
    work = min(WORK, (settings.time_budget or math.inf) * WORK_FOR_A_SECOND)
    while FEWEST_EPOCHS * _epoch_work(facts, width, negatives) > work and negatives > 64:
        if negatives > 2 * width:
            negatives //= 2
        else:
            width //= 2
    return width, negatives


def _epoch_work(facts: int, width: int, negatives: int) -> int:
    """Three products for each of a fact's two questions. All else costs as 500 negatives do."""
    return 2 * facts * 6 * width * (negatives + 500)
