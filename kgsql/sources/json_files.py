"""JSON: objects whose keys are the columns, or lists of cells, in lines or in one array."""

from __future__ import annotations

import dataclasses
import glob
import json
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import (
    MOST_COLUMNS,
    RAGGED,
    Cells,
    append,
    check_width,
    explained,
    scratch_table,
)
from kgsql.sources.grid import grid_cells
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import LONGEST_LINE, numbered_lines, open_text, text_blocks, too_long
from kgsql.store.database import Store, quote_identifier, quote_text, read_sql

_ROWS = "(line BIGINT, text VARCHAR)"


@contextmanager
def json_cells(store: Store, path: Path, place: str, options: ReadOptions) -> Iterator[Cells]:
    """Values are taken as text, so that a name which looks like a date stays as it is."""
    with open_text(path, place, options.encoding, options.skip_lines) as text:
        start = text.read(1000).lstrip()
    is_array = bool(re.match(r"\[\s*[\[\]{]", start))
    # `["Ann", "Bo"]` is a list of names in a document, and a pair in JSON Lines.
    is_array |= bool(options.relation) and start[:1] == "[" and ".json" in path.suffixes
    in_lines = not (is_array or re.match(r"\{\s*\n", start))
    with scratch_table(store, "kgsql_json", _ROWS) as rows:
        if in_lines:
            blocks = text_blocks(path, place, options.encoding, options.skip_lines)
            for block in numbered_lines(blocks, options.skip_lines + 1):
                append(store, rows, block)
                _check_widths(store, place, min(block["line"][:1], default=0))
        else:
            _read_document(store, path, place, "array" if is_array else "unstructured", options)
            _check_widths(store, place, 0)
        has_lists = bool(store.value(f"SELECT arg_min(ltrim(text) ^@ '[', line) FROM {rows}"))
        rejects = _set_broken_aside(store, place, "[" if has_lists else "{", in_lines, options)
        with rejects as rejects_sql:
            if has_lists:
                records = store.frame(read_sql("sources/json_lists"))
                with grid_cells(store, iter([records]), place, options) as cells:
                    both = f"{cells.rejects_sql} UNION ALL {rejects_sql}"
                    yield dataclasses.replace(cells, rejects_sql=both, counts_lines=in_lines)
            else:
                with _object_cells(store, place) as cells:
                    yield dataclasses.replace(cells, rejects_sql=rejects_sql, counts_lines=in_lines)


def _check_widths(store: Store, place: str, first_line: int) -> None:
    """Of the longest row, before all are taken apart, which costs far more."""
    wide = store.value(
        "SELECT try(if(text ^@ '[', json_array_length(text), len(json_keys(text)))) "
        f"FROM (FROM kgsql_json WHERE line >= {first_line} AND strlen(text) > {2 * MOST_COLUMNS} "
        "ORDER BY strlen(text) DESC LIMIT 1)"
    )
    check_width(wide or 0, place)


def _read_document(store: Store, path: Path, place: str, shape: str, options: ReadOptions) -> None:
    """DuckDB reads only plain UTF-8, so it gets a copy."""
    with (
        tempfile.TemporaryDirectory(prefix="kgsql-") as folder,
        open_text(path, place, options.encoding, options.skip_lines) as text,
    ):
        copy = Path(folder, "rows.json")
        with copy.open("w", encoding="utf-8") as out:
            while block := text.read(LONGEST_LINE):
                if len(block) == LONGEST_LINE and "}" not in block and "]" not in block:
                    raise too_long(place, 1)
                if shape == "array" and not out.tell():
                    _check_first_row(block, place)
                out.write(block)
        try:
            with explained(f"read {place}", "Mend the JSON."):
                store.run(
                    "INSERT INTO kgsql_json SELECT row_number() OVER (), "
                    "if(json ^@ '{' OR json ^@ '[', json::VARCHAR, '[' || json || ']') FROM "
                    f"read_json_objects({quote_text(glob.escape(str(copy)))}, format = '{shape}', "
                    "hive_partitioning = false)"
                )
        except KgsqlError as error:
            raise KgsqlError(str(error).replace(str(copy), place)) from None


