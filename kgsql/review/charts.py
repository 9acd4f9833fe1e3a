"""The report's charts, as SVG."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kgsql.logic.text import shorten
from kgsql.review.quality import wilson_interval

SCORER_COLOURS = {"embedding": "#e69f00", "rules": "#009e73", "joint": "#0b5cad"}
RELATIONS_DRAWN = 15
RULES_NAMED = 8
RULES_DRAWN = 100
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, in the reader's own fonts.
    "text.parse_math": False,  # A name may hold dollar signs.
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa4b0",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
}
_SIZE = 5.0, 3.6  # Inches. The text can still be read when a phone shrinks it.
_SPARKLINE = 60, 16  # pixels

Drawing = Callable[[Axes, pl.DataFrame], None]


def to_svg(draw: Drawing, rows: pl.DataFrame) -> str | None:
    """An `<svg>` element, or None if there is nothing to draw."""
    if rows.is_empty():
        return None
    # Ids repeat between runs, not between charts.
    style: dict[Any, Any] = _STYLE | {"svg.hashsalt": draw.__name__}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the glyphs.
        figure = Figure(_SIZE, layout="constrained")
        draw(figure.add_subplot(), rows)
        document = io.StringIO()
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(document, format="svg", metadata=metadata)
    svg = document.getvalue()
    return svg[svg.index("<svg") :]


def accuracy_by_relation(axes: Axes, rows: pl.DataFrame) -> None:
    """Rows: relation, shown (its display name), scorer, value and queries."""
    relations = (
        rows.sort("queries", "relation", descending=[True, False])
        .unique("relation", maintain_order=True)
        .head(RELATIONS_DRAWN)
        .select("relation", "shown")
        .with_row_index("y")
    )
    for scorer, colour in SCORER_COLOURS.items():
        scored = rows.filter(scorer=scorer).join(relations, on="relation")
        if scorer == "joint":
            axes.barh(scored["y"], scored["value"], 0.6, color=colour, label=scorer, alpha=0.85)
        elif scored.height:
            axes.scatter(scored["value"], scored["y"], c=colour, ec="white", label=scorer, zorder=3)
    axes.set_yticks(relations["y"], [shorten(name, 26) for name in relations["shown"]])
    axes.set(xlim=(0, 1.02), xlabel="filtered MRR")
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))


def calibration(axes: Axes, rows: pl.DataFrame) -> None:
    """Each point with the number of facts that it rests on, and the interval that leaves."""
    axes.plot([0, 1], [0, 1], color="#9aa4b0", linestyle="--", label="perfect")
    for (split,), bins in rows.sort("split", "bin").group_by("split", maintain_order=True):
        (points,) = axes.plot(bins["probability"], bins["share_true"], "o", label=split)
        for stated, share, facts in bins.select(
            "probability", "share_true", "held_out"
        ).iter_rows():
            low, high = wilson_interval(share, facts)
            axes.vlines(stated, low, high, color=points.get_color(), alpha=0.4)
            count = f"{facts:,}" if facts < 10_000 else f"{facts // 1000:,}k"
            axes.text(stated, high + 0.02, count, ha="center", size=9, color=points.get_color())
    axes.set(xlabel="stated probability", ylabel="estimated share true", ylim=(-0.04, 1.1))
    axes.legend(loc="lower right")


def losses(axes: Axes, rows: pl.DataFrame) -> None:
    axes.plot(rows["epoch"], rows["data_loss"], color=SCORER_COLOURS["embedding"])
    axes.set_ylabel("data loss", color=SCORER_COLOURS["embedding"])
    _count_along(axes, "epoch")
    if (rows["energy"].fill_null(0) > 0).any():
        right = axes.twinx()
        right.plot(rows["epoch"], rows["energy"], color=SCORER_COLOURS["rules"])
        right.set_ylabel("energy of the rules", color=SCORER_COLOURS["rules"])
        right.grid(visible=False)


def validation(axes: Axes, rows: pl.DataFrame) -> None:
    axes.plot(rows["epoch"], rows["valid_mrr"], marker=".", color=SCORER_COLOURS["joint"])
    axes.set_ylabel("MRR on valid")
    _count_along(axes, "epoch")


def rule_weights(axes: Axes, rows: pl.DataFrame) -> None:
    """Rows: rule_id, and the lists steps and weights. Those that moved most are named."""
    moved = pl.col("weights").list.max() - pl.col("weights").list.min()
    drawn = rows.sort(-moved, "rule_id").head(RULES_DRAWN)
    for rank, (rule_id, steps, weights) in enumerate(drawn.iter_rows()):
        if rank < RULES_NAMED:
            axes.plot(steps, weights, marker=".", label=f"rule {rule_id}", zorder=3)
        else:
            axes.plot(steps, weights, color="#c9d0d8", linewidth=0.7)
    axes.set_ylabel("weight")
    _count_along(axes, "M-step")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=9)


def sparkline(weights: list[float]) -> str:
    """The points of an SVG polyline. The scale starts at 0, so a small movement looks small."""
    if len(weights) < 2:
        return ""
    (width, height), highest = _SPARKLINE, max(1.0, *weights)
    return " ".join(
        f"{width * step / (len(weights) - 1):.0f},{height * (1 - weight / highest):.1f}"
        for step, weight in enumerate(weights)
    )


def _count_along(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
