"""The wrong answers that a batch of facts competes with."""

import torch
from torch import Tensor
from torch.nn import functional

from kgsql.learning.formulas import Problem


class Negatives:
    """Popular entities are drawn more often, and `corrections` to their scores undo that."""

    def __init__(self, problem: Problem, count: int) -> None:
        degrees = problem.facts[:, 0::2].flatten().bincount(minlength=problem.entities).double()
        appeal = degrees / degrees.sum() + (degrees > 0) / (degrees > 0).sum()
        appeal[0] = 0  # The unary tail answers no real question.
        chances = appeal * count / 2
        for _ in range(8):  # What the surest entities cannot use goes to the others.
            chances = (chances * count / chances.clamp(max=1).sum()).clamp(max=1)
        self.order = torch.randperm(problem.entities, generator=torch.Generator().manual_seed(0))
        self.cdf = chances[self.order].cumsum(0)
        self.corrections = (-chances.log().float()).nan_to_num(posinf=-torch.inf)
        self.grid = torch.arange(count, dtype=torch.float64)

    def draw(self, batches: int, random: torch.Generator) -> Tensor:
        """Systematic sampling: distinct entities in each row, each with exactly its chance.

        Entity 0 is a spare. It starts each row, and fills it if the entities run out.
        """
        starts = torch.rand(batches, 1, generator=random, dtype=torch.float64)
        places = torch.searchsorted(self.cdf, self.grid + starts, right=True)
        return functional.pad(functional.pad(self.order, (0, 1))[places], (1, 0))
