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

SCORER_COLOURS = {"embedding": "#e69f00", "rules": "#009e73", "joint": "#0b5cad"}
RELATIONS_DRAWN = 15
RULES_NAMED = 8
RULES_DRAWN = 100
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, in the reader's own fonts.
    "text.parse_math": False,  # A name may hold dollar signs.
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa4b0",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
}
_HALF_WIDTH, _FULL_WIDTH, _HEIGHT = 5.4, 11.2, 3.6  # inches

Drawing = Callable[[Axes, pl.DataFrame], None]


def to_svg(draw: Drawing, rows: pl.DataFrame, *, wide: bool = False) -> str | None:
    """An `<svg>` element, or None if there is nothing to draw."""
    if rows.is_empty():
        return None
    # Ids repeat between runs, not between charts.
    style: dict[Any, Any] = _STYLE | {"svg.hashsalt": draw.__name__}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the glyphs.
        figure = Figure((_FULL_WIDTH if wide else _HALF_WIDTH, _HEIGHT), layout="constrained")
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
    axes.plot([0, 1], [0, 1], color="#9aa4b0", linestyle="--", label="perfect")
    for (split,), bins in rows.sort("split", "bin").group_by("split", maintain_order=True):
        axes.plot(bins["probability"], bins["share_true"], marker="o", label=split)
    axes.set(xlabel="stated probability", ylabel="share that was true")
    axes.legend()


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
    """Rows: rule_id, rule, and the lists steps and weights; the rules to name come first."""
    for rank, rule in enumerate(rows.iter_rows(named=True)):
        if rank < RULES_NAMED:
            label = f"{rule['rule_id']}: {shorten(rule['rule'], 64)}"
            axes.plot(rule["steps"], rule["weights"], marker=".", label=label, zorder=3)
        else:
            axes.plot(rule["steps"], rule["weights"], color="#c9d0d8", linewidth=0.7)
    axes.set_ylabel("weight")
    _count_along(axes, "M-step")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=9)


def _count_along(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
