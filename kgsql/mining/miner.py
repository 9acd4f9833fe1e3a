"""The mining stage: each family of rules, the thresholds, and the replacement of earlier rules."""

from collections.abc import Iterator

import polars as pl

from kgsql.compiler.engine import Engine
from kgsql.compiler.joins import written_join_order
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import Vocabulary
from kgsql.mining.closed import by_shape, closed_candidates
from kgsql.progress import NEVER, Deadline, log
from kgsql.rules import catalog
from kgsql.rules.catalog import RuleBatch
from kgsql.rules.statistics import measure, relation_sizes, with_ratios
from kgsql.settings import Settings
from kgsql.store.database import Store

WALKING_BYTES_FOR_A_FACT = 300


def mine(
    store: Store, settings: Settings, engine: Engine | None = None, deadline: Deadline = NEVER
) -> None:
    """Replace the mined rules. A rule that is found again keeps its id and its weight.

    `engine` holds the facts, if the store does not. Closed rules are found whatever the deadline.
    """
    engine = engine or store
    concluded = sizes = relation_sizes(engine)
    if settings.target:
        names = store.frame("SELECT id AS relation, name FROM kgsql_store.relations")
        concluded = sizes.join(
            names.filter(pl.col("name").is_in(settings.target)), "relation", "semi"
        )
    batches = []
    if settings.mine and len(concluded):
        longest = settings.max_body or (2 if settings.paper else None)
        facts = int(sizes["facts"].sum())
        constants = not settings.paper if settings.constants is None else settings.constants
        if walking := constants or longest is None or longest > 2:
            store.resources.require(
                f"Mining paths and rules with constants among {facts:,} facts",
                facts * WALKING_BYTES_FOR_A_FACT,
                ", or mine only closed rules with --max-body 2 --no-constants",
            )
        # Under a limit, DuckDB must be free to hash the smaller side.
        with written_join_order(store, sides=not store.resources.memory_limit):
            candidates = closed_candidates(engine, concluded, facts, settings)
            batches = measure(engine, list(by_shape(candidates, longest or 2)))
        if walking:
            batches += _walked_rules(store, concluded, longest, constants, settings, deadline)
    good = _good_enough(settings)
    replace_mined(
        store, [RuleBatch(b.shape, with_ratios(b, sizes).rules.filter(good)) for b in batches]
    )


def replace_mined(store: Store, batches: list[RuleBatch]) -> None:
    earlier = store.frame(
        "SELECT rule, rule_id, weight FROM kgsql_store.rules WHERE origin = 'mined'"
    )
    store.run("DELETE FROM kgsql_store.rules WHERE origin = 'mined'")
    if batches := [batch for batch in batches if len(batch.rules)]:
        rules = (
            catalog.spell(store, batches)
            .join(store.frame("SELECT rule FROM kgsql_store.taken_rules"), "rule", "anti")
            .join(earlier, "rule", "left")
            .sort(pl.col("constants").list.len() > 0, pl.col("relations").list.len(), "rule")
            .with_columns(origin=pl.lit("mined"), grounded=False, fixed=False)
        )
        catalog.insert(store, rules)
        catalog.assign_roles(store, "origin = 'mined'")
    catalog.record_digest(store)


def _walked_rules(
    store: Store,
    concluded: pl.DataFrame,
    longest: int | None,
    constants: bool,
    settings: Settings,
    deadline: Deadline,
) -> Iterator[RuleBatch]:
    """Long paths and rules with constants, which are found by walking the graph in memory."""
    # Compiled kernels take a moment to load, which closed rules alone do not need.
    from kgsql.mining.constants import constant_rules
    from kgsql.mining.paths import SHORTEST, affordable_length, path_rules

    graph = Graph.of(store, Vocabulary.of(store, derived=False))
    relations = graph.vocabulary.relation_rows(concluded["relation"].sort())
    relations.sort()
    threads = store.value("SELECT current_setting('threads')")
    longest = longest or affordable_length(graph)
    binary = relations[~graph.vocabulary.unary[relations]]
    if longest >= SHORTEST and len(binary):
        log.info("  following paths of up to %d facts", longest)
        yield from path_rules(graph, binary, longest, threads, deadline.part(0.7))
    if constants:
        log.info("  finding rules with constants")
        yield from constant_rules(graph, relations, settings.min_support, threads, deadline)
    if deadline.passed():
        log.warning("The time budget ended mining early. `kgsql mine` finds every rule.")


def _good_enough(settings: Settings) -> pl.Expr:
    support = pl.col("support")
    return (
        (support >= settings.min_support)
        & (pl.col("head_coverage") >= settings.min_head_coverage)
        & (support / pl.col("body_size") >= settings.min_confidence)
        & (support / pl.col("pca_body_size") >= settings.min_pca_confidence)
    )
