"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import re
import shlex
import unicodedata
import zipfile
import zlib
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.cells import Cells, check_width
from kgsql.sources.grid import grid_cells
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import LONGEST_LINE
from kgsql.store.database import Store

MOST_CELLS = 50_000_000  # In the rectangle around a sheet's filled cells, which is held in memory.
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError)
_FILLED_CELL = r'<c r="[A-Z]+\d+"[^>]*[^/>]>|<c r="[A-Z]+\d+">'


def workbook_cells(
    store: Store, path: Path, place: str, options: ReadOptions
) -> AbstractContextManager[Cells]:
    try:
        import fastexcel
    except ImportError:
        raise KgsqlError("Workbooks need fastexcel. Run: pip install 'kgsql[excel]'") from None
    try:
        _check_size(path, place)
        sheet = _choose_sheet(fastexcel.read_excel(path.read_bytes()), place, options)
    except (fastexcel.FastExcelError, *_DAMAGED) as error:
        raise KgsqlError(
            f"Cannot read {place}: {shorten(str(error).partition(chr(10))[0], 200)}\n"
            "Check that it is a whole workbook without a password, or save the sheet as CSV."
        ) from None
    check_width(sheet.width, place)
    # A workbook has no type for dates: they are times at midnight.
    texts = pl.all().fill_null("").str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    sheet = sheet if sheet.width else pl.DataFrame({"cell": [""]})
    records = sheet.select(cells=pl.concat_list(texts.str.normalize("NFC")), broken=False)
    records = records.with_row_index("line", 1).slice(options.skip_lines)
    return grid_cells(store, iter([records]), place, options)


def _choose_sheet(workbook: Any, place: str, options: ReadOptions) -> pl.DataFrame:
    def read(name: str) -> Any:
        return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    names = {unicodedata.normalize("NFC", name): name for name in workbook.sheet_names}
    listed = f"Its sheets are: {', '.join(map(shorten, names))}."
    if options.sheet is not None:
        if options.sheet not in names:
            raise KgsqlError(f"{place} has no sheet {shorten(options.sheet)}. {listed}")
        return read(names[options.sheet]).to_polars()
    sheets = [read(name) for name in names.values()]
    filled = [sheet for sheet in sheets if sheet.width and sheet.visible == "visible"]
    # A sheet of one column is notes, unless a list of names is what is asked for.
    tables = filled if options.relation else [sheet for sheet in filled if sheet.width > 1]
    if len(tables) > 1:
        raise KgsqlError(
            f"{place} has several sheets that could hold the facts. {listed}\n"
            f"Name one, as in --sheet {shlex.quote(tables[0].name)}."
        )
    chosen = (tables or filled or sheets)[0]
    if len(filled) > 1:
        log.info("%s: reading the sheet %s.", place, shorten(chosen.name))
    return chosen.to_polars()


def _check_size(path: Path, place: str) -> None:
    """A small archive can hold a huge cell, or one so far out that the sheet fills the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in filter(re.compile(r".*\.xml$").match, archive.namelist()):
            rows = columns = 0
            with archive.open(name) as part:
                while block := part.read(LONGEST_LINE):
                    if len(block) == LONGEST_LINE and b"<" not in block:
                        raise KgsqlError(
                            f"{place} has a cell of more than {LONGEST_LINE:,} characters. "
                            "Shorten or remove it."
                        )
                    cells = pl.Series([block.decode("latin-1")]).str.extract_all(_FILLED_CELL)
                    tags = cells.explode().drop_nulls()
                    letters = tags.str.extract(r'"([A-Z]+)').unique()
                    columns = max([columns, *map(_column_number, letters)])
                    rows = max([rows, *tags.tail(1).str.extract(r"(\d+)").cast(pl.Int64)])
                    check_width(columns, place)
                    if rows * columns > MOST_CELLS:
                        raise KgsqlError(
                            f"{place} has a sheet of {rows:,} rows and {columns:,} columns, and "
                            f"the limit is {MOST_CELLS:,} cells. Clear the stray cells."
                        )


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters)))
