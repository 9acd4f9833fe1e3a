"""A snapshot of the known facts as arrays, which outlives the connection."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from kgsql.store.database import Store

Array = NDArray[Any]
TRIPLE = ("head", "relation", "tail")


def single_chunk(store: Store, sql: str) -> pl.DataFrame:
    """The result as one Arrow batch, whose columns NumPy and PyTorch can share without a copy."""
    return pl.DataFrame(store.connection.sql(sql).to_arrow_table(batch_size=2**31 - 1))


@dataclass(frozen=True)
class Numbering:
    """The id of the entity or relation in each row of the model. Row 0 is the unary tail.

    Rows follow the names, so that nothing depends on the order of loads or on held-out facts.
    """

    entities: Array
    relations: Array
    unary: Array  # Whether each relation's facts have no tail.

    @staticmethod
    def of(store: Store, derived: bool) -> "Numbering":
        """The names of known facts and, if `derived`, those that grounded rules add."""
        facts = "SELECT head, relation, tail FROM kgsql_store.known"
        relations = "SELECT relation FROM facts"
        if derived:
            facts += " UNION ALL SELECT head, relation, tail FROM kgsql_store.derived_facts"
            relations += " UNION ALL SELECT unnest(relations) FROM kgsql_store.rules WHERE grounded"
        entities = "SELECT 0 UNION ALL SELECT head FROM facts UNION ALL SELECT tail FROM facts"
        in_order = (
            store.frame(
                f"WITH facts AS NOT MATERIALIZED ({facts}) SELECT id FROM kgsql_store.{table} "
                f"WHERE id IN ({used}) ORDER BY name NULLS FIRST"
            )["id"].to_numpy()
            for table, used in (("entities", entities), ("relations", relations))
        )
        return Numbering.from_ids(store, *in_order)

    @staticmethod
    def from_ids(store: Store, entities: Array, relations: Array) -> "Numbering":
        unary = store.frame("SELECT id FROM kgsql_store.relations WHERE arity = 1")["id"]
        return Numbering(entities, relations, np.isin(relations, unary))

    def entity_rows(self, ids: ArrayLike) -> Array:
        """-1 for an entity that has no row."""
        return self._entity_rows.take(np.asarray(ids), mode="clip")

    def relation_rows(self, ids: ArrayLike) -> Array:
        return self._relation_rows.take(np.asarray(ids), mode="clip")

    def to_rows(self, facts: pl.DataFrame) -> pl.DataFrame:
        return facts.with_columns(
            head=self.entity_rows(facts["head"]),
            relation=self.relation_rows(facts["relation"]),
            tail=self.entity_rows(facts["tail"]),
        )

    def to_ids(self, facts: pl.DataFrame) -> pl.DataFrame:
        return facts.with_columns(
            head=self.entities[facts["head"].to_numpy()],
            relation=self.relations[facts["relation"].to_numpy()],
            tail=self.entities[facts["tail"].to_numpy()],
        )

    def select(self, store: Store, sql: str) -> pl.DataFrame:
        """The facts that the SQL selects, by row and in order, without those that have no rows."""
        facts = self.to_rows(store.frame(sql)).filter(HAS_ROWS)
        return facts.sort("relation", "head", "tail").rechunk()

    @cached_property
    def _entity_rows(self) -> Array:
        return _inverse(self.entities)

    @cached_property
    def _relation_rows(self) -> Array:
        return _inverse(self.relations)


HAS_ROWS = pl.min_horizontal(TRIPLE) >= 0


def triple_column(facts: pl.DataFrame) -> pl.Series:
    """Head, relation and tail side by side in one buffer, which a tensor can share."""
    return facts.select(pl.concat_arr(pl.col(TRIPLE).cast(pl.Int32))).to_series().rechunk()


def _inverse(ids: Array) -> Array:
    rows = np.full(ids.max(initial=0) + 2, -1, np.int32)  # The last entry answers for larger ids.
    rows[ids] = np.arange(len(ids))
    return rows


class Edges(NamedTuple):
    """Facts in both directions, sorted by source, step and target.

    A step is a relation and a direction: 2 * relation, plus 1 from tail to head.
    """

    offsets: Array  # Entity e's edges lie from offsets[e] to offsets[e + 1].
    steps: Array
    targets: Array
    facts: Array  # The position of each edge's fact.

    @staticmethod
    def of(facts: pl.DataFrame, entities: int, relations: int) -> "Edges":
        head, relation, tail = (facts[column].to_numpy().astype(np.int32) for column in TRIPLE)
        sources, targets = np.concatenate([head, tail]), np.concatenate([tail, head])
        steps = np.concatenate([2 * relation, 2 * relation + 1])
        keys = (sources.astype(np.int64) * 2 * relations + steps) * entities + targets
        order = np.argsort(keys)
        positions = (order % max(len(facts), 1)).astype(np.int32)
        return Edges(offsets_of(sources, entities), steps[order], targets[order], positions)


def offsets_of(groups: Array, count: int) -> Array:
    """Where each group starts, and the last one ends, once the rows are sorted by group."""
    return np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])


class Fans(NamedTuple):
    """The edges of one entity along one step, which are the known answers to a question."""

    entities: Array
    steps: Array
    starts: Array
    sizes: Array


@dataclass(frozen=True)
class Graph:
    """Known facts by row: head, relation, tail and truth."""

    numbering: Numbering
    facts: pl.DataFrame

    @staticmethod
    def of(store: Store, numbering: Numbering) -> "Graph":
        return Graph(numbering, numbering.select(store, "FROM kgsql_store.known"))

    @property
    def entities(self) -> int:
        return len(self.numbering.entities)

    @property
    def relations(self) -> int:
        return len(self.numbering.relations)

    @cached_property
    def triples(self) -> pl.Series:
        return triple_column(self.facts)

    @cached_property
    def edges(self) -> Edges:
        return Edges.of(self.facts, self.entities, self.relations)

    @cached_property
    def degrees(self) -> Array:
        return np.diff(self.edges.offsets)

    @cached_property
    def relation_sizes(self) -> Array:
        return np.bincount(self.facts["relation"].to_numpy(), minlength=self.relations)

    @cached_property
    def fans(self) -> Fans:
        """Sorted by entity and step."""
        keys = self.question_keys(self.sources, self.edges.steps)
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        sizes = np.diff(starts, append=len(keys))
        return Fans(self.sources[starts], self.edges.steps[starts], starts, sizes)

    def fans_of(self, entities: Array, steps: Array | int) -> tuple[Array, Array]:
        """Where the known answers to each question start among the edges, and how many they are."""
        found, at = find(self._fan_keys, self.question_keys(entities, steps))
        if not len(self.facts):
            return at, at
        return self.fans.starts[at], np.where(found, self.fans.sizes[at], 0)

    def question_keys(self, entities: Array, steps: Array | int) -> Array:
        return entities.astype(np.int64) * (2 * self.relations) + steps

    def keys(self, entities: Array, steps: Array | int, answers: Array) -> Array:
        """One number for each answer to each question."""
        return self.question_keys(entities, steps) * self.entities + answers

    def holds(self, entities: Array, steps: Array | int, answers: Array) -> Array:
        return find(self._edge_keys, self.keys(entities, steps, answers))[0]

    @cached_property
    def sources(self) -> Array:
        """The entity that each edge leaves."""
        return np.repeat(np.arange(self.entities, dtype=np.int32), self.degrees)

    @cached_property
    def _edge_keys(self) -> Array:
        return self.keys(self.sources, self.edges.steps, self.edges.targets)

    @cached_property
    def _fan_keys(self) -> Array:
        return self.question_keys(self.fans.entities, self.fans.steps)


def find(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Whether each wanted value is in the sorted array, and where."""
    if not len(ordered):
        return np.zeros(wanted.shape, bool), np.zeros(wanted.shape, np.int64)
    at = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return ordered[at] == wanted, at


def expand(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Every position in the ranges, and the range that it belongs to."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners], owners
