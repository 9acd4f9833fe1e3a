"""Resolving what the sources assert into the facts, and holding some of them out."""

import json
from collections.abc import Sequence

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.store.axioms import set_axioms_apart
from kgsql.store.database import Database, Store, quote_text, read_sql
from kgsql.store.decisions import follow_loaded_reviews
from kgsql.store.digests import UNLEARNED, record_digests
from kgsql.store.names import resolve_relation


def resolve_facts(store: Store) -> None:
    """Call after every change to `kgsql_store.assertions`."""
    follow_loaded_reviews(store)
    _resolve(store, "true")
    set_axioms_apart(store)
    _hold_out(store)
    record_digests(store)
    store.set_meta(UNLEARNED, "")
    for split, count, example in store.rows(read_sql("store/overlapping_splits")):
        log.warning(
            f"{count:,} of the {split} facts {'is' if count == 1 else 'are'} also in train, "
            f"such as {shorten(example)}. The metrics leave such facts out."
        )


def resolve_decided(store: Store, only: str, *, may_be_held_out: bool = False) -> None:
    """The same for the few triples that meet the condition `only`, after a decision on them.

    The digests wait for `take_up_decisions`, or a stage that is running would lose its work.
    """
    checksum = (
        "SELECT coalesce(bit_xor(hash(head, relation, tail, truth, split, reviewed)), 0) "
        f"FROM kgsql_store.facts WHERE {only}"
    )
    before = store.value(checksum)
    _resolve(store, only)
    if may_be_held_out:
        _hold_out(store)
    # Exclusive or, so that a decision and its undoing cancel.
    unlearned = int(store.meta(UNLEARNED) or 0) ^ before ^ store.value(checksum)
    store.set_meta(UNLEARNED, str(unlearned or ""))


def take_up_decisions(database: Database) -> None:
    """Call before a stage starts, so that it counts as having read the decisions so far."""
    with database.read() as store:
        if not store.meta(UNLEARNED):
            return
    with database.write() as store:
        resolve_facts(store)


def _resolve(store: Store, only: str) -> None:
    for script in ("store/resolve_facts", "decisions/apply"):
        store.run(read_sql(script).format(only=only))


def _hold_out(store: Store) -> None:
    if hold_out := store.meta("test_hold_out"):
        share, relations = json.loads(hold_out)
        store.run(read_sql("store/hold_out_test").format(share=float(share), relations=relations))


def resolve_labels(store: Store) -> None:
    """The latest source's label wins."""
    store.clear("labels")
    store.run(
        "INSERT INTO kgsql_store.labels SELECT name, arg_max(label, source_id) "
        "FROM kgsql_store.source_labels WHERE labels_for <> 'relations' "
        "GROUP BY name ORDER BY name"
    )


def hold_out_test(store: Store, share: float, targets: Sequence[str]) -> None:
    """Keep about `share` of the known facts as `test`, now and after every later load."""
    if not 0 <= share < 1:
        raise KgsqlError(f"--test is a share from 0 to below 1, such as 0.1, not {share}.")
    relations = [_relation_id(store, name) for name in targets]
    store.set_meta("test_hold_out", json.dumps([share, relations]) if share else "")
    resolve_facts(store)


def _relation_id(store: Store, name: str) -> int:
    stored = quote_text(resolve_relation(store, name))
    return int(store.value(f"SELECT id FROM kgsql_store.relations WHERE name = {stored}"))
