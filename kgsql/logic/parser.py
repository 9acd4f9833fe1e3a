"""Text in kgsql's own dialect to rules."""

import json
import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from kgsql.errors import KgsqlError
from kgsql.logic.checks import Flaw, rule_flaw, size_flaw, weight_flaw
from kgsql.logic.hints import explain_character, explain_token
from kgsql.logic.text import Line, normalise, shorten
from kgsql.logic.tree import Atom, Constant, Rule, Statement, Term, Variable

# Line ends are ignored: a body goes on exactly when a comma follows, so no full stop is needed
# to find its end. The lists are left-recursive so that each step can check the limits.
_GRAMMAR = r"""
start: statement*
statement: [WEIGHT _WEIGHS] [conclusions] IF body [STOP]
conclusions: atom -> first
           | conclusions _OR atom -> further
body: (atom | unequal) -> first
    | body _AND (atom | unequal) -> further
atom: _name _OPEN _name (_AND _name)* CLOSE
unequal: _name _UNEQUAL _name
_name: NAME | QUOTED

WEIGHT.2: /(certain|[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?)(?=\s*::)/
NAME: /\w+/
QUOTED: /"(?:[^"\\\n]|\\.)*"/
IF: ":-"
STOP: "."
CLOSE: ")"
_OPEN: "("
_WEIGHS: "::"
_OR: ";"
_AND: ","
_UNEQUAL: "!="
%ignore /\s+/
%ignore /%[^\n]*/
"""
_PROLOG_VARIABLE = re.compile(r"_[A-Z]")


def parse_rules(text: str, origin: str = "<text>") -> list[Statement]:
    """Every rule of a text. `origin` names the text in places and errors."""
    text = normalise(text, origin)
    try:
        return _build_statements(_parse(text), origin)
    except _Mistake as mistake:
        line = Line(origin, mistake.line, text.split("\n")[mistake.line - 1])
        raise line.error(mistake.column, mistake.flaw.cause, mistake.flaw.remedy) from None


def parse_rule(text: str) -> Rule:
    """The one rule of a text, without its weight."""
    statements = parse_rules(text)
    if len(statements) != 1:
        raise KgsqlError(
            f"<text>: expected one rule, but found {len(statements)}.\n"
            "Give exactly one, such as: spouse(Y, X) :- spouse(X, Y)."
        )
    return statements[0].rule


class _Mistake(Exception):
    def __init__(self, at: Token | UnexpectedCharacters, flaw: Flaw) -> None:
        self.line: int = at.line or 1
        self.column: int = at.column or 1
        self.flaw = flaw


@dataclass(frozen=True, slots=True)
class _Part:
    """The tokens of an atom, or of a != test when `relation` is None."""

    relation: Token | None
    arguments: tuple[Token, ...]
    last: Token

    @property
    def first(self) -> Token:
        return self.relation or self.arguments[0]


@dataclass(frozen=True, slots=True)
class _Draft:
    """The tokens of a statement."""

    weight: Token | None
    conclusions: list[_Part]
    body: list[_Part]
    first: Token
    last: Token


@v_args(inline=True)
class _Drafter(Transformer[Token, Any]):
    def start(self, *drafts: _Draft) -> tuple[_Draft, ...]:
        return drafts

    def statement(
        self,
        weight: Token | None,
        conclusions: list[_Part] | None,
        neck: Token,
        body: list[_Part],
        stop: Token | None,
    ) -> _Draft:
        first = weight or (conclusions[0].first if conclusions else neck)
        return _Draft(weight, conclusions or [], body, first, stop or body[-1].last)

    def first(self, part: _Part) -> list[_Part]:
        return [part]

    def further(self, parts: list[_Part], part: _Part) -> list[_Part]:
        parts.append(part)
        atoms = sum(each.relation is not None for each in parts)
        if flaw := size_flaw(atoms, len(parts) - atoms):
            raise _Mistake(part.first, flaw)
        return parts

    def atom(self, relation: Token, *rest: Token) -> _Part:
        *arguments, close = rest
        if len(arguments) > 2:
            cause = f"{shorten(relation)} has {len(arguments)} arguments."
            raise _Mistake(arguments[2], Flaw(cause, "Give each atom one argument or two."))
        return _Part(relation, tuple(arguments), close)

    def unequal(self, left: Token, right: Token) -> _Part:
        return _Part(None, (left, right), right)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Drafter())


