"""The tree of a rule, and the limits on its size."""

from dataclasses import dataclass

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
class Rule:
    """Where all premises hold and each `unequal` pair differs, some conclusion holds.

    A rule with no conclusion is a constraint: its premises must not hold together.
    """

    conclusions: tuple[Atom, ...]
    premises: tuple[Atom, ...]
    unequal: tuple[tuple[Term, Term], ...] = ()

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """Conclusions, then premises."""
        return self.conclusions + self.premises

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
