"""The requests that decide. Each is answered only once it is committed."""

from collections.abc import Mapping
from typing import Any

from flask import Flask, abort

from kgsql.review import decisions, queues
from kgsql.review.cells import add_tails
from kgsql.review.pages import plural
from kgsql.review.reasons import ask
from kgsql.review.server import fields
from kgsql.review.server.turns import Turns
from kgsql.review.steps import Fact
from kgsql.store.database import Store, quote_text
from kgsql.store.decisions import reviewer_or_default


def add_deciding(app: Flask, turns: Turns) -> None:
    @app.post("/api/decisions")
    def decide() -> dict[str, Any]:
        """One fact. A `correction` is another tail, which is accepted as the fact is rejected.

        With `new`, the tails may be names that the graph lacks.
        """
        given = fields.body()
        fact, accepted = fields.fact_of(given), fields.field(given, "accept", bool)
        key, reviewer = fields.field(given, "request", str, ""), _reviewer(given)
        truths = {fact: float(accepted)}
        if correction := fields.field(given, "correction", str, ""):
            truths = {fact: 0, fact._replace(tail=correction): 1}
        with turns.take(write=True) as store:
            if _batch_of(store, key):
                return {}
            if fields.field(given, "new", bool, False):
                names = (quote_text(decided.tail) for decided in truths if decided.tail)
                add_tails(store, f"SELECT unnest([{', '.join(names)}]::VARCHAR[]) AS name")
            other = _opposed_by(store, fact, reviewer, bool(truths[fact]))
            with decisions.in_hand(store, decisions.ids_of_facts(store, truths)):
                decisions.decide(store, reviewer, key)
        return {"overruled": other}

    @app.post("/api/queues/<name>/decisions")
    def decide_all(name: str) -> dict[str, Any]:
        """A whole filtered list, if it is still the one whose count the reviewer saw."""
        given = fields.body()
        queue, chosen = fields.queue_named(name), fields.filter_of(given)
        truth, seen = int(fields.field(given, "accept", bool)), fields.field(given, "checksum", str)
        key, reviewer = fields.field(given, "request", str, ""), _reviewer(given)
        with turns.take(write=True) as store:
            if _batch_of(store, key):
                return {}
            selected = queues.Selection(store, queue, chosen)
            count, checksum = selected.size()
            if checksum != seen:
                abort(
                    409,
                    f"The list has changed, and now holds {plural(count, 'fact')}. "
                    "Nothing was decided. Look at it again.",
                )
            if queue.name == "duplicates":
                decisions.add_same_as(store)
            if queue.names_tails:
                add_tails(store, f"SELECT tail_name AS name FROM ({selected.sql})")
            with decisions.in_hand(store, f"SELECT *, {truth} AS truth FROM ({selected.sql})"):
                decisions.decide(store, reviewer, key)
        return {"count": count}

    @app.post("/api/undo")
    def undo() -> dict[str, Any]:
        """The request `of`, or else every decision on a `fact`."""
        given = fields.body()
        key, reviewer = fields.field(given, "of", str, ""), _reviewer(given)
        with turns.take(write=True) as store:
            if not key:
                ids = decisions.ids_of_facts(store, {fields.fact_of(given): 0})
                with decisions.in_hand(store, ids):
                    decisions.undo_in_hand(store, reviewer)
            elif batch := _batch_of(store, key):
                decisions.undo_batch(store, batch, reviewer)
        return {}


def _reviewer(given: Mapping[str, Any]) -> str:
    return reviewer_or_default(fields.field(given, "by", str, ""))


def _batch_of(store: Store, key: str) -> int | None:
    return store.value(
        f"SELECT batch FROM kgsql_store.decisions WHERE request = {quote_text(key)} LIMIT 1"
    )


def _opposed_by(store: Store, fact: Fact, reviewer: str, accepted: bool) -> str | None:
    """Someone else whose standing decision says the opposite."""
    last = ask(
        store,
        "SELECT reviewer, truth > 0 FROM kgsql_store.decisions JOIN asked "
        "USING (head, relation, tail) WHERE undone_at IS NULL ORDER BY batch DESC LIMIT 1",
        [fact],
    )
    return next((who for who, said in last if who != reviewer and said != accepted), None)
