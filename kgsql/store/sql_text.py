"""Quoting, and the fixed SQL of `sql/`."""

import functools
import importlib.resources


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """A string literal, for the statements that take no bound values."""
    return "'" + text.replace("'", "''") + "'"


@functools.cache
def read_sql(name: str) -> str:
    return (importlib.resources.files("kgsql.sql") / f"{name}.sql").read_text("utf-8")
