"""What a reader returns, and the steps that all readers share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from kgsql.logic.checks import Flaw
from kgsql.logic.text import Line, shorten
from kgsql.logic.tree import Atom, Statement, Term, Variable


@dataclass(frozen=True, slots=True)
class Reading:
    """The rules of a text, and one line about each rule that kgsql cannot express."""

    statements: list[Statement]
    unsupported: list[str]
    prefixes: dict[str, str] = field(default_factory=dict)


class Unsupported(Exception):
    """A rule that is well formed in its own dialect, and has no form in kgsql."""


@contextmanager
def noting_unsupported(reading: Reading, line: Line) -> Iterator[None]:
    """Turn `Unsupported` into an entry of the reading, so that the next rule is still read."""
    try:
        yield
    except Unsupported as cause:
        reading.unsupported.append(f"{line.place}: {cause}")


def refuse(flaw: Flaw | None) -> None:
    if flaw:
        raise Unsupported(flaw.cause)


def make_atom(relation: str, terms: Sequence[Term]) -> Atom:
    if not 1 <= len(terms) <= 2:
        raise Unsupported(
            f"{shorten(relation)} has {len(terms)} arguments, and kgsql allows one or two."
        )
    return Atom(relation, terms[0], terms[1] if len(terms) == 2 else None)


class Variables:
    """Gives the variables of one foreign rule distinct names that start with a capital."""

    def __init__(self) -> None:
        self._renamed: dict[str, Variable] = {}

    def __getitem__(self, foreign: str) -> Variable:
        if foreign not in self._renamed:
            self._renamed[foreign] = self._fresh(foreign)
        return self._renamed[foreign]

    def _fresh(self, foreign: str) -> Variable:
        name = re.sub(r"\W", "", foreign[:1].upper() + foreign[1:])
        if not name[:1].isupper():
            name = f"V{name}"
        while Variable(name) in self._renamed.values():
            name += "_"
        return Variable(name)
