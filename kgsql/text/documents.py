"""Each entity's name and description."""

import numpy as np
import polars as pl

from kgsql.graph.arrays import Array
from kgsql.store.database import Store, read_sql


def has_text(store: Store) -> bool:
    return store.value(read_sql("text/has_text"))


def read_documents(store: Store, ids: Array) -> pl.DataFrame:
    """For each entity: its `name`, its `description`, both as one `text`, and its `digest`."""
    places = pl.DataFrame({"id": ids, "place": np.arange(len(ids), dtype=np.int32)})
    with store.using(kgsql_places=places):
        return store.frame(read_sql("text/documents").format(values=read_sql("values/evident")))
