"""A snapshot of facts as arrays, which outlives the connection."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from kgsql.graph.arrays import Array, expand, find, look_up, offsets_of
from kgsql.graph.directions import (
    BACKWARD,
    FORWARD,
    asks_backward,
    direct,
    directed_count,
    relation_of,
)
from kgsql.graph.vocabulary import (
    HAS_ROWS,
    NO_TAIL,
    Vocabulary,
    row_columns,
    row_frame,
    triple_column,
)
from kgsql.store.database import Store


class Edges(NamedTuple):
    """Facts in both directions, sorted by source, directed relation and target."""

    offsets: Array  # Entity e's edges lie from offsets[e] to offsets[e + 1].
    directed: Array
    targets: Array
    facts: Array  # The position of each edge's fact.
    truths: Array  # Empty if all are 1, as in most graphs.

    @staticmethod
    def of(facts: pl.DataFrame, entities: int, relations: int) -> "Edges":
        head, relation, tail = (column.astype(np.int32) for column in row_columns(facts))
        sources, targets = np.concatenate([head, tail]), np.concatenate([tail, head])
        directed = np.concatenate([direct(relation), direct(relation, True)])
        questions = sources.astype(np.int64) * directed_count(relations) + directed
        order = np.argsort(questions * entities + targets)
        positions = (order % max(len(facts), 1)).astype(np.int32)
        truths = np.zeros(0, np.float32)
        if "truth" in facts.columns and (facts["truth"] < 1).any():
            truths = facts["truth"].to_numpy().astype(np.float32)[positions]
        offsets = offsets_of(sources, entities)
        return Edges(offsets, directed[order], targets[order], positions, truths)


class Adjacency(NamedTuple):
    """The questions that have answers, sorted, and where those lie among the edges."""

    entities: Array
    directed: Array
    starts: Array
    sizes: Array


@dataclass(frozen=True)
class Graph:
    """Facts by row, and their `truth`."""

    vocabulary: Vocabulary
    facts: pl.DataFrame

    @staticmethod
    def of(store: Store, vocabulary: Vocabulary) -> "Graph":
        return Graph(vocabulary, vocabulary.select(store, "FROM kgsql_store.known"))

    def reachable(self, facts: pl.DataFrame) -> "Graph":
        """Those of some facts, given by id, whose entities have facts in this graph, or values."""
        rows = self.vocabulary.to_rows(facts).filter(HAS_ROWS)
        seen = self.degrees > 0
        seen[NO_TAIL] = seen[self.vocabulary.described] = True
        return Graph(self.vocabulary, rows.filter(seen[rows["head_row"]] & seen[rows["tail_row"]]))

    @property
    def entities(self) -> int:
        return len(self.vocabulary.entities)

    @property
    def relations(self) -> int:
        return len(self.vocabulary.relations)

    @property
    def directed_relations(self) -> int:
        return directed_count(self.relations)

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
    def sources(self) -> Array:
        """The entity that each edge leaves."""
        return np.repeat(np.arange(self.entities, dtype=np.int32), self.degrees)

    @cached_property
    def relation_sizes(self) -> Array:
        return np.bincount(self.facts["relation_row"].to_numpy(), minlength=self.relations)

    @cached_property
    def adjacency(self) -> Adjacency:
        keys = self.question_keys(self.sources, self.edges.directed)
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        sizes = np.diff(starts, append=len(keys))
        return Adjacency(self.sources[starts], self.edges.directed[starts], starts, sizes)

    @cached_property
    def distinct_subjects(self) -> Array:
        """How many entities have each directed relation."""
        return np.bincount(self.adjacency.directed, minlength=self.directed_relations)

    @cached_property
    def directions(self) -> Array:
        """Each relation, directed from its more functional end."""
        subjects = self.distinct_subjects
        backward = asks_backward(subjects[FORWARD], subjects[BACKWARD])
        return direct(np.arange(self.relations), backward)

    def subjects(self, directed: int) -> tuple[Array, Array]:
        """The entities that have the directed relation, and the number of answers of each."""
        order, offsets = self._by_directed
        mine = order[offsets[directed] : offsets[directed + 1]]
        return self.adjacency.entities[mine], self.adjacency.sizes[mine]

    def answer_ranges(self, entities: Array, directed: Array | int) -> tuple[Array, Array]:
        """Where the answers to each question start among the edges, and how many they are."""
        found, at = find(self._question_keys, self.question_keys(entities, directed))
        if not len(self.facts):
            return at, at
        return self.adjacency.starts[at], np.where(found, self.adjacency.sizes[at], 0)

    def answers(self, entities: Array, directed: Array | int) -> tuple[Array, Array]:
        """Every answer to the questions: the position of its question, and the answer."""
        edges, questions = expand(*self.answer_ranges(entities, directed))
        return questions, self.edges.targets[edges]

    def answer_counts(self, entities: Array, directed: Array | int) -> Array:
        """A partly true answer counts in part."""
        starts, sizes = self.answer_ranges(entities, directed)
        if not len(self.edges.truths):
            return sizes
        return (self._truth_sums[starts + sizes] - self._truth_sums[starts]).round(6)

    def holds(self, entities: Array, directed: Array | int, answers: Array) -> Array:
        return find(self._edge_keys, self.keys(entities, directed, answers))[0]

    def truths(self, entities: Array, directed: Array | int, answers: Array) -> Array:
        """0 for a triple that the graph lacks."""
        if not len(self.edges.truths):
            return self.holds(entities, directed, answers).astype(np.float32)
        return look_up(self._edge_keys, self.edges.truths, self.keys(entities, directed, answers))

    def question_keys(self, entities: Array, directed: Array | int) -> Array:
        return entities.astype(np.int64) * self.directed_relations + directed

    def keys(self, entities: Array, directed: Array | int, answers: Array) -> Array:
        """One number for each answer to each question."""
        return self.question_keys(entities, directed) * self.entities + answers

    def keys_of(self, facts: pl.DataFrame) -> Array:
        """One number for each triple, in the order of head, relation and tail."""
        head, relation, tail = row_columns(facts)
        return self.keys(head, direct(relation), tail)

    def triples_of(self, keys: Array) -> pl.DataFrame:
        questions, tail = np.divmod(keys, self.entities)
        head, directed = np.divmod(questions, self.directed_relations)
        return row_frame(head, relation_of(directed), tail)

    @cached_property
    def _edge_keys(self) -> Array:
        return self.keys(self.sources, self.edges.directed, self.edges.targets)

    @cached_property
    def _question_keys(self) -> Array:
        return self.question_keys(self.adjacency.entities, self.adjacency.directed)

    @cached_property
    def _by_directed(self) -> tuple[Array, Array]:
        directed = self.adjacency.directed
        order = np.argsort(directed, kind="stable").astype(np.int32)
        return order, offsets_of(directed, self.directed_relations)

    @cached_property
    def _truth_sums(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.edges.truths, dtype=np.float64)])
