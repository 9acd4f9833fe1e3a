"""What makes a rule runnable, whichever dialect it came from."""

import math
import re
from dataclasses import dataclass

from kgsql.logic.printer import print_comparison, print_relation, print_term
from kgsql.logic.text import shorten
from kgsql.logic.tree import (
    MAX_ATOMS,
    MAX_NAME_LENGTH,
    MAX_UNEQUAL,
    Atom,
    Comparison,
    Constant,
    Literal,
    Rule,
    Term,
    Variable,
)
from kgsql.logic.values import DATE, days_of, number_of

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Flaw:
    """Why a rule cannot run. `culprit` is the very node at fault, if there is one."""

    cause: str
    remedy: str
    culprit: Atom | Term | None = None


def rule_flaw(rule: Rule) -> Flaw | None:
    """The first reason why `rule` cannot run, or None."""
    return (
        size_flaw(len(rule.all_atoms), len(rule.unequal) + len(rule.comparisons))
        or _name_flaw(rule)
        or _arity_flaw(rule)
        or _safety_flaw(rule)
        or _unequal_flaw(rule)
        or next(filter(None, map(_comparison_flaw, rule.comparisons)), None)
    )


def size_flaw(atoms: int, unequal: int = 0) -> Flaw | None:
    """Takes counts, so that a reader can stop partway through a huge rule."""
    if atoms > MAX_ATOMS:
        return Flaw(
            f"the rule has more than {MAX_ATOMS} atoms.",
            "Split it into shorter rules, joined by a new relation.",
        )
    if unequal > MAX_UNEQUAL:
        return Flaw(f"the rule has more than {MAX_UNEQUAL} tests.", "Remove some of them.")
    return None


def weight_flaw(weight: float) -> Flaw | None:
    if math.isfinite(weight) and weight >= 0:
        return None
    return Flaw(
        f"the weight is {weight:g}, but must be finite and at least 0.",
        "Use 1.0 for a trusted rule. To speak against something, write a constraint.",
    )


def _name_flaw(rule: Rule) -> Flaw | None:
    named: list[tuple[str, Atom | Term]] = [(atom.relation, atom) for atom in rule.all_atoms]
    named += [(term.name, term) for atom in rule.all_atoms for term in atom.terms]
    named += [(term.name, term) for pair in rule.unequal for term in pair]
    for name, node in named:
        if not name:
            return Flaw("a name is empty.", "Write the name of a relation or an entity.", node)
        if len(name) > MAX_NAME_LENGTH:
            cause = f"a name has {len(name):,} characters, and the limit is {MAX_NAME_LENGTH:,}."
            return Flaw(cause, "Use a shorter name.", node)
        if not name.isascii() and _SURROGATE.search(name):
            cause = f"the name {shorten(name)} is not valid Unicode."
            return Flaw(cause, "Save the text as UTF-8, and write the character itself.", node)
    return None


def _arity_flaw(rule: Rule) -> Flaw | None:
    unary: dict[str, bool] = {}
    for atom in rule.all_atoms:
        if unary.setdefault(atom.relation, atom.tail is None) != (atom.tail is None):
            name = shorten(print_relation(atom.relation))
            return Flaw(
                f"{name} has one argument in one atom and two in another.",
                f"Give {name} the same number of arguments throughout.",
                atom,
            )
    return None


def _safety_flaw(rule: Rule) -> Flaw | None:
    """Grounding matches the premises, so only they can give a variable its value."""
    if not rule.premises:
        return Flaw(
            "the rule has no premise.",
            "Put an atom without `not` after ':-'. Facts belong in the graph: use `kgsql load`.",
        )
    bound = [term for atom in rule.premises for term in atom.terms if isinstance(term, Variable)]
    uses = [(term, "the conclusion") for atom in rule.conclusions for term in atom.terms]
    uses += [(term, "a != test") for pair in rule.unequal for term in pair]
    uses += [(term, "a comparison") for each in rule.comparisons for term in each.variables]
    for term in (term for atom in rule.negated for term in atom.terms):
        if isinstance(term, Variable) and not term.anonymous and term not in bound:
            cause = f"{shorten(term.name)} is under `not` but in no premise."
            return Flaw(cause, f"Write _ for 'any entity'. {_how_to_bind(term, bound)}", term)
    for term, where in uses:
        if isinstance(term, Variable) and term not in bound:
            cause = f"{shorten(print_term(term))} is in {where} but in no premise."
            return Flaw(cause, _how_to_bind(term, bound), term)
    return None


def _how_to_bind(variable: Variable, bound: list[Variable]) -> str:
    if variable.anonymous:
        return "Each _ is a variable of its own. Name it, and use that name in a premise."
    name = shorten(variable.name)
    others = dict.fromkeys(shorten(other.name) for other in bound if not other.anonymous)
    remedy = f"Use {name} in a premise"
    remedy += f", or replace it with {' or '.join(others)}." if others else "."
    if len(name) > 1:
        remedy += f' If it is an entity, quote it: "{name}".'
    return remedy


def _unequal_flaw(rule: Rule) -> Flaw | None:
    for left, right in rule.unequal:
        if left == right or (isinstance(left, Constant) and isinstance(right, Constant)):
            test = f"{shorten(print_term(left))} != {shorten(print_term(right))}"
            return Flaw(
                f"{test} {'never' if left == right else 'always'} holds.",
                "Compare a variable with another variable or with a constant.",
                left,
            )
    return None


def _comparison_flaw(comparison: Comparison) -> Flaw | None:
    shown, operands = shorten(print_comparison(comparison)), comparison.left + comparison.right
    if not comparison.variables:
        return Flaw(f"{shown} has no variable.", "Compare a variable of some premise.")
    if len(operands) > MAX_ATOMS:
        return Flaw(f"a comparison has more than {MAX_ATOMS} operands.", "Shorten it.")
    is_sum = len(operands) > 2 or any(sign < 0 for sign, _ in operands)
    for text in (operand.text for _, operand in operands if isinstance(operand, Literal)):
        if len(text) > MAX_NAME_LENGTH or "\0" in text or _SURROGATE.search(text):
            return Flaw(f"{shorten(text)} cannot be a value.", "Use a short, valid text.")
        if number_of(text) is None and days_of(text) is None and (is_sum or DATE.fullmatch(text)):
            cause = f"{shorten(text)} is neither a number nor a date."
            return Flaw(cause, "Write a number as 1.5, and a date as 2024-12-31.")
    return None
