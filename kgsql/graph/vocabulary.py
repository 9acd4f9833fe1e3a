"""The store's ids, and the rows that the model has for them.

A frame of ids has the columns `TRIPLE`, and a frame of rows has `ROWS`. Only a `Vocabulary` turns
one into the other, so code that is handed the wrong kind fails at once.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kgsql.graph.arrays import Array
from kgsql.store.database import Store

TRIPLE = ("head", "relation", "tail")
ROWS = ("head_row", "relation_row", "tail_row")
HAS_ROWS = pl.min_horizontal(ROWS) >= 0
NO_TAIL = 0  # The id and the row of the nameless entity that ends every unary fact.
_DESCRIBED = (
    "(SELECT entity FROM kgsql_store.source_values UNION SELECT entity FROM kgsql_store.table_rows)"
)


@dataclass(frozen=True)
class Vocabulary:
    """The id of the entity or relation in each row.

    Rows follow the names, so that nothing depends on the order of loads or on held-out facts.
    """

    entities: Array
    relations: Array
    unary: Array  # Whether each relation's facts have no tail.
    described: Array = field(default_factory=lambda: np.zeros(0, int))  # The rows with values.

    @staticmethod
    def of(store: Store, derived: bool) -> "Vocabulary":
        """The names of known facts, values and rows. If `derived`, also those that rules add."""
        facts = "SELECT head, relation, tail FROM kgsql_store.known"
        relations = "SELECT relation FROM facts"
        entities = "SELECT 0 UNION ALL SELECT head FROM facts UNION ALL SELECT tail FROM facts"
        entities += f" UNION ALL {_DESCRIBED}"
        if derived:
            facts += " UNION ALL SELECT head, relation, tail FROM kgsql_store.derived_facts"
            relations += " UNION ALL SELECT unnest(relations) FROM kgsql_store.rules WHERE grounded"
        in_order = (
            store.frame(
                f"WITH facts AS NOT MATERIALIZED ({facts}) SELECT id FROM kgsql_store.{table} "
                f"WHERE id IN ({used}) ORDER BY name NULLS FIRST"
            )["id"].to_numpy()
            for table, used in (("entities", entities), ("relations", relations))
        )
        return Vocabulary.from_ids(store, *in_order)

    @staticmethod
    def from_ids(store: Store, entities: Array, relations: Array) -> "Vocabulary":
        unary = store.frame("SELECT id FROM kgsql_store.relations WHERE arity = 1")["id"]
        described = np.flatnonzero(np.isin(entities, store.frame(_DESCRIBED)["entity"]))
        return Vocabulary(entities, relations, np.isin(relations, unary), described)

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
        ).rename(dict(zip(TRIPLE, ROWS, strict=True)))

    def to_ids(self, facts: pl.DataFrame) -> pl.DataFrame:
        head, relation, tail = row_columns(facts)
        return facts.rename(dict(zip(ROWS, TRIPLE, strict=True))).with_columns(
            head=self.entities[head], relation=self.relations[relation], tail=self.entities[tail]
        )

    def select(self, store: Store, sql: str) -> pl.DataFrame:
        """The facts that the SQL selects, by row and in order, without those that have no rows."""
        facts = self.to_rows(store.frame(sql)).filter(HAS_ROWS)
        return facts.sort("relation_row", "head_row", "tail_row").rechunk()

    def relation_names(self, store: Store) -> list[str]:
        names = dict(store.rows("SELECT id, name FROM kgsql_store.relations"))
        return [names[relation] for relation in self.relations.tolist()]

    @cached_property
    def _entity_rows(self) -> Array:
        return _inverse(self.entities)

    @cached_property
    def _relation_rows(self) -> Array:
        return _inverse(self.relations)


def row_columns(facts: pl.DataFrame) -> tuple[Array, Array, Array]:
    head, relation, tail = (facts[column].to_numpy() for column in ROWS)
    return head, relation, tail


def row_frame(head: Array, relation: Array | int, tail: Array) -> pl.DataFrame:
    columns = (head, np.broadcast_to(relation, head.shape), tail)
    return pl.DataFrame({name: c.astype(np.int32) for name, c in zip(ROWS, columns, strict=True)})


def triple_column(facts: pl.DataFrame) -> pl.Series:
    """Head, relation and tail side by side in one buffer, which a tensor can share."""
    return facts.select(pl.concat_arr(pl.col(ROWS).cast(pl.Int32))).to_series().rechunk()


def _inverse(ids: Array) -> Array:
    rows = np.full(ids.max(initial=0) + 2, -1, np.int32)  # The last entry answers for larger ids.
    rows[ids] = np.arange(len(ids))
    return rows
