"""Rule-guided iterative grounding, run inside DuckDB."""

import re
from collections.abc import Callable
from typing import Any

import duckdb
import polars as pl

from kgsql.compiler.joins import FREE_JOIN_ORDER, KEEP_JOIN_ORDER, written_join_order
from kgsql.compiler.rounds import TOO_MANY_FORMULAS, Program
from kgsql.mining.catalog import MEASURED_ORIGINS, shapes_where
from kgsql.mining.listing import with_ids
from kgsql.settings import Settings
from kgsql.store.database import Store

Truths = Callable[[pl.DataFrame], pl.Series]


class TooManyFormulas(Exception):
    """Raised by the SQL before a join runs. It aborts the transaction."""

    def __init__(self, rule_id: int, size: int, round: int) -> None:
        self.rule_id, self.size, self.round = rule_id, size, round


def program_of(store: Store, settings: Settings, rule_id: int | None = None) -> Program:
    where = "grounded" if rule_id is None else with_ids(store, [rule_id])
    return Program(shapes_where(store, where), where, settings.max_formulas)


def statements(program: Program, rounds: int) -> list[str]:
    clear = ["DELETE FROM kgsql_store.derived_facts", "DELETE FROM kgsql_store.formulas"]
    if not program.shapes:
        return clear
    return [
        *clear,
        "-- Each round sizes its joins, and then adds the rules' conclusions to the active facts.\n"
        f"INSERT INTO kgsql_store.derived_facts\n{program.derived_facts_sql(rounds)}",
        "-- Each match of a rule's premises is one formula.\n"
        f"INSERT INTO kgsql_store.formulas\n{program.formulas_sql(rounds)}",
    ]


def script(program: Program, rounds: int) -> str:
    """Exactly what `ground` runs."""
    return ";\n\n".join([KEEP_JOIN_ORDER, *statements(program, rounds), FREE_JOIN_ORDER]) + ";\n"


def ground(store: Store, program: Program, rounds: int) -> None:
    try:
        with written_join_order(store):
            for statement in statements(program, rounds):
                store.run(statement)
    except duckdb.InvalidInputException as error:
        refusal = re.search(rf"{TOO_MANY_FORMULAS} (\d+) (\d+) (\d+)", str(error))
        if not refusal:
            raise
        raise TooManyFormulas(*map(int, refusal.groups())) from None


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


def summary(store: Store, program: Program, last_round: int) -> dict[str, Any]:
    """Formulas and derived facts in each round, and whether more rounds could find more."""
    rounds = store.rows(
        """
        SELECT round, formulas, coalesce(derived, 0)
        FROM (SELECT round, count(*) AS formulas FROM kgsql_store.formulas GROUP BY round)
        LEFT JOIN (SELECT round, count(*) AS derived FROM kgsql_store.derived_facts GROUP BY round)
            USING (round)
        ORDER BY round
        """
    )
    return {
        "rules": store.value(f"SELECT count(*) FROM kgsql_store.rules WHERE {program.where}"),
        "formulas": sum(formulas for _, formulas, _ in rounds),
        "derived_facts": sum(derived for _, _, derived in rounds),
        "rounds": rounds,
        "unfinished": _unfinished(store, program, last_round),
    }


def _unfinished(store: Store, program: Program, last_round: int) -> str | None:
    """Whether `given` rules, or only `measured` ones, read a fact that the last round derived."""
    for kind, test in (("given", "NOT IN"), ("measured", "IN")):
        if store.value(
            "SELECT count(*) FROM kgsql_store.rules JOIN kgsql_store.shapes USING (shape) "
            f"WHERE {program.where} AND origin {test} {MEASURED_ORIGINS} AND len(conclusions) > 0 "
            "AND list_has_any(relations[len(conclusions) + 1:], (SELECT list(DISTINCT relation) "
            f"FROM kgsql_store.derived_facts WHERE round = {last_round}))"
        ):
            return kind
    return None
