"""Counting the statistics of rules in SQL: exactly, or on a sample where a join is too large."""

import math
from collections.abc import Sequence

import polars as pl

from kgsql.compiler.engine import Engine
from kgsql.compiler.joins import indented, with_sql
from kgsql.compiler.orientation import both_ways_sql, orient
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import size_steps
from kgsql.compiler.statistics import statistics_sql
from kgsql.logic.tree import Rule, Variable
from kgsql.progress import track
from kgsql.rules.catalog import RuleBatch

COUNTS = ("support", "body_size", "head_body_size", "tail_body_size")
STATISTICS = (*COUNTS, "pca_body_size", "head_coverage", "sampled", "refuted")

MATCHES_FOR_A_RULE = 10_000_000
MATCHES_FOR_A_SHAPE = 60_000_000
STARTS_FOR_A_SHAPE = 30_000_000  # Facts that match the first premise, over all bodies.
MANY_BODIES = 20
SMALLEST_SAMPLE = 200
MATCHES_AT_ONCE = 5_000_000  # Bounds the memory that DISTINCT needs.


def relation_sizes(engine: Engine) -> pl.DataFrame:
    """The known `facts` of each `relation`, and their distinct `heads` and `tails`.

    `by_tail` says that the tail is the more functional end, from which the PCA counts.
    """
    return engine.frame(
        "SELECT relation, count(*) AS facts, count(DISTINCT head) AS heads, "
        "count(DISTINCT tail) AS tails FROM kgsql_store.known GROUP BY relation"
    ).with_columns(by_tail=pl.col("tails") > pl.col("heads"))


def with_ratios(batch: RuleBatch, sizes: pl.DataFrame) -> RuleBatch:
    """Add the statistics that follow from the counts and the size of the relation concluded."""
    concluded = pl.col("relations").list.first().alias("relation")
    rules = batch.rules.with_columns(concluded).join(
        sizes, "relation", "left", maintain_order="left"
    )
    by_tail = pl.col("by_tail")
    for atom in batch.shape.rule.conclusions[:1]:
        if isinstance(atom.head, Variable) != isinstance(atom.tail, Variable) and atom.tail:
            by_tail = pl.lit(isinstance(atom.tail, Variable))  # A constant always has the relation.
    one_conclusion = len(batch.shape.rule.conclusions) == 1
    rules = rules.with_columns(
        pca_body_size=pl.when(by_tail).then("tail_body_size").otherwise("head_body_size"),
        head_coverage=pl.when(one_conclusion).then(pl.col("support") / pl.col("facts")),
    )
    return RuleBatch(batch.shape, rules.drop(sizes.columns))


def measure(
    engine: Engine, batches: Sequence[RuleBatch], false_facts: str | None = None
) -> list[RuleBatch]:
    """The rules with their counts, and `sampled` where those are estimates.

    In DuckDB, call it within `written_join_order`.
    """
    groups: dict[Shape, list[pl.DataFrame]] = {}
    for n, batch in enumerate(batches):
        rules = batch.oriented_slots().with_columns(batch=n)
        groups.setdefault(orient(batch.shape).shape, []).append(rules)
    counts = {
        n: counted.drop("batch")
        for shape, frames in track(list(groups.items()), "measuring rules")
        for (n,), counted in _counts(engine, shape, pl.concat(frames), false_facts).group_by(
            "batch"
        )
    }
    return [RuleBatch(b.shape, b.rules.with_columns(counts[n])) for n, b in enumerate(batches)]


