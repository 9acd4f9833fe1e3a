"""How to train on a graph. Each default is a smooth function of its size or density."""

import math
from dataclasses import dataclass

from kgsql.learning.models import MODELS
from kgsql.settings import Settings

# Floating-point operations that training may take by default: in all, and for each fact.
WORK, WORK_FOR_A_FACT = 1.3e13, 1.6e7
WORK_FOR_A_SECOND = 1.5e10  # Of a time budget, most of which goes to other stages.
FEWEST_EPOCHS, MOST_EPOCHS = 5, 40
ENTITY_NUMBERS = 64_000_000  # The entity table's default size is at most this.
PAPER_EFFORT = 8  # Its score has little but the embedding, where the default's has much else.


@dataclass(frozen=True)
class Hyperparameters:
    width: int
    batch: int  # Facts. Each answers two questions.
    negatives: int  # Shared by the batch.
    learning_rate: float
    penalty: float
    relation_loss: float  # The weight of predicting the relation between two entities.
    max_epochs: int

    @property
    def batch_work(self) -> int:
        return self.batch * self.negatives * self.width

    @staticmethod
    def choose(settings: Settings, facts: int, entities: int) -> "Hyperparameters":
        model = MODELS[settings.model_name]
        density = max(facts / entities, 2)
        width, negatives = _sizes(settings, facts, entities, density)
        batch = round(_between(32, min(facts / 20, 3 * math.sqrt(facts)), 4000))
        effort = PAPER_EFFORT if settings.paper else 1
        work = min(WORK, WORK_FOR_A_FACT * facts * effort)
        # The epochs are those of the default size, so a larger model takes longer to learn as much.
        epochs = work / _epoch_work(facts, density, width, negatives)
        return Hyperparameters(
            width=settings.dim * model.numbers_in_a_dim if settings.dim else width,
            batch=batch,
            negatives=min(entities, settings.negatives or negatives),
            learning_rate=_between(0.25, batch / 2200, 0.4) if model.by_distance else 0.4,
            # Sparse graphs give each vector few facts, so they need the stronger penalty.
            penalty=0.55 * density**-1.3 if model.by_distance else 0.18 * density**-0.87,
            relation_loss=_between(0, 0.0018 * density**2 - 0.02, 0.3),
            max_epochs=round(_between(FEWEST_EPOCHS, epochs, MOST_EPOCHS)),
        )


def _between(least: float, value: float, most: float) -> float:
    return min(max(value, least), most)


def _sizes(settings: Settings, facts: int, entities: int, density: float) -> tuple[int, int]:
    """The width and the negatives. A small model that gets several epochs beats a large one."""
    width = 16 * round(_between(8, 7 + density / 2, 12))
    negatives = round(_between(256, 40 * density, 512))
    if settings.paper:
        width, negatives = 256, 1024
    width = 16 * max(min(width, entities, ENTITY_NUMBERS // entities) // 16, 2)
    work = min(WORK, (settings.time_budget or math.inf) * WORK_FOR_A_SECOND)
    while FEWEST_EPOCHS * _epoch_work(facts, density, width, negatives) > work and negatives > 64:
        if negatives > 4 * width or width < 32:
            negatives //= 2
        else:
            width //= 2
    return width - width % 2, min(negatives, entities)


def _epoch_work(facts: int, density: float, width: int, negatives: int) -> float:
    """Three products for each question. All else costs as 500 negatives do, and 80 an answer."""
    questions = 2 * facts * density**-0.45
    return 6 * width * (questions * (negatives + 500) + 2 * facts * 80)
