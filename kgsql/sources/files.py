"""A file's format, and the readers of Parquet and JSON Lines."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import Cells, explained, scratch_table, typed_cells
from kgsql.sources.delimited import append, delimited_cells
from kgsql.sources.options import ReadOptions
from kgsql.sources.rdf import rdf_cells
from kgsql.sources.records import WHOLE_LINES, open_bytes, read_records, text_blocks
from kgsql.store.database import Store, quote_text, read_sql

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
_MOST_JSON_KEYS = 1000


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
        return _json_cells(store, path, place, options)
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


@contextmanager
def _json_cells(store: Store, path: Path, place: str, options: ReadOptions) -> Iterator[Cells]:
    """Values are taken as text, so that a name which looks like a date stays as it is."""
    blocks = text_blocks(path, place, options.encoding, options.skip_lines)
    with scratch_table(store, "kgsql_json", "(line BIGINT, text VARCHAR)") as lines:
        for block in read_records(blocks, WHOLE_LINES, options.skip_lines + 1):
            append(store, lines, block)
        is_object = "json_valid(text) AND ltrim(text) ^@ '{'"
        for line, text in store.rows(f"FROM {lines} WHERE NOT ({is_object}) ORDER BY line LIMIT 1"):
            raise KgsqlError(
                f"{place}:{line}: this line is not a JSON object.\n    {shorten(text)}\n"
                "Write one whole object on each line. For a JSON array, "
                "use --query \"FROM read_json('FILE')\"."
            )
        keys = store.rows(read_sql("json_keys"))
        if len(keys) > _MOST_JSON_KEYS:
            raise KgsqlError(
                f"{place} has more than {_MOST_JSON_KEYS} different keys. "
                "Give every line the same keys, such as head, relation and tail."
            )
        header = [spellings[0] for spellings, _ in keys]
        values = "".join(
            f", {_json_value(spellings)} AS c{position}"
            for position, (spellings, _) in enumerate(keys)
        )
        nested = frozenset(position for position, (_, is_nested) in enumerate(keys) if is_nested)
        sql = f"SELECT line{values} FROM {lines}"
        yield Cells(sql, len(keys), header, nested=nested, counts_lines=True)


def _json_value(spellings: list[str]) -> str:
    pointers = ("/" + key.replace("~", "~0").replace("/", "~1") for key in spellings)
    values = ", ".join(f"text ->> {quote_text(pointer)}" for pointer in pointers)
    return f"nullif(trim(coalesce({values})), '')"
