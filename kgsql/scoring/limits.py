"""The limits of the joint step, each a hinge: `sum(factor * probability) <= bound`.

A limit of strength s takes away the share s of what would break it, and so a weak one only lowers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kgsql.graph.arrays import Array
from kgsql.graph.directions import direct
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.graph.vocabulary import row_columns
from kgsql.learning.formulas import FALSE
from kgsql.scoring.instances import Atoms, Instances
from kgsql.scoring.logic import RoomLimits, Weight

_DETAILS = pl.Schema(
    {"bound": pl.Float64, "weight": pl.Float64, "cause": pl.String}
    | {"rule_id": pl.Int32, "formula": pl.Int64}
)


class Limits(NamedTuple):
    factors: sparse.csr_array  # (limits, atoms)
    details: pl.DataFrame

    @staticmethod
    def of(
        atoms: Atoms, rows: Array, members: Array, factors: Array | float, **details: object
    ) -> "Limits":
        """Fixed atoms move into the bound."""
        frame = pl.DataFrame({"rule_id": 0, "formula": -1} | details).select(_DETAILS.names())
        factors, fixed = np.broadcast_to(factors, rows.shape), atoms.fixed[members]
        settled = np.bincount(rows, factors * fixed * atoms.starts[members], len(frame))
        terms = factors[~fixed].astype(np.float64), (rows[~fixed], members[~fixed])
        return Limits(
            sparse.csr_array(terms, (len(frame), len(atoms))),
            frame.cast(_DETAILS).with_columns(bound=pl.col("bound") - settled),
        )

    @staticmethod
    def joined(parts: list["Limits"]) -> "Limits":
        factors = sparse.vstack([part.factors for part in parts], "csr")
        factors.eliminate_zeros()
        used = np.diff(factors.indptr) > 0
        return Limits(factors[used], pl.concat(part.details for part in parts).filter(used))


def allowance(room: Array, wanted: Array, strengths: Array) -> Array:
    """What some rivals may have in all, if they would have `wanted`."""
    return np.maximum(room, (1 - strengths) * wanted)


def question_ends(triples: pl.DataFrame) -> Iterator[tuple[Array, Array]]:
    """The entities and directed relations of the two questions that each triple answers."""
    head, relation, tail = row_columns(triples)
    yield head, direct(relation)
    yield tail, direct(relation, True)


def kinds_against(
    regularities: Regularities, triples: pl.DataFrame
) -> Iterator[tuple[str, Weight, Array]]:
    """Each way to be a triple that the graph never has, and its strength against each."""
    head, relation, tail = row_columns(triples)
    foreign, excluded = regularities.kind_strengths(triples)
    yield "loop", Weight.REGULARITY, regularities.against_loops[relation] * (head == tail)
    yield "kind", Weight.REGULARITY, foreign
    yield "kind", Weight.HINT, excluded * (foreign == 0)


def kind_limits(
    atoms: Atoms, targets: Array, kinds: list[tuple[str, Weight, Array]]
) -> Iterator[Limits]:
    """`kinds` are those against the open atoms."""
    for cause, weight, strengths in kinds:
        members = np.flatnonzero(~atoms.fixed)[strengths > 0]
        bounds = allowance(np.zeros(1), targets[members], strengths[strengths > 0])
        rows = np.arange(len(members))
        yield Limits.of(atoms, rows, members, 1, bound=bounds, weight=weight.value, cause=cause)


def room_limits(
    atoms: Atoms, targets: Array, rooms: RoomLimits, settled: Graph
) -> Iterator[Limits]:
    """Rivals share what the `settled` answers leave of their question's room."""
    members = np.flatnonzero(~atoms.fixed)
    for entities, directed in question_ends(settled.triples_of(atoms.keys[members])):
        limited = np.isfinite(rooms.sizes[directed])
        keys = settled.question_keys(entities[limited], directed[limited])
        _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
        asked, along = entities[limited][firsts], directed[limited][firsts]
        left = rooms.sizes[along] - settled.answer_counts(asked, along)
        wanted = np.bincount(rows, targets[members[limited]], len(firsts))
        yield Limits.of(
            atoms, rows, members[limited], 1, cause="room",
            bound=allowance(left, wanted, rooms.strengths[along]),
            weight=rooms.weights[along], rule_id=rooms.rule_ids[along],
        )  # fmt: skip


def constraint_limits(atoms: Atoms, targets: Array, instances: Instances) -> Limits:
    """Under Łukasiewicz logic, n premises that exclude each other sum to n - 1 at most."""
    (formulas,) = (instances.formulas.conclusion_counts() == 0).numpy().nonzero()
    premises = instances.formulas.premises.numpy()[formulas]
    rules = instances.rules[instances.formulas.rules.numpy()[formulas]]
    is_open = ~atoms.fixed[premises]
    room = premises.shape[1] - 1 - (atoms.starts[premises] * ~is_open).sum(1)
    bounds = allowance(room, (targets[premises] * is_open).sum(1), rules["strength"].to_numpy())
    return Limits.of(
        atoms, is_open.nonzero()[0], premises[is_open], 1, cause="constraint",
        bound=bounds, weight=rules["weight"], rule_id=rules["rule_id"], formula=formulas,
    )  # fmt: skip


def rule_limits(atoms: Atoms, values: Array, instances: Instances) -> Limits:
    """A rule's conclusions sum to its weakest premise or its strength, whichever is less.

    Only a certain rule may lower that premise. For the others it keeps its present value.
    """
    (formulas,) = (instances.formulas.conclusion_counts() > 0).numpy().nonzero()
    numbers, premises, conclusions = (column.numpy()[formulas] for column in instances.formulas)
    rules, rows = instances.rules[numbers], np.arange(len(formulas))
    # Of equal premises, one that can give way is the weakest.
    weakest = premises[rows, (values[premises] + 1e-9 * atoms.fixed[premises]).argmin(1)]
    certain = (rules["weight"] == Weight.CERTAIN.value).to_numpy()
    offered = np.minimum(values[weakest], rules["strength"].to_numpy())
    members = np.column_stack([np.where(certain, weakest, FALSE), conclusions])
    factors = np.where(np.arange(members.shape[1]) == 0, 1.0, -1.0)
    return Limits.of(
        atoms, np.repeat(rows, len(factors)), members.ravel(), np.tile(factors, len(rows)),
        bound=np.where(certain, 0, -offered), cause="rule",
        weight=rules["weight"], rule_id=rules["rule_id"], formula=formulas,
    )  # fmt: skip
