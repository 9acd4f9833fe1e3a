"""How the known facts and values differ from those that the model was trained on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kgsql.graph.arrays import Array
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import NO_TAIL
from kgsql.store.database import Store, read_sql

# Of the answers to one of an entity's questions: to make it new, and to touch its neighbours.
NEW_SHARE, TELLING_SHARE = 0.1, 0.5
MOVING_SHARE = 0.02  # Of an entity's facts.
# A graph this small is cheap to go over in full, so nothing is left to stand as it was.
ALWAYS_IN_FULL = 20_000


def record_trained(store: Store) -> None:
    store.clear("trained_facts", "trained_values")
    store.run("INSERT INTO kgsql_store.trained_facts FROM kgsql_store.known")
    store.run(f"INSERT INTO kgsql_store.trained_values {read_sql('fitting/value_digests')}")


@dataclass(frozen=True)
class Changes:
    graph: Graph  # As it is now.
    changed: Graph  # The facts that came or went. `removed` says which.
    described: Array  # The rows of the entities whose values changed.

    @staticmethod
    def read(store: Store, graph: Graph) -> "Changes":
        vocabulary = graph.vocabulary
        described = store.frame(
            f"SELECT entity FROM ({read_sql('fitting/value_digests')}) AS now "
            "FULL JOIN kgsql_store.trained_values AS trained USING (entity) "
            "WHERE now.digest IS DISTINCT FROM trained.digest"
        )
        rows = vocabulary.entity_rows(described["entity"])
        changed = vocabulary.select(store, read_sql("fitting/changed_facts"))
        return Changes(graph, Graph(vocabulary, changed), rows[rows >= 0])

    @property
    def removed(self) -> pl.DataFrame:
        return self.changed.facts.filter("removed")

    @cached_property
    def new(self) -> Array:
        """The rows of the entities that are no longer what their vectors say.

        A city that gets another country is new. A country that gets one more city is not.
        """
        return self._changed_by(NEW_SHARE)

    @cached_property
    def moving(self) -> Array:
        """Whether each entity's vector is worth training again."""
        return self.changed.degrees >= np.maximum(MOVING_SHARE * self.graph.degrees, 1)

    @cached_property
    def touched(self) -> Array:
        """Whether each entity's questions must be asked again."""
        graph = self.graph
        touched = (self.changed.degrees > 0) | (len(graph.facts) <= ALWAYS_IN_FULL)
        touched[self.described] = True
        touched[graph.edges.targets[np.isin(graph.sources, self._changed_by(TELLING_SHARE))]] = True
        return touched

    def _changed_by(self, share: float) -> Array:
        questions = self.changed.adjacency
        answers = self.graph.answer_ranges(questions.entities, questions.directed)[1]
        return np.setdiff1d(questions.entities[questions.sizes >= share * answers], NO_TAIL)
