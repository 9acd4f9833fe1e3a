"""What a refresh may keep of the earlier run: its model, its mined rules and its beliefs."""

import dataclasses
import time
from typing import Any

from kgsql.features.values import ValueFeatures
from kgsql.features.words import WordFeatures
from kgsql.fitting.changes import ALWAYS_IN_FULL
from kgsql.fitting.snapshot import Snapshot
from kgsql.progress import log
from kgsql.rules.kinds import MINED
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store, read_sql

MOST_DRIFT = 0.2  # The share of the facts that may change before the joint score is fitted again.
# The same before mining runs again: this much, and less on graphs near `ALWAYS_IN_FULL`.
MOST_DRIFT_OF_RULES = 0.025
TELLING_CHANGE = 10, 0.1  # A relation's rules do not outlast so many facts and such a share.
_CHANGED = read_sql("fitting/changed_facts")


def has_mined_rules(store: Store) -> bool:
    return store.value(f"SELECT count(*) > 0 FROM kgsql_store.rules WHERE {MINED}")


def basis_of(store: Store, whole: Snapshot, settings: Settings) -> str:
    """What the joint score was fitted under, apart from the known facts."""
    added = store.value(
        "SELECT sum(hash(rule, fixed, CASE WHEN fixed THEN weight END))::VARCHAR "
        f"FROM kgsql_store.rules WHERE NOT {MINED}"
    )
    unhurried = dataclasses.replace(settings, time_budget=None)
    # Values and texts bring features of their own.
    has_values = [bool(whole.inputs[block.name]) for block in (ValueFeatures, WordFeatures)]
    chosen = map(unhurried.of_stage, ("mine", "ground", "train"))
    return stages.digest(
        [added, has_mined_rules(store), store.meta("digest:valid") or "", has_values, *chosen]
    )


def carried_model(store: Store, basis: object) -> dict[str, Any] | None:
    """The stored model's summary, if the graph is still close to the one that it was tuned on."""
    earlier = stages.detail_of(store, "train")
    if not stages.has_model(store) or earlier["basis"] != basis or earlier["cut_short"]:
        return None
    drift = earlier["drift"] + _changed_share(store)
    # A model that has seen a fact cannot be tested on it.
    if drift > MOST_DRIFT or store.value(read_sql("evaluation/leaked_facts")):
        log.info("The graph has changed too much to go on from the stored model.")
        return None
    return earlier | {"drift": drift}


def keep_mined_rules(database: Database, settings: Settings) -> bool:
    """Mark them as current, if only a few of many facts have changed since a whole run."""
    with database.read() as store:
        if not stages.only_facts_changed(store, settings):
            return False
        detail, known = stages.detail_of(store, "mine"), _count(store, "known")
        drift = detail.get("drift", 0) + _changed_share(store)
        if drift >= MOST_DRIFT_OF_RULES * (1 - ALWAYS_IN_FULL / known) or store.value(
            f"""
            SELECT count(*)
            FROM (SELECT relation, count(*) AS changed FROM ({_CHANGED}) GROUP BY ALL)
            LEFT JOIN (SELECT relation, count(*) AS facts FROM kgsql_store.known GROUP BY ALL)
                USING (relation)
            WHERE changed >= greatest({TELLING_CHANGE[0]}, {TELLING_CHANGE[1]} * facts)
            """
        ):
            return False
    with database.write() as store:
        stages.record(store, "mine", settings, time.monotonic(), detail | {"drift": drift})
    log.info(f"Keeping the mined rules: {drift:.1%} of the facts have changed since mining.")
    return True


def _changed_share(store: Store) -> float:
    return store.value(f"SELECT count(*) FROM ({_CHANGED})") / _count(store, "trained_facts")


def _count(store: Store, table: str) -> int:
    return store.value(f"SELECT count(*) FROM kgsql_store.{table}")
