"""CSV and TSV files, as people and spreadsheets write them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.cells import Cells, append, scratch_table
from kgsql.sources.layout import Layout, find_layout
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import read_records, text_blocks
from kgsql.store.database import Store

RAGGED = "ragged row"
_LINES_NAMED = 20


@contextmanager
def delimited_cells(
    store: Store, path: Path, place: str, input_format: str | None, options: ReadOptions
) -> Iterator[Cells]:
    blocks = text_blocks(path, place, options.encoding, options.skip_lines)
    first = next(blocks, "\n")
    layout = find_layout(first, place, input_format, options)
    if layout.title_lines:
        log.info(
            "%s: the header is line %d; what is above it is a title.", place, layout.header_line
        )
    records = read_records(itertools.chain([first], blocks), layout.dialect, options.skip_lines + 1)
    columns = "".join(f", c{position} VARCHAR" for position in range(layout.width))
    with (
        scratch_table(store, "kgsql_cells", f"(line BIGINT{columns})") as cells,
        scratch_table(store, "kgsql_rejects", "(line BIGINT, reason TEXT, text TEXT)") as rejects,
    ):
        for block in records:
            rows = _split(block.filter(pl.col("line") > layout.header_line), layout)
            rejected = rows.filter(pl.col("reason").is_not_null())
            ragged = rejected.filter(reason=RAGGED)
            if len(ragged) and not options.skip_ragged:
                raise KgsqlError(_explain_ragged(ragged, place, layout))
            append(store, cells, rows.filter(pl.col("reason").is_null()).select("line", r"^c\d+$"))
            append(store, rejects, rejected.select("line", "reason", "text"))
        yield Cells(
            f"FROM {cells}",
            layout.width,
            layout.header,
            rejects_sql=f"FROM {rejects}",
            counts_lines=True,
        )


def _split(records: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Add the cells `c0`, `c1`, ... and the `reason` why a row holds no fact, if there is one."""
    cells, found = pl.col("cells"), pl.col("found")
    names = [f"c{position}" for position in range(max(layout.width, layout.padded_width))]
    rows = layout.dialect.split(records).with_columns(
        *(
            layout.dialect.clean(cells.list.get(position, null_on_oob=True)).alias(name)
            for position, name in enumerate(names)
        ),
        found=cells.list.len(),
    )
    used, padding = names[: layout.width], names[layout.width :]
    filled = [pl.when(pl.col(name) != "").then(name).alias(name) for name in names]
    overflows = pl.any_horizontal(False, *(pl.col(name).is_not_null() for name in padding))
    ragged = ~found.is_in([layout.width, layout.padded_width]) | overflows | pl.col("unclosed")
    repeats_header = pl.all_horizontal(
        layout.header is not None,
        *(pl.col(name) == title for name, title in zip(used, layout.header or (), strict=False)),
    )
    # A spreadsheet saves an empty row as a line of delimiters.
    empty = pl.col("text").str.strip_chars(f'{layout.dialect.delimiter} \t\xa0"') == ""
    return (
        rows.with_columns(filled)
        .filter(~empty)
        .with_columns(
            reason=pl.when(ragged)
            .then(pl.lit(RAGGED))
            .when(repeats_header)
            .then(pl.lit("repeated header"))
        )
        .select("line", "text", "found", "unclosed", "reason", *used)
        .collect(engine="streaming")
    )


def _explain_ragged(ragged: pl.DataFrame, place: str, layout: Layout) -> str:
    first = ragged.row(0, named=True)
    if first["unclosed"]:
        cause = "a cell starts with a quote but does not end with one."
        remedy = "Mend the quotes, or pass --no-quotes if they are part of the names"
    else:
        model = "the header has" if layout.header else "other rows have"
        cause = f"a ragged row: it has {first['found']} cells, and {model} {layout.width}."
        remedy = "Mend the row"
        if layout.dialect.quotes and first["found"] > layout.width:
            remedy = f"Put double quotes around each cell that holds {layout.dialect.delimiter!r}"
        elif not layout.dialect.quotes and '"' in first["text"]:
            remedy = "Pass --quotes if double quotes enclose cells"
        if first["line"] < layout.first_full_line:
            remedy = f"Pass --skip-lines {layout.first_full_line - 1} if the file has a title"
    others = [str(line) for line in ragged["line"][1 : _LINES_NAMED + 1]]
    if len(ragged) > _LINES_NAMED + 1:
        others.append("and more")
    also = f"Also ragged: line {', '.join(others)}.\n" if others else ""
    return (
        f"{place}:{first['line']}: {cause}\n    {shorten(first['text'])}\n{also}"
        f"{remedy}, or pass --skip-ragged to list such rows in kgsql.skipped_rows and go on."
    )
