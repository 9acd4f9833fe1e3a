"""Counting the figures of rules in SQL: exactly, or on a sample where a join is too large."""

import polars as pl

from kgsql.compiler.figures import figures_sql
from kgsql.compiler.joins import with_sql, written_join_order
from kgsql.compiler.sizes import size_steps
from kgsql.logic.tree import Variable
from kgsql.mining.catalog import RuleBatch
from kgsql.progress import track
from kgsql.store.database import Store

COUNTS = ("support", "body_size", "head_body_size", "tail_body_size")
FIGURES = (*COUNTS, "pca_body_size", "head_coverage", "sampled", "refuted")

MATCHES_FOR_A_RULE = 10_000_000
MATCHES_FOR_A_SHAPE = 60_000_000
MATCHES_AT_ONCE = 5_000_000  # Bounds the memory that DISTINCT needs.


def relation_sizes(store: Store) -> pl.DataFrame:
    """The known `facts` of each `relation`, and their distinct `heads` and `tails`."""
    return store.frame(
        "SELECT relation, count(*) AS facts, count(DISTINCT head) AS heads, "
        "count(DISTINCT tail) AS tails FROM kgsql_store.known GROUP BY relation"
    )


def with_ratios(batch: RuleBatch, sizes: pl.DataFrame) -> RuleBatch:
    """Add the figures that follow from the counts and from the size of the relation concluded."""
    concluded = pl.col("relations").list.first().alias("relation")
    rules = batch.rules.with_columns(concluded).join(
        sizes, "relation", "left", maintain_order="left"
    )
    by_tail = pl.col("tails") > pl.col("heads")
    for atom in batch.shape.rule.conclusions[:1]:
        if isinstance(atom.head, Variable) != isinstance(atom.tail, Variable) and atom.tail:
            by_tail = pl.lit(isinstance(atom.tail, Variable))  # A constant always has the relation.
    one_conclusion = len(batch.shape.rule.conclusions) == 1
    rules = rules.with_columns(
        pca_body_size=pl.when(by_tail).then("tail_body_size").otherwise("head_body_size"),
        head_coverage=pl.when(one_conclusion).then(pl.col("support") / pl.col("facts")),
    )
    return RuleBatch(batch.shape, rules.drop(sizes.columns))


def measure(store: Store, batch: RuleBatch, false_facts: str | None = None) -> RuleBatch:
    """The rules with their counts, and `sampled` where those are estimates."""
    shape = batch.shape
    with written_join_order(store):
        rules = with_strides(store, batch)
        parts = rules.with_columns(part=pl.col("size").cum_sum() // MATCHES_AT_ONCE)
        figures = f"FROM ({figures_sql(shape, 'kgsql_rules', 'facts', false_facts)})"
        counted = pl.concat(
            query_rules(store, part, {}, figures)
            for part in track(parts.partition_by("part"), f"counting {shape.text}")
        )
    counts = rules.join(counted, "rule_id", "left").sort("rule_id")
    return RuleBatch(
        shape,
        batch.rules.with_columns(
            counts.select(
                pl.col(*COUNTS, *["refuted"] * bool(false_facts)).fill_null(0).cast(pl.Int64)
                * pl.col("stride"),
                sampled=pl.col("stride") > 1,
            )
        ),
    )


def with_strides(store: Store, batch: RuleBatch) -> pl.DataFrame:
    """The rules' slots, and a `stride` for each that makes the `size` of its join affordable."""
    shape = batch.shape
    rules = batch.slots().with_columns(
        rule_id=pl.int_range(pl.len()), stride=pl.lit(1, pl.Int64), size=0.0
    )
    limit = MATCHES_FOR_A_RULE
    steps = size_steps(shape, "sizes", "kgsql_rules", "facts", limit, sampled=True)
    while True:
        sizes = query_rules(store, rules, steps, "SELECT rule_id, size::DOUBLE AS size FROM sizes")
        rules = rules.drop("size").join(sizes, "rule_id", "left").fill_null(0)
        while rules["size"].clip(upper_bound=limit).sum() > MATCHES_FOR_A_SHAPE:
            limit //= 2
        excess = (pl.col("size") / max(limit, 100)).ceil().cast(pl.Int64).clip(lower_bound=1)
        unsure = (rules["size"] > MATCHES_FOR_A_RULE).any()
        rules = rules.with_columns(stride=pl.col("stride") * excess, size=pl.col("size") / excess)
        if not unsure:
            return rules


def query_rules(
    store: Store, rules: pl.DataFrame, steps: dict[str, str], query: str
) -> pl.DataFrame:
    """Run SQL that reads the rules as `kgsql_rules`, and their relations' known `facts`."""
    used = pl.concat(rules[slot] for slot in rules.select("^r\\d+$").columns).unique()
    facts = (
        "SELECT head, relation, tail FROM kgsql_store.known "
        f"WHERE relation IN ({', '.join(map(str, used))})"
    )
    with store.using(kgsql_rules=rules):
        return store.frame(with_sql({"facts AS MATERIALIZED": facts} | steps, query))
