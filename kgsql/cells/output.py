"""A table as its source has it, with the cells that `fill` has filled."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kgsql.cells.columns import Column
from kgsql.errors import KgsqlError
from kgsql.sources.cells import scratch_table
from kgsql.sources.rows import readers
from kgsql.sources.source import Source
from kgsql.sources.whole import read_table
from kgsql.store.database import Store, quote_identifier, quote_text


@contextmanager
def filled_table(
    store: Store, source: Source, columns: Sequence[Column], least: float
) -> Iterator[str]:
    """A scratch table. A cell that the user has decided on holds that value."""
    opened = readers(store, source)
    if len(opened) > 1:
        raise KgsqlError(
            f"{source.name} is several files. Join `filled_cells` to them, or fill each alone."
        )
    with opened[0] as rows, read_table(store, rows.cells, rows.place, source) as table:
        texts, joins = [f"given.c{i}" for i in range(rows.cells.width)], []
        for number, column in enumerate(columns):
            positions = next(c.positions for c in table.columns if c.name == column.name)
            if len(positions) > 1:
                raise KgsqlError(f"{column} is several columns. Join `filled_cells` to the table.")
            (i,), alias = positions, f"filled{number}"
            name = f"{quote_text(table.type + ':')} || cleaned.key"
            joins.append(
                f"LEFT JOIN ({_values(column, least)}) AS {alias} ON {alias}.name = {name}"
            )
            texts[i] = f"coalesce(if(cleaned.c{i} IS NULL, {alias}.value, NULL), given.c{i})"
        types = rows.cells.types or ["VARCHAR"] * len(texts)
        selected = ", ".join(
            f"({text})::{sql_type} AS {quote_identifier(title or f'column{i + 1}')}"
            for i, (text, sql_type, title) in enumerate(
                zip(texts, types, rows.cells.header or (), strict=True)
            )
        )
        query = (
            f"AS SELECT {selected} FROM ({rows.cells.sql}) AS given "
            f"JOIN {table.rows} AS cleaned USING (line) {' '.join(joins)} ORDER BY line"
        )
        with scratch_table(store, "kgsql_filled", query) as filled:
            yield filled


def _values(column: Column, least: float) -> str:
    return f"""
        SELECT h.name, min(t.key) AS value
        FROM kgsql_store.known
        JOIN kgsql_store.entities AS h ON h.id = head
        JOIN kgsql_store.entities AS t ON t.id = tail
        WHERE relation = {column.relation} GROUP BY h.name
        UNION ALL
        SELECT head, value FROM kgsql.filled_cells
        WHERE "table" = {quote_text(column.table or "")} AND "column" = {quote_text(column.name)}
            AND probability >= {float(least)}
    """
