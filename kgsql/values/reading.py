"""The store's facts and values as `Knowledge`."""

from __future__ import annotations

import numpy as np
import polars as pl

from kgsql.store.database import Store, read_sql
from kgsql.values.knowledge import Array, Knowledge


def read_knowledge(store: Store, ids: Array, values: str, facts: str) -> Knowledge:
    """`values` and `facts` can follow FROM. Each of the `ids` is numbered by its place."""
    wanted = pl.DataFrame({"id": ids, "place": np.arange(len(ids), dtype=np.int32)})
    with store.using(kgsql_places=wanted):
        entities = store.frame(read_sql("values/entities"))
        known = store.frame(
            f"SELECT h.place AS head, relation, t.place AS tail FROM {facts} "
            "JOIN kgsql_places AS h ON h.id = head JOIN kgsql_places AS t ON t.id = tail "
            "ORDER BY ALL"
        )
        given = store.frame(
            "SELECT attribute, place AS entity, coalesce(number, epoch(date)) AS number, "
            "if(number IS NULL AND date IS NULL, text, NULL) AS text, "
            f"number IS NULL AND date IS NOT NULL AS is_date FROM {values} "
            "JOIN kgsql_places ON id = entity ORDER BY ALL"
        )
    dates = frozenset(given.filter("is_date")["attribute"].unique())
    names = store.rows(
        "SELECT id, coalesce(label, min(c.name), r.name) FROM kgsql_store.named_relations AS r "
        "LEFT JOIN kgsql_store.table_columns AS c ON c.relation = id GROUP BY id, label, r.name "
        "ORDER BY r.name"
    )
    return Knowledge(
        known, given.drop("is_date"), entities["words"], entities["name"], dict(names), dates
    )
