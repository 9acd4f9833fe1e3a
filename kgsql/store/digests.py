"""Digests of the facts, from which each stage knows whether it is stale."""

from kgsql.store.database import Store

SPLITS = ("train", "valid", "test")
# The key of `meta` that is set while decisions have changed facts that the digests still lack.
UNLEARNED = "unlearned_decisions"


def record_digests(store: Store) -> None:
    """Call after every change to `kgsql_store.facts` or to the values."""
    digests = dict(
        store.rows(
            "SELECT split, count(*) || ':' || sum(hash(head, relation, tail, truth)) "
            "|| coalesce(':' || sum(hash(head, relation, tail)) FILTER (reviewed), '') "
            "FROM kgsql_store.facts GROUP BY split"
        )
    )
    # Values are known too, so a stage that reads the known facts is stale when they change.
    if values := store.value(
        "SELECT sum(hash(entity, attribute, text, number, date)) FROM kgsql_store.source_values"
    ):
        digests["train"] = f"{digests.get('train', '')}:{values}"
    if rows := store.value("SELECT sum(hash(entity)) FROM kgsql_store.table_rows"):
        digests["train"] = f"{digests.get('train', '')}:{rows}"
    for split in SPLITS:
        store.set_meta(f"digest:{split}", digests.get(split, ""))


def digest_of(store: Store, split: str) -> str:
    """Empty if the split has no facts."""
    return store.meta(f"digest:{split}") or ""