def _parse(text: str) -> tuple[_Draft, ...]:
    try:
        drafts: Any = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise _Mistake(error, explain_character(text, error.pos_in_stream or 0)) from None
    except UnexpectedToken as error:
        found = None if error.token.type == "$END" else str(error.token)
        raise _Mistake(error.token, explain_token(found, error.accepts or error.expected)) from None
    return tuple(drafts)


def _build_statements(drafts: tuple[_Draft, ...], origin: str) -> list[Statement]:
    for before, after in pairwise(drafts):
        if before.last.type != "STOP" and before.last.line == after.first.line:
            cause = f"expected ',' or '.' before {shorten(after.first)}."
            remedy = "Put a comma between premises, and a full stop between rules on one line."
            raise _Mistake(after.first, Flaw(cause, remedy))
    return [_build_statement(draft, origin) for draft in drafts]


def _build_statement(draft: _Draft, origin: str) -> Statement:
    rule = _RuleBuilder().build(draft)
    place = f"{origin}:{draft.first.line}"
    if draft.weight is None:
        return Statement(rule, place=place)
    if draft.weight == "certain":
        return Statement(rule, fixed=True, place=place, certain=True)
    weight = float(draft.weight)
    if flaw := weight_flaw(weight):
        raise _Mistake(draft.weight, flaw)
    return Statement(rule, abs(weight), fixed=True, place=place)  # abs turns -0.0 into 0.0


class _RuleBuilder:
    """Builds one rule, and remembers each node's token so that a flaw can point at it."""

    def __init__(self) -> None:
        self._tokens: dict[int, Token] = {}  # by identity, since equal nodes recur in a rule
        self._anonymous = 0

    def build(self, draft: _Draft) -> Rule:
        tests = [part.arguments for part in draft.body if part.relation is None]
        rule = Rule(
            self._atoms(draft.conclusions),
            self._atoms(draft.body),
            tuple((self._term(left), self._term(right)) for left, right in tests),
        )
        if flaw := rule_flaw(rule):
            raise _Mistake(self._tokens.get(id(flaw.culprit), draft.first), flaw)
        return rule

    def _atoms(self, parts: list[_Part]) -> tuple[Atom, ...]:
        return tuple(self._atom(part.relation, part.arguments) for part in parts if part.relation)

    def _atom(self, relation: Token, arguments: tuple[Token, ...]) -> Atom:
        head, *tail = map(self._term, arguments)
        atom = Atom(_unquote(relation), head, tail[0] if tail else None)
        self._tokens[id(atom)] = relation
        return atom

    def _term(self, token: Token) -> Term:
        term: Term
        if token == "_":
            self._anonymous += 1
            term = Variable(f"_{self._anonymous}")
        elif _PROLOG_VARIABLE.match(token):
            name = shorten(token)
            cause = f"{name} is a variable in Prolog, but would be a constant here."
            remedy = f'Write _ or {name[1:]} for a variable, or "{name}" for an entity.'
            raise _Mistake(token, Flaw(cause, remedy))
        else:
            term = Variable(str(token)) if token[0].isupper() else Constant(_unquote(token))
        self._tokens[id(term)] = token
        return term


def _unquote(token: Token) -> str:
    if token.type != "QUOTED":
        return str(token)
    try:
        return str(json.loads(token, strict=False))
    except json.JSONDecodeError:
        cause = f"{shorten(token)} has a backslash that starts no escape."
        remedy = r"Write \\ for a backslash. The escapes are JSON's: \", \n, \t, \u00e9."
        raise _Mistake(token, Flaw(cause, remedy)) from None
