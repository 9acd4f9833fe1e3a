"""What a load says about how it understood a source."""

import re
import unicodedata
from collections import defaultdict

from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.rows import Rows
from kgsql.store.database import Store, quote_text, read_sql

_SPELLINGS_OF_NULL = ("NULL", "null", "NA", "N/A", "\\N")


def advise(store: Store, rows: Rows) -> None:
    if rows.unused and not rows.cells.reviewed:
        log.info("%s: columns not used: %s.", rows.place, shorten(", ".join(rows.unused)))
    for column in rows.typed[1:]:
        log.info("%s: %s(%s, %s)", rows.place, column.relation, rows.typed[0].type, column.type)
        cell, nulls = column.key_sql, ", ".join(map(quote_text, _SPELLINGS_OF_NULL))
        if null := store.value(
            f"SELECT {cell} FROM ({rows.cells.sql}) WHERE {cell} IN ({nulls}) LIMIT 1"
        ):
            log.warning(
                f"{rows.place}: {column.type}:{null} is now an entity. "
                f"If {null} means an empty cell, load again with --null '{null}'."
            )


def advise_on_staged(store: Store, name: str) -> None:
    """Call once the staged facts and labels are part of the source `name`."""
    overruled_facts = read_sql("sources/overruled_facts").format(name=quote_text(name))
    ((overruled, denier),) = store.rows(overruled_facts)
    if overruled:
        log.warning(
            f"{name}: {denier} gives {overruled:,} of these facts as false, and false overrides "
            "true. `kgsql sources drop` undoes a load."
        )
    _doubt_look_alikes(store, name)
    _doubt_relation_spellings(store, name)
    label = store.value(
        "SELECT min(name) FROM kgsql_new_labels HAVING NOT bool_or("
        "name IN (SELECT name FROM kgsql_store.entities WHERE id > 0) "
        "OR name IN (SELECT name FROM kgsql_store.relations))"
    )
    if label is not None and store.rows("FROM kgsql_store.assertions LIMIT 1"):
        log.warning(
            f"{name}: none of the labels is for a name in the graph; one is for {shorten(label)}. "
            "If the columns are the wrong ones, use --head-column and --label-column."
        )


def _doubt_relation_spellings(store: Store, name: str) -> None:
    spellings = defaultdict(list)
    for relation_id, relation in store.rows("SELECT id, name FROM kgsql_store.relations"):
        folded = re.sub(r"[\s_]|\.$", "", unicodedata.normalize("NFKC", relation)).casefold()
        spellings[folded].append((relation_id, relation))
    alike = [group for group in spellings.values() if len(group) > 1]
    if not alike:
        return
    stated, staged = (
        {relation for (relation,) in store.rows(f"SELECT DISTINCT relation FROM {table}")}
        for table in ("kgsql_store.assertions", "kgsql_new_facts")
    )
    for group in alike:
        used = {relation_id: shorten(text) for relation_id, text in group if relation_id in stated}
        if len(used) > 1 and staged & used.keys():
            log.warning(
                f"{name}: {' and '.join(map(repr, used.values()))} are different relations. "
                "If they are one, spell them alike and load again with --replace."
            )
            return


def _doubt_look_alikes(store: Store, name: str) -> None:
    pairs = read_sql("sources/look_alike_names")
    if not store.rows(f"FROM {pairs} LIMIT 1"):
        return  # The usual case, which needs no pass over the facts.
    stated, staged = (
        f"(SELECT unnest([head, tail]) FROM {table})"
        for table in ("kgsql_store.assertions", "kgsql_new_facts")
    )
    for count, *names in store.rows(
        f"SELECT count(*) OVER (), odd_name, plain_name FROM {pairs} "
        f"WHERE odd_id IN {stated} AND plain_id IN {stated} "
        f"AND (odd_id IN {staged} OR plain_id IN {staged}) ORDER BY odd_name LIMIT 1"
    ):
        odd, plain = (shorten(ascii(spelling), 200) for spelling in names)
        log.warning(
            f"{name}: {odd} and {plain} look the same, but are two entities (such pairs: "
            f"{count:,}). If they are one, spell them alike and load again with --replace."
        )
