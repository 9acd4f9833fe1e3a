"""Ground formulas as tensors, and Łukasiewicz logic over them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from kgsql.rules.weights import strength

FALSE, TRUE = 0, 1  # The atoms that pad conclusions and premises.


def distance_to_satisfaction(premises: Tensor, conclusions: Tensor) -> Tensor:
    """How far each formula is from holding. Both are truths of shape (formulas, atoms)."""
    return slack(premises, conclusions).clamp(min=0)


def slack(premises: Tensor, conclusions: Tensor) -> Tensor:
    """The distance before its hinge: negative where a formula holds with room to spare."""
    return 1 - conclusions.sum(-1) - (1 - premises).sum(-1)


class Batch(NamedTuple):
    """Some formulas. They point at atoms and rules by position."""

    rules: Tensor  # (formulas)
    premises: Tensor  # (formulas, most premises)
    conclusions: Tensor  # (formulas, most conclusions)

    @staticmethod
    def joined(batches: Iterable["Batch"]) -> "Batch":
        none = torch.zeros(0, 1, dtype=torch.int32)
        columns = list(zip(*batches, strict=True))
        return Batch(*map(torch.cat, columns)) if columns else Batch(none[:, 0], none, none)

    def take(self, rows: Tensor | slice) -> "Batch":
        return Batch(*(column[rows] for column in self))

    def conclusion_counts(self) -> Tensor:
        return (self.conclusions != FALSE).sum(1)


def derive(
    batches: Callable[[], Iterable[Batch]], strengths: Tensor, truths: Tensor, ceilings: Tensor
) -> Tensor:
    """Raise each of the truths, up to its ceiling, to that of its best derivation.

    A derivation is as strong as its weakest premise or rule.
    """
    changed = bool(strengths.any())
    while changed:
        changed = False
        for batch in batches():
            rules, premises, conclusions = batch.take(batch.conclusion_counts() == 1)
            concluded = conclusions[:, 0].long()
            offered = (
                truths[premises].amin(1).minimum(strengths[rules].minimum(ceilings[concluded]))
            )
            changed |= bool((offered > truths[concluded]).any())
            truths.scatter_reduce_(0, concluded, offered, "amax")
    return truths


@dataclass(frozen=True)
class Formulas:
    """The atoms are in memory. The formulas, which are many more, pass by in batches."""

    atoms: Tensor  # (atoms, 3): head, relation and tail.
    stated: Tensor  # (atoms): the truth of a known or false fact, and NaN for a derived one.
    count: int
    batches: Callable[[], Iterable[Batch]]

    @cached_property
    def derived(self) -> Tensor:
        return self.stated.isnan()

    def sample_open(self, most: int, random: torch.Generator) -> Batch:
        """Up to so many of the formulas whose distance depends on the embedding, shuffled."""
        share = most / max(sum(int(mask.sum()) for mask in self._open), 1)
        drawn = Batch.joined(
            batch.take(mask & (torch.rand(len(mask), generator=random) < share))
            for batch, mask in zip(self.batches(), self._open, strict=True)
        )
        return drawn.take(torch.randperm(len(drawn.rules), generator=random))

    def strengths(self, weights: Tensor) -> Tensor:
        """That of each atom's best derivation."""
        truths = self.stated.nan_to_num(0)
        ceilings = torch.where(self.derived, 1.0, truths)
        return derive(self.batches, strength(weights), truths, ceilings)

    @cached_property
    def _open(self) -> list[Tensor]:
        highest, lowest = self.stated.nan_to_num(1), self.stated.nan_to_num(0)
        return [
            (self.derived[premises].any(1) | self.derived[conclusions].any(1))
            & (distance_to_satisfaction(highest[premises], lowest[conclusions]) > 0)
            for _, premises, conclusions in self.batches()
        ]


@dataclass(frozen=True)
class GroundedRules:
    """One entry for each rule that has formulas."""

    start_weights: Tensor
    fixed: Tensor
    by_user: Tensor  # The other rules came from the data.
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
    answered: Tensor  # (atoms): whether the graph gives its question another answer, ...
    refuted: Tensor  # ... and whether it has no room for it, or never has its kind.

    @staticmethod
    def of_facts(entities: int, relations: int, facts: Tensor) -> "Problem":
        """True facts alone, with no rules."""
        numbers = torch.zeros(0)
        padding = torch.zeros(2, 3, dtype=torch.int32), torch.tensor([0.0, 1.0])
        formulas = Formulas(*padding, 0, list)
        rules = GroundedRules(numbers, numbers.bool(), numbers.bool(), numbers)
        truths, no = torch.ones(len(facts)), torch.zeros(2, dtype=torch.bool)
        return Problem(entities, relations, facts, truths, facts[:0], formulas, rules, no, no)
