"""What is known of the entities of some facts, to show beside their reasons."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from kgsql.review.steps import Fact, Step
from kgsql.store.database import Store, quote_text, read_sql

NAMED = 4  # entities in a line
LINES = 20  # for an entity


class Line(NamedTuple):
    """An entity's facts of one relation. It is their head if `outward`, and else their tail."""

    entity: str
    relation: str
    outward: bool
    size: int
    others: list[str | None]

    def steps(self) -> list[Step]:
        return [Step("known", fact=Fact(self.entity, self.relation, o)) for o in self.others]


class Profiles:
    def __init__(self, store: Store, facts: Sequence[Fact]) -> None:
        self._lines: dict[str, list[Line]] = defaultdict(list)
        ends = quote_text(json.dumps([end for fact in facts for end in (fact.head, fact.tail)]))
        for row in store.rows(read_sql("review/profiles").format(names=ends, named=NAMED)):
            line, lines = Line(*row), self._lines[row[0]]
            # A relation that is stored both ways needs only one line.
            if line._replace(outward=True) not in lines:
                lines.append(line)

    def of(self, entity: str, relation: str) -> list[Line]:
        """The lines of the relation in question come first."""
        return sorted(self._lines[entity], key=lambda line: line.relation != relation)[:LINES]

    def steps(self, facts: Sequence[Fact]) -> list[Step]:
        """All that is shown for these facts, so that its labels can be looked up."""
        ends = {(end, fact.relation) for fact in facts for end in (fact.head, fact.tail) if end}
        return [step for end in ends for line in self.of(*end) for step in line.steps()]
