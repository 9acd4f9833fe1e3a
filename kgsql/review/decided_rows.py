"""The facts of the file, frame or query that a decision is about."""

from __future__ import annotations

from typing import Any

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.sources.meaning import NO, listed
from kgsql.sources.options import ReadOptions
from kgsql.sources.rows import Rows, readers
from kgsql.sources.source import find_sources
from kgsql.store.database import Store

_NO_ROWS = pl.DataFrame(schema=dict.fromkeys(("head", "relation", "tail"), pl.String))


def read_decided(
    store: Store, given: list[Any], truth: float | None, options: dict[str, Any]
) -> pl.DataFrame:
    """Head, relation and tail. `truth` is what they are to get, and None in an undo."""
    # A query says outright which rows are meant. A file may hold a yes or a no of its own.
    outright = truth is None or "query" in options
    how = ReadOptions(**options, asks=outright, reviewed=not outright)
    frames = [_NO_ROWS]
    with find_sources(given, how) as sources:
        for reader in (reader for source in sources for reader in readers(store, source)):
            with reader as rows:
                if not outright:
                    _refuse_other_decisions(store, rows, accepting=bool(truth))
                select = f"SELECT head, relation, tail FROM ({rows.sql}) ORDER BY line"
                frames.append(store.frame(select))
    return pl.concat(frames)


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
