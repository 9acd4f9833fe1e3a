"""How names, facts and numbers are written for people."""

import json
import re
from collections.abc import Mapping
from itertools import combinations

from kgsql.progress import printable

# In a printed rule: a quoted name, a relation, or a bare constant. Variables do not match.
_NAME_IN_RULE = re.compile(r'"(?:\\.|[^"\\])*"|\b\w+(?=\()|\b(?![A-Z_])\w+(?=[,) ]|\.$)')
_VARIABLE = re.compile(r"\b[A-Z]\w*")
_UNEQUAL_VARIABLES = re.compile(r"(?:, [A-Z]\w* != [A-Z]\w*){3,}\.$")


def one_line(text: str) -> str:
    """A user's text, which can neither steer a terminal nor start a line of its own."""
    if text.isprintable():
        return text
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def atom_text(head: str, relation: str, tail: str | None) -> str:
    return f"{relation}({head})" if tail is None else f"{relation}({head}, {tail})"


def number_text(number: float) -> str:
    """Three decimals, unless that would show a small number as 0 or a huge one in full."""
    return f"{number:.3f}" if number == 0 or 0.0005 <= abs(number) < 1e15 else f"{number:.1e}"


def names_in_rule(rule: str) -> list[str]:
    return [_unquoted(token) for token in _NAME_IN_RULE.findall(rule)]


def labelled_rule(rule: str, labels: Mapping[str, str]) -> str:
    """The printed rule with display names, for reading only."""
    brief = _without_every_inequality(rule)
    return _NAME_IN_RULE.sub(lambda token: labels.get(_unquoted(token[0]), token[0]), brief) + (
        "" if brief == rule else " % all different"
    )


def _without_every_inequality(rule: str) -> str:
    """A path rule sets every two variables apart, which takes more room than its premises."""
    ending = _UNEQUAL_VARIABLES.search(rule)
    if not ending:
        return rule
    rest = rule[: ending.start()]
    variables = set(_VARIABLE.findall(_NAME_IN_RULE.sub("", rest)))
    apart = {frozenset(_VARIABLE.findall(pair)) for pair in ending[0].split(",")[1:]}
    return f"{rest}." if apart == set(map(frozenset, combinations(variables, 2))) else rule


def _unquoted(token: str) -> str:
    return str(json.loads(token)) if token.startswith('"') else token
