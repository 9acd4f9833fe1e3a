"""Logical formulas to rules, by way of clauses.

A clause is a disjunction of literals. Its negated atoms are a rule's premises and the others its
conclusions, which is how a negated atom moves to the other side of an implication.
"""

from dataclasses import dataclass

from kgsql.logic.checks import rule_flaw, weight_flaw
from kgsql.logic.dialects.reading import Unsupported, refuse
from kgsql.logic.tree import Atom, Rule, Statement, Term

MAX_CLAUSES = 16  # a short formula can have exponentially many


@dataclass(frozen=True, slots=True)
class Equal:
    left: Term
    right: Term


@dataclass(frozen=True, slots=True)
class Not:
    part: "Formula"


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Formula", ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Formula", ...]


Formula = Atom | Equal | Not | And | Or
_Clause = list[tuple[bool, Atom | Equal]]  # (not negated, what)


def implies(premise: Formula, conclusion: Formula) -> Formula:
    return Or((Not(premise), conclusion))


def to_statements(
    formula: Formula, weight: float | None, hard: bool, place: str
) -> list[Statement]:
    """One statement for each clause of the formula. The clauses share a soft weight equally."""
    if weight is not None:
        refuse(weight_flaw(weight))
    rules = [_to_rule(clause) for clause in _clauses(formula, positive=True)]
    if hard:
        return [Statement(rule, fixed=True, place=place, certain=True) for rule in rules]
    share = None if weight is None else abs(weight) / len(rules)
    return [Statement(rule, share, place=place) for rule in rules]


def _clauses(formula: Formula, positive: bool) -> list[_Clause]:
    """The conjunctive normal form of the formula, or of its negation."""
    if isinstance(formula, Not):
        return _clauses(formula.part, not positive)
    if isinstance(formula, Atom | Equal):
        return [[(positive, formula)]]
    conjunction = isinstance(formula, And) == positive
    clauses: list[_Clause] = [] if conjunction else [[]]
    for part in formula.parts:
        more = _clauses(part, positive)
        clauses = clauses + more if conjunction else [a + b for a in clauses for b in more]
        if len(clauses) > MAX_CLAUSES:
            raise Unsupported(f"the formula makes more than {MAX_CLAUSES} rules.")
    return clauses


def _to_rule(clause: _Clause) -> Rule:
    if any(isinstance(what, Equal) and not positive for positive, what in clause):
        raise Unsupported("a premise says that two arguments are equal. Use one variable for both.")
    rule = Rule(
        tuple(what for positive, what in clause if isinstance(what, Atom) and positive),
        tuple(what for positive, what in clause if isinstance(what, Atom) and not positive),
        tuple((what.left, what.right) for _, what in clause if isinstance(what, Equal)),
    )
    if flaw := rule_flaw(rule):
        moved = ", once negated atoms have changed sides." if "no premise" in flaw.cause else "."
        raise Unsupported(flaw.cause.removesuffix(".") + moved)
    return rule
