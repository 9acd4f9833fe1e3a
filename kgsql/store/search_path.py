"""Letting a bare name in a user's query find the public views."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from kgsql.store.database import Store, quote_identifier, quote_text


@contextmanager
def views_on_search_path(store: Store) -> Iterator[None]:
    """After the user's own schema, whose tables therefore win."""
    if not store.exists():
        yield
        return
    ((before, catalog, schema),) = store.rows(
        "SELECT current_setting('search_path'), current_database(), current_schema()"
    )
    prefix = quote_identifier(catalog)
    own = before or f"{prefix}.{quote_identifier(schema)}"
    restore = f"SET search_path = {quote_text(before)}" if before else "RESET search_path"
    store.run(f"SET search_path = {quote_text(f'{own},{prefix}.kgsql')}")
    try:
        yield
    finally:
        try:
            store.run(restore)
        except duckdb.TransactionException:
            # A failed transaction accepts no SET, and the setting would outlive its rollback.
            store.connection.rollback()
            store.run(restore)
            store.connection.begin()
