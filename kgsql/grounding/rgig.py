"""Rule-guided iterative grounding, run inside DuckDB."""

import re
from collections.abc import Callable
from typing import Any

import duckdb
import polars as pl

from kgsql.compiler.engine import Engine
from kgsql.compiler.joins import (
    FREE_JOIN_ORDER,
    KEEP_JOIN_ORDER,
    KEEP_JOIN_SIDES,
    written_join_order,
)
from kgsql.compiler.rounds import TOO_MANY_FORMULAS, Program
from kgsql.compiler.shapes import Shape
from kgsql.grounding import certain
from kgsql.grounding.violations import record_violations
from kgsql.rules.catalog import shapes_where
from kgsql.rules.kinds import CONSTRAINT, MEASURED, USER_RULE
from kgsql.rules.listing import with_ids
from kgsql.settings import Settings
from kgsql.store.database import Store

Truths = Callable[[pl.DataFrame], pl.Series]

RULES_TRIED_FIRST = 4


class TooManyFormulas(Exception):
    """Raised by the SQL before a join runs. It aborts the transaction."""

    def __init__(self, round: int, sizes: dict[int, int]) -> None:
        self.round = round
        self.sizes = sizes  # The matches that each rule would make, by its id.


def program_of(
    store: Store, settings: Settings, rule_id: int | None = None, engine: Engine | None = None
) -> Program:
    """`engine` holds the facts, if the store does not."""
    where = "grounded" if rule_id is None else with_ids(store, [rule_id])
    return _program(store, where, settings, engine or store)


def _program(store: Store, where: str, settings: Settings, engine: Engine) -> Program:
    def kinds(where: str) -> tuple[list[Shape], list[Shape]]:
        certain_shapes = shapes_where(store, f"{where} AND certain")
        others = shapes_where(store, f"{where} AND NOT certain")
        others += [s for s in certain_shapes if not s.is_definite and s not in others]
        return others, [shape for shape in certain_shapes if shape.is_definite]

    shapes, certain_shapes = kinds(where)
    if certain_shapes and not any(shape.rule.conclusions for shape in kinds("grounded")[0]):
        unsure = "SELECT 1 AS found FROM kgsql_store.known WHERE truth < 1 LIMIT 1"
        certain_shapes = certain_shapes if len(engine.frame(unsure)) else []
    return Program(shapes, where, settings.max_formulas, certain_shapes)


def statements(program: Program, rounds: int) -> list[str]:
    """What follows the certain rules' fixed point."""
    clear = [
        "DELETE FROM kgsql_store.derived_facts WHERE round > 0",
        "DELETE FROM kgsql_store.formulas",
    ]
    if program.is_empty:
        return clear
    return [
        *clear,
        "-- Each round sizes its joins, and then adds the rules' conclusions to the active facts.\n"
        "INSERT INTO kgsql_store.derived_facts (head, relation, tail, round)\n"
        + program.derived_facts_sql(rounds),
        "-- Each match of a rule's premises is one formula.\n"
        f"INSERT INTO kgsql_store.formulas\n{program.formulas_sql(rounds)}",
    ]


def script(store: Store, program: Program, rounds: int) -> str:
    """What `ground` runs."""
    first = [*certain.shown_sql(store, program.where)]
    steps = [
        *[KEEP_JOIN_ORDER] * bool(first),
        *first,
        KEEP_JOIN_SIDES,
        *statements(program, rounds),
    ]
    return ";\n\n".join([*steps, FREE_JOIN_ORDER]) + ";\n"


def ground(store: Store, program: Program, rounds: int) -> None:
    try:
        with written_join_order(store):
            store.clear("derived_facts")
            certain.derive(store, program.where, program.max_formulas)
        with written_join_order(store, sides=True):
            for statement in statements(program, rounds):
                store.run(statement)
        with written_join_order(store):
            record_violations(store)
    except duckdb.InvalidInputException as error:
        refusal = re.search(rf"{TOO_MANY_FORMULAS} (\d+)", str(error))
        if not refusal:
            raise
        sizes = re.findall(r"rule (\d+) makes (\d+)", str(error))
        raise TooManyFormulas(int(refusal[1]), {int(id): int(n) for id, n in sizes}) from None


def bar_unlikely_facts(store: Store, program: Program, settings: Settings, truths: Truths) -> None:
    """The paper's filter: a derived fact of low truth never joins the active set."""
    for rounds in range(1, settings.rounds + 1):
        ground(store, program, rounds)
        new = store.frame(
            f"SELECT head, relation, tail FROM kgsql_store.derived_facts WHERE round = {rounds}"
        )
        if new.is_empty():
            return
        store.insert("unlikely_facts", new.filter(truths(new) < settings.min_truth))


def summary(store: Store, engine: Engine, settings: Settings) -> dict[str, Any]:
    """What each round found, and whether it is `unfinished` for `user` or `measured` rules."""
    rounds = engine.frame(
        """
        SELECT round, coalesce(formulas, 0) AS formulas, coalesce(derived, 0) AS derived
        FROM (SELECT round, count(*) AS formulas FROM kgsql_store.formulas GROUP BY round) AS f
        FULL JOIN (
            SELECT round, count(*) AS derived FROM kgsql_store.derived_facts GROUP BY round
        ) AS d USING (round)
        ORDER BY round
        """
    )
    ((rules, measured),) = store.rows(
        f"SELECT count(*), count(*) FILTER ({MEASURED}) FROM kgsql_store.rules WHERE grounded"
    )
    unfinished = None
    if rounds.filter(round=settings.rounds)["derived"].sum():
        if _user_rules_derive_more(store, engine, settings):
            unfinished = "user"
        elif measured:
            unfinished = "measured"
    return {
        "rules": rules,
        "formulas": rounds["formulas"].sum(),
        "derived_facts": rounds["derived"].sum(),
        "rounds": rounds.rows(),
        "unfinished": unfinished,
    }


def _user_rules_derive_more(store: Store, engine: Engine, settings: Settings) -> bool:
    """Try one more round. Mined rules are left out, since nobody waits for their fixed point."""
    grown = engine.frame(
        f"SELECT DISTINCT relation FROM kgsql_store.derived_facts WHERE round = {settings.rounds}"
    )["relation"].to_list()
    # Only a rule that reads a new fact can derive one, and likeliest if its own relation has grown.
    ids = store.rows(
        f"SELECT rule_id FROM kgsql_store.rules WHERE grounded AND {USER_RULE} "
        f"AND NOT {CONSTRAINT} AND list_has_any(relations[2:], {grown}) "
        f"ORDER BY relations[1] NOT IN {grown}, hash(rule_id)"
    )
    # One new fact settles it, and a few of the rules usually find one at far less cost.
    for tried in filter(None, (ids[:RULES_TRIED_FIRST], ids[RULES_TRIED_FIRST:])):
        picked = f"rule_id IN ({', '.join(str(id) for (id,) in tried)})"
        program = _program(store, picked, settings, engine)
        if program.is_empty:
            continue
        with written_join_order(store, sides=True):
            sizes = engine.frame(program.sizes_sql(settings.rounds + 1))
            if sizes["size"].sum() > settings.max_formulas or len(
                engine.frame(program.round_sql(settings.rounds + 1) + "\nLIMIT 1")
            ):
                return True
    return False
