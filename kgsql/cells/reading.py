"""The store's facts and values, for the classifier."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from kgsql.cells.columns import Column
from kgsql.store.database import Store, read_sql
from kgsql.values.knowledge import Array, Knowledge


@dataclass(frozen=True)
class Snapshot:
    """The knowledge numbers the entities by their names, so the order of loads changes nothing."""

    knowledge: Knowledge
    ids: Array  # Of each entity.
    places: Array  # Of each id.

    @staticmethod
    def of(store: Store, column: Column) -> Snapshot:
        entities = store.frame(read_sql("cells/entities"))
        ids = entities["id"].to_numpy()
        places = np.zeros(ids.max() + 1, np.int32)
        places[ids] = np.arange(len(ids))
        facts = store.frame(
            "SELECT head, relation, tail FROM kgsql_store.known WHERE truth >= 0.5 "
            f"AND (relation <> {column.relation} OR head IN ({column.rows_sql()}))"
        )
        facts = facts.with_columns(head=places[facts["head"]], tail=places[facts["tail"]])
        values = store.frame(
            "SELECT entity, attribute, if(number IS NULL AND date IS NULL, text, NULL) AS text, "
            "coalesce(number, epoch(date)) AS number, "
            "date IS NOT NULL AND number IS NULL AS is_date FROM kgsql_store.entity_values"
        )
        knowledge = Knowledge(
            facts.sort(pl.all()),
            values.drop("is_date").with_columns(entity=places[values["entity"]]).sort(pl.all()),
            entities["words"],
            entities["name"],
            _short_names(store),
            frozenset(values.filter("is_date")["attribute"].unique()),
        )
        return Snapshot(knowledge, ids, places)

    def select(self, store: Store, sql: str) -> pl.DataFrame:
        """A result whose columns are all ids of entities."""
        return pl.DataFrame({c.name: self.places[c.to_numpy()] for c in store.frame(sql)})


def _short_names(store: Store) -> dict[int, str]:
    """What a reason calls each relation."""
    return dict(
        store.rows(
            "SELECT id, coalesce(label, min(c.name), r.name) FROM kgsql_store.named_relations AS r "
            "LEFT JOIN kgsql_store.table_columns AS c ON c.relation = id GROUP BY id, label, r.name"
        )
    )
