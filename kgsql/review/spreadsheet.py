"""Rows made fit for a CSV file that a spreadsheet will open."""

import polars as pl

from kgsql.sources.spreadsheet import guard_formulas


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Write lists and structs as JSON, and put `'` before text that would run as a formula."""
    header = pl.DataFrame({"name": frame.columns}, {"name": pl.String})
    names = header.select(guard_formulas(pl.col("name"))).to_series()
    return frame.select(
        _cell(column, dtype).alias(name)
        for (column, dtype), name in zip(frame.schema.items(), names, strict=True)
    )


def _cell(name: str, dtype: pl.DataType) -> pl.Expr:
    column = pl.col(name)
    if dtype.is_nested():
        wrapped = pl.struct(column.alias("v")).struct.json_encode()
        encoded = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
        return pl.when(column.is_not_null()).then(encoded)
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return guard_formulas(column.cast(pl.String))
    return column
