"""The queues of the review page. Each is a list of facts, which a file of `sql/queues/` selects.

That file gives the ids `head`, `relation` and `tail`, a `chance` and a `priority`, and any of the
other columns that `queues/page.sql` reads. So a new queue is one file, and one line here.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from kgsql.review.cards import Card
from kgsql.review.steps import Fact
from kgsql.store.database import Store, quote_text, read_sql
from kgsql.store.stages import fingerprint, load_settings

PAGE = 10
_ALIKE = ("\u201c\u201d\u201e\u2018\u2019\u02bc\u00f8\u0142\u0111\u0131", "\"\"\"'''oldi")


@dataclass(frozen=True)
class Queue:
    name: str
    title: str
    about: str
    needs: str = "FROM kgsql_store.inferred_facts"  # It is shown only if this gives a row.
    least: float = 0  # The lowest chance, unless the filter has its own.
    reorders: str | None = None  # A queue that has the same facts, and is quicker to count.
    names_tails: bool = False  # It gives a `tail_name`, which may have no id yet.


QUEUES = {
    queue.name: queue
    for queue in (
        Queue(
            "teaching",
            "Teach kgsql",
            "The inferred facts whose answers would correct the most others. Start here.",
            reorders="inferred",
        ),
        Queue("inferred", "Inferred", "Facts that the data lacks, likeliest first."),
        Queue(
            "suspects",
            "Suspect",
            "Facts in the data that look wrong, the worst first. Keep one if it is true.",
            "FROM kgsql_store.suspicions",
            least=0.2,
        ),
        Queue(
            "filled_cells",
            "Empty cells",
            "The value that kgsql would put in each empty cell, likeliest first.",
            "FROM kgsql_store.cell_answers",
        ),
        Queue(
            "suspect_cells",
            "Suspect cells",
            "Cells that look wrong, the worst first. Keep one if it is right as it stands.",
            "FROM kgsql_store.cell_suspicions",
            names_tails=True,
        ),
        Queue(
            "duplicates",
            "Duplicates",
            "Pairs that look like one thing. Accept a pair to join the two.",
            "FROM kgsql_store.duplicates",
        ),
        Queue(
            "violations",
            "Violations",
            "Facts in the data that cannot all be true. Reject the wrong one.",
            "FROM kgsql_store.rules WHERE regexp_matches(rule, '^[^(]*:-')",
        ),
        Queue("decided", "Decided", "Everyone's decisions, the latest first.", "SELECT 1"),
    )
}


@dataclass(frozen=True)
class Filter:
    relation: str = ""  # An exact name.
    entity: str = ""  # Part of a name or a label, at either end.
    least: float | None = None
    most: float | None = None


def queues_of(store: Store) -> list[Queue]:
    return [queue for queue in QUEUES.values() if store.rows(f"{queue.needs} LIMIT 1")]


class Selection:
    """The facts of a queue that pass a filter. It holds while the store is open."""

    def __init__(self, store: Store, queue: Queue, chosen: Filter) -> None:
        self._store = store
        parts = {"passing": _passing(store, queue, chosen), "settled": _settled(store)}
        self._ordered, self.sql = (
            f"FROM ({read_sql(f'queues/{name}')}) WHERE {{passing}}".format(**parts)
            for name in (queue.name, queue.reorders or queue.name)
        )

    def size(self) -> tuple[int, str]:
        """The number of facts, and a checksum that tells this list from another of that size."""
        ((count, checksum),) = self._store.rows(
            f"SELECT count(*), bit_xor(hash(head, relation, tail)) FROM ({self.sql})"
        )
        return count, str(checksum)

    def page(self, shown: Set[Fact] = frozenset(), size: int = PAGE) -> list[Card]:
        """The first cards that are not `shown` already."""
        start = read_sql("queues/page").format(items=self._ordered, limit=len(shown) + size)
        cards = (Card(Fact(*row[:3]), *row[3:]) for row in self._store.rows(start))
        return [card for card in cards if card.fact not in shown][:size]


def _passing(store: Store, queue: Queue, chosen: Filter) -> str:
    conditions = ["true"]
    if chosen.relation:
        relation = store.value(
            f"SELECT id FROM kgsql_store.relations WHERE name = {quote_text(chosen.relation)}"
        )
        conditions.append("false" if relation is None else f"relation = {relation}")
    if chosen.entity.strip():
        # Found once, because a queue is read twice: for its size and for its page.
        store.run(f"CREATE OR REPLACE TEMP TABLE kgsql_sought AS {entities_like(chosen.entity)}")
        conditions.append("(head IN (FROM kgsql_sought) OR tail IN (FROM kgsql_sought))")
    if least := queue.least if chosen.least is None else chosen.least:
        conditions.append(f"chance >= {least:.9f}")
    if chosen.most is not None:
        conditions.append(f"chance <= {chosen.most:.9f}")
    return " AND ".join(conditions)


def _settled(store: Store) -> str:
    """The facts that may also be inferred ones: only the reviewed, if nothing was loaded since."""
    inferred_from = store.value("SELECT fingerprint FROM kgsql_store.stages WHERE stage = 'infer'")
    unchanged = inferred_from == fingerprint(store, "infer", load_settings(store))
    return "split = 'train'" + " AND reviewed" * unchanged


def folded(text_sql: str) -> str:
    """Case, accents and the shape of quotes make no difference to a search."""
    alike, plain = map(quote_text, _ALIKE)
    simple = f"replace(translate(strip_accents(lower({text_sql})), {alike}, {plain}), 'ß', 'ss')"
    # Most names are ASCII, and need none of that work.
    return f"if(strlen({text_sql}) = length({text_sql}), lower({text_sql}), {simple})"


def entities_like(text: str) -> str:
    """A SELECT of the ids whose name or label holds the text. An IRI has `_` for a space."""
    typed = folded(quote_text(text.strip().strip('"\u201c\u201d')))

    def holds(column: str) -> str:
        found = f"contains({folded(column)}, {typed})"
        joined = f"contains({folded(column)}, replace({typed}, ' ', '_'))"
        return f"({found} OR {joined})" if " " in text.strip() else found

    return (
        f"SELECT id FROM kgsql_store.entities WHERE {holds('name')} UNION ALL "
        "SELECT id FROM kgsql_store.entities "
        f"WHERE name IN (SELECT name FROM kgsql_store.labels WHERE {holds('label')})"
    )
