"""Every closed rule of one or two premises."""

from collections.abc import Iterator

import polars as pl

from kgsql.compiler.engine import Engine
from kgsql.compiler.shapes import Shape, X, Y
from kgsql.graph.directions import is_backward, relation_of
from kgsql.logic.tree import Atom, Rule
from kgsql.rules.catalog import RuleBatch
from kgsql.settings import Settings
from kgsql.store.database import read_sql

# Lookups of an edge that the search for support may make before it samples the facts.
PROBES = 40_000_000
FACTS_BOUNDED = 500_000  # Beyond them, the bound that rules out weak chains is estimated.


def closed_candidates(
    engine: Engine, concluded: pl.DataFrame, facts: int, settings: Settings
) -> pl.DataFrame:
    """The rules that may meet the thresholds. `concluded` holds their relations' sizes."""
    limits = {"probes": PROBES, "stride": 1 + facts // FACTS_BOUNDED}
    with engine.using(kgsql_concluded=concluded):
        return engine.frame(
            read_sql("mining/closed_rules").format(**limits, **settings.of_stage("mine"))
        )


def by_shape(candidates: pl.DataFrame, max_body: int) -> Iterator[RuleBatch]:
    slots = candidates.select(
        "kind",
        r1="relation",
        r2=relation_of(pl.col("step_1")),
        r3=relation_of(pl.col("step_2")),
        inverse_1=is_backward(pl.col("step_1")),
        inverse_2=is_backward(pl.col("step_2")),
    )
    for (kind, *inverses), rules in slots.group_by("kind", "inverse_1", "inverse_2"):
        if kind == "parallel":
            ends = [(Y, X) if inverse else (X, Y) for inverse in inverses]
            shape = Shape(Rule((Atom("r1", X, Y),), (Atom("r2", *ends[0]), Atom("r3", *ends[1]))))
        else:
            shape = Shape.path(tuple(inverses[: 1 if kind == "single" else 2]), distinct=False)
        if len(shape.rule.premises) <= max_body:
            yield RuleBatch.from_slots(shape, rules.select(shape.slots))
