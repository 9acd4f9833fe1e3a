"""How good the model is, in words."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from kgsql.review.pages import percent, plural

FEW_QUESTIONS = 100
NEAR_CERTAIN = 0.9


def quality_in_words(
    metrics: pl.DataFrame, bins: pl.DataFrame, relations: list[dict[str, Any]], split: str
) -> list[str]:
    """`metrics` and `bins` are the split's rows of the views `metrics` and `calibration`."""
    overall = metrics.filter(pl.col("relation").is_null(), scorer="joint")
    figures = dict(overall.select("metric", "value").iter_rows())
    if "hits@1" not in figures:
        return []
    questions = overall.filter(metric="hits@1")["queries"].max()
    assert isinstance(questions, int)
    sentences = [
        f"kgsql was asked {plural(questions, 'question')} whose answers had been hidden from it. "
        f"Its first answer was right {percent(figures['hits@1'])} of the time, and the right "
        f"answer was among its first ten {percent(figures['hits@10'])} of the time."
    ]
    if questions < FEW_QUESTIONS:
        sentences.append("That is few questions, so take the figures as rough.")
    if split == "valid":
        sentences.append("It was also tuned on those questions, so new ones may go a little worse.")
    return sentences + _best_and_worst(relations) + _near_certain(bins)


def _best_and_worst(relations: list[dict[str, Any]]) -> list[str]:
    measured = [r for r in relations if (r["queries"] or 0) >= 20 and r["first"] is not None]
    if len(measured) < 2:
        return []

    def described(relation: Mapping[str, Any]) -> str:
        return f"{relation['label'] or relation['name']} ({percent(relation['first'])} right)"

    worst, *_, best = sorted(measured, key=lambda relation: relation["first"])
    return [f"It does best on {described(best)} and worst on {described(worst)}."]


def _near_certain(bins: pl.DataFrame) -> list[str]:
    top = bins.filter(pl.col("probability") >= NEAR_CERTAIN)
    facts = int(top["held_out"].sum())
    if not facts:
        return []
    share = float((top["share_true"] * top["facts"]).sum()) / float(top["facts"].sum())
    return [
        f"Of the facts that it rated at {percent(NEAR_CERTAIN)} or more, about "
        f"{min(share, 0.99):.0%} were true. "
        f"That is an estimate, from {plural(facts, 'hidden fact')}."
    ]


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share that was seen among `count` cases."""
    share, spread = min(share, 1), 1.96**2 / max(count, 1)
    middle = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return max(0, middle - half), min(1, middle + half)
