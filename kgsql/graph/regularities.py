"""What the graph never does, though it had many chances: more answers, loops, and other kinds.

Each is a limit with a strength, which is the share of the chances in which the graph kept to it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kgsql.graph.arrays import Array
from kgsql.graph.caching import remembered
from kgsql.graph.directions import direct, relation_of
from kgsql.graph.graph import Graph
from kgsql.graph.statistics import DomainRange
from kgsql.graph.traits import Traits
from kgsql.graph.vocabulary import NO_TAIL, Vocabulary, row_columns
from kgsql.store.database import Store

LEAST_STRENGTH = 0.96  # It takes 23 chances with no error.
ESTABLISHED = 100  # The facts or holders that it takes to speak of a kind.
LARGEST_ROOM = 16
FEWEST_CHANCES, FEWEST_OF_A_KIND = 5, 40


def strength_of_limit(chances: Array, errors: Array) -> Array:
    """Laplace's rule of succession, or 0 where the errors are more than a few."""
    strengths = 1 - (errors + 1) / (chances + 2)
    return np.where(errors <= np.sqrt(chances) / 2, strengths, 0)


def accepted_counts(store: Store, vocabulary: Vocabulary) -> Array:
    """The known facts of each relation that came from reviews."""
    reviewed = "SELECT relation, count(*) FROM kgsql_store.facts WHERE reviewed AND truth > 0"
    counts = dict(store.rows(f"{reviewed} GROUP BY relation"))
    return np.array([counts.get(id, 0) for id in vocabulary.relations.tolist()])


@dataclass(frozen=True)
class Rooms:
    """By directed relation."""

    sizes: Array  # The most answers to a question. Infinite if there is no limit.
    strengths: Array
    given: Array  # Whether the user has set it.
    established: Array  # Whether it rests on enough to speak against a rule.


