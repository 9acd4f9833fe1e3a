"""The stages `mine` and `ground`, with the facts on Spark."""

import dataclasses
import functools
import json
import time
from typing import Any

from kgsql.compiler.joins import contains
from kgsql.errors import KgsqlError
from kgsql.grounding import certain, rgig
from kgsql.grounding.hubs import Overflow
from kgsql.mining import miner
from kgsql.pipeline import symbolic
from kgsql.progress import log
from kgsql.rules import catalog, lint, user_rules
from kgsql.settings import Settings
from kgsql.spark import FETCHED_SOURCE
from kgsql.spark.engine import SparkEngine, connect
from kgsql.spark.facts import read_facts
from kgsql.store import stages
from kgsql.store.database import Database, Store
from kgsql.store.names import resolve_relation

LONGEST_BODY = 2
_NO_DERIVATION = ", ".join(f"CAST(NULL AS INTEGER) AS {c}" for c in ("rule_id", "via", "depth"))
_NO_FACTS = (
    f"SELECT head, relation, tail, 0 AS round, {_NO_DERIVATION} FROM kgsql_store.facts WHERE false"
)
_NAMED_DERIVED_FACTS = """
    SELECT heads.name AS head, relations.name AS relation, tails.name AS tail, round,
        rule_id, vias.name AS via, depth
    FROM kgsql_store.derived_facts AS fact
    JOIN kgsql_store.relations AS relations ON relations.id = fact.relation
    JOIN kgsql_store.entities AS heads ON heads.id = fact.head
    LEFT JOIN kgsql_store.entities AS tails ON tails.id = fact.tail
    LEFT JOIN kgsql_store.entities AS vias ON vias.id = fact.via
"""


def mine(database: Database, changes: dict[str, Any], table: str, output: str) -> None:
    """Replace the mined rules in the database, and write all rules to `output`."""
    started = time.monotonic()
    with database.write(create=True) as store:
        settings = _closed_rules_only(_settings(store, changes))
        with connect(output) as engine:
            engine.claim_output()
            digest = read_facts(engine, store, table)
            _mine(store, engine, settings, started, digest)
            _measure_user_rules(store, engine)
            engine.write("rules", engine.distributed(store.frame("FROM kgsql.rules")))


def ground(database: Database, changes: dict[str, Any], table: str, output: str) -> dict[str, Any]:
    """Ground the database's rules, write the tables to `output`, and return the summary."""
    started = time.monotonic()
    with database.write(create=True) as store:
        settings = _settings(store, changes)
        if settings.min_truth:
            raise KgsqlError("--min-truth needs an embedding, which Spark lacks. Set it to 0.")
        with connect(output) as engine:
            engine.claim_output()
            digest = read_facts(engine, store, table)
            if symbolic.mines_first(store, settings):
                settings = _closed_rules_only(settings)
                _mine(store, engine, settings, started, digest)
            _measure_user_rules(store, engine)
            catalog.assign_roles(store, "true")
            demoted = _derive_facts(store, engine, settings)
            _publish(store, engine, settings)
            detail = rgig.summary(store, engine, settings) | {"demoted": demoted}
            stages.save_settings(store, settings)
            manifest = {
                "facts": digest,
                "rules": store.meta("digest:rules"),
                "settings": settings.of_stage("ground"),
                "summary": detail,
            }
            engine.write_manifest(json.dumps(manifest))
    symbolic.report_grounding(detail, settings, time.monotonic() - started)
    log.info("The tables are in %s. `kgsql fetch` brings them here for training.", output)
    return detail


def _settings(store: Store, changes: dict[str, Any]) -> Settings:
    own = store.value(
        "SELECT min(name) FROM kgsql_store.facts JOIN kgsql_store.sources USING (source_id) "
        f"WHERE split = 'train' AND split_part(name, ':', 1) <> '{FETCHED_SOURCE}'"
    )
    if own:
        raise KgsqlError(
            f"The database holds a graph of its own, from {own}. "
            "Name another file with --db, for the rules of the Spark table."
        )
    return stages.load_settings(store).changed(changes)


