"""Rules to text in kgsql's own dialect: one line each, which the parser reads back unchanged."""

import json
import re

from kgsql.logic.tree import Atom, Comparison, Literal, Rule, Sum, Term, Variable
from kgsql.logic.values import DATE

BARE_NAME = re.compile(r"\w+")
_DECIMAL = re.compile(r"[0-9]+(\.[0-9]+)?")


def print_rule(rule: Rule) -> str:
    """For example `a(X, Y) ; b(X, Y) :- c(X, Z), d(Z, Y), X != Y.`"""
    conclusions = " ; ".join(map(print_atom, rule.conclusions))
    body = [print_atom(atom) for atom in rule.premises]
    body += [f"not {print_atom(atom)}" for atom in rule.negated]
    body += map(print_comparison, rule.comparisons)
    body += [f"{print_term(left)} != {print_term(right)}" for left, right in rule.unequal]
    return f"{conclusions} :- {', '.join(body)}.".lstrip()


def print_atom(atom: Atom) -> str:
    return f"{print_relation(atom.relation)}({', '.join(map(print_term, atom.terms))})"


def print_comparison(comparison: Comparison) -> str:
    return f"{_print_sum(comparison.left)} {comparison.operator} {_print_sum(comparison.right)}"


def _print_sum(operands: Sum) -> str:
    def operand(term: Variable | Literal) -> str:
        if isinstance(term, Variable):
            return print_term(term)
        is_day = DATE.fullmatch(term.text) and len(term.text) == 10
        return term.text if is_day or _DECIMAL.fullmatch(term.text) else _quote(term.text)

    text = " ".join(f"{'+' if sign > 0 else '-'} {operand(term)}" for sign, term in operands)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"


def print_term(term: Term) -> str:
    if isinstance(term, Variable):
        return "_" if term.anonymous else term.name
    return print_constant(term.name)


def print_relation(name: str) -> str:
    """The name, in quotes unless it is all letters, digits and underscores."""
    return name if BARE_NAME.fullmatch(name) else _quote(name)


def print_constant(name: str) -> str:
    """As `print_relation`, and also in quotes where it could be taken for a variable."""
    if name.startswith("_") or name[:1].isupper():
        return _quote(name)
    return print_relation(name)


def _quote(name: str) -> str:
    quoted = json.dumps(name, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    # JSON leaves some line breaks and invisible characters raw, such as U+2028.
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted)
