"""CSV that a spreadsheet will open: text that it would run as a formula gets an apostrophe.

Text that already starts with apostrophes gets one more, so that `load` can undo the guard exactly.
"""

import polars as pl

_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]\d+(?:\.\d+)?$"
# What a spreadsheet takes for a number, a date or a truth, and saves otherwise: 007, 1-2, SEPT2.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_REWRITTEN = rf"(?i:'*(?:[\s$€£(.,+-]*\d|{_MONTH}[ ./-]*\d|true$|false$))"
SHEET_COLUMNS = {"statement", "decision"}


def guard_name(name: pl.Expr) -> pl.Expr:
    """For the names of a sheet for review, which must come back exactly as they left."""
    return pl.when(name.str.contains(f"^{_REWRITTEN}")).then("'" + name).otherwise(name)


def unguard_name_sql(name: str) -> str:
    pattern = f"^'({_REWRITTEN})".replace("'", "''")
    return rf"regexp_replace({name}, '{pattern}', '\1')"


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Guard every name and cell, and write lists and structs as JSON."""
    header = pl.DataFrame({"name": frame.columns}, {"name": pl.String})
    names = header.select(_guard_formulas(pl.col("name"))).to_series()
    return frame.select(
        _cell(pl.nth(position), dtype).alias(name)
        for position, (dtype, name) in enumerate(zip(frame.dtypes, names, strict=True))
    )


def apostrophes_kept(frame: pl.DataFrame) -> pl.DataFrame:
    """For a workbook, which runs no text. Only what `load` would take for a guard needs one."""
    return frame.with_columns(pl.col(pl.String).str.replace(f"^('{_FORMULA})", "'${1}"))


def unguard_formulas(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def _guard_formulas(text: pl.Expr) -> pl.Expr:
    is_formula = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_NUMBER)
    return pl.when(is_formula).then("'" + text).otherwise(text)


def _cell(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        wrapped = pl.struct(column.alias("v")).struct.json_encode()
        encoded = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
        return pl.when(column.is_not_null()).then(encoded)
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return _guard_formulas(column.cast(pl.String))
    return column