def _check_first_row(start: str, place: str) -> None:
    with suppress(ValueError, RecursionError):  # DuckDB says what is wrong with it.
        row, _ = json.JSONDecoder().raw_decode(start.lstrip()[1:].lstrip())
        check_width(len(row) if isinstance(row, dict | list) else 1, place)


@contextmanager
def _set_broken_aside(
    store: Store, place: str, opening: str, in_lines: bool, options: ReadOptions
) -> Iterator[str]:
    broken = f"FROM kgsql_json WHERE NOT (json_valid(text) AND ltrim(text) ^@ '{opening}')"
    listed = f"AS SELECT line, {quote_text(RAGGED)} AS reason, text {broken}"
    with scratch_table(store, "kgsql_broken", listed) as table:
        for line, _, text in store.rows(f"FROM {table} ORDER BY line LIMIT 1"):
            if not options.skip_ragged:
                where, row = (
                    (f"{place}:{line}", "line") if in_lines else (f"{place}, row {line}", "row")
                )
                raise KgsqlError(
                    f"{where}: this {row} is not a JSON {'object' if opening == '{' else 'list'}.\n"
                    f"    {shorten(text)}\nMend it, or pass --skip-ragged to list such {row}s in "
                    "kgsql.skipped_rows and go on."
                )
            store.run(f"DELETE FROM kgsql_json WHERE line IN (SELECT line FROM {table})")
        yield f"FROM {table}"


@contextmanager
def _object_cells(store: Store, place: str) -> Iterator[Cells]:
    keys = store.rows(read_sql("sources/json_keys"))
    check_width(len(keys), place)
    header = [spellings[0] for spellings, *_ in keys]
    nested = frozenset(position for position, (_, is_nested, _) in enumerate(keys) if is_nested)
    if nested and store.value("SELECT count(*) FROM kgsql_json") == 1:
        _refuse_wrapper(store, place)
    pointers = {key: _pointer(key) for spellings, *_ in keys for key in spellings}
    places = {key: f"found[{number}]" for number, key in enumerate(pointers, 1)}
    values = "".join(
        f", {_json_value([places[key] for key in spellings], pointers[spellings[0]], fractions)} "
        f"AS c{position}"
        for position, (spellings, _, fractions) in enumerate(keys)
    )
    # Each row is parsed once, however many columns it has and however often they are read.
    found = (
        f"SELECT *, text ->> [{', '.join(pointers.values())}]::VARCHAR[] AS found FROM kgsql_json"
    )
    with scratch_table(store, "kgsql_objects", f"AS SELECT line{values} FROM ({found})") as table:
        yield Cells(f"FROM {table}", len(keys), header, nested=nested)


def _refuse_wrapper(store: Store, place: str) -> None:
    """As in `{"nodes": [...], "links": [...]}`."""
    document = json.loads(store.value("SELECT text FROM kgsql_json"))
    firsts = {k: v[0] for k, v in document.items() if isinstance(v, list) and v}
    lists = [key for key, first in firsts.items() if isinstance(first, dict | list)]
    if lists:
        key = max(lists, key=lambda k: (k in ("links", "edges"), len(firsts[k]) > 2))
        column, file = quote_identifier(key), f"read_json({quote_text(place)})"
        query = f"SELECT unnest({column}, max_depth := 2) FROM {file}"
        if isinstance(firsts[key], list):
            cells = ", ".join(f"r ->> {i} AS c{i}" for i in range(min(4, len(firsts[key]))))
            query = f"SELECT {cells} FROM (SELECT to_json(unnest({column})) AS r FROM {file})"
        raise KgsqlError(
            f"{place} is one JSON object, with lists under {shorten(', '.join(lists))}.\n"
            f"In place of the file, give --query {shlex.quote(query)}."
        )


def _pointer(key: str) -> str:
    return quote_text("/" + key.replace("~", "~0").replace("/", "~1"))


def _json_value(spellings: list[str], pointer: str, has_fractions: bool) -> str:
    value = f"coalesce({', '.join(spellings)})"
    if has_fractions:  # pandas writes the key 7 as 7.0.
        number = f"suffix({value}, '.0') AND json_type(text, {pointer}) = 'DOUBLE'"
        value = f"if({number}, {value}[:-3], {value})"
    return f"nullif(nfc_normalize(trim({value})), '')"
