"""A text of rules with its origin, and errors that point into it."""

from collections.abc import Iterator
from dataclasses import dataclass

from kgsql.errors import KgsqlError
from kgsql.logic.tree import MAX_TEXT_LENGTH

_EXCERPT_WIDTH = 160


@dataclass(frozen=True, slots=True)
class Line:
    """One line of a rule text. Lines and columns count from 1."""

    origin: str
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.origin}:{self.number}"

    def error(self, column: int, cause: str, remedy: str) -> KgsqlError:
        """An error in three lines: place and cause, the text at fault, and the remedy."""
        start = max(0, min(column - _EXCERPT_WIDTH // 2, len(self.text) - _EXCERPT_WIDTH))
        excerpt = ("..." if start else "") + shorten(self.text[start:].strip(), _EXCERPT_WIDTH)
        return KgsqlError(f"{self.place}:{column}: {cause}\n    {excerpt}\n{remedy}")


def shorten(text: str, width: int = 60) -> str:
    """A user's text, made fit for one line of a message."""
    shown = text[:width].replace("\t", " ")
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
    return shown + ("..." if len(text) > width else "")


def normalise(text: str, origin: str) -> str:
    """The text with plain line ends and no byte-order mark, unless it is too long to read."""
    if len(text) > MAX_TEXT_LENGTH:
        raise KgsqlError(
            f"{origin}: the text has {len(text):,} characters, and the limit is "
            f"{MAX_TEXT_LENGTH:,}.\nKeep the best rules, or split the text into several files."
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def lines_of(text: str, origin: str) -> Iterator[Line]:
    """The lines that are not blank. `str.splitlines` would also split inside names."""
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            yield Line(origin, number, line)
