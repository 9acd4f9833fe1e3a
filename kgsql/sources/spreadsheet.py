"""CSV that a spreadsheet will open: text that it would run as a formula gets an apostrophe.

Text that already starts with apostrophes gets one more, so that `load` can undo the guard exactly.
"""

from collections.abc import Iterable

import polars as pl

_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]\d+(?:\.\d+)?$"
# What a spreadsheet takes for a number, a date or a truth, and saves otherwise: 007, 1-2, SEPT2.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_REWRITTEN = rf"(?i:'*(?:[\s$€£(.,+-]*\d|{_MONTH}[ ./-]*\d|true$|false$))"


def guard_name(name: pl.Expr) -> pl.Expr:
    """For the names of a sheet for review, which must come back exactly as they left."""
    return pl.when(name.str.contains(f"^{_REWRITTEN}")).then("'" + name).otherwise(name)


def unguard_names(parts: dict[str, str], titles: Iterable[str]) -> dict[str, str]:
    """The SQL of a fact's parts in a file with these titles, without a sheet's guards.

    A file of decisions that has no `statement` may not be kgsql's, so there the graph decides.
    """
    named = {title.strip().lower() for title in titles}
    pattern = f"^'({_REWRITTEN})".replace("'", "''")
    unguarded = {}
    for part in parts.keys() & {"head", "relation", "tail"} if "decision" in named else ():
        sql = rf"regexp_replace({parts[part]}, '{pattern}', '\1')"
        if "statement" not in named:
            table = "relations" if part == "relation" else "entities"
            names = f"(SELECT name FROM kgsql_store.{table} WHERE name IS NOT NULL)"
            sql = f"if({parts[part]} NOT IN {names} AND {sql} IN {names}, {sql}, {parts[part]})"
        unguarded[part] = sql
    return parts | unguarded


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
