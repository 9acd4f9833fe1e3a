"""A file's format, and the reader that goes with it."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath

from kgsql.errors import KgsqlError
from kgsql.sources.cells import Cells, explained, typed_cells
from kgsql.sources.delimited import delimited_cells
from kgsql.sources.jsonl import json_cells
from kgsql.sources.options import ReadOptions
from kgsql.sources.rdf import rdf_cells
from kgsql.sources.records import open_bytes
from kgsql.store.database import Store, quote_text

COMPRESSIONS = (".gz", ".bz2", ".zst")
_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".nt": "nt",
    ".ttl": "ttl",
}
# For standard input and other names that say nothing. What matches none is delimited text.
_FIRST_BYTES = {"parquet": rb"PAR1[\x00-\x1f]", "jsonl": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"'}
_REMEDIES = {
    (".xlsx", ".xls", ".ods"): "Save the sheet as CSV, and load that.",
    (".zip", ".tar", ".tgz", ".xz"): "Unpack it, and load the files.",
    (".duckdb", ".ddb"): "Say what to read from it with --table or --query.",
    (".rdf", ".owl", ".xml", ".jsonld", ".nq", ".trig"): "Convert it to Turtle or N-Triples.",
}


def suffix_of(path: PurePath) -> str:
    """In lower case, and under any compression."""
    return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix.lower()


def format_of(path: PurePath) -> str | None:
    return _FORMATS.get(suffix_of(path))


def file_cells(
    store: Store, path: Path, place: str, options: ReadOptions
) -> AbstractContextManager[Cells]:
    input_format = options.input_format or format_of(path) or _format_by_content(path, place)
    if input_format == "parquet":
        return _parquet_cells(store, path, place)
    if input_format == "jsonl":
        return json_cells(store, path, place, options)
    if input_format in ("nt", "ttl"):
        return rdf_cells(store, path, place, input_format, options)
    return delimited_cells(store, path, place, input_format, options)


def _format_by_content(path: Path, place: str) -> str | None:
    for suffixes, remedy in _REMEDIES.items():
        if suffix_of(path) in suffixes:
            raise KgsqlError(f"{place} is not a file of triples. {remedy}")
    with open_bytes(path, place) as stream:
        start = stream.read(64)
    return next((name for name, mark in _FIRST_BYTES.items() if re.match(mark, start)), None)


@contextmanager
def _parquet_cells(store: Store, path: Path, place: str) -> Iterator[Cells]:
    rows = (
        "(SELECT * REPLACE (file_row_number + 1 AS file_row_number) "
        f"FROM read_parquet({quote_text(glob.escape(str(path)))}, file_row_number = true))"
    )
    with explained(f"read {place}", "Check that it is a whole Parquet file."):
        yield typed_cells(store, rows, "file_row_number")
