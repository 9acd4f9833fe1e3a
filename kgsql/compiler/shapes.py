"""A rule without its names. All rules of one shape run as one join."""

import functools
import itertools
import re
from dataclasses import dataclass

from kgsql.logic.printer import print_rule
from kgsql.logic.tree import Atom, Constant, Rule, Term, Variable

X, Y = Variable("X"), Variable("Y")
_VARIABLE_NAMES = ["X", "Y", *"ABCDEFGHIJKLMNOPQRSTUVW", *(f"Z{n}" for n in range(1, 9))]
_SLOT_OR_TEXT = re.compile(r'("(?:[^"\\]|\\.)*"|\b[rc]\d+\b)')


def slot_place(slot: str) -> tuple[str, int]:
    """The list of the rule table that holds a slot's id, and its position there, from 1."""
    return "relations" if slot[0] == "r" else "constants", int(slot[1:])


@dataclass(frozen=True)
class Shape:
    """A rule over slots: atom i has the relation `r<i>`, and the constants are `c1`, `c2`, ..."""

    rule: Rule

    @staticmethod
    def of(rule: Rule) -> tuple["Shape", list[str], list[str]]:
        """The rule's shape, and the names of the relations and constants that fill its slots."""
        concluded = {term for atom in rule.conclusions for term in atom.terms}
        # X and Y are kept for the conclusion, and the other variables start from A.
        ends = min(2, sum(variable in concluded for variable in rule.variables) or 2)
        names = _VARIABLE_NAMES[:ends] + _VARIABLE_NAMES[2:]
        slots: dict[Term, Term] = dict(zip(rule.variables, map(Variable, names), strict=False))
        slots |= {constant: Constant(f"c{n}") for n, constant in enumerate(rule.constants, 1)}
        free = [term for atom in rule.negated for term in atom.terms if term not in slots]
        slots |= {term: Variable(f"_{n}") for n, term in enumerate(free, 1)}
        relations = [atom.relation for atom in rule.all_atoms]
        shape = Shape(rule.renamed([f"r{n + 1}" for n in range(len(relations))], slots))
        return shape, relations, [term.name for term in rule.constants]

    @staticmethod
    @functools.cache
    def parse(text: str) -> "Shape":
        from kgsql.logic.parser import parse_rule

        return Shape(parse_rule(text))

    @staticmethod
    def path(inverses: tuple[bool, ...], distinct: bool) -> "Shape":
        """A chain of premises from X to Y. `inverses` says which of them point backwards."""
        stops = [X, *map(Variable, _VARIABLE_NAMES[2 : len(inverses) + 1]), Y]
        premises = tuple(
            Atom(f"r{n + 2}", stops[n + inverse], stops[n + 1 - inverse])
            for n, inverse in enumerate(inverses)
        )
        unequal = tuple(itertools.combinations(stops, 2)) if distinct else ()
        return Shape(Rule((Atom("r1", X, Y),), premises, unequal))

    @functools.cached_property
    def text(self) -> str:
        return print_rule(self.rule)

    @property
    def constants(self) -> tuple[Constant, ...]:
        return self.rule.constants

    @property
    def inner_variables(self) -> list[Variable]:
        """Those that only the premises have."""
        concluded = {term for atom in self.rule.conclusions for term in atom.terms}
        return [variable for variable in self.rule.variables if variable not in concluded]

    @property
    def is_definite(self) -> bool:
        """Whether sure premises always make one fact sure, if the rule is certain."""
        return len(self.rule.conclusions) == 1 and not self.rule.negated

    @property
    def slots(self) -> list[str]:
        """The columns of a table of rules of this shape."""
        return [atom.relation for atom in self.rule.all_atoms] + [c.name for c in self.constants]

    @property
    def body_slots(self) -> list[str]:
        """Those that decide where a rule matches: all but the relations that it concludes."""
        return self.slots[len(self.rule.conclusions) :]

    def pieces(self) -> list[tuple[str, bool]]:
        """The text in pieces, each with whether it is a slot."""
        return [(piece, piece in self.slots) for piece in _SLOT_OR_TEXT.split(self.text) if piece]

    def positions(self, atoms: tuple[Atom, ...]) -> list[dict[str, int]]:
        """The atoms as positions in `relations` and in `bindings || constants || [0]`."""
        terms = [*self.rule.variables, *self.constants, None]
        return [
            {
                "head": terms.index(atom.head) + 1,
                "relation": self.rule.all_atoms.index(atom) + 1,
                "tail": terms.index(atom.tail) + 1,
            }
            for atom in atoms
        ]

    def as_path(self) -> tuple[tuple[bool, ...], bool] | None:
        """The arguments with which `path` gives this shape, if there are any."""
        if self.rule.negated or self.rule.comparisons:
            return None
        inverses, at = [], X
        for atom in self.rule.premises:
            inverses.append(atom.head != at)
            at = atom.head if atom.head != at else atom.tail  # type: ignore[assignment]
        distinct = bool(self.rule.unequal)
        path = Shape.path(tuple(inverses), distinct).rule
        same_unequal = set(map(frozenset, path.unequal)) == set(map(frozenset, self.rule.unequal))
        if (path.conclusions, path.premises) == (self.rule.conclusions, self.rule.premises):
            return (tuple(inverses), distinct) if same_unequal else None
        return None
