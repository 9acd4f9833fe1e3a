"""Running the certain rules to their fixed point."""

from collections import Counter
from collections.abc import Callable

import polars as pl

from kgsql.compiler.derivations import derivations_sql
from kgsql.compiler.engine import Engine
from kgsql.compiler.fixed_point import Part, Round, RuleGroup, first_matches_sql, sizes_sql
from kgsql.compiler.shapes import Shape
from kgsql.errors import KgsqlError
from kgsql.logic.strata import Dependencies
from kgsql.rules.catalog import dependencies
from kgsql.rules.kinds import USER_RULE
from kgsql.store.database import Store

MOST_SHORTCUTS = 20_000  # Facts. A round of fewer costs less than the statement that runs it.
FACTS_WORTH_SIZING = 500_000
MATCHES_UNCHECKED = 4_000_000
MATCHES_IN_A_SAMPLE = 2_000_000


def strata(store: Store, engine: Engine, where: str) -> list[list[RuleGroup]]:
    """The certain rules of one conclusion, in the order in which they can run."""
    conditions = [f"certain AND {where}"]
    if graph := dependencies(store):
        levels = graph.levels({})
        for rule_id in _unsure_of_absence(store, engine, graph):
            del levels[rule_id]
        conditions = [
            f"{conditions[0]} AND rule_id IN ({', '.join(str(id) for id in ids)})"
            for level in sorted(set(levels.values()))
            for ids in [[id for id in levels if levels[id] == level]]
        ]
    return [groups for where in conditions if (groups := _groups(store, where))]


def _groups(store: Store, where: str) -> list[RuleGroup]:
    rules = store.rows(
        "SELECT shape, map(list(rule_id), list(relations || constants)) "
        f"FROM kgsql_store.rules WHERE {where} GROUP BY shape ORDER BY shape"
    )
    return [
        group
        for shape, slots in rules
        if len(Shape.parse(shape).rule.conclusions) == 1
        for group in RuleGroup(Shape.parse(shape), where, slots).split()
    ]


def _unsure_of_absence(store: Store, engine: Engine, graph: Dependencies) -> set[int]:
    """Rules that negate what may hold in part. Their conclusions are likely at most."""
    partly = engine.frame("SELECT DISTINCT relation FROM kgsql_store.known WHERE truth < 1")
    unsure = store.rows(
        f"SELECT rule_id FROM kgsql_store.rules JOIN kgsql_store.shapes USING (shape) "
        f"WHERE {USER_RULE} AND (NOT certain OR len(conclusions) > 1 "
        f"OR list_has_any(relations[len(conclusions) + 1:], {partly['relation'].to_list()}))"
    )
    soft = graph.downstream(id for (id,) in unsure)
    return {id for id, rule in graph.rules.items() if rule.negated and graph.negated_by(id, soft)}


def derive(store: Store, where: str, limit: int) -> None:
    """Fill `certain_facts`, which is empty. Call it within `written_join_order`."""

    def append(rows_sql: str) -> None:
        store.run(f"INSERT INTO kgsql_store.derived_facts\n{rows_sql}")

    if run_to_fixed_point(store, store, append, where, limit):
        # A known fact of lower truth may be derived too. It has served as a premise by now.
        store.run(
            "DELETE FROM kgsql_store.derived_facts AS derived USING kgsql_store.known "
            "WHERE known.truth < 1 AND known.head = derived.head "
            "AND known.relation = derived.relation AND known.tail = derived.tail"
        )


def run_to_fixed_point(
    store: Store, engine: Engine, append: Callable[[str], None], where: str, limit: int
) -> int:
    """Append each round's facts to the engine's `derived_facts`, and return their number."""
    if not (ordered := strata(store, engine, where)):
        return 0
    counts = _counts(engine, "kgsql_store.premise_facts WHERE truth = 1")
    depth = derived = 0
    for groups in ordered:
        new, spare = None, MOST_SHORTCUTS
        shortcuts: list[int] = []
        while parts := (round := Round(groups, depth + 1, counts, new, shortcuts)).parts():
            depth += 1
            new = _run_round(store, engine, append, round, parts, limit - derived, limit)
            counts += new
            derived += new.total()
            if derived > limit:
                most = engine.frame(
                    "SELECT rule_id FROM kgsql_store.certain_facts "
                    "GROUP BY rule_id ORDER BY count(*) DESC, rule_id LIMIT 1"
                )
                raise _too_many_facts(store, most.item(), f"{derived:,} or more", limit)
            if new.total() <= spare:
                shortcuts.append(depth)
                spare -= new.total()
    return derived


