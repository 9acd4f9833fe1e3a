"""Making the tables and views, and migrating those of an older format."""

import importlib.resources
from collections.abc import Sequence

import duckdb

from kgsql.errors import KgsqlError

FORMAT_VERSION = 2
# These come before the other files of their folder, which build on them.
_FIRST_TABLES = ("tables",)
_FIRST_VIEWS = ("facts", "sources", "rules", "results", "runs", "embeddings")
_VERSION = "SELECT value FROM kgsql_store.meta WHERE key = 'format_version'"


def create(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    """A schema `kgsql` of the user's is joined, and nothing in it is replaced."""
    try:
        create_tables(connection)
        _finish(connection)
    except (duckdb.CatalogException, duckdb.InvalidInputException) as error:
        raise KgsqlError(f"Cannot add a graph to {name}: {_with_remedy(error)}") from None


def create_tables(connection: duckdb.DuckDBPyConnection) -> None:
    _run_folder(connection, "schema", _FIRST_TABLES)


def migrate(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    """Run the steps of each later format, and make the views anew. The caller commits."""
    ((version,),) = connection.execute(_VERSION).fetchall()
    try:
        for later in range(int(version) + 1, FORMAT_VERSION + 1):
            _run_folder(connection, f"migrations/{later}")
        _finish(connection)
    except (
        duckdb.CatalogException,
        duckdb.DependencyException,
        duckdb.InvalidInputException,
    ) as error:
        raise KgsqlError(
            f"Cannot upgrade {name} from format {version}, and it is unchanged: "
            f"{_with_remedy(error)}"
        ) from None


def _finish(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("CREATE SCHEMA IF NOT EXISTS kgsql")
    _run_folder(connection, "views", _FIRST_VIEWS)
    connection.execute(
        "DELETE FROM kgsql_store.meta WHERE key = 'format_version'; "
        f"INSERT INTO kgsql_store.meta VALUES ('format_version', '{FORMAT_VERSION}')"
    )


def _run_folder(
    connection: duckdb.DuckDBPyConnection, folder: str, first: Sequence[str] = ()
) -> None:
    """Every file of a folder of `sql/`: the `first` in their order, and the rest by name."""
    found = importlib.resources.files("kgsql.sql").joinpath(folder).iterdir()
    scripts = {file.name.removesuffix(".sql"): file for file in found if file.name.endswith(".sql")}
    for name in (*first, *sorted(scripts.keys() - set(first))):
        # Whatever has one of these names by now is the user's.
        script = scripts[name].read_text("utf-8").replace("CREATE OR REPLACE VIEW", "CREATE VIEW")
        connection.execute(script)


def _with_remedy(error: duckdb.Error) -> str:
    remedy = (
        "Open it once for writing."
        if "read-only" in str(error)
        else "Rename that object of yours in DuckDB, and try again."
    )
    return f"{str(error).splitlines()[0]}\n{remedy}"