class Regularities:
    def __init__(
        self,
        graph: Graph,
        rooms: Mapping[int, float] = {},
        any_kind: Collection[int] = (),
        accepted: Array | int = 0,
    ) -> None:
        """The user's corrections are `rooms` by directed relation, and relations of `any_kind`.

        People pick the facts that they review, so a relation's `accepted` ones establish nothing.
        """
        self._accepted = np.broadcast_to(accepted, graph.relations)
        self.graph, self._given_rooms, self._any_kind = graph, rooms, list(any_kind)
        self.statistics = DomainRange(graph)
        self.foreign = remembered(self._foreign, 64)
        self.excluded = remembered(self._excluded, 64)

    @cached_property
    def traits(self) -> Traits:
        return Traits.of(self.graph)

    @cached_property
    def rooms(self) -> Rooms:
        graph, questions = self.graph, self.graph.adjacency
        counts = np.zeros((graph.directed_relations, LARGEST_ROOM + 2))
        counted = questions.entities != NO_TAIL
        sizes = questions.sizes[counted].clip(max=LARGEST_ROOM + 1)
        np.add.at(counts, (questions.directed[counted], sizes), 1)
        at_least = counts[:, ::-1].cumsum(1)[:, ::-1]
        # Every question that has k answers had the chance of one more.
        strengths = strength_of_limit(at_least[:, 1:-1], at_least[:, 2:])
        kept = strengths >= LEAST_STRENGTH
        # A small relation that never has two answers is weaker evidence, and so a weaker limit.
        kept[:, 0] |= (at_least[:, 1] >= FEWEST_CHANCES) & (at_least[:, 2] == 0)
        kept[direct(np.flatnonzero(graph.vocabulary.unary))] = False
        smallest = kept.argmax(1)
        chances = at_least[np.arange(len(kept)), smallest + 1]
        chances -= self._accepted[relation_of(np.arange(len(kept)))]
        rooms = Rooms(
            np.where(kept.any(1), smallest + 1.0, np.inf),
            strengths[np.arange(len(kept)), smallest],
            np.zeros(len(kept), bool),
            strength_of_limit(chances.clip(min=0), np.zeros(1)) >= LEAST_STRENGTH,
        )
        for directed, size in self._given_rooms.items():
            rooms.sizes[directed], rooms.strengths[directed] = size, 1
            rooms.given[directed] = rooms.established[directed] = True
        return rooms

    @cached_property
    def against_loops(self) -> Array:
        """The strength with which each relation keeps an entity from itself."""
        head, relation, tail = row_columns(self.graph.facts)
        chances = self.graph.relation_sizes
        loops = np.bincount(relation[head == tail], minlength=len(chances))
        strengths = strength_of_limit(chances, loops)
        strengths[(chances == 0) | ((loops > 0) & (strengths < LEAST_STRENGTH))] = 0
        strengths[self._any_kind] = 0
        return strengths

    def is_full(self, entities: Array, directed: Array | int) -> Array:
        """Whether the known answers leave no room, beyond doubt."""
        full = self.graph.answer_counts(entities, directed) >= self.rooms.sizes[directed]
        return full & self.rooms.established[directed]

    def kind_strengths(self, triples: pl.DataFrame) -> tuple[Array, Array]:
        """How strongly each triple has a foreign end, and how strongly an excluded one."""
        head, _, tail = row_columns(triples)
        strengths = np.zeros((2, len(triples)))
        for (one,), group in triples.with_row_index().group_by("relation_row"):
            rows = group["index"].to_numpy()
            for against, into in zip((self.foreign, self.excluded), strengths, strict=True):
                ends = against(direct(one))[head[rows]], against(direct(one, True))[tail[rows]]
                into[rows] = np.maximum(*ends)
        return strengths[0], strengths[1]

    def counter_examples(self, triples: pl.DataFrame) -> Array:
        """Whether the graph speaks against each triple, rather than being silent about it."""
        head, relation, tail = row_columns(triples)
        full = self.is_full(head, direct(relation)) | self.is_full(tail, direct(relation, True))
        return full | (self.kind_strengths(triples)[0] > 0)

    def usual_company(self, directed: int, most: int = 3) -> Array:
        """The directed relations that over half of this one's subjects also have."""
        counts = self.statistics.among_subjects(self.statistics.answer_counts(directed) > 0)
        counts[directed] = 0
        order = np.argsort(-counts, kind="stable")[:most]
        return order[counts[order] > self.graph.distinct_subjects[directed] / 2]

    def _foreign(self, directed: int) -> Array:
        """By entity: it has next to nothing in common with the subjects, as a city with people."""
        graph, statistics = self.graph, self.statistics
        chances = graph.relation_sizes[relation_of(directed)]
        unpicked = chances - self._accepted[relation_of(directed)]
        if unpicked < ESTABLISHED or relation_of(directed) in self._any_kind:
            return np.zeros(graph.entities, np.float32)
        shared = statistics.among_subjects(statistics.answer_counts(directed))
        sizes = graph.relation_sizes[relation_of(np.arange(graph.directed_relations))]
        shared[directed] = sizes[directed] = 0
        strengths = strength_of_limit(np.array(chances), statistics.highest(shared))
        # A kind of which the graph has few facts has had no chance to show what it does.
        strengths[(strengths < LEAST_STRENGTH) | (statistics.highest(sizes) < FEWEST_OF_A_KIND)] = 0
        strengths[NO_TAIL] = 0
        return strengths.astype(np.float32)

    def _excluded(self, directed: int) -> Array:
        """By entity: it has a trait that the subjects lack, as fathers lack "is a mother"."""
        graph, holders = self.graph, self.traits.holders
        subjects = graph.subjects(directed)[0]
        # So many of each trait's holders would be subjects, if the two were unrelated.
        chances = self._holder_counts * len(subjects) / graph.entities
        strengths = strength_of_limit(chances, holders[subjects].sum(0))
        telling = (strengths >= LEAST_STRENGTH) & (self._holder_counts >= ESTABLISHED)
        if not telling.any() or relation_of(directed) in self._any_kind:
            return np.zeros(graph.entities, np.float32)
        strongest = (holders[:, np.flatnonzero(telling)] * strengths[telling]).max(1).toarray()
        strongest = strongest.ravel().astype(np.float32)
        strongest[subjects] = strongest[NO_TAIL] = 0
        return strongest

    @cached_property
    def _holder_counts(self) -> Array:
        return self.traits.holders.sum(0)
