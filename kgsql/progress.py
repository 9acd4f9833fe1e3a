"""Progress, deadlines and warnings. Messages go to stderr, so that stdout holds only rows."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

SECONDS_BETWEEN_REPORTS = 5.0
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey. Newlines and tabs stay."""
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        return prefix + printable(record.getMessage())


log = logging.getLogger("kgsql")
log.setLevel(logging.INFO)
log.propagate = False
_handler = logging.StreamHandler()
_handler.setFormatter(_Formatter())
log.addHandler(_handler)


def track(items: Sequence[T], label: str) -> Iterator[T]:
    """Yield the items, and say how far the work is every few seconds."""
    reported = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            log.info("  %s: %d%%", label, 100 * done // len(items))
            reported = time.monotonic()
        yield item


def part_of(deadline: float, share: float) -> float:
    """The moment at which that share of the remaining time is gone."""
    return time.monotonic() + (deadline - time.monotonic()) * share
