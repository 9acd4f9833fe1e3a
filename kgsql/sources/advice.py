"""What a load says about how it understood a source."""

import re
import unicodedata
from collections import defaultdict

from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.rows import Rows
from kgsql.store.database import Store, quote_text, read_sql

_SPELLINGS_OF_NULL = ("NULL", "null", "NA", "N/A", "\\N")
_ENDS = "(SELECT unnest([head, tail]) FROM {})"
# No-break spaces, curly quotes, dashes and full-width letters, with what a keyboard has for them.
_PLAIN = dict(zip("\xa0\u2018\u2019\u201c\u201d\u2013\u2014", " ''\"\"--", strict=True)) | {
    chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x7F)
}


def advise(store: Store, rows: Rows) -> None:
    if any(rows.unused) and not rows.cells.reviewed:
        unused = shorten(", ".join(filter(None, rows.unused)))
        log.info("%s: columns not used: %s.", rows.place, unused)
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
    _doubt_rounded_ids(store, name)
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
    alike = read_sql("sources/look_alike_names").format(
        typed=quote_text("".join(_PLAIN)), plain=quote_text("".join(_PLAIN.values()))
    )
    if not store.rows(f"FROM {alike} LIMIT 1"):
        return  # The usual case, which needs no pass over the facts.
    for count, names in store.rows(
        f"SELECT count(*) OVER (), list(name ORDER BY name DESC) AS names FROM {alike} "
        f"WHERE id IN {_ENDS.format('kgsql_store.assertions')} GROUP BY looks "
        f"HAVING count(*) > 1 AND bool_or(id IN {_ENDS.format('kgsql_new_facts')}) "
        "ORDER BY names LIMIT 1"
    ):
        one, other = (shorten(ascii(spelling), 200) for spelling in names[:2])
        log.warning(
            f"{name}: {one} and {other} look the same, but are two entities (such pairs: "
            f"{count:,}). If they are one, spell them alike and load again with --replace."
        )


def _doubt_rounded_ids(store: Store, name: str) -> None:
    """A spreadsheet shows a long id as 1.23457E+15, and saves it so."""
    rounded = (
        "SELECT name FROM kgsql_store.entities "
        r"WHERE contains(name, 'E+') AND regexp_matches(name, '(^|:)\d([.,]\d+)?E\+\d+$')"
    )
    if store.rows(f"{rounded} LIMIT 1") and (
        found := store.value(f"{rounded} AND id IN {_ENDS.format('kgsql_new_facts')} ORDER BY 1")
    ):
        log.warning(
            f"{name}: {shorten(found)} looks like an id that a spreadsheet has rounded. "
            "If so, format its column as text, save the file anew, and load it with --replace."
        )
