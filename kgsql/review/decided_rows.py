"""The facts of the file, frame or query that a decision is about."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.review.cells import CELL, facts_of_cells
from kgsql.sources.meaning import NO, listed
from kgsql.sources.options import ReadOptions
from kgsql.sources.rows import Rows, readers
from kgsql.sources.source import Source, find_sources
from kgsql.store.database import Store

_NO_ROWS = pl.DataFrame(schema={"head": str, "relation": str, "tail": str, "truth": float})


def read_decided(
    store: Store, given: list[Any], truth: float | None, options: dict[str, Any]
) -> pl.DataFrame:
    """Head, relation, tail and truth. `truth` is what they are to get, and None in an undo."""
    # A query says outright which rows are meant. A file may hold a yes or a no of its own.
    outright = truth is None or "query" in options
    how = ReadOptions(**options, asks=outright, reviewed=not outright)
    frames = [_NO_ROWS]
    with find_sources(given, how) as sources:
        for source in sources:
            if (cells := _cells(store, source, outright)) is not None:
                frames.append(facts_of_cells(store, cells, truth))
                continue
            for reader in readers(store, source):
                with reader as rows:
                    if not outright:
                        _refuse_other_decisions(store, rows, accepting=bool(truth))
                    select = f"SELECT head, relation, tail, {truth or 0}::DOUBLE AS truth"
                    frames.append(store.frame(f"{select} FROM ({rows.sql}) ORDER BY line"))
    return pl.concat(frames)


def _cells(store: Store, source: Source, outright: bool) -> pl.DataFrame | None:
    """The rows, if they name cells as those of `fill` and `check` do."""
    unread = replace(source.options, whole=True, reviewed=False)
    found = []
    for reader in readers(store, replace(source, options=unread)):
        with reader as rows:
            titles = [title.strip().lower() for title in rows.cells.header or ()]
            if not {*CELL[:3]} <= {*titles} or ("decision" in titles and not outright):
                return None
            parts = (
                f"c{titles.index(part)}" if part in titles else "NULL::VARCHAR" for part in CELL
            )
            named = ", ".join(f'{sql} AS "{part}"' for sql, part in zip(parts, CELL, strict=True))
            found.append(store.frame(f"SELECT {named} FROM ({rows.cells.sql}) ORDER BY line"))
    return pl.concat(found) if found else None


def _refuse_other_decisions(store: Store, rows: Rows, accepting: bool) -> None:
    says_false = f"coalesce(try_cast(truth AS DOUBLE) <= 0, lower(truth) IN {listed(NO)})"
    if not (accepting or rows.decided):
        return
    differs = f"({says_false}) IS DISTINCT FROM {not accepting}"
    if line := store.value(f"SELECT min(line) FROM ({rows.sql}) WHERE {differs}"):
        raise KgsqlError(
            f"{rows.at(line)}: this row is not marked as {'true' if accepting else 'false'}, so "
            "nothing was decided. `kgsql load --reviewed` takes each row's own decision."
        )
