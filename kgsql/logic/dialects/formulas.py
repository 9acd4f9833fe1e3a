"""The grammar of formulas that PSL and MLN share. Each spells the operators in its own way."""

import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args
from lark.exceptions import VisitError
from lark.lark import PostLex

from kgsql.errors import KgsqlError
from kgsql.logic.checks import size_flaw
from kgsql.logic.dialects.clauses import And, Equal, Formula, Not, Or, implies, to_statements
from kgsql.logic.dialects.reading import (
    Reading,
    Unsupported,
    Variables,
    make_atom,
    noting_unsupported,
    refuse,
)
from kgsql.logic.text import Line, shorten
from kgsql.logic.tree import Constant, Statement, Term

_MAX_DEPTH = 32  # keeps the recursion far from Python's limit

# A dialect adds `start`, `formula`, `literal`, and the other rules and terminals that are not here.
_GRAMMAR = r"""
?disjunction: conjunction (_OR conjunction)*
?conjunction: literal (_and literal)*
negation: _NOT literal
atom: NAME "(" argument (_COMMA argument)* ")"
comparison: term (EQUAL | UNEQUAL) argument
weight: MINUS? NUMBER | PLUS NUMBER

NUMBER.2: /(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]*\w)/
MINUS: "-"
PLUS: "+"
_COMMA: ","
OTHER.-1: /[<>]=?|[*\/%@{}\[\]]/
%ignore /\s+/
%ignore COMMENT
"""


class _KeepTokens(PostLex):
    """These are in no rule of the grammar. They only make a formula unsupported."""

    always_accept = ("OTHER", "ORDER", "QUANTIFIER", "INCLUDE")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@dataclass(frozen=True, eq=False)
class Dialect:
    """A formula ends with its line, unless a token of `joiners` is beside the break.

    `skipped` and `unsupported` are patterns over a formula's outline: its tokens, parted by spaces,
    with w for each name, n for each number and q for each quoted text.
    """

    grammar: str
    is_variable: Callable[[Token], bool]
    joiners: Collection[str]
    unsupported: Mapping[str, str]  # with the cause
    example: str
    skipped: str = "(?!)"

    @functools.cached_property
    def _parser(self) -> Lark:
        return Lark(_GRAMMAR + self.grammar, parser="lalr", lexer="basic", postlex=_KeepTokens())

    def read(self, text: str, origin: str) -> Reading:
        reading, lines = Reading([], []), text.split("\n")

        def line_of(number: int | None) -> Line:
            return Line(origin, number or 1, lines[(number or 1) - 1])

        try:
            for tokens in self._formulas(list(self._parser.lex(text))):
                line = line_of(tokens[0].line)
                with noting_unsupported(reading, line):
                    reading.statements.extend(self._statements(tokens, line.place))
        except (UnexpectedCharacters, UnexpectedToken) as error:
            raise self._explained(error, line_of(error.line)) from None
        return reading

    def _formulas(self, tokens: list[Token]) -> Iterator[list[Token]]:
        start = 0
        for n, (before, after) in enumerate(itertools.pairwise(tokens), 1):
            counts = after == "|" and tokens[n + 2 : n + 3] == ["|"]  # PSL's |X| can start a rule
            goes_on = after[0] in ")}^" or (after in self.joiners and not counts)
            if before.end_line != after.line and not (goes_on or before in self.joiners):
                yield tokens[start:n]
                start = n
        if tokens:
            yield tokens[start:]

    def _statements(self, tokens: list[Token], place: str) -> list[Statement]:
        letters = {"NAME": "w", "NUMBER": "n", "QUOTED": "q"}
        outline = " ".join(letters.get(token.type, token) for token in tokens)
        if re.fullmatch(self.skipped, outline):
            return []
        for pattern, cause in self.unsupported.items():
            if re.search(pattern, outline):
                raise Unsupported(cause)
        _check_size(tokens)
        parser: Any = self._parser.parse_interactive("")
        for token in tokens:
            parser.feed_token(token)
        tree = parser.feed_eof(tokens[-1])
        try:
            *weight, formula = _Builder(self.is_variable).transform(tree).children
        except VisitError as error:
            raise error.orig_exc from None
        return to_statements(formula, next(iter(weight), None), tree.data == "hard", place)

    def _explained(self, error: UnexpectedCharacters | UnexpectedToken, line: Line) -> KgsqlError:
        remedy = self.example
        if isinstance(error, UnexpectedCharacters):
            cause = f"unexpected character {error.char!r}."
            if error.char in "'\"\u2018\u2019\u201c\u201d":
                remedy = "Put a constant between straight quotes, on one line."
        elif error.token.type == "$END":
            cause = "the rule ends too soon."
        else:
            cause = f"unexpected '{shorten(error.token)}'."
        return line.error(error.column, cause, remedy)


def _check_size(tokens: list[Token]) -> None:
    steps = ((token in ("(", "[")) - (token in (")", "]")) for token in tokens)
    negations = sum(token.type == "_NOT" for token in tokens)
    if max(*itertools.accumulate(steps), negations) > _MAX_DEPTH:
        raise Unsupported(f"the formula is nested more than {_MAX_DEPTH} deep.")
    atoms = sum(a.type == "NAME" and b == "(" for a, b in itertools.pairwise(tokens))
    refuse(size_flaw(atoms, sum(token.type in ("EQUAL", "UNEQUAL") for token in tokens)))


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def __init__(self, is_variable: Callable[[Token], bool]) -> None:
        self._is_variable, self._variables = is_variable, Variables()

    def weight(self, *tokens: Token) -> float:
        return float("".join(tokens))

    def iff(self, left: Formula, right: Formula) -> Formula:
        return And((implies(left, right), implies(right, left)))

    def implies(self, premise: Formula, conclusion: Formula) -> Formula:
        return implies(premise, conclusion)

    def implied_by(self, conclusion: Formula, premise: Formula) -> Formula:
        return implies(premise, conclusion)

    def chain(self, *parts: Formula) -> Formula:
        raise Unsupported("the formula chains =>, which tools group differently. Add brackets.")

    def disjunction(self, *parts: Formula) -> Formula:
        return Or(parts)

    def conjunction(self, *parts: Formula) -> Formula:
        return And(parts)

    def negation(self, part: Formula) -> Formula:
        return Not(part)

    def atom(self, relation: Token, *terms: Term) -> Formula:
        return make_atom(str(relation), terms)

    def comparison(self, left: Term, operator: Token, right: Term) -> Formula:
        return Equal(left, right) if operator.type == "EQUAL" else Not(Equal(left, right))

    def function(self, name: Token, *arguments: Term) -> Term:
        raise Unsupported(f"{shorten(name)} is a function, and kgsql has none.")

    def term(self, token: Token) -> Term:
        if token.type == "QUOTED":
            controls = {"n": "\n", "r": "\r", "t": "\t"}
            return Constant(re.sub(r"\\(.)", lambda at: controls.get(at[1], at[1]), token[1:-1]))
        return self._variables[str(token)] if self._is_variable(token) else Constant(str(token))
