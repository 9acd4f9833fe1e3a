"""Deciding on a cell. It is the fact that joins its row to its value, by its column."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.store.database import Store, quote_text, read_sql
from kgsql.store.ids import intern_entities

if TYPE_CHECKING:
    import polars as pl

CELL = ("table", "key", "column", "value")


def add_tails(store: Store, names_sql: str) -> None:
    """Give an id to each new `name` of the SELECT."""
    last_id = store.value("SELECT max(id) FROM kgsql_store.entities")
    intern_entities(store, names_sql)
    store.run(read_sql("decisions/type_tails").format(last_id=last_id))


def tail_for(store: Store, relation: str, text: str) -> tuple[str, bool]:
    """The name that a typed tail would have, and whether it is a value and so no entity."""
    column = store.rows(
        "SELECT tail_type FROM kgsql_store.table_columns JOIN kgsql_store.relations AS r "
        f"ON r.id = relation WHERE r.name = {quote_text(relation)} LIMIT 1"
    )
    if not column:
        return text, False
    ((tail_type,),) = column
    return (
        (f"{tail_type}:{text}", False)
        if tail_type
        else (json.dumps(text, ensure_ascii=False), True)
    )


def facts_of_cells(store: Store, cells: pl.DataFrame, truth: float | None) -> pl.DataFrame:
    """Head, relation, tail and truth. Accepting another value rejects the one in the cell."""
    import polars as pl

    with store.using(kgsql_cells_named=cells.with_row_index("line")):
        facts = store.frame(read_sql("decisions/cells"))
    lacking = facts.select(pl.any_horizontal(pl.col("head", "relation", "tail").is_null()))
    if lacking.to_series().any():
        line = lacking.to_series().arg_true()[0]
        raise KgsqlError(_why_no_cell(facts.row(line), cells.row(line)) + " Nothing was decided.")
    with store.using(kgsql_cell_facts=facts):
        # A category that the column never had is a slip, unless kgsql has suggested it.
        add_tails(
            store,
            "SELECT unnest([tail, held]) AS name FROM kgsql_cell_facts WHERE is_value OR tail IN "
            "(SELECT unnest([tail_name, replacement_name]) FROM kgsql_store.suspect_cell_facts)",
        )
    decided = facts.select("head", "relation", "tail", truth=float(truth or 0))
    if truth == 0:
        return decided
    replaced = facts.filter(pl.col("held") != pl.col("tail"))
    return pl.concat([decided, replaced.select("head", "relation", tail="held", truth=0.0)])


def _why_no_cell(fact: tuple[str | None, ...], cell: tuple[str | None, ...]) -> str:
    table, key, column = (shorten(part or "") for part in cell[:3])
    if fact[1] is None:
        return f"No column {table}.{column} is loaded. The view `columns` lists them."
    if fact[0] is None:
        return f"{table} has no row with the key '{key}'."
    return f"{table}.{column} is empty in row {key}, and kgsql has no value for it. Name one."
