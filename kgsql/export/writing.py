"""Writing a view or a query to a file or to PostgreSQL, whole or not at all."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from kgsql.errors import KgsqlError
from kgsql.export import OUTPUT_FORMATS
from kgsql.export.postgres import write_table
from kgsql.export.rdf import ntriples_blocks, write_turtle
from kgsql.export.workbook import write_workbook
from kgsql.review import sheet
from kgsql.sources import postgres
from kgsql.sources.catalog import recorded_sources
from kgsql.sources.cells import column_types, explained, is_nested, scratch_table
from kgsql.sources.files import COMPRESSIONS, format_of
from kgsql.sources.spreadsheet import apostrophes_kept, guard_name, spreadsheet_safe
from kgsql.sources.tables import QUERY_REMEDY, subquery, table_name_parts
from kgsql.store import lineage
from kgsql.store.database import Store, quote_identifier, quote_text
from kgsql.store.search_path import views_on_search_path

_BATCH_ROWS = 250_000
_PLAIN_TYPES = re.compile(r"VARCHAR|BOOLEAN|SMALLINT|INTEGER|BIGINT|FLOAT|DOUBLE|DATE|TIMESTAMP")
_WHOLE_NUMBERS = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?")
_SPECIAL_IN_TSV = r"""[\t\r\n]|^["#]|"{2}|^['\s]*[=+@-]"""
_TYPED_NAMES = "SELECT name FROM kgsql_store.entities WHERE type IS NOT NULL"
_KEPT_BY_POSTGRES = re.compile(r"DECIMAL.*|BLOB|TIMESTAMP WITH TIME ZONE")


class Written(NamedTuple):
    rows: int
    holds_results: bool


def export_to_file(
    store: Store,
    what: str,
    target: str,
    output_format: str | None,
    replace: bool,
    base_iri: str,
    for_review: bool = False,
) -> Written:
    """The target `-` is standard output."""
    path = Path(target).expanduser()
    output_format = output_format or ("csv" if target == "-" else format_of(path))
    if output_format not in OUTPUT_FORMATS:
        raise KgsqlError(
            f"Cannot tell how to write {target}. End its name in "
            f"{', '.join('.' + name for name in OUTPUT_FORMATS)}, or pass --output-format."
        )
    if output_format in ("parquet", "xlsx") and path.suffix in COMPRESSIONS:
        raise KgsqlError(
            f"{output_format.capitalize()} compresses itself. Name the file {path.with_suffix('')}."
        )
    if for_review and output_format not in ("xlsx", "csv", "tsv"):
        raise KgsqlError("A sheet for review is a .xlsx, .csv or .tsv file. Name one.")
    with (
        _draft_for_stdout() if target == "-" else _draft_for(path, replace) as draft,
        _rows_of(store, what) as (table, holds_results),
    ):
        count = store.value(f"SELECT count(*) FROM {table}")
        if for_review:
            _make_sheet(store, table, count, typed=output_format == "xlsx")
        if output_format == "parquet":
            store.run(f"COPY {table} TO {quote_text(str(draft))} (FORMAT parquet)")
        elif output_format == "xlsx":
            write_workbook(apostrophes_kept(store.frame(_in_portable_types(store, table))), draft)
        else:
            # Without the mark, Excel does not read UTF-8.
            start = "\ufeff" * (for_review and target != "-")
            _write_text(store, table, draft, output_format, base_iri, start)
        return Written(count, holds_results)


def _make_sheet(store: Store, table: str, count: int, typed: bool) -> None:
    """In place of the table. A `typed` file can say that a name is text, and needs no guard."""
    sheet.check_fits(list(column_types(store, table)), count)
    rows = sheet.for_review(store, store.frame(_in_portable_types(store, table)))
    guarded = (
        pl.when(pl.col(part).str.starts_with("'") | (not typed))
        .then(guard_name(pl.col(part)))
        .otherwise(part)
        .alias(part)
        for part in ("head", "relation", "tail")
    )
    with store.using(kgsql_sheet=rows.with_columns(guarded)):
        store.run(f"CREATE OR REPLACE TEMP TABLE {table} AS FROM kgsql_sheet")


def export_to_postgres(
    store: Store, what: str, address: str, table: str | None, replace: bool
) -> int:
    server = postgres.parse_address(address)
    if not table:
        raise KgsqlError(f"Name the table to write in {server.public} with --table.")
    for entry in recorded_sources(store):
        here = entry.source.location == server.public and not entry.snapshot
        if here and _bare(entry.source.options.table or "?") == _bare(table):
            raise KgsqlError(
                f"The source {entry.source.name} reads {table}, so `refresh` would take the export "
                "for known facts. Name another table, or use `kgsql sources drop` first."
            )
    with _rows_of(store, what) as (copy, _):
        rows = store.arrow(_in_portable_types(store, copy, _KEPT_BY_POSTGRES))
    write_table(server, table, rows, replace)
    return int(rows.num_rows)


def _bare(table: str) -> str:
    return ".".join(table_name_parts(table)).removeprefix("public.")


@contextmanager
def _rows_of(store: Store, what: str) -> Iterator[tuple[str, bool]]:
    """A copy of the rows of a view, a table or a query, and whether they rest on results."""
    is_name = not re.search(r"[\s(]", re.sub(r'"[^"]*"', "", what))
    relation = subquery(store, what if is_name else None, what)
    if is_name and len(table_name_parts(what)) == 1 and _is_public_view(store, what):
        relation = f"kgsql.{relation}"
    with (
        explained(f"export {what if is_name else 'the query'}", QUERY_REMEDY),
        views_on_search_path(store),
        scratch_table(store, "kgsql_export", f"AS FROM {relation}") as table,
    ):
        read = lineage.stages_read(store, f"FROM {relation}")
        # An empty export must not take the place of last night's results.
        lineage.require_all(store, read)
        lineage.warn_unless_current(store, read)
        yield table, bool(read)


def _is_public_view(store: Store, name: str) -> bool:
    return bool(
        store.rows(
            "FROM duckdb_views() WHERE database_name = current_database() "
            f"AND schema_name = 'kgsql' AND view_name = lower({quote_text(name)})"
        )
    )


def _in_portable_types(store: Store, table: str, kept: re.Pattern[str] = _PLAIN_TYPES) -> str:
    """Lists and structs become JSON text, and rare types their own text."""
    columns = []
    for name, sql_type in column_types(store, table).items():
        column = value = quote_identifier(name)
        if is_nested(sql_type):
            value = f"to_json({column})::VARCHAR"
        elif not (_PLAIN_TYPES.fullmatch(sql_type) or kept.fullmatch(sql_type)):
            value += "::DECIMAL(38)" if _WHOLE_NUMBERS.fullmatch(sql_type) else "::VARCHAR"
        columns.append(f"{value} AS {column}")
    return f"SELECT {', '.join(columns)} FROM {table}"


def _write_text(
    store: Store, table: str, path: Path, output_format: str, base_iri: str, start: str
) -> None:
    if output_format == "jsonl":
        query = f"SELECT to_json({table}) || chr(10) FROM {table}"
    else:
        query = _in_portable_types(store, table)
    dialect = _tsv_dialect(store, query) if output_format == "tsv" else {}
    typed = store.frame(_TYPED_NAMES)["name"] if output_format in ("nt", "ttl") else pl.Series()
    # Closed even after an error, because a result that is half read blocks the connection.
    with closing(_batches(store, query)) as batches, pa.output_stream(str(path)) as stream:
        if output_format == "ttl":
            write_turtle(batches, base_iri, typed, stream)
            return
        if output_format == "nt":
            blocks = ntriples_blocks(batches, base_iri, typed)
        elif output_format == "jsonl":
            blocks = (batch.to_series().str.join().item() for batch in batches)
        else:
            blocks = (
                spreadsheet_safe(batch).write_csv(include_header=number == 0, **dialect)
                for number, batch in enumerate(batches)
            )
        for block in itertools.chain([start], blocks):
            stream.write(block.encode())


def _tsv_dialect(store: Store, query: str) -> dict[str, Any]:
    """Plain TSV has no quotes. If one cell needs them, all get them, so that `load` can tell."""
    types = column_types(store, f"({query})")
    texts = [quote_identifier(name) for name, kind in types.items() if kind == "VARCHAR"]
    tests = (
        f"regexp_matches({text}, {quote_text(_SPECIAL_IN_TSV)})"
        for text in (*texts, *map(quote_text, types))
    )
    special = store.rows(f"FROM ({query}) WHERE {' OR '.join(tests)} LIMIT 1")
    return {"separator": "\t", "quote_style": "always" if special else "never"}


def _batches(store: Store, query: str) -> Generator[pl.DataFrame, None, None]:
    """The first batch is empty, so that a result without rows still has its columns."""
    with store.connection.sql(query).to_arrow_reader(_BATCH_ROWS) as reader:
        yield pl.DataFrame(reader.schema.empty_table())
        yield from map(pl.DataFrame, reader)


@contextmanager
def _draft_for(path: Path, replace: bool) -> Iterator[Path]:
    """A file beside the target, which takes the target's place only when it is complete."""
    final = path.resolve()
    if final.exists() and not final.is_file():
        raise KgsqlError(f"{path} is not a file. Name a file, or `-` for standard output.")
    if final.exists() and not replace:
        raise KgsqlError(f"{path} exists. Pass --replace to replace it.")
    try:
        with tempfile.TemporaryDirectory(prefix=".kgsql-", dir=final.parent) as folder:
            draft = Path(folder) / path.name
            yield draft
            if final.exists():
                shutil.copymode(final, draft)
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(final)
    except OSError as error:
        raise KgsqlError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, is writable and has room."
        ) from None


@contextmanager
def _draft_for_stdout() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="kgsql-") as folder:
        draft = Path(folder) / "export"
        yield draft
        with draft.open("rb") as written:
            shutil.copyfileobj(written, sys.stdout.buffer)
