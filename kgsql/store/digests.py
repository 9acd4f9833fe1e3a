"""Digests of the facts, from which each stage knows whether it is stale."""

from kgsql.store.database import Store

SPLITS = ("train", "valid", "test")


def record_digests(store: Store) -> None:
    """Call after every change to `kgsql_store.facts`."""
    digests = dict(
        store.rows(
            "SELECT split, count(*) || ':' || sum(hash(head, relation, tail, truth)) "
            "FROM kgsql_store.facts GROUP BY split"
        )
    )
    for split in SPLITS:
        store.set_meta(f"digest:{split}", digests.get(split, ""))


def digest_of(store: Store, split: str) -> str:
    """Empty if the split has no facts."""
    return store.meta(f"digest:{split}") or ""
