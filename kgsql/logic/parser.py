"""Text in kgsql's own dialect to rules."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from kgsql.errors import KgsqlError
from kgsql.logic.checks import size_flaw
from kgsql.logic.drafts import Draft, Mistake, Part, Prefix, build_query, build_statements
from kgsql.logic.hints import explain_character, explain_token
from kgsql.logic.prefixes import PREFIXED_NAME
from kgsql.logic.text import Line, normalise
from kgsql.logic.tree import Query, Rule, Statement

T = TypeVar("T")

# Line ends are ignored: a body goes on exactly when a comma follows, so no full stop is needed
# to find its end. The lists are left-recursive so that each step can check the limits.
_GRAMMAR = r"""
start: (statement | prefix)*
prefix: PREFIX IRI STOP?
statement: [WEIGHT _WEIGHS] [conclusions] IF body [STOP]
         | [WEIGHT _WEIGHS] AT_MOST atom [STOP] -> at_most
conclusions: atom -> first
           | conclusions _OR atom -> further
body: _part -> first
    | body _AND _part -> further
_part: atom | negated | test
negated: _NOT atom
atom: _name _OPEN _name (_AND _name)* CLOSE
test: _sum OPERATOR _sum
_sum: SIGN? _name (SIGN _name)*
_name: NAME | QUOTED | IRI | PREFIXED | VALUE

WEIGHT.3: /(certain|[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?)(?=\s*::)/
PREFIX: /@prefix\s+([^\W\d_][\w-]*)?:/
AT_MOST.2: /at[ \t]+most[ \t]+[0-9]{1,9}\b/
_NOT.2: /not[ \t]+(?=[\w"]|<\w+:|:\w)|\\\+/
VALUE.2: /([0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]+\.[0-9]+)\b/
IRI.2: /<[A-Za-z][\w+.-]*:[^\s<>"]*>/
PREFIXED.1: /PREFIXED_NAME/
NAME: /\w+/
QUOTED: /"(?:[^"\\\n]|\\.)*"/
OPERATOR: /!=|<>|[<>]=?|=<|==?/
SIGN: /[-+]/
IF: ":-"
STOP: "."
CLOSE: ")"
_OPEN: "("
_WEIGHS: "::"
_OR: ";"
_AND: ","
%ignore /\s+/
%ignore /%[^\n]*/
""".replace("PREFIXED_NAME", PREFIXED_NAME.pattern)


def parse_rules(text: str, origin: str = "<text>") -> list[Statement]:
    """Every rule of a text. `origin` names the text in places and errors."""
    return parse_text(text, origin)[0]


def parse_text(text: str, origin: str) -> tuple[list[Statement], dict[str, str]]:
    """The rules, and the prefixes that the text declares. Other prefixed names stay as written."""
    return _built(build_statements, text, origin)


def parse_query(text: str) -> Query:
    """Rules with one head. Premises alone ask for each of their variables."""
    return _built(build_query, text if ":-" in text else f":- {text}", "query")


def _built(build: Callable[[Sequence[Draft | Prefix], str], T], text: str, origin: str) -> T:
    text = normalise(text, origin)
    try:
        return build(_parse(text), origin)
    except Mistake as mistake:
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


@v_args(inline=True)
class _Drafter(Transformer[Token, Any]):
    def start(self, *drafts: Draft | Prefix) -> tuple[Draft | Prefix, ...]:
        return drafts

    def statement(
        self,
        weight: Token | None,
        conclusions: list[Part] | None,
        neck: Token,
        body: list[Part],
        stop: Token | None,
    ) -> Draft:
        first = weight or (conclusions[0].first if conclusions else neck)
        return Draft(weight, conclusions or [], body, first, stop or body[-1].last)

    def at_most(self, weight: Token | None, most: Token, atom: Part, stop: Token | None) -> Draft:
        return Draft(weight, [], [atom], weight or most, stop or atom.last, most)

    def prefix(self, declared: Token, iri: Token, stop: Token | None = None) -> Prefix:
        return Prefix(declared.removeprefix("@prefix").strip().removesuffix(":"), iri[1:-1])

    def first(self, part: Part) -> list[Part]:
        return [part]

    def further(self, parts: list[Part], part: Part) -> list[Part]:
        parts.append(part)
        atoms = sum(each.relation is not None for each in parts)
        if flaw := size_flaw(atoms, len(parts) - atoms):
            raise Mistake(part.first, flaw)
        return parts

    def atom(self, relation: Token, *rest: Token) -> Part:
        *arguments, close = rest
        return Part(relation, tuple(arguments), close)

    def negated(self, atom: Part) -> Part:
        return Part(atom.relation, atom.arguments, atom.last, negated=True)

    def test(self, *tokens: Token) -> Part:
        return Part(None, tokens, tokens[-1])


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Drafter())


def _parse(text: str) -> tuple[Draft | Prefix, ...]:
    try:
        drafts: Any = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise Mistake(error, explain_character(text, error.pos_in_stream or 0)) from None
    except UnexpectedToken as error:
        found = None if error.token.type == "$END" else str(error.token)
        raise Mistake(error.token, explain_token(found, error.accepts or error.expected)) from None
    return tuple(drafts)
