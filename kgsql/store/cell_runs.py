"""Which columns were filled and which tables checked, and whether that is still current."""

from kgsql.store import stages
from kgsql.store.database import Store

RESULTS = {"fill": ("cell_answers",), "check": ("cell_suspicions", "dependencies")}
_INPUTS = {"fill": ("digest:train", "digest:valid", "digest:rules"), "check": ("digest:train",)}
_SAME = "table_name IS NOT DISTINCT FROM $table"


def fingerprint(store: Store, job: str) -> str:
    return stages.digest([store.meta(key) or "" for key in _INPUTS[job]])


def forget(store: Store, job: str, table: str | None, column: str | None = None) -> None:
    """`check` has no column."""
    same = f"{_SAME} AND ($column::VARCHAR IS NULL OR column_name = $column)"
    for results in (f"cell_runs WHERE job = '{job}' AND", *(f"{t} WHERE" for t in RESULTS[job])):
        store.run(f"DELETE FROM kgsql_store.{results} {same}", table=table, column=column)


def record(store: Store, job: str, table: str | None, column: str | None, read: str) -> None:
    """Make room for new results. `read` is the fingerprint from when the work began."""
    forget(store, job, table, column)
    store.run(
        "INSERT INTO kgsql_store.cell_runs VALUES ($job, $table, $column, $read)",
        job=job,
        table=table,
        column=column,
        read=read,
    )


def stale(store: Store, job: str) -> list[tuple[str | None, str | None]]:
    """Tables and columns."""
    return store.rows(
        "SELECT table_name, column_name FROM kgsql_store.cell_runs "
        f"WHERE job = '{job}' AND fingerprint <> '{fingerprint(store, job)}' ORDER BY ALL"
    )


def has_run(store: Store, job: str) -> bool:
    return bool(store.value(f"SELECT count(*) FROM kgsql_store.cell_runs WHERE job = '{job}'"))
