"""A card is one fact with its reasons. The report, the review page and the sheet show the same."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kgsql.review import REASONS_SHOWN
from kgsql.review.audit import suspect_reasons
from kgsql.review.quotes import rules_and_quotes
from kgsql.review.sentences import Phrasebook
from kgsql.review.steps import Fact, Step
from kgsql.store.database import Store


@dataclass
class Card:
    fact: Fact
    known: bool = False
    chance: float | None = None  # That an inferred fact is true, or that a known one is wrong.
    calibrated: bool = True
    source: str | None = None
    replacement: str | None = None  # A tail that fits better.
    replacement_chance: float | None = None
    accepted: bool | None = None  # None until it is decided.
    reviewer: str | None = None
    given_reason: str | None = None  # A cell comes with its reason in words.
    reasons: list[Step] = field(default_factory=list)

    @property
    def without_reasons(self) -> str:
        if self.given_reason:
            return self.given_reason
        if self.chance is None:
            return "kgsql has not rated it."
        if not self.known:
            return "No rule concludes it. It resembles known facts about similar things."
        if self.chance < 0.2:
            return "Little speaks against it."
        return "The other facts give it little support."

    def claim(self) -> dict[str, Any]:
        """All that its reasons depend on, for the page to ask for them by."""
        names = ("fact", "known", "chance", "replacement", "accepted", "given_reason")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def step(self) -> Step:
        """Everything that the card names, as one tree."""
        better = [Step("missing", fact=self.fact._replace(tail=self.replacement))]
        return Step("known", fact=self.fact, children=self.reasons + better)

    def reason(self, words: Phrasebook) -> str:
        return words.reason(self.reasons[0]) if self.reasons else self.without_reasons


def add_reasons(store: Store, cards: Sequence[Card], most: int = REASONS_SHOWN) -> None:
    """The rules and quotes for each inferred fact, and what speaks against each known one."""
    cards = [card for card in cards if not card.given_reason]
    reasons = rules_and_quotes(store, [card.fact for card in cards if not card.known], most)
    reasons |= suspect_reasons(store, {c.fact: c.replacement for c in cards if c.known})
    for card in cards:
        card.reasons = as_objections(reasons[card.fact]) if card.known else reasons[card.fact]


def as_objections(steps: list[Step]) -> list[Step]:
    """Mark the rule instances that speak against their premises, constraints or not."""
    return [replace(step, kind="false") if step.rule else step for step in steps]
