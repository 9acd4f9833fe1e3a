"""How to train on a graph. Each default is a smooth function of its size or density."""

import math
from dataclasses import dataclass

from kgsql.learning.models import MODELS
from kgsql.settings import Settings

# Floating-point operations that training may take by default: in all, and for each fact.
WORK, WORK_FOR_A_FACT = 2.4e13, 3e8
WORK_FOR_A_SECOND = 1.5e10  # Of a time budget, most of which goes to other stages.
FEWEST_EPOCHS, MOST_EPOCHS = 5, 60
ENTITY_NUMBERS = 64_000_000  # The entity table's default size is at most this.
PAIRS_IN_A_BATCH = 1.1e6  # Of a fact and a negative.


@dataclass(frozen=True)
class Hyperparameters:
    width: int
    batch: int  # Facts. Each asks two questions.
    negatives: int  # Shared by the batch.
    learning_rate: float
    penalty: float
    relation_loss: float  # The weight of predicting the relation between two entities.
    max_epochs: int

    @property
    def batch_work(self) -> int:
        return 2 * self.batch * self.negatives * self.width

    @staticmethod
    def choose(settings: Settings, facts: int, entities: int) -> "Hyperparameters":
        model = MODELS[settings.model_name]
        density = max(facts / entities, 2)
        batch = round(_between(32, min(facts / 25, 3.3 * math.sqrt(facts)), 4000))
        width, negatives = _sizes(settings, facts, entities, batch)
        if settings.dim:
            width = settings.dim * model.numbers_in_a_dim
        negatives = min(entities, settings.negatives or negatives)
        epochs = min(WORK, WORK_FOR_A_FACT * facts) / _epoch_work(facts, width, negatives)
        return Hyperparameters(
            width=width,
            batch=batch,
            negatives=negatives,
            learning_rate=_between(0.3, 0.0125 * math.sqrt(batch), 0.4),
            # Sparse graphs give each vector few facts, so they need the stronger penalty.
            penalty=0.55 * density**-1.3 if model.by_distance else 0.18 * density**-0.87,
            relation_loss=_between(0.05, 0.0018 * density**2, 0.5),
            max_epochs=round(_between(FEWEST_EPOCHS, epochs, MOST_EPOCHS)),
        )


def _between(least: float, value: float, most: float) -> float:
    return min(max(value, least), most)


def _sizes(settings: Settings, facts: int, entities: int, batch: int) -> tuple[int, int]:
    """The width and the negatives. A small model that gets several epochs beats a large one."""
    width, negatives = 256, round(_between(1024, PAIRS_IN_A_BATCH / batch, 2048))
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
