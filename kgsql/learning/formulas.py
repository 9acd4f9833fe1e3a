"""Ground formulas as tensors, and Łukasiewicz logic over them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

FALSE, TRUE = 0, 1  # The atoms that pad conclusions and premises.


def distance_to_satisfaction(premises: Tensor, conclusions: Tensor) -> Tensor:
    """How far each formula is from holding. Both are truths of shape (formulas, atoms)."""
    return slack(premises, conclusions).clamp(min=0)


def slack(premises: Tensor, conclusions: Tensor) -> Tensor:
    """The distance before its hinge: negative where a formula holds with room to spare."""
    return 1 - conclusions.sum(-1) - (1 - premises).sum(-1)


def strength_of(weights: Tensor) -> Tensor:
    return 1 - torch.exp(-3 * weights)


@dataclass(frozen=True)
class Formulas:
    """Formulas point at atoms and rules by position."""

    atoms: Tensor  # (atoms, 3): head, relation and tail.
    stated: Tensor  # (atoms): the truth of a known or false fact, and NaN for a derived one.
    rules: Tensor  # (formulas)
    premises: Tensor  # (formulas, most premises)
    conclusions: Tensor  # (formulas, most conclusions)

    @cached_property
    def derived(self) -> Tensor:
        return self.stated.isnan()

    @cached_property
    def conclusion_counts(self) -> Tensor:
        return (self.conclusions != FALSE).sum(1)

    @cached_property
    def open(self) -> Tensor:
        """The formulas whose distance depends on the embedding."""
        worst = distance_to_satisfaction(
            self.stated.nan_to_num(1)[self.premises], self.stated.nan_to_num(0)[self.conclusions]
        )
        unsure = self.derived[self.premises].any(1) | self.derived[self.conclusions].any(1)
        return (unsure & (worst > 0)).nonzero()[:, 0]

    def strengths(self, weights: Tensor) -> Tensor:
        """Each atom's best derivation, which is as strong as its weakest premise or rule.

        A constraint weakens the weakest of its premises, and so all that is derived from it.
        """
        firmness = strength_of(weights)[self.rules]
        strengths = self._derive(firmness, torch.ones_like(self.stated))
        constraints = (self.conclusion_counts == 0).nonzero()[:, 0]
        if not len(constraints):
            return strengths
        premises = self.premises[constraints].long()
        held = strengths[premises]
        weakest = held.amin(1, keepdim=True)
        others = torch.cat([held, torch.ones_like(weakest)], 1).kthvalue(2, 1, True).values
        opposition = torch.minimum(others, firmness[constraints, None]) * (held == weakest)
        opposed = torch.zeros_like(strengths)
        opposed.scatter_reduce_(0, premises.flatten(), opposition.flatten(), "amax")
        return self._derive(firmness, 1 - opposed)

    def _derive(self, firmness: Tensor, ceilings: Tensor) -> Tensor:
        definite = (self.conclusion_counts == 1) & self.derived[self.conclusions[:, 0]]
        definite &= firmness > 0
        premises, conclusions = self.premises[definite], self.conclusions[definite, 0].long()
        limits = torch.minimum(firmness[definite], ceilings[conclusions])
        strengths = self.stated.nan_to_num(0)
        while True:
            offered = torch.minimum(strengths[premises].amin(1), limits)
            raised = strengths.scatter_reduce(0, conclusions, offered, "amax")
            if torch.equal(raised, strengths):
                return strengths
            strengths = raised


@dataclass(frozen=True)
class GroundedRules:
    """One entry for each rule that has formulas."""

    start_weights: Tensor
    fixed: Tensor
    given: Tensor  # Whether a person vouches for it. The other rules came from the data.
    body_sizes: Tensor


@dataclass(frozen=True)
class Problem:
    """All that training sees."""

    entities: int
    relations: int
    facts: Tensor  # (facts, 3)
    truths: Tensor
    false_facts: Tensor
    formulas: Formulas
    rules: GroundedRules

    @staticmethod
    def of_facts(entities: int, relations: int, facts: Tensor) -> "Problem":
        """True facts alone, with no rules."""
        none, numbers = torch.zeros(0, 1, dtype=torch.int32), torch.zeros(0)
        padding = torch.zeros(2, 3, dtype=torch.int32), torch.tensor([0.0, 1.0])
        formulas = Formulas(*padding, none[:, 0], none, none)
        rules = GroundedRules(numbers, numbers.bool(), numbers.bool(), numbers)
        return Problem(
            entities, relations, facts, torch.ones(len(facts)), facts[:0], formulas, rules
        )
