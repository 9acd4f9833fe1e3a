"""How the decisions so far compare with the probabilities that kgsql had stated."""

from typing import NamedTuple

from kgsql.review.quality import wilson_interval
from kgsql.store.database import Store, read_sql

FEWEST_TO_JUDGE = 10


class Band(NamedTuple):
    """Decisions on facts whose chance lay in one fifth of the range."""

    fifth: int
    decisions: int
    expected: float
    upheld: int  # Inferred facts that were accepted, or suspect ones that were rejected.


class Agreement(NamedTuple):
    known: bool
    bands: list[Band]

    @property
    def total(self) -> Band:
        _, decisions, expected, upheld = map(sum, zip(*self.bands, strict=True))
        return Band(0, decisions, expected, upheld)

    @property
    def verdict(self) -> str:
        _, decisions, expected, upheld = self.total
        if decisions < FEWEST_TO_JUDGE:
            return "That is too few to judge by."
        low, high = wilson_interval(upheld / decisions, decisions)
        if expected / decisions < low:
            return "So it has been too cautious."
        if expected / decisions > high:
            return "So it has been too sure."
        return "Chance can explain the gap."


def agreement(store: Store) -> list[Agreement]:
    """One for the inferred facts and one for the known, where any were decided."""
    found: dict[bool, Agreement] = {}
    for known, *band in store.rows(read_sql("review/agreement")):
        found.setdefault(known, Agreement(known, [])).bands.append(Band(*band))
    return list(found.values())
