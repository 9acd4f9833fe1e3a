"""An explanation as a tree of steps, and its forms as text, HTML and rows."""

from __future__ import annotations

import html
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kgsql.review.wording import atom_text, labelled_rule, names_in_rule, one_line

if TYPE_CHECKING:
    import polars as pl

# What a step says about its fact, or what it is if it has no fact.
Kind = Literal[
    "known", "false", "derived", "inferred", "unlikely", "missing", "rule", "heading", "remark"
]

ANY_ENTITY = "?"  # in a missing premise that any entity could complete
SCORES = ("probability", "embedding_score", "rule_score")


class Fact(NamedTuple):
    head: str
    relation: str
    tail: str | None


@dataclass
class Step:
    kind: Kind
    note: str = ""
    fact: Fact | None = None
    source: str | None = None
    rule_id: int | None = None
    rule: str | None = None
    children: list[Step] = field(default_factory=list)

    def walk(self) -> Iterator[Step]:
        yield self
        for child in self.children:
            yield from child.walk()

    def subject(self, labels: Mapping[str, str]) -> str:
        """The fact or rule, in display names. Empty in a heading or a remark."""
        if self.rule is not None:
            return labelled_rule(self.rule, labels)
        if self.fact is None:
            return ""
        head, relation, tail = self.fact
        return atom_text(
            labels.get(head, head), labels.get(relation, relation), tail and labels.get(tail, tail)
        )


def names_in(steps: Iterable[Step]) -> set[str]:
    """Every entity and relation that the trees mention."""
    return {
        name
        for root in steps
        for step in root.walk()
        for name in (*(step.fact or ()), *names_in_rule(step.rule or ""))
        if name is not None
    }


def tree_lines(steps: list[Step], labels: Mapping[str, str], indent: str = "") -> Iterator[str]:
    for step in steps:
        branch, trunk = ("└─ ", "   ") if step is steps[-1] else ("├─ ", "│  ")
        subject = step.subject(labels)
        yield indent + branch + one_line(f"{subject}  [{step.note}]" if subject else step.note)
        yield from tree_lines(step.children, labels, indent + trunk)


@dataclass(repr=False)
class Explanation:
    """Why a triple is likely, or why not. Print it, show it in a notebook, or call `to_frame`."""

    verdict: Step  # Its children are headings and remarks.
    labels: Mapping[str, str]
    probability: float | None = None
    embedding_score: float | None = None
    rule_score: float | None = None

    @property
    def status(self) -> str:
        """`known`, `false`, `inferred` or `unlikely`."""
        return self.verdict.kind

    def __repr__(self) -> str:
        shown, named = self.verdict.subject(self.labels), self.verdict.subject({})
        lines = [one_line(shown if shown == named else f"{shown} = {named}")]
        lines.append(one_line(self.verdict.note))
        for section in self.verdict.children:
            lines += ["", one_line(section.note), *tree_lines(section.children, self.labels)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def to_frame(self) -> pl.DataFrame:
        """One row for each step. The first is the verdict, and `parent` links the tree."""
        import polars as pl

        steps = list(self.verdict.walk())
        parents = {id(child): n for n, step in enumerate(steps, 1) for child in step.children}
        rows: list[dict[str, Any]] = [
            {"step": n, "parent": parents.get(id(step)), **vars(step)}
            | (step.fact._asdict() if step.fact else {})
            for n, step in enumerate(steps, 1)
        ]
        rows[0] |= {score: getattr(self, score) for score in SCORES}
        schema = (
            dict.fromkeys(("step", "parent"), int)
            | dict.fromkeys(("kind", *Fact._fields, "source"), str)
            | dict.fromkeys(SCORES, float)
            | {"rule_id": int, "rule": str, "note": str}
        )
        return pl.DataFrame(
            [[row.get(name) for name in schema] for row in rows], schema, orient="row"
        )
