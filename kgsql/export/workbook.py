"""Writing an Excel workbook."""

from pathlib import Path

import polars as pl

from kgsql.errors import KgsqlError

MOST_ROWS = 1_048_575
LONGEST_CELL = 32_767  # characters
_WIDE_COLUMNS = {"statement": 380, "decision": 90, "reason": 620}  # pixels


def write_workbook(rows: pl.DataFrame, path: Path) -> None:
    """Text stays text, whatever it looks like. A `decision` column offers yes and no."""
    try:
        import xlsxwriter  # type: ignore[import-untyped]
    except ImportError:
        raise KgsqlError("Workbooks need XlsxWriter. Run: pip install 'kgsql[excel]'") from None
    lengths = rows.select(pl.col(pl.String).str.len_chars().max().fill_null(0))
    if len(rows) > MOST_ROWS or any(length.item() > LONGEST_CELL for length in lengths):
        raise KgsqlError(
            f"A workbook holds {MOST_ROWS:,} rows, and {LONGEST_CELL:,} characters in a cell. "
            "Export less, or name a .csv file."
        )
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(
        path, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"}
    ) as book:
        sheet = book.add_worksheet()
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        for position, name in enumerate(rows.columns):
            style = wrapped if name in _WIDE_COLUMNS else None
            sheet.set_column_pixels(position, position, _WIDE_COLUMNS.get(name, 130), style)
            sheet.write_string(0, position, name, book.add_format({"bold": True}))
            if rows[name].dtype != pl.String:
                sheet.write_column(1, position, rows[name])
                continue
            for line, text in (
                rows[name].to_frame("text").with_row_index(offset=1).drop_nulls().rows()
            ):
                sheet.write_string(line, position, text)  # `write` takes {=...} for a formula.
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), rows.width - 1)
        if "decision" in rows.columns and len(rows):
            at = rows.columns.index("decision")
            sheet.data_validation(
                1, at, len(rows), at, {"validate": "list", "source": ["yes", "no"]}
            )
