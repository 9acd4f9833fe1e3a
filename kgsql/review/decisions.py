"""Accepting and rejecting facts, and taking that back. The caller holds the transaction."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from kgsql.errors import KgsqlError
from kgsql.logic.prefixes import SAME_AS
from kgsql.review.steps import Fact
from kgsql.store import decisions
from kgsql.store.database import Store, quote_text, read_sql
from kgsql.store.facts import resolve_decided
from kgsql.store.ids import intern_relations
from kgsql.store.names import full_names, resolve_entity, resolve_relation

if TYPE_CHECKING:
    import polars as pl

# Holds the facts in hand, as ids, with the truth that each is given.
DECIDED = "kgsql_decided"
IN_HAND = f"(head, relation, tail) IN (SELECT (head, relation, tail) FROM {DECIDED})"


@contextmanager
def in_hand(store: Store, select: str) -> Iterator[int]:
    """Fill `kgsql_decided` from a SELECT of head, relation, tail and truth. Yields its size."""
    size = store.value(
        f"CREATE OR REPLACE TEMP TABLE {DECIDED} AS "
        f"SELECT DISTINCT COLUMNS('^(head|relation|tail)$')::INTEGER, truth FROM ({select})"
    )
    yield size
    store.run(f"DROP TABLE {DECIDED}")  # After an error, the rollback drops it.


def decide(store: Store, reviewer: str, request: str | None = None) -> int:
    """Decide the facts in hand, and return the batch."""
    batch = decisions.log_decisions(store, f"FROM {DECIDED}", reviewer, request)
    _settle(store, undoing=False)
    return batch


def undo_in_hand(store: Store, reviewer: str) -> None:
    """Take back every decision on the facts in hand."""
    decisions.log_undo(store, IN_HAND, reviewer)
    _settle(store, undoing=True)


def undo_batch(store: Store, batch: int, reviewer: str) -> None:
    """Take back one batch. A decision that it had replaced stands again."""
    which = f"batch = {batch:d}"
    with in_hand(store, f"FROM kgsql_store.decisions WHERE {which}"):
        decisions.log_undo(store, which, reviewer)
        _settle(store, undoing=True)


def _settle(store: Store, undoing: bool) -> None:
    """The first two entities that are joined bring the rules of equality with them."""
    joins = store.rows(
        f"FROM kgsql_store.relations WHERE name = '{SAME_AS}' "
        f"AND id IN (SELECT relation FROM {DECIDED})"
    )
    if not joins:
        resolve_decided(store, IN_HAND, may_be_held_out=undoing)
        return
    from kgsql.rules.ontology.upkeep import accepted_synonyms, follow_axioms

    had_synonyms = accepted_synonyms(store)
    resolve_decided(store, IN_HAND, may_be_held_out=undoing)
    if accepted_synonyms(store) != had_synonyms:
        follow_axioms(store)


def last_batch(store: Store, reviewer: str) -> int | None:
    return store.value(
        "SELECT max(batch) FROM kgsql_store.decisions "
        f"WHERE undone_at IS NULL AND reviewer = {quote_text(reviewer)}"
    )


def add_same_as(store: Store) -> None:
    """Any graph may use this relation, to join two entities."""
    intern_relations(store, f"SELECT '{SAME_AS}' AS name, 2 AS arity")


def ids_of_facts(store: Store, truths: Mapping[Fact, float]) -> str:
    """A SELECT for `in_hand`, from exact names."""
    facts = list(truths)
    if any(fact.relation == SAME_AS for fact in facts):
        add_same_as(store)
    asked = read_sql("review/facts").replace("$facts", quote_text(json.dumps(facts)))
    rows = store.rows(
        f"{asked} SELECT head, relation, tail FROM asked JOIN kgsql_store.relations AS r "
        "ON r.id = relation AND (r.arity = 1) = (tail = 0) ORDER BY position"
    )
    if len(rows) != len(facts):
        raise KgsqlError("The graph lacks a name of this fact. Reload the page.")
    values = ", ".join(str((*row, float(t))) for row, t in zip(rows, truths.values(), strict=True))
    return f"FROM (VALUES {values}) AS given(head, relation, tail, truth)"


@contextmanager
def rows_in_hand(store: Store, rows: pl.DataFrame) -> Iterator[int]:
    """The same as `in_hand` for rows that have names or labels. One that is no fact refuses all."""
    found = read_sql("decisions/named_rows")
    rows = _spelt_out(store, rows, found)
    with store.using(kgsql_named=rows.with_row_index("line", 1)):
        if wrong := store.rows(f"SELECT line, count(*) OVER () FROM ({found}) WHERE NOT fits"
                               " ORDER BY line LIMIT 1"):  # fmt: skip
            ((line, count),) = wrong
            cause = _why_no_fact(store, *rows.row(line - 1)[:3])
            if len(rows) == 1:
                raise KgsqlError(cause)
            others = f" ({count - 1:,} more rows do not fit either)" if count > 1 else ""
            raise KgsqlError(f"Row {line:,}{others}: {cause}\nNothing was decided.")
        with in_hand(store, found) as size:
            yield size


def _spelt_out(store: Store, rows: pl.DataFrame, found: str) -> pl.DataFrame:
    """Prefixed and local names in full. Only a name that is no name or label may be one."""
    with store.using(kgsql_named=rows.with_row_index("line", 1)):
        unfound = store.frame(
            "SELECT if(f.head IS NULL, n.head, NULL) AS head, "
            "if(f.relation IS NULL, n.relation, NULL) AS relation, "
            "if(f.tail IS NULL, n.tail, NULL) AS tail "
            f"FROM ({found}) AS f JOIN kgsql_named AS n USING (line) WHERE NOT fits"
        )
    if joins := {"sameAs", "owl:sameAs", SAME_AS} & set(unfound["relation"]):
        add_same_as(store)
        rows = rows.with_columns(rows["relation"].replace(dict.fromkeys(joins, SAME_AS)))
    tables = {"head": "entities", "relation": "relations", "tail": "entities"}
    return rows.with_columns(
        rows[part].replace(full_names(store, table, set(unfound[part].drop_nulls())))
        for part, table in tables.items()
    )


def _why_no_fact(store: Store, head: str | None, relation: str | None, tail: str | None) -> str:
    if head is None or relation is None:
        return f"It has no {'head' if head is None else 'relation'}."
    try:
        relation = resolve_relation(store, relation)
        for name in (head, tail):
            if name is not None:
                resolve_entity(store, name)
    except KgsqlError as error:
        return str(error)
    remedy = "needs a tail. Name one" if tail is None else "has no tail. Leave the tail out"
    return f"A fact of '{relation}' {remedy}."