def shown_sql(store: Store, where: str) -> list[str]:
    """Statements that do what `derive` does, if each is repeated."""
    relations = Counter(id for (id,) in store.rows("SELECT id FROM kgsql_store.relations"))
    depth = store.value("SELECT coalesce(max(depth), 0) + 1 FROM kgsql_store.certain_facts")
    return [
        "-- A round of the certain rules. `ground` repeats it until it adds no fact, with one\n"
        "-- premise at a time held to the facts of the round before.\n"
        f"INSERT INTO kgsql_store.derived_facts\n{round.new_facts_sql(round.parts())}"
        for n, groups in enumerate(strata(store, store, where))
        for round in [Round(groups, depth + n, relations)]
    ]


def _counts(engine: Engine, facts: str) -> Counter[int]:
    rows = engine.frame(f"SELECT relation, count(*) AS facts FROM {facts} GROUP BY relation")
    return Counter(dict(rows.iter_rows()))


def _run_round(
    store: Store,
    engine: Engine,
    append: Callable[[str], None],
    round: Round,
    parts: list[Part],
    room: int,
    limit: int,
) -> Counter[int]:
    """Return the new facts of each relation.

    A hub can make one round conclude billions. Among few facts, sizing a join costs as much as
    running a usual one. So there it is run with a bound first, and sized only if it reaches that.
    """

    def run(rows_sql: str) -> Counter[int]:
        append(rows_sql)
        return _counts(engine, f"kgsql_store.certain_facts WHERE depth = {round.depth}")

    if large := [part for part in parts if len(part.reads) > 1 and part.most_matches > limit]:
        if sum(round.counts.values()) < FACTS_WORTH_SIZING:
            if new := run(round.bounded_sql(parts, large, MATCHES_UNCHECKED)):
                return new
            matches = first_matches_sql(large, MATCHES_UNCHECKED)
            if (
                engine.frame(f"SELECT count(*) AS n FROM ({matches}) AS m").item()
                < MATCHES_UNCHECKED
            ):
                return new
        _refuse_a_flood(store, engine, round, large, room, limit)
    return run(round.new_facts_sql(parts))


def _refuse_a_flood(
    store: Store, engine: Engine, round: Round, joins: list[Part], room: int, limit: int
) -> None:
    """Many matches may share few conclusions, so those are counted on a sample."""
    sizes = engine.frame(sizes_sql(joins, limit)).sort("size", "rule_id", descending=[True, False])
    matches = int(sizes["size"].sum())
    if matches <= max(room, MATCHES_IN_A_SAMPLE):
        return
    stride = matches // MATCHES_IN_A_SAMPLE | 1
    sample = round.new_facts_sql(joins, one_head_in=stride)
    facts = stride * engine.frame(f"SELECT count(*) AS facts FROM ({sample}) AS sampled").item()
    if facts > 2 * room:
        raise _too_many_facts(store, sizes["rule_id"][0], f"about {facts:,}", limit)


def _too_many_facts(store: Store, rule_id: int, count: str, limit: int) -> KgsqlError:
    text = store.value(f"SELECT rule FROM kgsql_store.rules WHERE rule_id = {rule_id}")
    return KgsqlError(
        f"The certain rules would derive {count} facts, which is past --max-formulas ({limit:,}). "
        f"Rule {rule_id} derives the most.\n    {text}\nNarrow the rule with another premise, "
        f"drop it with `kgsql rules drop {rule_id}`, or raise --max-formulas."
    )


def derivations(store: Store, facts: pl.DataFrame) -> pl.DataFrame:
    """Those of the facts that are certain, each with a `rule_id` and its `premises`, all by id."""
    with store.using(kgsql_asked=facts.select("head", "relation", "tail")):
        return store.frame(
            "WITH asked AS MATERIALIZED (FROM kgsql_store.certain_facts SEMI JOIN kgsql_asked "
            f"USING (head, relation, tail))\n{derivations_sql(store, 'asked')}"
        )
