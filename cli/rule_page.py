"""One rule, laid out for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from kgsql.review.wording import atom_text, labelled_rule, number_text, one_line

_VERDICTS = {
    "supported": "The known facts support it",
    "mixed": "The known facts are divided on it",
    "contradicted": "The known facts contradict it",
    "unconfirmed": "Few of its conclusions are known, and the rest may be wrong or missing",
    "untested": "The known facts do not test it",
}
_STATISTICS = ("body_size", "pca_body_size", "confidence", "pca_confidence", "head_coverage")
_SECTIONS = {"for": "For", "against": "Against", "new": "New conclusions"}


def rule_page(rule: Mapping[str, Any], labels: Mapping[str, str]) -> str:
    """`rule` is the row that `Workbench.show_rule` returns."""
    texts = dict.fromkeys([rule["rule"], labelled_rule(rule["rule"], labels)])
    lines = [
        click.style(f"Rule {rule['rule_id']} ({rule['origin']})", bold=True),
        *(f"  {one_line(text)}" for text in texts),
        "",
        _role(rule),
        f"{_VERDICTS[rule['verdict']]}: {rule['support']:,} for, {rule['against']:,} against"
        + (", estimated from a sample." if rule["sampled"] else "."),
        *_statistics(rule),
    ]
    for kind, title in _SECTIONS.items():
        if examples := [example for example in rule["examples"] if example["kind"] == kind]:
            lines += ["", click.style(title, bold=True)]
            lines += [one_line(line) for example in examples for line in _example(example, labels)]
    return "\n".join(lines)


def _role(rule: Mapping[str, Any]) -> str:
    if not rule["grounded"]:
        return "It is evidence: it scores candidates, is not grounded and has no weight."
    if rule["certain"]:
        return "It is certain: it always holds."
    kind = "which is fixed" if rule["fixed"] else "which training learns"
    return f"It is grounded. Its weight, {kind}, is {number_text(rule['weight'])}."


def _statistics(rule: Mapping[str, Any]) -> Iterator[str]:
    for name in _STATISTICS:
        if (value := rule[name]) is not None:
            text = f"{value:,}" if isinstance(value, int) else number_text(value)
            yield f"  {name:<16}{text:>11}"


def _example(example: Mapping[str, Any], labels: Mapping[str, str]) -> Iterator[str]:
    def atoms(part: str, separator: str = ", ") -> str:
        return separator.join(
            atom_text(*(labels.get(name, name) for name in atom.values())) for atom in example[part]
        )

    if not example["conclusions"]:
        yield f"  {atoms('premises')}"
        return
    yield f"  {atoms('conclusions', ' or ')}"
    yield f"      from {atoms('premises')}"
    if example["known_instead"]:
        yield f"      but the graph has {atoms('known_instead')}"
    elif example["kind"] == "against":
        yield "      but it is known to be false"
