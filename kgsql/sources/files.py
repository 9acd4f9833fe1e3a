"""A file's format, and the reader that goes with it."""

from __future__ import annotations

import dataclasses
import glob
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath

from kgsql.errors import KgsqlError
from kgsql.sources import RDF_FORMATS
from kgsql.sources.cells import Cells, check_width, explained, typed_cells
from kgsql.sources.clauses import clause_cells, starts_with_clauses
from kgsql.sources.delimited import delimited_cells
from kgsql.sources.json_files import json_cells
from kgsql.sources.options import ReadOptions
from kgsql.sources.rdf import rdf_cells
from kgsql.sources.records import open_bytes
from kgsql.sources.workbooks import workbook_cells
from kgsql.store.database import Store, quote_text

COMPRESSIONS = (".gz", ".bz2", ".zst")
_SUFFIXES = {
    "csv": ".csv",
    "tsv": ".tsv .tab",
    "parquet": ".parquet .pq",
    "jsonl": ".jsonl .ndjson .json",
    "xlsx": ".xlsx .xlsm .xlsb .xls .ods",
    "prolog": ".pl .lp .dl",
    "nt": ".nt",
    "ttl": ".ttl .n3",
    "nq": ".nq",
    "trig": ".trig",
    "rdf": ".rdf .rdfs .owl",
    "jsonld": ".jsonld",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NODE = r"(<[a-z][\w+.-]*:[^>\s]*>|_:\S+)"
# For standard input and other names that say nothing. What matches none is delimited text.
_FIRST_LINES = {
    "parquet": r"PAR1[\x00-\x1f]",
    "xlsx": r"PK\x03\x04",
    "jsonld": r'\s*\[?\s*\{\s*"@(context|id|graph)"',
    "jsonl": r'\s*(\[\s*)?\{\s*"|\s*\[\s*\[|\["[^\t\n]*\]\s*(\n|$)',
    "rdf": r"\s*<(\?xml|rdf:RDF|!DOCTYPE rdf)",
    "ttl": r"(\s*#.*\n)*\s*(@prefix|@base|PREFIX|BASE) +\S*:?\s*<",
    "nq": rf"(\s*#.*\n)*\s*{_NODE} +{_NODE} +\S.*\.\s*(\n|$)",
}
_NO_DATA = {
    "\x1f\ufffd\x08": "is compressed. End its name in .gz, in lower case.",
    r"version https://git-lfs": "is a pointer of Git LFS. Fetch the file with `git lfs pull`.",
    r"(?i)\s*<(!doctype html|html)": "is a web page. Download the raw file, and load that.",
}
_REMEDIES = {
    (".zip", ".tar", ".tgz", ".xz", ".7z"): "Unpack it, and load the files.",
    (".duckdb", ".ddb"): "Say what to read from it with --table or --query.",
    (".graphml", ".gexf", ".gml", ".obo"): "Export its edges as CSV or RDF, and load that.",
}


def suffix_of(path: PurePath) -> str:
    """In lower case, and under any compression."""
    return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix.lower()


def format_of(path: PurePath) -> str | None:
    return _FORMATS.get(suffix_of(path))


@contextmanager
def file_cells(store: Store, path: Path, place: str, options: ReadOptions) -> Iterator[Cells]:
    input_format = options.input_format or _find_format(path, place, options)
    if options.sheet is not None and input_format != "xlsx":
        raise KgsqlError(f"{place} is no workbook. Load it without --sheet.")
    reader: AbstractContextManager[Cells]
    if input_format in RDF_FORMATS:
        reader = rdf_cells(store, path, place, input_format, options)
    elif input_format in _READERS:
        reader = _READERS[input_format](store, path, place, options)
    else:
        reader = delimited_cells(store, path, place, input_format, options)
    with reader as cells:
        yield dataclasses.replace(cells, from_file=place != "stdin")


def _find_format(path: Path, place: str, options: ReadOptions) -> str | None:
    suffix = suffix_of(path)
    for suffixes, remedy in _REMEDIES.items():
        if suffix in suffixes:
            raise KgsqlError(f"{place} is not a file of triples. {remedy}")
    # Ontologies are saved as .owl in any syntax, and JSON-LD as .json.
    possible = {".owl": ("ttl",), ".rdf": ("ttl",), ".json": ("jsonld",)}.get(suffix)
    with open_bytes(path, place) as stream:
        start = stream.read(8192).decode("utf-8-sig", "replace")
    for mark, cause in _NO_DATA.items():
        if re.match(mark, start):
            raise KgsqlError(f"{place} {cause}")
    named = format_of(path)
    if options.delimiter or not (possible or named in (None, "csv", "tsv")):
        return named
    # `Paris(France)` is a name where the options ask for names.
    plain = options.relation or options.labels or options.key
    formats = possible or (("parquet", "xlsx", "nq") if named else tuple(_FIRST_LINES))
    found = next((name for name in formats if re.match(_FIRST_LINES[name], start)), None)
    if not (found or plain) and named in (None, "csv", "tsv") and starts_with_clauses(start):
        return "prolog"
    return named if plain and found == "nq" else found or named


@contextmanager
def _parquet_cells(store: Store, path: Path, place: str, options: ReadOptions) -> Iterator[Cells]:
    file = quote_text(glob.escape(str(path)))
    # Left to itself, DuckDB adds a column for each folder that is named `key=value`.
    rows = (
        "(SELECT * REPLACE (file_row_number + 1 AS file_row_number) "
        f"FROM read_parquet({file}, file_row_number = true, hive_partitioning = false))"
    )
    with explained(f"read {place}", "Check that it is a whole Parquet file."):
        check_width(store.value(f"SELECT num_children FROM parquet_schema({file}) LIMIT 1"), place)
        yield typed_cells(store, rows, "file_row_number")


_READERS: dict[str | None, Callable[..., AbstractContextManager[Cells]]] = {
    "parquet": _parquet_cells,
    "json": json_cells,
    "jsonl": json_cells,
    "xlsx": workbook_cells,
    "prolog": clause_cells,
}
