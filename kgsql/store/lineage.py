"""Which stages' results a query reads, through any views and macros, and if they are current."""

import json
from collections.abc import Iterator
from typing import Any

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.store import cell_runs, stages
from kgsql.store.database import Store, quote_text

# The private tables behind the public results, by the stage that writes them.
RESULTS = {
    "ground": {"formulas", "derived_facts"},
    "train": {"entity_embeddings", "relation_embeddings"},
    "infer": {"inferred_facts", "evidence", "suspicions"},
    "duplicates": {"duplicates"},
    "evaluate": {"metrics", "calibration", "ranks"},
    **{job: set(tables) for job, tables in cell_runs.RESULTS.items()},
}
# Many views look a rule up. Only one that reads its statistics depends on mining.
_RULE_STATISTIC = "pca_body_size"


def tables_read(store: Store, statement: str) -> set[str]:
    """The private tables that a statement reads. It is planned, and not run."""
    return set(_tables(json.loads(_plan(store, statement))))


def stages_read(store: Store, statement: str) -> set[str]:
    plan = _plan(store, statement)
    tables = set(_tables(json.loads(plan)))
    read = {stage for stage, results in RESULTS.items() if results & tables}
    return read | {"mine"} if "rules" in tables and _RULE_STATISTIC in plan else read


def require_all(store: Store, read: set[str]) -> None:
    """Rules need no mining, and metrics no stage of their own."""
    states = stages.states(store)
    for stage in reversed(stages.STAGES[1:]):
        if stage in read and states[stage] == "missing":
            stages.require(store, stage)
    for job in sorted(read & cell_runs.RESULTS.keys()):
        if not cell_runs.has_run(store, job):
            raise KgsqlError(f"This needs the results of `kgsql {job}`, which has not run.")


def warn_unless_current(store: Store, read: set[str]) -> None:
    """One warning is enough, since one command brings all the stages up to date."""
    if not read:
        return
    if "duplicates" in read and store.meta("digest:duplicates") != store.meta("digest:train"):
        log.warning("The possible duplicates are stale or missing. Run `kgsql duplicates`.")
    for job in sorted(read & cell_runs.RESULTS.keys()):
        if cell_runs.stale(store, job):
            log.warning("The results of `%s` are stale. Update them with `kgsql refresh`.", job)
    states = stages.states(store)
    behind = read | {"train"} if "evaluate" in read else read
    for stage in reversed(stages.STAGES):
        if stage in behind and states[stage] in ("stale", "partial"):
            stages.warn_of(stage, states[stage])
            return
        if stage in behind and states[stage] == "missing" and stage != "mine":
            log.warning("`kgsql %s` has not run, so its results are empty.", stage)
            return
    if "evaluate" in read and store.meta("evaluated") != stages.evaluation_key(store):
        log.warning("The metrics are stale or missing. Update them with `kgsql evaluate`.")


def _plan(store: Store, statement: str) -> str:
    """From before the optimiser, which leaves out a table that is empty or has no match."""
    before = store.value("SELECT current_setting('explain_output')")
    store.run("SET explain_output = 'all'")
    try:
        return str(dict(store.rows(f"EXPLAIN (FORMAT json) {statement}"))["logical_plan"])
    finally:
        store.run(f"SET explain_output = {quote_text(before)}")


def _tables(operators: list[dict[str, Any]]) -> Iterator[str]:
    for operator in operators:
        _, private, table = operator["extra_info"].get("Table", "").rpartition(".kgsql_store.")
        if private:
            yield table.strip('"')
        yield from _tables(operator["children"])
