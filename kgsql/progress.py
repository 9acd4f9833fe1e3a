"""Progress, deadlines and warnings. Messages go to stderr, so that stdout holds only rows."""

import logging
import math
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


class Deadline:
    """A moment to stop by. `missed` says whether work has stopped for it or for a part of it."""

    def __init__(self, moment: float = math.inf, whole: "Deadline | None" = None) -> None:
        self.moment, self.whole, self.missed = moment, whole, False

    @property
    def is_set(self) -> bool:
        return self.moment < math.inf

    def part(self, share: float) -> "Deadline":
        """For that share of the time that is left."""
        now = time.monotonic()
        return Deadline(now + (self.moment - now) * share, self)

    def passed(self) -> bool:
        late = time.monotonic() > self.moment
        deadline = self if late else None
        while deadline:
            deadline.missed, deadline = True, deadline.whole
        return late


NEVER = Deadline()
