"""The tree of a rule, and the limits on its size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MAX_ATOMS = 16
MAX_UNEQUAL = MAX_ATOMS * (2 * MAX_ATOMS - 1)  # every pair of arguments in the longest rule
MAX_NAME_LENGTH = 4096  # characters
MAX_TEXT_LENGTH = 100_000_000  # characters: about a million mined rules


@dataclass(frozen=True, slots=True)
class Variable:
    """Stands for any entity.

    The name starts with a capital. The parser names each `_` of a rule `_1`, `_2` and so on,
    which no named variable can clash with.
    """

    name: str

    @property
    def anonymous(self) -> bool:
        return self.name.startswith("_")


@dataclass(frozen=True, slots=True)
class Constant:
    """One entity, by name."""

    name: str


Term = Variable | Constant


@dataclass(frozen=True, slots=True)
class Atom:
    """`relation(head, tail)`, or `relation(head)` when `tail` is None."""

    relation: str
    head: Term
    tail: Term | None

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.head,) if self.tail is None else (self.head, self.tail)


@dataclass(frozen=True, slots=True)
class Literal:
    """A number, a date or a text in a comparison."""

    text: str


Sum = tuple[tuple[int, Variable | Literal], ...]  # Each operand with its sign, 1 or -1.


@dataclass(frozen=True, slots=True)
class Comparison:
    """`operator` is one of <, <=, >, >=, = and <>."""

    left: Sum
    operator: str
    right: Sum

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(term for _, term in self.left + self.right if isinstance(term, Variable))


@dataclass(frozen=True, slots=True)
class Rule:
    """Where all premises hold, no `negated` atom does and every test passes, some conclusion holds.

    A rule with no conclusion is a constraint: its premises must not hold together. A variable that
    only a negated atom has is anonymous, and stands for every entity.
    """

    conclusions: tuple[Atom, ...]
    premises: tuple[Atom, ...]
    unequal: tuple[tuple[Term, Term], ...] = ()
    negated: tuple[Atom, ...] = ()
    comparisons: tuple[Comparison, ...] = ()

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """Conclusions, then premises."""
        return self.conclusions + self.premises

    @property
    def all_atoms(self) -> tuple[Atom, ...]:
        """`atoms`, then the negated ones."""
        return self.atoms + self.negated

    @property
    def constants(self) -> tuple[Constant, ...]:
        """Each entity once, in order of first use."""
        terms = [term for atom in self.all_atoms for term in atom.terms]
        terms += [term for pair in self.unequal for term in pair]
        return tuple(dict.fromkeys(term for term in terms if isinstance(term, Constant)))

    @property
    def exceptions(self) -> tuple[Atom, ...]:
        """The negated atoms that a match makes into one fact each, since they have no `_`."""
        bound = {*self.variables, *self.constants}
        return tuple(atom for atom in self.negated if bound.issuperset(atom.terms))

    def renamed(self, relations: Sequence[str], terms: Mapping[Term, Term]) -> "Rule":
        """With these relations in `all_atoms`, and other terms in place of some."""

        def new(term: Any) -> Any:
            return terms.get(term, term)

        def summed(operands: Sum) -> Sum:
            return tuple((sign, new(operand)) for sign, operand in operands)

        pairs = zip(relations, self.all_atoms, strict=True)
        atoms = tuple(Atom(relation, new(atom.head), new(atom.tail)) for relation, atom in pairs)
        first, last = len(self.conclusions), len(self.atoms)
        return Rule(
            atoms[:first],
            atoms[first:last],
            tuple((new(left), new(right)) for left, right in self.unequal),
            atoms[last:],
            tuple(
                Comparison(summed(c.left), c.operator, summed(c.right)) for c in self.comparisons
            ),
        )

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Each variable once, in order of first use over `atoms`."""
        terms = (term for atom in self.atoms for term in atom.terms)
        return tuple(dict.fromkeys(term for term in terms if isinstance(term, Variable)))


@dataclass(frozen=True, slots=True)
class Statement:
    """A rule as read from a text.

    A weight that is not `fixed` is a starting value. A `certain` rule always holds, and has no
    weight. `place` is like "family.rules:7".
    """

    rule: Rule
    weight: float | None = None
    fixed: bool = False
    place: str = ""
    certain: bool = False


@dataclass(frozen=True, slots=True)
class Alternative:
    """One way to answer a query: the variables asked for, and a rule without conclusions."""

    head: tuple[Variable, ...]
    rule: Rule


@dataclass(frozen=True, slots=True)
class Query:
    columns: tuple[str, ...]
    alternatives: tuple[Alternative, ...]

    @property
    def relations(self) -> list[str]:
        return sorted({a.relation for each in self.alternatives for a in each.rule.all_atoms})
