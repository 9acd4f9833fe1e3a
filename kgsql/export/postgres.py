"""Writing rows to one table of PostgreSQL, and changing no other."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from kgsql.errors import KgsqlError
from kgsql.sources.postgres import Server, transaction
from kgsql.sources.tables import quote_table, table_name_parts
from kgsql.store.database import quote_identifier, read_sql

_LONGEST_NAME = 63  # Bytes.
_TABLE, _PARTITIONED_TABLE = "r", "p"


def write_table(server: Server, table: str, rows: pa.Table, replace: bool) -> None:
    """In one transaction. A table with the same columns keeps its grants, indexes and views."""
    target = quote_table(table)
    if len(table_name_parts(table)[-1].encode()) > _LONGEST_NAME:
        raise KgsqlError(
            f"PostgreSQL would cut the name {table} short. Use at most {_LONGEST_NAME} bytes."
        )
    with transaction(server) as cursor:
        cursor.execute(read_sql("export/postgres_table"), (target,))
        found = cursor.fetchall()
        if found:
            _refuse_unless_replaceable(f"{table} in {server.public}", replace, *found[0])
        cursor.execute(read_sql("export/postgres_columns"), (target,))
        types = dict(cursor.fetchall())
        cursor.adbc_ingest("kgsql_export", rows, temporary=True)
        if types.keys() == set(rows.column_names):
            _refill(cursor, target, types)
            return
        if found:
            cursor.execute(f"DROP TABLE {target}")
        cursor.execute(f"CREATE TABLE {target} AS SELECT * FROM pg_temp.kgsql_export")


def _refuse_unless_replaceable(name: str, replace: bool, kind: str, dependant: str | None) -> None:
    if kind not in (_TABLE, _PARTITIONED_TABLE):
        raise KgsqlError(
            f"{name} is a view, or otherwise no table, and writing to it could change other "
            "tables. Name another with --table."
        )
    if not replace:
        raise KgsqlError(f"{name} exists. Pass --replace to replace it.")
    if dependant:
        raise KgsqlError(
            f"Replacing {name} would also change {dependant}, which inherits from it or follows "
            "its deletions. Name another with --table."
        )


def _refill(cursor: Any, target: str, types: dict[str, str]) -> None:
    """By way of text, so that 0.5 is refused by a column of integers, and not rounded."""
    columns = ", ".join(map(quote_identifier, types))
    values = ", ".join(f"{quote_identifier(name)}::text::{kind}" for name, kind in types.items())
    cursor.execute(f"LOCK TABLE {target} IN EXCLUSIVE MODE")
    cursor.execute(f"DELETE FROM {target}")
    cursor.execute(f"INSERT INTO {target} ({columns}) SELECT {values} FROM pg_temp.kgsql_export")
