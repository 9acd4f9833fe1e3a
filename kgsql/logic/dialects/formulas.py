"""The grammar of formulas that PSL and MLN share. Each spells the operators in its own way."""

import re
from abc import ABC, abstractmethod
from typing import ClassVar

from kgsql.logic.checks import size_flaw
from kgsql.logic.dialects.clauses import And, Equal, Formula, Not, Or, implies
from kgsql.logic.dialects.reading import Unsupported, Variables, make_atom, refuse
from kgsql.logic.dialects.tokens import Token, Tokens
from kgsql.logic.text import shorten
from kgsql.logic.tree import MAX_ATOMS, Constant, Term

_MAX_DEPTH = 32  # keeps the recursion far from Python's limit


class FormulaParser(ABC):
    """Recursive descent over one formula. From loosest to tightest: iff, implies, or, and, not."""

    IFF: ClassVar[tuple[str, ...]] = ()
    IMPLIES: ClassVar[tuple[str, ...]]
    IMPLIED_BY: ClassVar[tuple[str, ...]] = ()
    OR: ClassVar[tuple[str, ...]]
    AND: ClassVar[tuple[str, ...]]
    NOT: ClassVar[tuple[str, ...]]
    EQUAL: ClassVar[tuple[str, ...]]
    UNEQUAL: ClassVar[tuple[str, ...]]

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self._variables = Variables()
        self._atoms = 0
        self._comparisons = 0

    @abstractmethod
    def is_variable(self, token: Token) -> bool:
        """Whether an argument without quotes is a variable."""

    @abstractmethod
    def check_supported(self) -> None:
        """Raise `Unsupported` if the next tokens start something that only the dialect has."""

    def weight(self) -> float | None:
        """Take a leading number, if there is one."""
        signed = self.tokens.peek().text in ("-", "+")
        if self.tokens.peek(signed).kind != "number":
            return None
        sign = self.tokens.take().text if signed else ""
        return float(sign + self.tokens.take().text)

    def formula(self, depth: int = 0) -> Formula:
        left = self._implication(depth)
        if not self.tokens.accept(*self.IFF):
            return left
        right = self._implication(depth)
        return And((implies(left, right), implies(right, left)))

    def _implication(self, depth: int) -> Formula:
        left = self._disjunction(depth)
        if self.tokens.accept(*self.IMPLIES):
            return implies(left, self._disjunction(depth))
        if self.tokens.accept(*self.IMPLIED_BY):
            return implies(self._disjunction(depth), left)
        return left

    def _disjunction(self, depth: int) -> Formula:
        parts = [self._conjunction(depth)]
        while self.tokens.accept(*self.OR):
            parts.append(self._conjunction(depth))
        return Or(tuple(parts))

    def _conjunction(self, depth: int) -> Formula:
        parts = [self._literal(depth)]
        while self.tokens.accept(*self.AND):
            parts.append(self._literal(depth))
        return And(tuple(parts))

    def _literal(self, depth: int) -> Formula:
        if depth > _MAX_DEPTH:
            raise Unsupported(f"the formula is nested more than {_MAX_DEPTH} deep.")
        self.check_supported()
        if self.tokens.accept(*self.NOT):
            return Not(self._literal(depth + 1))
        if self.tokens.accept("("):
            inner = self.formula(depth + 1)
            self.tokens.expect(")")
            return inner
        if self.tokens.peek().kind == "name" and self.tokens.peek(1).text == "(":
            literal = self._atom()
        elif self.tokens.peek(1).text in self.EQUAL + self.UNEQUAL:
            literal = self._comparison()
        else:
            raise self.tokens.error("an atom")
        refuse(size_flaw(self._atoms, self._comparisons))
        return literal

    def _atom(self) -> Formula:
        self._atoms += 1
        relation = self.tokens.take().text
        self.tokens.expect("(")
        terms = [self._term()]
        while self.tokens.accept(","):
            if len(terms) == MAX_ATOMS:
                raise Unsupported(f"{shorten(relation)} has far more than two arguments.")
            terms.append(self._term())
        self.tokens.expect(")")
        return make_atom(relation, terms)

    def _comparison(self) -> Formula:
        self._comparisons += 1
        left = self._term()
        operator = self.tokens.take().text
        equal = Equal(left, self._term())
        return equal if operator in self.EQUAL else Not(equal)

    def _term(self) -> Term:
        self.check_supported()
        if self.tokens.peek().kind not in ("name", "number", "quoted"):
            raise self.tokens.error("a variable or a constant")
        token = self.tokens.take()
        if token.kind == "quoted":
            return Constant(_unescape(token.text[1:-1]))
        if self.tokens.peek().text == "(":
            raise Unsupported(f"{shorten(token.text)} is a function, and kgsql has none.")
        return self._variables[token.text] if self.is_variable(token) else Constant(token.text)


def _unescape(text: str) -> str:
    controls = {"n": "\n", "r": "\r", "t": "\t"}
    return re.sub(r"\\(.)", lambda match: controls.get(match[1], match[1]), text)
