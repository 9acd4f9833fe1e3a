"""Whether a file's labels are for entities or for relations, where both are numbered."""

import re

from kgsql.errors import KgsqlError
from kgsql.sources.options import ReadOptions
from kgsql.sources.rows import Rows
from kgsql.store.database import Store, read_sql

_HINTS = {
    "relations": r"(?i)(?<![a-z])(rels?|relations?|predicates?)(?![a-z])",
    "entities": r"(?i)(?<![a-z])(ents?|entity|entities|nodes?)(?![a-z])",
}


def labels_for(store: Store, rows: Rows, options: ReadOptions) -> str:
    """`entities`, `relations` or `any`. Entity 0 and relation 0 are two things with one name."""
    if options.labels_for or not options.labels:
        return options.labels_for or "any"
    counts = store.rows(read_sql("sources/labelled_names").format(labels=rows.labels_sql))
    names, numbered, entities, relations, relabelled, all_entities, all_relations = counts[0]
    if not numbered:
        return "any"
    words = " ".join([re.split(r"[/\\]", rows.place)[-1], *(rows.cells.header or ())])
    hinted = [kind for kind, hint in _HINTS.items() if re.search(hint, words)]
    if len(hinted) == 1:
        return hinted[0]
    if relations > entities or names == relations == all_relations < all_entities:
        return "relations"
    if entities > 2 * relations or entities == all_entities > relations:
        return "entities"
    if not (entities or relabelled):
        return "any"
    raise KgsqlError(
        f"{rows.place}: these numbers could name entities or relations.\n"
        "Pass --labels-for entities or --labels-for relations."
    )
