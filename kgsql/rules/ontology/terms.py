"""An ontology's triples, and its class and property expressions as the parts of rules."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kgsql.logic.counting import MOST_ANSWERS, at_most
from kgsql.logic.prefixes import OWL, RDF, RDFS, XSD, abbreviated
from kgsql.logic.tree import MAX_ATOMS, Atom, Constant, Rule, Term, Variable

TYPE = f"{RDF}type"
STANDARD = {"rdf": RDF, "rdfs": RDFS, "owl": OWL, "xsd": XSD}
EVERYTHING = (f"{OWL}Thing", f"{RDFS}Resource")
MOST_ALTERNATIVES = 1000  # Nested unions can give exponentially many rules.

_LITERAL_TYPES = (f"{RDFS}Literal", f"{RDF}langString", f"{RDF}PlainLiteral", f"{RDF}XMLLiteral")
_KINDS = (
    "intersectionOf", "unionOf", "complementOf", "oneOf", "someValuesFrom", "allValuesFrom",
    "hasValue", "hasSelf", "maxCardinality", "maxQualifiedCardinality", "cardinality",
    "qualifiedCardinality", "minCardinality", "minQualifiedCardinality", "onDatatype",
)  # fmt: skip

Definition = tuple[str, str]  # How a class is defined, and the object of that triple.


class Inexpressible(Exception):
    """What no rule can say."""


@dataclass(frozen=True)
class Body:
    """Premises, some of whose variables stand for one named individual."""

    atoms: tuple[Atom, ...] = ()
    individuals: tuple[tuple[Term, Term], ...] = ()

    def __add__(self, other: "Body") -> "Body":
        return Body(self.atoms + other.atoms, self.individuals + other.individuals)


class Ontology:
    """Predicates are looked up by their prefixed names, such as `owl:onProperty`."""

    def __init__(self, triples: Iterable[tuple[str, str, str]]) -> None:
        self._objects: dict[tuple[str, str], list[str]] = defaultdict(list)
        for head, relation, tail in triples:
            self._objects[head, abbreviated(relation, STANDARD)].append(tail)
        self._variables = itertools.count(1)
        self.left_out: list[str] = []  # Parts of an axiom whose other parts became rules.

    def get(self, node: str, predicate: str) -> str | None:
        return next(iter(self._objects.get((node, predicate), ())), None)

    def need(self, node: str, predicate: str) -> str:
        if (found := self.get(node, predicate)) is None:
            raise Inexpressible(f"it lacks {predicate}")
        return found

    def items(self, cell: str) -> list[str]:
        """Those of an RDF list."""
        cells: dict[str, str] = {}
        while cell != f"{RDF}nil":
            if cell in cells:
                raise Inexpressible("its list has no end")
            cells[cell], cell = self.need(cell, "rdf:first"), self.need(cell, "rdf:rest")
        return list(cells.values())

    def variable(self) -> Variable:
        return Variable(f"V{next(self._variables)}")

    def link(self, prop: str, head: Term, tail: Term) -> Atom:
        """The atom of a property, or of the inverse of one."""
        if not prop.startswith("_:"):
            return Atom(prop, head, tail)
        if (inverse := self.need(prop, "owl:inverseOf")).startswith("_:"):
            raise Inexpressible("it inverts a property that has no name")
        return Atom(inverse, tail, head)

    def is_datatype(self, node: str) -> bool:
        declared = f"{RDFS}Datatype" in self._objects.get((node, "rdf:type"), ())
        return declared or node.startswith(XSD) or node in _LITERAL_TYPES

    def members(
        self, node: str, x: Term, depth: int = 0, defined: Definition | None = None
    ) -> list[Body]:
        """The alternative premises that make x a member of the class, or of what is `defined`."""
        kind, value = defined or self._definition(node, depth)
        if self.is_datatype(node) and node != f"{RDFS}Literal":
            raise Inexpressible("no premise tests a datatype")
        match kind:
            case "named":
                anything = node in EVERYTHING or self.is_datatype(node)
                return [Body() if anything else Body((Atom(TYPE, x, Constant(node)),))]
            case "intersectionOf":
                return combined(self.members(part, x, depth + 1) for part in self.items(value))
            case "unionOf":
                return [b for part in self.items(value) for b in self.members(part, x, depth + 1)]
            case "oneOf":
                return [Body((), ((x, Constant(name)),)) for name in self.items(value)]
            case "someValuesFrom":
                link = Body((self._restricted(node, x, y := self.variable()),))
                return [link + body for body in self.members(value, y, depth + 1)]
            case "hasValue":
                return [Body((self._restricted(node, x, Constant(value)),))]
            case "hasSelf":
                return [Body((self._restricted(node, x, x),))]
        raise Inexpressible(f"no facts prove membership by owl:{kind}")

    def consequences(
        self, body: Body, node: str, x: Term, depth: int = 0, defined: Definition | None = None
    ) -> Iterator[tuple[Body, Rule]]:
        """What follows where the body makes x a member: each rule with premises to put first."""
        kind, value = defined or self._definition(node, depth)
        if self.is_datatype(node) or node in EVERYTHING:
            return
        match kind:
            case "named":
                concluded = () if node == f"{OWL}Nothing" else (Atom(TYPE, x, Constant(node)),)
                yield body, Rule(concluded, ())
            case "intersectionOf":
                for part in self.items(value):
                    yield from self.consequences(body, part, x, depth + 1)
            case "allValuesFrom":
                link = Body((self._restricted(node, x, y := self.variable()),))
                yield from self.consequences(body + link, value, y, depth + 1)
            case "hasValue":
                yield body, Rule((self._restricted(node, x, Constant(value)),), ())
            case "hasSelf":
                yield body, Rule((self._restricted(node, x, x),), ())
            case "complementOf":
                yield from ((body + b, Rule((), ())) for b in self.members(value, x, depth + 1))
            case "maxCardinality" | "maxQualifiedCardinality":
                yield body, self._limit(node, x, value)
            case "cardinality" | "qualifiedCardinality":
                self.left_out.append(f"owl:{kind} is used only as a limit")
                yield body, self._limit(node, x, value)
            case "unionOf" | "oneOf":
                self.left_out.append(f"owl:{kind} leaves open which member holds")
            case _:
                self.left_out.append(
                    f"owl:{kind} would need an entity that the graph does not name"
                )

    def _definition(self, node: str, depth: int) -> Definition:
        if depth > MAX_ATOMS:
            raise Inexpressible("a class is defined by itself, or nested too deep")
        found = ((kind, self.get(node, f"owl:{kind}")) for kind in _KINDS if node[:2] == "_:")
        return next(((kind, value) for kind, value in found if value), ("named", node))

    def _restricted(self, restriction: str, head: Term, tail: Term) -> Atom:
        return self.link(self.need(restriction, "owl:onProperty"), head, tail)

    def _limit(self, restriction: str, x: Term, literal: str) -> Rule:
        count = literal.strip('"').partition('"')[0]
        if not (count.isascii() and count.isdigit()) or len(count) > 2 or int(count) > MOST_ANSWERS:
            raise Inexpressible(f"cardinalities go up to {MOST_ANSWERS}")
        y, counted = self.variable(), self.get(restriction, "owl:onClass") or EVERYTHING[0]
        if counted.startswith("_:"):
            raise Inexpressible("it counts a class that has no name")
        (member,) = self.members(counted, y)
        return at_most(int(count), self._restricted(restriction, x, y), y, member.atoms)


def combined(parts: Iterable[list[Body]]) -> list[Body]:
    """Each way to take one alternative of every part."""
    bodies = [Body()]
    for alternatives in parts:
        if len(bodies) * len(alternatives) > MOST_ALTERNATIVES:
            raise Inexpressible(f"it would make more than {MOST_ALTERNATIVES:,} rules")
        bodies = [body + other for body in bodies for other in alternatives]
    return bodies
