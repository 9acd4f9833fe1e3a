"""PSL and MLN text to tokens, one group for each formula."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from kgsql.errors import KgsqlError
from kgsql.logic.text import Line, shorten

NUMBER = r"(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?(?!\w)"


@dataclass(frozen=True, slots=True)
class Token:
    kind: str  # "number", "name", "quoted", "symbol" or "end"
    text: str
    line: Line
    column: int


class Tokens:
    """The tokens of one formula, read from left to right. `example` shows the dialect in errors."""

    def __init__(self, tokens: list[Token], example: str) -> None:
        last = tokens[-1]
        self.all = tokens
        self.line = tokens[0].line
        self._end = Token("end", "", last.line, last.column + len(last.text))
        self._example = example
        self._position = 0

    def peek(self, ahead: int = 0) -> Token:
        index = self._position + ahead
        return self.all[index] if index < len(self.all) else self._end

    def take(self) -> Token:
        self._position += 1
        return self.peek(-1)

    def accept(self, *texts: str) -> bool:
        """Take the next token if it is one of `texts`."""
        found = self.peek().text in texts
        self._position += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.error(f"'{text}'")

    def expect_end(self) -> None:
        if self.peek().kind != "end":
            raise self.error("the end of the rule")

    def error(self, wanted: str) -> KgsqlError:
        token = self.peek()
        found = "the end of the line" if token.kind == "end" else f"'{shorten(token.text)}'"
        cause = f"expected {wanted}, but found {found}."
        return token.line.error(token.column, cause, self._example)


@dataclass(frozen=True, slots=True)
class Lexicon:
    """A dialect's tokens. A formula ends with its line, unless a `joiner` is beside the break."""

    pattern: re.Pattern[str]  # with a group for each kind of token, and one named "comment"
    joiners: Collection[str]
    example: str

    def formulas(self, text: str, origin: str) -> Iterator[Tokens]:
        group: list[Token] = []
        for token in self._tokens(text, origin):
            if group and token.line is not group[-1].line and not self._joined(group[-1], token):
                yield Tokens(group, self.example)
                group = []
            group.append(token)
        if group:
            yield Tokens(group, self.example)

    def _joined(self, before: Token, after: Token) -> bool:
        if before.text in self.joiners or after.text in (")", "}"):
            return True
        return after.text in self.joiners and after.text != "|"  # PSL's |X| can start a rule

    def _tokens(self, text: str, origin: str) -> Iterator[Token]:
        comment: Token | None = None  # the /* that is still open
        for number, content in enumerate(text.split("\n"), start=1):
            line = Line(origin, number, content)
            position = 0
            while position < len(content):
                if comment:
                    close = content.find("*/", position)
                    if close < 0:
                        break
                    comment, position = None, close + 2
                elif content[position].isspace():
                    position += 1
                elif content.startswith("/*", position):
                    comment, position = Token("symbol", "/*", line, position + 1), position + 2
                else:
                    token = self._token(line, position)
                    position += len(token.text)
                    if token.kind != "comment":
                        yield token
        if comment:
            raise comment.line.error(comment.column, "a comment has no end.", "Close it with */.")

    def _token(self, line: Line, position: int) -> Token:
        if match := self.pattern.match(line.text, position):
            return Token(match.lastgroup or "symbol", match[0], line, position + 1)
        char = line.text[position]
        remedy = self.example
        if char in "'\"\u2018\u2019\u201c\u201d":
            remedy = "Put a constant between straight quotes, on one line."
        raise line.error(position + 1, f"unexpected character {char!r}.", remedy)
