"""CSV that a spreadsheet will open: text that it would run as a formula gets an apostrophe.

Text that already starts with apostrophes gets one more, so that `load` can undo the guard exactly.
"""

import polars as pl

_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]\d+(?:\.\d+)?$"


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Guard every name and cell, and write lists and structs as JSON."""
    header = pl.DataFrame({"name": frame.columns}, {"name": pl.String})
    names = header.select(_guard_formulas(pl.col("name"))).to_series()
    return frame.select(
        _cell(pl.nth(position), dtype).alias(name)
        for position, (dtype, name) in enumerate(zip(frame.dtypes, names, strict=True))
    )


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
