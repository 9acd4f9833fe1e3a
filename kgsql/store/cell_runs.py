"""Which columns were filled and which tables checked, and whether that is still current."""

from collections.abc import Sequence

from kgsql.store import stages
from kgsql.store.database import Store

RESULTS = {"fill": ("cell_answers",), "check": ("cell_suspicions", "dependencies")}
_INPUTS = {"fill": ("digest:train", "digest:valid"), "check": ("digest:train",)}
_USER_RULES = (
    "SELECT sum(hash(rule, fixed, if(fixed, weight, NULL)))::VARCHAR FROM kgsql_store.rules "
    "WHERE origin <> 'mined'"
)
_SAME = "table_name IS NOT DISTINCT FROM $table"


def fingerprint(store: Store, job: str) -> str:
    inputs = [store.meta(key) or "" for key in _INPUTS[job]]
    return stages.digest([*inputs, job == "fill" and store.value(_USER_RULES)])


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
    if job == "fill":  # `infer` takes its answers over.
        runs = store.rows("FROM kgsql_store.cell_runs WHERE job = 'fill' ORDER BY ALL")
        store.set_meta("digest:cells", stages.digest(runs))


def stale(store: Store, job: str) -> list[tuple[str | None, str | None]]:
    """Tables and columns."""
    return store.rows(
        "SELECT table_name, column_name FROM kgsql_store.cell_runs "
        f"WHERE job = '{job}' AND fingerprint <> '{fingerprint(store, job)}' ORDER BY ALL"
    )


def has_run(store: Store, job: str) -> bool:
    return bool(store.value(f"SELECT count(*) FROM kgsql_store.cell_runs WHERE job = '{job}'"))


def never_filled(store: Store, relations: Sequence[str]) -> list[tuple[str | None, str | None]]:
    """The tables and columns that hold these relations."""
    return store.rows(
        "SELECT table_name, name FROM kgsql_store.table_columns WHERE tail_type IS NOT NULL AND "
        "relation IN (SELECT id FROM kgsql_store.relations WHERE list_contains($names, name)) "
        "EXCEPT SELECT table_name, column_name FROM kgsql_store.cell_runs ORDER BY ALL",
        names=list(relations),
    )
