"""Facts and reasons as sentences, for people who read neither rules nor SQL."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from kgsql.review.steps import Fact, Step, names_in
from kgsql.store.database import Store, quote_text, read_sql

_IRI = re.compile(r"(?:https?://|urn:)\S*[/#:]([^/#:\s]+)/?")
_LITERAL = re.compile(r'"(.*)"(?:@[\w-]+|\^\^<[^"]*>)?', re.DOTALL)
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[^\sA-Z_]+|[A-Z]")
_PREPOSITIONS = set("about after as at before by for from in into of on to under with".split())  # noqa: SIM905
_ACTIVE_VERBS = set("acted are can did died does had has have is lived may was worked".split())  # noqa: SIM905
_NOUN_ENDINGS = ("ss", "us", "is", "ies", "ics", "alias")
# What stands before a premise that is not simply known.
_HEDGES = {
    "derived": "it seems that ",
    "inferred": "it seems that ",
    "unlikely": "it is unlikely that ",
    "missing": "it may be that ",
    "false": "it is false that ",
}


def short_name(name: str) -> str:
    """The last part of an IRI, or the text of a literal. Any other name stays as it is."""
    if literal := _LITERAL.fullmatch(name):
        return "\u201c" + re.sub(r'\\(["\\])', r"\1", literal[1]) + "\u201d"
    iri = _IRI.fullmatch(name)
    return unquote(iri[1]).replace("_", " ") if iri else name


@functools.lru_cache(4096)
def verb(relation: str, *, unary: bool = False) -> str:
    """A relation's name or label as the words after its head: `bornIn` gives "is born in"."""
    # In `Track.GenreId` and `/film/film/genre`, the last part says what the tail is.
    last = relation if " " in relation else re.split(r"[./:]", relation.rstrip("./:"))[-1]
    words = last.split() if " " in last else _words_of(last)
    if not words:
        return relation
    first, phrase = words[0].lower(), " ".join(words)
    ends_in_preposition = words[-1].lower() in _PREPOSITIONS
    inflected = first.endswith("s") and not first.endswith(_NOUN_ENDINGS)
    if first in _ACTIVE_VERBS or (inflected and (len(words) == 1 or ends_in_preposition)):
        return phrase
    if unary or ends_in_preposition:
        return f"is {phrase}"
    return phrase if len(words) == 1 and first.endswith("ed") else f"has {phrase}"


def _words_of(name: str) -> list[str]:
    """In lower case, except for an abbreviation in a name that is not all capitals."""
    words = _WORD.findall(name.lower() if name.isupper() else name)
    return [word if len(word) > 1 and word.isupper() else word.lower() for word in words]


class TrackRecord(NamedTuple):
    origin: str
    support: int | None
    cases: int | None


@dataclass(frozen=True)
class Phrasebook:
    """What it takes to put some steps into words."""

    labels: Mapping[str, str] = field(default_factory=dict)
    records: Mapping[int, TrackRecord] = field(default_factory=dict)

    @classmethod
    def for_steps(cls, store: Store, steps: Sequence[Step]) -> Phrasebook:
        cited = {step.rule_id for root in steps for step in root.walk()} - {None}
        rows = store.rows(
            "SELECT rule_id, origin, support, body_size FROM kgsql_store.rules WHERE rule_id "
            f"IN (SELECT unnest(from_json({quote_text(json.dumps(list(cited)))}, '[\"INTEGER\"]')))"
        )
        names = quote_text(json.dumps(list(names_in(steps))))
        shown = dict(store.rows(read_sql("review/shown_names").replace("$names", names)))
        return cls(shown, {row[0]: TrackRecord(*row[1:]) for row in rows})

    def name(self, name: str) -> str:
        return self.labels.get(name) or short_name(name)

    def spellings(self, names: Iterable[str | None]) -> list[str]:
        """Each name as it is stored and as it is shown."""
        return list(dict.fromkeys(s for name in names if name for s in (name, self.name(name))))

    def verb(self, relation: str, *, unary: bool = False) -> str:
        return verb(self.name(relation), unary=unary)

    def clause(self, fact: Fact) -> str:
        head, relation, tail = fact
        words = f"{self.name(head)} {self.verb(relation, unary=tail is None)}"
        return words if tail is None else f"{words} {self.name(tail)}"

    def hedge(self, step: Step) -> str:
        return "it follows that " if step.note == "certain" else _HEDGES.get(step.kind, "")

    def is_constraint(self, step: Step) -> bool:
        return step.kind == "false" or bool(re.match(r"[^(]*:-", step.rule or ""))

    def opening(self, step: Step) -> str:
        """The words before the premises of a rule instance."""
        return "It cannot be that" if self.is_constraint(step) else "Because"

    def track_record(self, step: Step) -> str:
        """How far the step's rule can be trusted."""
        record = self.records.get(step.rule_id or 0)
        if not record or self.is_constraint(step):
            return ""
        if not (record.support and record.cases):
            return "This is a rule that kgsql was given."
        subject = "This pattern" if record.origin == "mined" else "This given rule"
        return f"{subject} is known to hold in {record.support:,} of {record.cases:,} cases."

    def reason(self, step: Step) -> str:
        """A rule instance, or a better fit, as plain text."""
        if step.fact:
            because = "".join(f" {self.reason(child)}" for child in step.children[:1])
            return f"A better fit: {self.clause(step.fact)}.{because}"
        premises = [
            self.hedge(child) + self.clause(child.fact) if child.fact else child.note
            for child in step.children
        ]
        if not premises:
            return step.note
        return f"{self.opening(step)} {', and '.join(premises)}. {self.track_record(step)}".strip()
