"""A user's own SQL, with the public views on the search path."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING

import duckdb

from kgsql.errors import KgsqlError
from kgsql.store import lineage
from kgsql.store.database import Store, quote_identifier
from kgsql.store.search_path import views_on_search_path

if TYPE_CHECKING:
    import polars as pl

# A read-only transaction guards the tables. These two guard files and the connection's settings.
_READING_STATEMENT = re.compile(
    r"(explain (analy[sz]e |\( [\w ,]*\) )?)?(\( )*"
    r"(select|from|with|values|table|describe|desc|show|summarize|pivot|unpivot) "
)
_COPY_IN_WITH = re.compile(r" (as|materialized) \( copy ")
_TYPES_THAT_POLARS_LACKS = re.compile(r"\b(INTERVAL|UNION|BIT|BIGNUM|VARIANT|TIME WITH)\b")
_NEEDS_WRITE = (
    "This query would change something, and `sql` only reads. "
    "Add --write (in Python, write=True) to allow that."
)


def run_query(store: Store, query: str, *, write: bool) -> pl.DataFrame:
    """Run the statements as one transaction, and return the rows of the last."""
    try:
        statements = [statement.query for statement in store.connection.extract_statements(query)]
        if not statements:
            raise KgsqlError("The query is empty. Try: SELECT * FROM inferred_facts LIMIT 10")
        if not (write or all(map(_only_reads, statements))):
            raise KgsqlError(_NEEDS_WRITE)
        store.refuse_open_transaction()
        with views_on_search_path(store):
            with store.transaction(read_only=not write):
                for statement in statements[:-1]:
                    store.run(statement)
                rows = _fetch(store, statements[-1])
            if store.exists():
                lineage.warn_unless_current(store, _stages_read(store, statements))
        return rows
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        raise KgsqlError(_NEEDS_WRITE if "read-only mode" in str(error) else str(error)) from None


def _stages_read(store: Store, statements: list[str]) -> set[str]:
    read: set[str] = set()
    for statement in statements:
        with suppress(duckdb.Error):  # Not every statement has a plan.
            read |= lineage.stages_read(store, statement)
    return read


def _words_of(query: str) -> list[str]:
    """The first word or sign of each token, in lower case. A string gives only its quote."""
    text = query.encode()  # The tokenizer counts bytes.
    tokens = [*duckdb.tokenize(query), (len(text), None)]
    return [
        re.findall(r'"?\w+|\S', text[start:end].decode().lower())[0]
        for (start, kind), (end, _) in pairwise(tokens)
        if kind != duckdb.token_type.comment
    ]


def _only_reads(statement: str) -> bool:
    words = " ".join(_words_of(statement)) + " "
    return bool(_READING_STATEMENT.match(words)) and not _COPY_IN_WITH.search(words)


def _fetch(store: Store, statement: str) -> pl.DataFrame:
    import polars as pl

    result = store.connection.sql(statement)
    if result is None:
        return pl.DataFrame()
    columns = {}
    for position, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1):
        cast = "::VARCHAR" if _TYPES_THAT_POLARS_LACKS.search(str(kind)) else ""
        while name in columns:
            name += "_1"
        columns[name] = f"#{position}{cast} AS {quote_identifier(name)}"
    if list(columns) != result.columns or any("::VARCHAR" in sql for sql in columns.values()):
        result = result.project(", ".join(columns.values()))
    # Read as a stream, so that pyarrow is not imported: that would add half to the start-up time.
    return pl.DataFrame(result.materialize())
