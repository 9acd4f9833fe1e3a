"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text.

Text that already starts with apostrophes gets one more, so that `load` can undo the guard exactly.
"""

import polars as pl

_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]\d+(?:\.\d+)?$"


def guard_formulas(text: pl.Expr) -> pl.Expr:
    is_formula = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_NUMBER)
    return pl.when(is_formula).then("'" + text).otherwise(text)


def unguard_formulas(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^'({_FORMULA})", "${1}")
