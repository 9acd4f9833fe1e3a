"""The report: one HTML page that needs no other file and no network."""

from __future__ import annotations

from typing import Any

import polars as pl

from kgsql import __version__
from kgsql.logic.parser import parse_rule
from kgsql.review import charts
from kgsql.review.audit import violations
from kgsql.review.cards import Card, add_reasons, as_objections
from kgsql.review.pages import render
from kgsql.review.quality import quality_in_words
from kgsql.review.sentences import Phrasebook
from kgsql.review.steps import Fact, Step
from kgsql.store.database import Store, read_sql
from kgsql.store.stages import states

RULES_LISTED = 500  # And every rule that a reason cites, or that has a weight.
SUSPECT_FROM = 0.5
_LAST_RUN = "run_id = (SELECT max(run_id) FROM kgsql.runs)"


def render_report(store: Store, title: str, top: int) -> str:
    """The page, with the `top` likeliest inferred facts and the `top` most suspect known ones."""
    inferred, suspects = _inferred(store, top), _suspects(store, top)
    add_reasons(store, inferred + suspects)
    broken = as_objections(violations(store, top))
    steps = [card.step() for card in inferred + suspects] + broken
    rules = _rules(store, {s.rule_id for root in steps for s in root.walk() if s.rule_id})
    metrics = store.frame(f"FROM kgsql.metrics WHERE {_LAST_RUN}")
    split = "test" if "test" in metrics["split"] else "valid"
    metrics = metrics.filter(split=split)
    bins = store.frame(f"FROM kgsql.calibration WHERE {_LAST_RUN}")
    relations = store.frame(read_sql("review/relations"), split=split).to_dicts()
    return render(
        "report.html",
        title=title,
        version=__version__,
        stale=states(store)["infer"] == "stale",
        counts=store.frame(read_sql("review/counts"), suspect=SUSPECT_FROM).row(0, named=True),
        split=split,
        quality=quality_in_words(metrics, bins.filter(split=split), relations, split),
        accuracy=_accuracy(store),
        relations=relations,
        charts=_charts(store, metrics, bins, rules),
        inferred=inferred,
        suspects=suspects,
        suspect_from=SUSPECT_FROM,
        violations=broken,
        rules=rules,
        words=Phrasebook.for_steps(store, steps + [rule["step"] for rule in rules]),
    )


def _inferred(store: Store, top: int) -> list[Card]:
    rows = store.rows(
        "SELECT head, relation, tail, probability, calibrated FROM kgsql.inferred_facts "
        f"ORDER BY probability DESC, head, relation, tail LIMIT {top:d}"
    )
    return [Card(Fact(*row[:3]), chance=row[3], calibrated=row[4]) for row in rows]


def _suspects(store: Store, top: int) -> list[Card]:
    rows = store.frame(
        f"FROM kgsql.suspect_facts WHERE suspicion >= {SUSPECT_FROM} "
        f"ORDER BY suspicion DESC, head, relation, tail LIMIT {top:d}"
    )
    return [
        Card(
            Fact(row["head"], row["relation"], row["tail"]),
            known=True,
            chance=row["suspicion"],
            source=row["source"],
            replacement=row["suggested_tail"],
            replacement_chance=row["suggested_probability"],
        )
        for row in rows.iter_rows(named=True)
    ]


def _rules(store: Store, cited: set[int]) -> list[dict[str, Any]]:
    rows = store.frame(read_sql("review/rules"), top=RULES_LISTED, cited=sorted(cited))
    return [
        row
        | {
            "step": Step("rule", rule=row["rule"]),
            "concludes": sorted({atom.relation for atom in parse_rule(row["rule"]).conclusions}),
            "line": charts.sparkline(row["weights"] or []),
        }
        for row in rows.iter_rows(named=True)
    ]


def _accuracy(store: Store) -> pl.DataFrame:
    """One row for each split and scorer, and a column for each metric."""
    overall = store.frame(read_sql("evaluation/latest_metrics").format(by_relation=False))
    overall = overall.filter(~pl.col("metric").str.contains("^(head|tail)_"))
    return overall.pivot("metric", index=["split", "scorer"], values="value")


def _charts(
    store: Store, metrics: pl.DataFrame, bins: pl.DataFrame, rules: list[dict[str, Any]]
) -> dict[str, str | None]:
    by_relation = metrics.filter(pl.col("relation").is_not_null(), metric="mrr").with_columns(
        shown=pl.coalesce("relation_label", "relation")
    )
    epochs = store.frame(f"FROM kgsql.epochs WHERE {_LAST_RUN} ORDER BY epoch")
    weights = pl.DataFrame(
        [(rule["rule_id"], rule["steps"], rule["weights"]) for rule in rules if rule["weights"]],
        {"rule_id": pl.Int64, "steps": pl.List(pl.Int64), "weights": pl.List(pl.Float64)},
        orient="row",
    )
    return {
        "relations": charts.to_svg(charts.accuracy_by_relation, by_relation),
        "calibration": charts.to_svg(charts.calibration, bins),
        "losses": charts.to_svg(charts.losses, epochs),
        "validation": charts.to_svg(charts.validation, epochs.drop_nulls("valid_mrr")),
        "weights": charts.to_svg(charts.rule_weights, weights),
    }
