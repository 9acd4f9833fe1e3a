"""From the tokens of parsed statements to rules, with mistakes placed at their token."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from lark import Token, UnexpectedCharacters

from kgsql.errors import KgsqlError
from kgsql.logic.checks import Flaw, rule_flaw, weight_flaw
from kgsql.logic.counting import MOST_ANSWERS, at_most
from kgsql.logic.prefixes import expanded
from kgsql.logic.text import shorten
from kgsql.logic.tree import (
    Alternative,
    Atom,
    Comparison,
    Constant,
    Literal,
    Query,
    Rule,
    Statement,
    Sum,
    Term,
    Variable,
)

_PROLOG_VARIABLE = re.compile(r"_[A-Z]")
_A_QUERY = 'A query looks like: answer(C) :- bornIn("Ann", X), locatedIn(X, C).'
_OPERATORS = {"=<": "<=", "==": "=", "!=": "<>"}


class Mistake(Exception):
    def __init__(self, at: Token | UnexpectedCharacters, flaw: Flaw) -> None:
        self.line: int = at.line or 1
        self.column: int = at.column or 1
        self.flaw = flaw


class Prefix(NamedTuple):
    name: str
    iri: str


@dataclass(frozen=True, slots=True)
class Part:
    """The tokens of an atom, or of a test when `relation` is None."""

    relation: Token | None
    arguments: tuple[Token, ...]
    last: Token
    negated: bool = False

    @property
    def first(self) -> Token:
        return self.relation or self.arguments[0]


@dataclass(frozen=True, slots=True)
class Draft:
    """The tokens of a statement."""

    weight: Token | None
    conclusions: list[Part]
    body: list[Part]
    first: Token
    last: Token
    at_most: Token | None = None


def build_statements(
    parsed: Sequence[Draft | Prefix], origin: str
) -> tuple[list[Statement], dict[str, str]]:
    for before, after in pairwise(each for each in parsed if isinstance(each, Draft)):
        if before.last.type != "STOP" and before.last.line == after.first.line:
            cause = f"expected ',' or '.' before {shorten(after.first)}."
            remedy = "Put a comma between premises, and a full stop between rules on one line."
            raise Mistake(after.first, Flaw(cause, remedy))
    statements, prefixes = [], {}
    for each in parsed:
        if isinstance(each, Prefix):
            prefixes[each.name] = each.iri
        else:
            statements.append(_statement(each, _RuleBuilder(prefixes).build(each), origin))
    return statements, prefixes


def build_query(parsed: Sequence[Draft | Prefix], origin: str) -> Query:
    drafts = [each for each in parsed if isinstance(each, Draft)]
    bodies = [replace(each, conclusions=[]) if isinstance(each, Draft) else each for each in parsed]
    statements, _ = build_statements(bodies, origin)
    if not drafts:
        raise KgsqlError(f"The query holds no rule. {_A_QUERY}")
    alternatives = tuple(
        Alternative(_asked(draft, drafts[0], statement.rule), statement.rule)
        for draft, statement in zip(drafts, statements, strict=True)
    )
    return Query(tuple(variable.name for variable in alternatives[0].head), alternatives)


def _asked(draft: Draft, first: Draft, body: Rule) -> tuple[Variable, ...]:
    def heads(each: Draft) -> list[tuple[Token | None, int]]:
        return [(part.relation, len(part.arguments)) for part in each.conclusions]

    if draft.weight or draft.at_most or len(draft.conclusions) > 1:
        raise Mistake(draft.first, Flaw("a query has one head, and no weight.", _A_QUERY))
    if draft is not first and (heads(draft) != heads(first) or not heads(first)):
        remedy = "Give alternatives the same head. Add helping rules with `kgsql rules add`."
        raise Mistake(draft.first, Flaw("this rule has another head than the first.", remedy))
    named = tuple(variable for variable in body.variables if not variable.anonymous)
    if not draft.conclusions:
        return named
    (head,) = draft.conclusions
    if any(part.relation == head.relation for part in draft.body):
        remedy = (
            "Name the head otherwise. For recursion, add a certain rule with `kgsql rules add`."
        )
        raise Mistake(head.first, Flaw(f"{shorten(head.first)} is also a premise.", remedy))
    for n, token in enumerate(head.arguments):
        if Variable(token) not in named or token in head.arguments[:n]:
            remedy = "List each variable to show once, and use it in a premise."
            raise Mistake(token, Flaw(f"{shorten(token)} cannot be a column.", remedy))
    return tuple(Variable(str(token)) for token in head.arguments)


def _statement(draft: Draft, rule: Rule, origin: str) -> Statement:
    place = f"{origin}:{draft.first.line}"
    if draft.weight is None:
        return Statement(rule, place=place)
    if draft.weight == "certain":
        return Statement(rule, fixed=True, place=place, certain=True)
    weight = float(draft.weight)
    if flaw := weight_flaw(weight):
        raise Mistake(draft.weight, flaw)
    return Statement(rule, abs(weight), fixed=True, place=place)  # abs turns -0.0 into 0.0


class _RuleBuilder:
    """Builds one rule, and remembers each node's token so that a flaw can point at it."""

    def __init__(self, prefixes: Mapping[str, str]) -> None:
        self._prefixes = prefixes
        self._tokens: dict[int, Token] = {}  # by identity, since equal nodes recur in a rule
        self._anonymous = 0

    def build(self, draft: Draft) -> Rule:
        tests = [part.arguments for part in draft.body if part.relation is None]
        unequal = [test for test in tests if len(test) == 3 and test[1] == "!="]
        rule = Rule(
            self._atoms(draft.conclusions),
            self._atoms([part for part in draft.body if not part.negated]),
            tuple((self._term(left), self._term(right)) for left, _, right in unequal),
            self._atoms([part for part in draft.body if part.negated]),
            tuple(self._comparison(test) for test in tests if test not in unequal),
        )
        if draft.at_most:
            rule = _counting(draft.at_most, rule.premises[0])
        if flaw := rule_flaw(rule):
            raise Mistake(self._tokens.get(id(flaw.culprit), draft.first), flaw)
        return rule

    def _atoms(self, parts: list[Part]) -> tuple[Atom, ...]:
        return tuple(self._atom(part.relation, part.arguments) for part in parts if part.relation)

    def _atom(self, relation: Token, arguments: tuple[Token, ...]) -> Atom:
        if len(arguments) > 2:
            cause = f"{shorten(relation)} has {len(arguments)} arguments."
            raise Mistake(arguments[2], Flaw(cause, "Give each atom one argument or two."))
        head, *tail = map(self._term, arguments)
        atom = Atom(self._name(relation), head, tail[0] if tail else None)
        self._tokens[id(atom)] = relation
        return atom

    def _comparison(self, tokens: tuple[Token, ...]) -> Comparison:
        middle = [token.type for token in tokens].index("OPERATOR")
        operator = _OPERATORS.get(tokens[middle], str(tokens[middle]))
        return Comparison(self._sum(tokens[:middle]), operator, self._sum(tokens[middle + 1 :]))

    def _sum(self, tokens: tuple[Token, ...]) -> Sum:
        terms = [
            (-1 if before == "-" else 1, self._term(token))
            for before, token in pairwise(("+", *tokens))
            if isinstance(token, Token) and token.type != "SIGN"
        ]
        return tuple((sign, Literal(t.name) if isinstance(t, Constant) else t) for sign, t in terms)

    def _term(self, token: Token) -> Term:
        term: Term
        if token.type != "NAME":
            term = Constant(self._name(token))
        elif token == "_":
            self._anonymous += 1
            term = Variable(f"_{self._anonymous}")
        elif _PROLOG_VARIABLE.match(token):
            name = shorten(token)
            cause = f"{name} is a variable in Prolog, but would be a constant here."
            remedy = f'Write _ or {name[1:]} for a variable, or "{name}" for an entity.'
            raise Mistake(token, Flaw(cause, remedy))
        else:
            term = Variable(str(token)) if token[0].isupper() else Constant(str(token))
        self._tokens[id(term)] = token
        return term

    def _name(self, token: Token) -> str:
        if token.type == "IRI":
            return token[1:-1]
        if token.type != "QUOTED":
            return expanded(str(token), self._prefixes)
        try:
            return str(json.loads(token, strict=False))
        except json.JSONDecodeError:
            cause = f"{shorten(token)} has a backslash that starts no escape."
            remedy = r"Write \\ for a backslash. The escapes are JSON's: \", \n, \t, \u00e9."
            raise Mistake(token, Flaw(cause, remedy)) from None


def _counting(words: Token, atom: Atom) -> Rule:
    count = int(words.split()[-1])
    counted = [term for term in atom.terms if isinstance(term, Variable) and term.anonymous]
    if len(counted) != 1:
        remedy = "Write _ for what is counted, as in: at most 2 parent(X, _)."
        raise Mistake(words, Flaw("`at most` needs exactly one _.", remedy))
    if count > MOST_ANSWERS:
        remedy = "For a larger number, count in SQL: GROUP BY head HAVING count(*) > k."
        raise Mistake(words, Flaw(f"`at most` goes up to {MOST_ANSWERS}.", remedy))
    return at_most(count, atom, counted[0])
