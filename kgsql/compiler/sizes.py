"""The size of a join before it runs, from the degrees of the entities that it meets."""

from collections.abc import Sequence

from kgsql.compiler.joins import Join, connected_order
from kgsql.compiler.shapes import Shape
from kgsql.logic.tree import Atom, Variable

Reads = Sequence[tuple[Atom, str]]  # The premises in the order of their join, each with its table.


def join_order(shape: Shape) -> list[Atom]:
    """The premises, starting at the rule's first variable."""
    return connected_order(shape.rule.premises, shape.rule.variables[:1])


def semi_naive(shape: Shape, old: str, new: str, both: str) -> list[Reads]:
    """Joins that together find each match with a `new` premise once. Each starts at that one."""
    premises = shape.rule.premises
    variants: list[Reads] = []
    for n, first in enumerate(premises):
        rest = connected_order(premises[:n] + premises[n + 1 :], first.terms)
        variants.append([(first, new), *((a, old if a in premises[:n] else both) for a in rest)])
    return variants


def _reads(shape: Shape, facts: str | Reads) -> Reads:
    return [(atom, facts) for atom in join_order(shape)] if isinstance(facts, str) else facts


def premise_join(
    shape: Shape, rules: str, facts: str | Reads, atoms: int | None, sampled: bool
) -> Join:
    """The join of the first `atoms` premises, or of all.

    If `sampled`, the shape is oriented, and `rules` has a column `stride`, a power of two: one in
    so many entities starts the join. The facts then have the `lot` of their head.
    """
    join = Join(shape, rules)
    premises = _reads(shape, facts)[:atoms]
    if sampled:  # Statistics are of the known facts alone.
        join.denying = "kgsql_store.premise_facts"
    if not premises:
        return join
    (first, table), *others = premises
    if sampled and shape.rule.variables:
        # Thinning a relation once spares each of its rules from rejecting the same facts.
        table = (
            f"(SELECT fact.* FROM {table} AS fact JOIN (\n"
            f"    SELECT {first.relation}, min(stride) AS stride FROM {rules} AS r GROUP BY 1\n"
            f") AS rule ON fact.relation = rule.{first.relation} AND fact.lot % rule.stride = 0)"
        )
        join.conditions.append(f"{join.alias(first)}.lot % rule.stride = 0")
    join.start(first, table)
    for atom, table in others:
        join.add(atom, table)
    return join


def size_steps(
    shape: Shape, name: str, rules: str, facts: str | Reads, limit: int, sampled: bool = False
) -> dict[str, str]:
    """CTE steps, the last of which is `name`: each rule with the `size` of its largest join.

    Each step runs the join so far, whose size is known to be within the limit, and sums the degrees
    that the next premise would multiply it by. The size of a rule past the limit is a lower bound.
    """
    carried = ["rule_id", *shape.body_slots, *(["stride"] if sampled else [])]
    columns = ", ".join(f"rule.{column}" for column in carried)
    steps: dict[str, str] = {}
    reads = _reads(shape, facts)
    # The first premise alone is no larger than the graph, so it counts only if nothing widens it.
    for done in _widening([atom for atom, _ in reads]) or [0]:
        join = premise_join(shape, rules, facts, done, sampled)
        atom, table = reads[done]
        ends = zip(("head", "tail"), atom.terms, strict=False)
        keys = {"relation": f"rule.{atom.relation}"}
        keys |= {end: join.term(term) for end, term in ends if join.is_bound(term)}
        grouped = ", ".join(keys)
        join.lines.append(
            f"JOIN (SELECT {grouped}, count(*) AS degree FROM {table} AS fact GROUP BY {grouped})\n"
            "  AS next ON " + " AND ".join(f"next.{key} = {value}" for key, value in keys.items())
        )
        size = "sum(next.degree) / rule.stride" if sampled and not done else "sum(next.degree)"
        step = f"{name}_premise_{done + 1}"
        steps[step] = (
            join.select(f"{columns}, {size} AS size", tested=False) + f"\nGROUP BY {columns}"
        )
        rules = f"(SELECT * FROM {step} WHERE size <= {limit})"
    if len(steps) == 1:
        return {name: steps[step]}
    each = " UNION ALL ".join(f"SELECT rule_id, size FROM {step}" for step in steps)
    largest = f"SELECT rule_id, max(size) AS size\nFROM ({each}) AS s\nGROUP BY rule_id"
    return {f"{step} AS MATERIALIZED": sql for step, sql in steps.items()} | {name: largest}


def _widening(premises: list[Atom]) -> list[int]:
    """The positions after the first at which a premise brings a new variable. Others filter."""
    seen = [{term for atom in premises[:n] for term in atom.terms} for n in range(len(premises))]
    return [
        n
        for n, atom in enumerate(premises)
        if n and any(isinstance(term, Variable) and term not in seen[n] for term in atom.terms)
    ]
