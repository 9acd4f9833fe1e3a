"""SQLite files, through the standard library. They are opened read-only."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa

from kgsql.errors import KgsqlError
from kgsql.sources.options import ReadOptions
from kgsql.sources.tables import QUERY_REMEDY, quote_table
from kgsql.store.database import quote_identifier

_MARK = b"SQLite format 3\0"
_BATCH = 50_000


def is_sqlite(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as stream:
        return stream.read(len(_MARK)) == _MARK


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(
            sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
        ) as connection:
            yield connection
    except sqlite3.Error as error:
        raise KgsqlError(f"Cannot read {path}: {error}.\n{QUERY_REMEDY}") from None


def read_table(path: Path, options: ReadOptions) -> pa.Table:
    """Every column as text, since a column of SQLite may mix types. A blob is an empty cell."""
    query = (options.query or "").rstrip("; \t\r\n")
    relation = quote_table(options.table) if options.table else f"(\n{query}\n)"
    with connect(path) as connection:
        names = [c[0] for c in connection.execute(f"SELECT * FROM {relation} LIMIT 0").description]
        texts = (
            f"CASE WHEN typeof({c}) = 'blob' THEN NULL "
            f"WHEN typeof({c}) = 'real' AND {c} = CAST({c} AS INTEGER) "
            f"THEN CAST(CAST({c} AS INTEGER) AS TEXT) ELSE CAST({c} AS TEXT) END"
            for c in map(quote_identifier, names)
        )
        cursor = connection.execute(f"SELECT {', '.join(texts)} FROM {relation}")
        schema = pa.schema([(name, pa.string()) for name in names])
        batches = []
        while rows := cursor.fetchmany(_BATCH):
            batches.append(pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=schema))
        return pa.Table.from_batches(batches, schema)