def _closed_rules_only(settings: Settings) -> Settings:
    if settings.constants or (settings.max_body or 0) > LONGEST_BODY:
        raise KgsqlError(
            f"Spark mines closed rules of up to {LONGEST_BODY} premises. "
            f"Add --max-body {LONGEST_BODY} --no-constants."
        )
    return dataclasses.replace(
        settings, max_body=settings.max_body or LONGEST_BODY, constants=False
    )


def _mine(
    store: Store, engine: SparkEngine, settings: Settings, started: float, digest: str
) -> None:
    for name in settings.target:
        resolve_relation(store, name)
    miner.mine(store, settings, engine)
    symbolic.record_mining(store, settings, started, spark_facts=digest)


def _measure_user_rules(store: Store, engine: SparkEngine) -> None:
    user_rules.remeasure(store, "true", engine)
    lint.report_stored(store)


def _derive_facts(store: Store, engine: SparkEngine, settings: Settings) -> list[str]:
    """Spark cannot look back on earlier rounds of a recursion, so this loops over them."""
    demoted: list[str] = []
    engine.define("unlikely_facts", engine.query(_NO_FACTS))
    round = 1
    while round <= settings.rounds:
        if round == 1:
            grounded = store.frame(
                "SELECT rule_id, shape, relations, constants, grounded, certain "
                "FROM kgsql_store.rules WHERE grounded"
            )
            engine.define("rules", engine.distributed(grounded))
            _derive_certain_facts(store, engine, settings)
        program = rgig.program_of(store, settings, engine=engine)
        if program.is_empty:
            break
        log.info("  round %d", round)
        sizes = dict(engine.frame(program.sizes_sql(round)).iter_rows())
        if sum(sizes.values()) > settings.max_formulas:
            excess = rgig.TooManyFormulas(round, sizes)
            demoted += Overflow(store, settings, excess, engine).demote_or_refuse()
            round = 1
            continue
        new = (
            f"SELECT *, {round} AS round, {_NO_DERIVATION} FROM ({program.round_sql(round)}) AS new"
        )
        _keep_derived_facts(engine, new, "append")
        if engine.query(f"SELECT 1 FROM kgsql_store.derived_facts WHERE round = {round}").isEmpty():
            break
        round += 1
    return demoted


def _derive_certain_facts(store: Store, engine: SparkEngine, settings: Settings) -> None:
    _keep_derived_facts(engine, _NO_FACTS, "overwrite")
    append = functools.partial(_keep_derived_facts, engine, mode="append")
    if certain.run_to_fixed_point(store, engine, append, "grounded", settings.max_formulas):
        known = contains("kgsql_store.known", ("new.head", "new.relation", "new.tail"))
        unknown = f"SELECT * FROM kgsql_store.certain_facts AS new WHERE NOT {known}"
        engine.keep("unknown_facts", engine.query(unknown))  # Spark cannot overwrite what it reads.
        _keep_derived_facts(engine, "SELECT * FROM kgsql_store.unknown_facts", "overwrite")


def _keep_derived_facts(engine: SparkEngine, rows_sql: str, mode: str) -> None:
    engine.keep("derived_facts", engine.query(rows_sql), mode)
    certain_facts = engine.query("SELECT * FROM kgsql_store.derived_facts WHERE round = 0")
    engine.define("certain_facts", certain_facts)
    sure = engine.query("SELECT head, relation, tail FROM kgsql_store.known WHERE truth = 1")
    engine.define("sure_facts", sure.union(certain_facts.select(sure.columns)))


def _publish(store: Store, engine: SparkEngine, settings: Settings) -> None:
    engine.write_manifest("{}")  # Until all is written, the folder offers nothing to fetch.
    program = rgig.program_of(store, settings, engine=engine)
    no_formulas = "SELECT 0 AS rule_id, 0 AS round, [0] AS bindings WHERE false"
    formulas = no_formulas if program.is_empty else program.formulas_sql(settings.rounds)
    engine.define("formulas", engine.write("formulas", engine.query(formulas)))
    engine.write("rules", engine.distributed(store.frame("FROM kgsql.rules")))
    engine.write("derived_facts", engine.query(_NAMED_DERIVED_FACTS))
    engine.write("entities", engine.query("SELECT * FROM kgsql_store.entities"))
    engine.write("facts", engine.query("SELECT * FROM kgsql_store.named_facts"))
