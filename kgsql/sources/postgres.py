"""PostgreSQL through ADBC. A password is used to connect, and is never stored or printed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from kgsql.errors import KgsqlError
from kgsql.sources.options import ReadOptions
from kgsql.sources.tables import quote_table

_URI = re.compile(
    r"(?P<scheme>postgres(?:ql)?://)(?:(?P<user>[^:@/?]*)(?::(?P<password>[^@/]*))?@)?"
    r"(?P<host>[^@/?]*)(?P<database>/[^@?]*)?(?:\?(?P<parameters>.*))?"
)
_HOSTS = re.compile(r"(?:(?:\[[^\]]*\]|[^:,]*)(?::\d*)?(?:,|$))*")
_SECRET_PARAMETER = re.compile(r"password|secret|_key$")


@dataclass(frozen=True)
class Server:
    public: str
    uri: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)


def is_address(text: str) -> bool:
    """Whether a source or target is meant as a server's address, and so may hold a password."""
    return bool(
        re.match(r"[\w+:]+://", text) or re.search(r"(^|[\s;])(password|pwd)\s*=", text, re.I)
    )


def parse_address(uri: str) -> Server:
    parts = _URI.fullmatch(uri)
    parameters = parts["parameters"].split("&") if parts and parts["parameters"] else []
    if not (parts and _HOSTS.fullmatch(parts["host"]) and all("=" in p for p in parameters)):
        # The text is not repeated: where it does not parse, any part of it may be the password.
        raise KgsqlError(
            "Cannot use this address. kgsql takes local files, and PostgreSQL as "
            "postgresql://USER@HOST:PORT/DATABASE.\n"
            "Put the password in $PGPASSWORD or ~/.pgpass, or percent-encode it in the address."
        )
    hidden = [p for p in parameters if _SECRET_PARAMETER.search(unquote(p.split("=")[0]).lower())]
    shown = "&".join(p for p in parameters if p not in hidden)
    user = f"{parts['user']}@" if parts["user"] else ""
    public = f"{parts['scheme']}{user}{parts['host']}{parts['database'] or ''}"
    secrets = [parts["password"], *(p.partition("=")[2] for p in hidden)]
    spellings = tuple(spelt for s in secrets if s for spelt in (s, unquote(s)))
    return Server(f"{public}?{shown}" if shown else public, uri, spellings)


def read_table(server: Server, options: ReadOptions) -> pa.Table:
    """Every column as text, spelt as the same key would be in a file or in DuckDB."""
    query = re.sub(r"[\s;]+$", "", options.query or "")
    with transaction(server) as cursor:
        cursor.execute("SET TRANSACTION READ ONLY")
        for setting in ("TimeZone = 'UTC'", "DateStyle = 'ISO'", "extra_float_digits = 1"):
            cursor.execute(f"SET LOCAL {setting}")
        relation = _find_table(cursor, options.table) if options.table else f"(\n{query}\n)"
        fields = cursor.adbc_execute_schema(f"SELECT * FROM {relation} AS given")
        # Several columns of a query may have one name, such as `?column?`.
        names = [f"c{position}" for position in range(len(fields))]
        columns = ", ".join(_as_key(name, field) for name, field in zip(names, fields, strict=True))
        cursor.execute(f"SELECT {columns} FROM {relation} AS given ({', '.join(names)})")
        return cursor.fetch_arrow_table().rename_columns(_distinct_names(fields.names))


def _find_table(cursor: Any, table: str) -> str:
    """As it is spelt, or else as PostgreSQL folds a name without quotes."""
    exact = quote_table(table)
    cursor.execute("SELECT to_regclass($1) IS NULL", (exact,))
    return exact.lower() if cursor.fetchall()[0][0] and '"' not in table else exact


def _distinct_names(names: list[str]) -> list[str]:
    """Columns that the query left unnamed are `column1` and so on, as in VALUES."""
    return [
        f"column{number}"
        if name == "?column?"
        else name + f"_{number}" * (name in names[: number - 1])
        for number, name in enumerate(names, 1)
    ]


def _as_key(name: str, column: pa.Field) -> str:
    kind = (column.metadata or {}).get(b"ADBC:postgresql:typname")
    if kind == b"numeric":
        return rf"nullif(regexp_replace({name}::text, '\.0*$|(\.\d*[1-9])0+$', '\1'), 'NaN')"
    if pa.types.is_timestamp(column.type) and not column.type.tz:
        return f"regexp_replace({name}::text, ' 00:00:00$', '')"
    if pa.types.is_floating(column.type) or (pa.types.is_binary(column.type) and not kind):
        return name
    return f"{name}::text"


@contextmanager
def transaction(server: Server) -> Iterator[Any]:
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise KgsqlError(
            "PostgreSQL needs its driver. Run: pip install 'kgsql[postgres]'"
        ) from None
    remedy = "Check the address. The password comes from it, $PGPASSWORD or ~/.pgpass."
    try:
        with dbapi.connect(server.uri) as connection:
            remedy = "Nothing was changed. Check the names, the SQL and the user's rights."
            with connection.cursor() as cursor:
                # Arrow's text is UTF-8, whatever the database's encoding is.
                cursor.execute("SET client_encoding = 'UTF8'")
                yield cursor
            connection.commit()
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        cause = str(error).split("\nQuery was:")[0].strip()
        for secret in server.secrets:
            cause = cause.replace(secret, "***")
        raise KgsqlError(f"{server.public}: {cause}\n{remedy}") from None
