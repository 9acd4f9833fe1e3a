"""The fields of a request, checked."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeVar

from flask import abort, request

from kgsql.logic.tree import MAX_NAME_LENGTH
from kgsql.review.cards import Card
from kgsql.review.queues import QUEUES, Filter, Queue
from kgsql.review.steps import Fact

T = TypeVar("T")


def body() -> Mapping[str, Any]:
    given = request.get_json()
    return given if isinstance(given, dict) else abort(400, "Send a JSON object.")


def field(given: Mapping[str, Any], name: str, kind: type[T], default: T | None = None) -> T:
    value = given.get(name, default)
    if not isinstance(value, kind):
        abort(400, f"The request needs `{name}`, as a {kind.__name__}.")
    if isinstance(value, str):
        _check_text(value)
    return value


def fact_of(given: Mapping[str, Any]) -> Fact:
    return as_fact(given.get("fact"))


def as_fact(given: object) -> Fact:
    match given:
        case [str(head), str(relation), str() | None as tail]:
            for name in (head, relation, tail or ""):
                _check_text(name)
            return Fact(head, relation, tail)
    return abort(400, "A fact is given as [head, relation, tail].")


def card_of(claim: object) -> Card:
    """The inverse of `Card.claim`."""
    if not isinstance(claim, dict):
        abort(400, "A card is given as a JSON object.")
    kinds: dict[str, Any] = {"known": bool, "chance": Real, "accepted": bool}
    kinds |= {"replacement": str, "given_reason": str}
    given = {name: field(claim, name, kind) for name, kind in kinds.items() if name in claim}
    return Card(fact_of(claim), **given)


def queue_named(name: str) -> Queue:
    return QUEUES.get(name) or abort(404, f"The queues are {', '.join(QUEUES)}.")


def filter_of(given: Mapping[str, Any]) -> Filter:
    """The page gives the range in percent."""
    least, most = (_number(given, name) for name in ("least", "most"))
    return Filter(
        field(given, "relation", str, ""),
        field(given, "entity", str, ""),
        None if least is None else least / 100,
        None if most is None else most / 100,
    )


def _number(given: Mapping[str, Any], name: str) -> float | None:
    text = field(given, name, str, "")
    try:
        value = float(text) if text else None
    except ValueError:
        value = math.nan
    if value is not None and not 0 <= value < 1e12:
        abort(400, f"`{name}` is a number of 0 or more.")
    return value


def _check_text(text: str) -> None:
    if len(text) > MAX_NAME_LENGTH or "\0" in text or text.encode(errors="ignore").decode() != text:
        abort(400, f"A name is text of up to {MAX_NAME_LENGTH:,} characters.")
