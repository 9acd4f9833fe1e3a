"""AnyBURL's rule files: three figures, then `r(X,Y) <= s(X,A), t(A,Y)`."""

import re
from itertools import combinations, product
from string import ascii_uppercase

from kgsql.logic.checks import rule_flaw
from kgsql.logic.dialects.mined import FIGURE, Names, split_atoms
from kgsql.logic.dialects.reading import Reading, noting_unsupported, refuse
from kgsql.logic.text import Line, lines_of
from kgsql.logic.tree import Atom, Constant, Rule, Statement, Term, Variable

_FIGURES = re.compile(rf"\s*+(?:{FIGURE}\s++)*+")
_RULE_LIKE = re.compile(r"<=|:-|\w\(|^[\s\d.,]*+$")
_VARIABLES = {letter: Variable(letter) for letter in ascii_uppercase}
_SELF = "me_myself_i"  # AnyBURL stores the fact r(e, e) as r(e, me_myself_i)


def read_anyburl(text: str, origin: str) -> Reading:
    reading = Reading([], [])
    has_rules = "<=" in text
    for line in lines_of(text, origin):
        if has_rules and not _RULE_LIKE.search(line.text):
            continue  # AMIE can print rules in this form, among the lines of its log.
        with noting_unsupported(reading, line):
            rule = _read_rule(line)
            refuse(rule_flaw(rule))
            reading.statements.append(Statement(rule, place=line.place))
    return reading


def _read_rule(line: Line) -> Rule:
    figures = _FIGURES.match(line.text)
    start = figures.end() if figures else 0
    left, arrow, right = line.text[start:].partition("<=")
    conclusions = split_atoms(left, _VARIABLES.get) if arrow else None
    premises = split_atoms(right, _VARIABLES.get)
    if conclusions is None or len(conclusions) != 1 or premises is None:
        raise line.error(
            start + 1,
            "this is not an AnyBURL rule.",
            "Each line holds three figures and a rule like r(X,Y) <= s(X,A), t(A,Y). "
            "Mend or remove the line, or choose another dialect.",
        )
    if not premises:
        return _rule_without_body(conclusions[0])
    return _with_object_identity(_atom(conclusions[0]), tuple(map(_atom, premises)))


def _rule_without_body(names: Names) -> Rule:
    """`r(X,c) <=` guesses c for whatever has the relation r at all."""
    head, relation, tail = names
    other = Variable("B" if "A" in (head, tail) else "A")
    if head in _VARIABLES:
        premise = Atom(relation, _term(head), other)
    else:
        premise = Atom(relation, other, _term(tail))
    return Rule((_atom(names),), (premise,))


def _with_object_identity(conclusion: Atom, premises: tuple[Atom, ...]) -> Rule:
    """In AnyBURL, the different terms of a rule stand for different entities."""
    terms = dict.fromkeys(term for atom in (conclusion, *premises) for term in atom.terms)
    variables = [term for term in terms if isinstance(term, Variable)]
    constants = [term for term in terms if isinstance(term, Constant)]
    unequal: list[tuple[Term, Term]] = [*combinations(variables, 2), *product(variables, constants)]
    return Rule((conclusion,), premises, tuple(unequal))


def _atom(names: Names) -> Atom:
    head, relation, tail = names
    return Atom(
        relation, _term(tail if head == _SELF else head), _term(head if tail == _SELF else tail)
    )


def _term(name: str) -> Term:
    return _VARIABLES.get(name) or Constant(name)
