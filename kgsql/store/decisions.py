"""The log of decisions, from which `facts` takes its reviewed rows."""

import getpass
import itertools
import os
from contextlib import suppress

from kgsql.errors import KgsqlError
from kgsql.store.database import Store, quote_text, read_sql

SOURCE_NAME = "review"
LONGEST_REVIEWER = 200


def reviewer_or_default(name: str | None) -> str:
    """The name given, or else `$KGSQL_REVIEWER`, or else the login."""
    name = (name or "").strip() or os.environ.get("KGSQL_REVIEWER", "").strip()
    if len(name) > LONGEST_REVIEWER or not name.isprintable():
        raise KgsqlError(f"A reviewer's name is one line of up to {LONGEST_REVIEWER} characters.")
    with suppress(OSError, KeyError):  # A container may run as a user with no name.
        return name or getpass.getuser()
    return "unknown"


def next_batch(store: Store) -> int:
    return int(store.value("SELECT coalesce(max(batch), 0) + 1 FROM kgsql_store.decisions"))


def log_decisions(store: Store, decided: str, reviewer: str, request: str | None) -> int:
    """Log a SELECT of head, relation, tail and truth as one batch, and return its number."""
    batch, source_id = next_batch(store), _own_source(store) or _add_own_source(store)
    rows = (
        f"SELECT head, relation, tail, truth, {batch} AS batch, {source_id} AS source_id, "
        f"{quote_text(reviewer)} AS reviewer, "
        f"{quote_text(request) if request else 'NULL'} AS request FROM ({decided})"
    )
    store.run(read_sql("decisions/record").format(decided=rows))
    return batch


def log_undo(store: Store, which: str, reviewer: str) -> None:
    """`which` is a condition on `kgsql_store.decisions`."""
    store.run(read_sql("decisions/undo").format(which=which, reviewer=quote_text(reviewer)))


def follow_loaded_reviews(store: Store) -> None:
    """Bring the log into line with the sources that are reviews."""
    store.run(read_sql("decisions/forget_dropped").format(own_source=_own_source(store) or 0))
    if store.rows("FROM kgsql_store.sources WHERE reviewed AND kind <> 'decisions' LIMIT 1"):
        loaded = read_sql("decisions/loaded").format(
            batch=next_batch(store), reviewer=quote_text(reviewer_or_default(None))
        )
        store.run(read_sql("decisions/record").format(decided=loaded))


def _own_source(store: Store) -> int | None:
    """The source of the decisions that no load made."""
    return store.value("SELECT source_id FROM kgsql_store.sources WHERE kind = 'decisions'")


def _add_own_source(store: Store) -> int:
    taken = {name for (name,) in store.rows("SELECT name FROM kgsql_store.sources")}
    names = itertools.chain([SOURCE_NAME], (f"{SOURCE_NAME}#{n}" for n in itertools.count(2)))
    source_id = int(store.meta("last_source_id") or 0) + 1
    store.set_meta("last_source_id", str(source_id))
    store.run(
        "INSERT INTO kgsql_store.sources (source_id, name, kind, location, options, snapshot, "
        f"reviewed, rows_read, rows_skipped, loaded_at) VALUES ({source_id}, "
        f"'{next(name for name in names if name not in taken)}', 'decisions', '', '{{}}', true, "
        "true, 0, 0, make_timestamp(epoch_us(now())))"
    )
    return source_id
