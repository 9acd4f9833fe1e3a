"""Progress, deadlines and warnings. Messages go to stderr, so that stdout holds only rows."""

import logging
import math
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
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


class _Job:
    """How far some work is, from 0 to 1. Its parts divide that span among them."""

    def __init__(self, show: Callable[[float, str], None]) -> None:
        self.show, self.done, self.ends = show, 0.0, [1.0]
        self.started = time.monotonic()

    @contextmanager
    def part(self, label: str, share: float) -> Iterator[None]:
        end = self.done + (self.ends[-1] - self.done) * share
        self.ends.append(end)
        self.show(self.done, self._time_left() + label)
        try:
            yield
        finally:
            self.done = max(self.done, end)
            self.ends.pop()

    def _time_left(self) -> str:
        if self.done < 0.05:
            return ""
        seconds = (time.monotonic() - self.started) * (1 - self.done) / self.done
        rounded = f"{seconds / 60:.0f} min" if seconds > 100 else f"{5 * math.ceil(seconds / 5)} s"
        return f"about {rounded} left, "


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def _lines() -> Callable[[float, str], None]:
    reported = time.monotonic()

    def show(done: float, text: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            log.info("  %d%%: %s", 100 * done, text)
            reported = time.monotonic()

    return show


@contextmanager
def _bar() -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    console, stream = Console(stderr=True, soft_wrap=True), _handler.stream
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        _handler.setStream(sys.stderr)  # Which rich has replaced, to print above the bar.
        try:
            yield lambda done, text: bar.update(task, completed=done, description=printable(text))
        finally:
            _handler.setStream(stream)


@contextmanager
def one_bar() -> Iterator[None]:
    """Show all the work inside as one bar on a terminal, and elsewhere as a line now and then."""
    on_terminal = _handler.stream.isatty() and log.isEnabledFor(logging.INFO)
    with _bar() if on_terminal else nullcontext(_lines()) as show:
        token = _job.set(_Job(show))
        try:
            yield
        finally:
            _job.reset(token)


def phase(label: str, share: float = 1) -> AbstractContextManager[None]:
    """Work that usually takes this share of what is left of the phase around it."""
    job = _job.get()
    return job.part(label, share) if job else nullcontext()


def track(items: Sequence[T], label: str) -> Iterator[T]:
    """Yield the items, each as a phase. With no bar, say how far they are every few seconds."""
    job = _job.get() or _Job(_lines())
    for done, item in enumerate(items):
        with job.part(label, 1 / (len(items) - done)):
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
