"""What the user or the store says about each relation, before any model does."""

from dataclasses import dataclass

import numpy as np

from kgsql.graph.arrays import Array
from kgsql.graph.directions import direct
from kgsql.graph.vocabulary import Vocabulary
from kgsql.settings import ANY, BACKWARD_MARK, Settings
from kgsql.store.database import Store, read_sql


@dataclass(frozen=True)
class Assumptions:
    missing: Array  # By relation, or NaN.
    empty_cells: Array  # The share of them, for a relation that is a column.
    rooms: dict[int, float]  # By directed relation.
    any_kind: list[int]
    copies: dict[int, int]  # For a relation that is stored twice: the other, as a directed one.

    @staticmethod
    def read(store: Store, settings: Settings, vocabulary: Vocabulary) -> "Assumptions":
        rows = {name: row for row, name in enumerate(vocabulary.relation_names(store))}
        shares = dict(settings.missing)
        missing = np.array([shares.get(name, shares.get("", np.nan)) for name in rows], float)
        columns = dict(store.rows(read_sql("scoring/empty_cells")))
        empty = np.array([columns.get(id, np.nan) for id in vocabulary.relations.tolist()], float)
        rooms = {}
        for name, size in settings.room:
            backward = name not in rows
            if (
                row := rows.get(name.removeprefix(BACKWARD_MARK) if backward else name)
            ) is not None:
                rooms[direct(row, backward)] = np.inf if size == ANY else float(size)
        any_kind = [rows[name] for name in settings.any_kind if name in rows]
        stored = store.frame("FROM kgsql_store.copies ORDER BY ALL")
        relations, others = (vocabulary.relation_rows(stored[c]) for c in ("relation", "copy"))
        pairs = zip(
            relations.tolist(), direct(others, stored["turned"].to_numpy()).tolist(), strict=True
        )
        copies = {relation: copy for relation, copy in pairs if min(relation, copy) >= 0}
        return Assumptions(missing, empty, rooms, any_kind, copies)
