"""The HTML templates, whose parts the report and the review page share."""

import functools
import json
from typing import Any

import jinja2


def percent(share: float) -> str:
    """Whole percents, except that only certainty is written as 0% or 100%."""
    if 0.995 <= share < 1:
        return ">99%"
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("kgsql.review"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "percent": percent,
        "plural": plural,
        "json": json.dumps,
        "thousands": lambda number: "" if number is None else f"{number:,}",
        "figure": lambda number: "" if number is None else f"{number:.3f}",
    }
    return templates


def render(template: str, /, **values: Any) -> str:
    return _templates().get_template(template).render(values)
