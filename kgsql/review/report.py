"""The report: one HTML page that needs no other file and no network."""

from __future__ import annotations

from typing import Any

import jinja2
import polars as pl

from kgsql import __version__
from kgsql.review import REASONS_SHOWN, charts
from kgsql.review.audit import suspect_reasons, violations
from kgsql.review.reasons import labels_for, stored_reasons
from kgsql.review.steps import Fact, Kind, Step
from kgsql.review.wording import labelled_rule
from kgsql.store.database import Store, read_sql
from kgsql.store.stages import states

RULES_LISTED = 500
SUSPECT_FROM = 0.5
_LAST_RUN = "run_id = (SELECT max(run_id) FROM kgsql.runs)"


def render_report(store: Store, title: str, top: int) -> str:
    """The page, with the `top` likeliest inferred facts and the `top` most suspect known ones."""
    inferred, suspects = _inferred(store, top), _suspects(store, top)
    broken, rules = violations(store, top), _rules(store)
    labels = labels_for(store, [row["step"] for row in (*inferred, *suspects, *rules)] + broken)
    metrics = store.frame(f"FROM kgsql.metrics WHERE {_LAST_RUN}")
    split = "test" if "test" in metrics["split"] else "valid"
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("kgsql.review", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("report.html").render(
        title=title,
        version=__version__,
        stale=states(store)["infer"] == "stale",
        counts=store.frame(read_sql("review/counts")).row(0, named=True),
        split=split,
        accuracy=_accuracy(store),
        relations=store.frame(read_sql("review/relations"), split=split).to_dicts(),
        charts=_charts(store, metrics.filter(split=split)),
        inferred=inferred,
        suspects=suspects,
        suspect_from=SUSPECT_FROM,
        violations=broken,
        rules=rules,
        labels=labels,
    )


def _inferred(store: Store, top: int) -> list[dict[str, Any]]:
    rows = store.frame(
        "FROM kgsql.inferred_facts ORDER BY probability DESC, head, relation, tail LIMIT $top",
        top=top,
    )
    reasons = stored_reasons(store, _facts(rows), REASONS_SHOWN)
    return _with_steps(rows, reasons, "inferred")


def _suspects(store: Store, top: int) -> list[dict[str, Any]]:
    rows = store.frame(
        f"FROM kgsql.suspect_facts WHERE suspicion >= {SUSPECT_FROM} "
        "ORDER BY suspicion DESC, head, relation, tail LIMIT $top",
        top=top,
    )
    reasons = suspect_reasons(store, dict(zip(_facts(rows), rows["suggested_tail"], strict=True)))
    return _with_steps(rows, reasons, "known")


def _facts(rows: pl.DataFrame) -> list[Fact]:
    return [Fact(*row) for row in rows.select(Fact._fields).iter_rows()]


def _with_steps(
    rows: pl.DataFrame, reasons: dict[Fact, list[Step]], kind: Kind
) -> list[dict[str, Any]]:
    return [
        row | {"step": Step(kind, fact=fact, children=reasons[fact])}
        for row, fact in zip(rows.to_dicts(), _facts(rows), strict=True)
    ]


def _rules(store: Store) -> list[dict[str, Any]]:
    rows = store.frame(read_sql("review/rules"), top=RULES_LISTED).to_dicts()
    return [row | {"step": Step("rule", rule=row["rule"])} for row in rows]


def _accuracy(store: Store) -> pl.DataFrame:
    """One row for each split and scorer, and a column for each metric."""
    overall = store.frame(read_sql("evaluation/latest_metrics").format(by_relation=False))
    return overall.pivot("metric", index=["split", "scorer"], values="value")


def _charts(store: Store, metrics: pl.DataFrame) -> dict[str, str | None]:
    by_relation = metrics.filter(pl.col("relation").is_not_null(), metric="mrr").with_columns(
        shown=pl.coalesce("relation_label", "relation")
    )
    bins = store.frame(f"FROM kgsql.calibration WHERE {_LAST_RUN}")
    epochs = store.frame(f"FROM kgsql.epochs WHERE {_LAST_RUN} ORDER BY epoch")
    weights = store.frame(f"""
        SELECT
            rule_id, rule,
            list(w.step ORDER BY w.step) AS steps, list(w.weight ORDER BY w.step) AS weights
        FROM kgsql.rule_weights AS w JOIN kgsql.rules USING (rule_id)
        WHERE {_LAST_RUN}
        GROUP BY rule_id, rule
        ORDER BY max(w.weight) - min(w.weight) DESC, rule_id
        LIMIT {charts.RULES_DRAWN}
    """)
    labels = labels_for(store, [Step("rule", rule=rule) for rule in weights["rule"]])
    shown = pl.Series([labelled_rule(rule, labels) for rule in weights["rule"]], dtype=pl.String)
    return {
        "relations": charts.to_svg(charts.accuracy_by_relation, by_relation),
        "calibration": charts.to_svg(charts.calibration, bins),
        "losses": charts.to_svg(charts.losses, epochs),
        "validation": charts.to_svg(charts.validation, epochs.drop_nulls("valid_mrr")),
        "weights": charts.to_svg(charts.rule_weights, weights.with_columns(rule=shown), wide=True),
    }