def _counts(
    engine: Engine, shape: Shape, rules: pl.DataFrame, false_facts: str | None
) -> pl.DataFrame:
    bodies = with_strides(engine, shape, rules.select(shape.body_slots).unique().sort(pl.all()))
    bodies = bodies.with_columns(part=pl.col("size").cum_sum() // MATCHES_AT_ONCE)
    rules = rules.join(bodies.rename({"rule_id": "body"}), shape.body_slots, maintain_order="left")
    rules = rules.with_columns(rule_id=pl.int_range(pl.len()))
    sql = statistics_sql(shape, "kgsql_bodies", "kgsql_rules", "facts", false_facts)
    totals = pl.concat(
        query_rules(
            engine,
            {},
            f"SELECT * FROM ({sql}) AS statistics",
            kgsql_bodies=bodies.filter(part=part),
            kgsql_rules=rules.filter(part=part),
        )
        for part in track(bodies["part"].unique().to_list(), f"counting {shape.text}")
    )
    names = [*COUNTS, "refuted"] if false_facts else COUNTS

    def count(name: str) -> pl.Expr:
        found = totals.filter(statistic=name)
        total = pl.col("rule_id").replace_strict(
            found["rule_id"], found["total"], default=0, return_dtype=pl.Int64
        )
        return (total * pl.col("stride")).alias(name)

    return rules.select("batch", *map(count, names), sampled=pl.col("stride") > 1)


def with_strides(engine: Engine, shape: Shape, bodies: pl.DataFrame) -> pl.DataFrame:
    """Give each row of slots a `stride` that makes the `size` of its join affordable."""
    bodies = bodies.with_columns(
        rule_id=pl.int_range(pl.len()), stride=pl.lit(1, pl.Int64), size=0.0
    )
    first, *others = shape.rule.premises
    if others and not shape.constants and len(bodies) > MANY_BODIES:
        # Even sizing a join reads all of its first premise.
        starts = Shape(Rule(shape.rule.conclusions, (first,)))
        bodies = _thinned(_sized(engine, starts, bodies), STARTS_FOR_A_SHAPE, MATCHES_FOR_A_RULE)
    bodies = _sized(engine, shape, bodies)
    # Past the limit a size is only a lower bound, and a sample may have caught a hub.
    too_large = pl.col("size") > MATCHES_FOR_A_RULE
    while len(unsure := bodies.filter(too_large)):
        bodies = bodies.update(
            _sized(engine, shape, _thinned(unsure, math.inf, MATCHES_FOR_A_RULE // 4)), "rule_id"
        )
    return _thinned(bodies, MATCHES_FOR_A_SHAPE, MATCHES_FOR_A_RULE)


def _sized(engine: Engine, shape: Shape, bodies: pl.DataFrame) -> pl.DataFrame:
    steps = size_steps(shape, "sizes", "kgsql_bodies", "facts", MATCHES_FOR_A_RULE, sampled=True)
    query = "SELECT rule_id, CAST(size AS DOUBLE) AS size FROM sizes"
    sizes = query_rules(engine, steps, query, kgsql_bodies=bodies)
    return bodies.with_columns(size=0.0).update(sizes, "rule_id")


def _thinned(bodies: pl.DataFrame, budget: float, limit: int) -> pl.DataFrame:
    """Widen the largest joins' strides, until each is within `limit`, and all in `budget`."""
    while bodies["size"].clip(upper_bound=limit).sum() > budget and limit > SMALLEST_SAMPLE:
        limit //= 2
    doublings = (pl.col("size") / limit).clip(lower_bound=1).log(2).ceil().cast(pl.Int64)
    excess = pl.lit(2, pl.Int64) ** doublings
    return bodies.with_columns(stride=pl.col("stride") * excess, size=pl.col("size") / excess)


def query_rules(
    engine: Engine, steps: dict[str, str], query: str, **rules: pl.DataFrame
) -> pl.DataFrame:
    """Run SQL that reads frames of oriented rules, and the known `facts` of their relations."""
    slots = (column for frame in rules.values() for column in frame.select(r"^r\d+$"))
    used = ", ".join(map(str, pl.concat(slots).unique().sort()))
    both_ways = f"(\n{indented(both_ways_sql('kgsql_store.premise_facts', used))}\n) AS fact"
    facts = f"SELECT fact.*, 0 AS lot FROM {both_ways}"
    if any((frame["stride"] > 1).any() for frame in rules.values()):
        facts = f"SELECT fact.*, lot FROM {both_ways} JOIN kgsql_store.lots ON id = fact.head"
    with engine.using(**rules):
        return engine.frame(with_sql({"facts AS MATERIALIZED": facts} | steps, query))
