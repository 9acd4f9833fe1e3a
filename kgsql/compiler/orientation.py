"""Turning premises so that all point away from the rule's first variable.

Read from tail to head, relation r is the relation ~r. The eight ways to write a chain of two
premises are then one shape, and run as one join.
"""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass

from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import join_order
from kgsql.logic.tree import Atom, Term, Variable


@dataclass(frozen=True)
class Orientation:
    """`shape` has the premises in the order of the join. Its variables keep their names."""

    shape: Shape
    sources: dict[str, str]  # For each of its slots, the written shape's slot.
    reversed: frozenset[str]  # Its slots that hold ~r.


@functools.cache
def orient(written: Shape) -> Orientation:
    sources = {slot: slot for slot in written.slots}
    bound: list[Term] = list(written.rule.variables[:1])
    premises, turned = [], set()
    for n, atom in enumerate(join_order(written), len(written.rule.conclusions) + 1):
        bound += [t for t in atom.terms if isinstance(t, Variable) and t not in bound]
        head, tail = atom.head, atom.tail
        if tail in bound and head not in bound[: bound.index(tail) + 1]:
            head, tail = tail, head
            turned.add(f"r{n}")
        sources[f"r{n}"] = atom.relation
        premises.append(Atom(f"r{n}", head, tail))
    shape = Shape(dataclasses.replace(written.rule, premises=tuple(premises)))
    return Orientation(shape, sources, frozenset(turned))


def by_orientation(shapes: Iterable[Shape]) -> dict[Shape, list[Shape]]:
    """Each oriented shape, with the written shapes that it stands for."""
    groups: dict[Shape, list[Shape]] = {}
    for shape in shapes:
        groups.setdefault(orient(shape).shape, []).append(shape)
    return groups


def both_ways_sql(facts: str, relations: str, extra_columns: str = "") -> str:
    """The facts of some relations, which SQL lists, and among which some may be reversed."""
    return (
        f"SELECT head, relation, tail{extra_columns} FROM {facts} WHERE relation IN ({relations})\n"
        "UNION ALL -- ~r is the relation r, read from tail to head.\n"
        f"SELECT tail, ~relation, head{extra_columns} FROM {facts} WHERE ~relation IN ({relations})"
    )
