"""The stages that work on rules alone: mining and grounding."""

import time
from typing import Any

from kgsql.grounding import rgig
from kgsql.grounding.hubs import demote_or_refuse
from kgsql.grounding.rgig import TooManyFormulas, Truths
from kgsql.mining import catalog, doubts, given, miner
from kgsql.progress import log
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store


def mine(database: Database, settings: Settings) -> None:
    """Replace the mined rules, in one transaction."""
    started = time.monotonic()
    with database.write() as store:
        miner.mine(store, settings)
        _measure_given_rules(store)
        ((rules, grounded),) = store.rows(
            "SELECT count(*), count(*) FILTER (grounded) FROM kgsql_store.rules "
            "WHERE origin = 'mined'"
        )
        stages.record(store, "mine", settings, started, {"rules": rules, "grounded": grounded})
    if settings.mine:
        log.info(
            f"Mined {rules:,} rules in {time.monotonic() - started:.1f} s: "
            f"{grounded:,} to ground and {rules - grounded:,} as evidence."
        )
    else:
        log.info("Mining is off, so only given rules are used.")


def ground(database: Database, settings: Settings, truths: Truths | None = None) -> dict[str, Any]:
    """Replace the formulas and derived facts, in one transaction. Return the stage's summary."""
    with database.read() as store:
        has_rules = store.value("SELECT count(*) FROM kgsql_store.rules")
        mine_first = settings.mine and not has_rules and not stages.detail_of(store, "mine")
    if mine_first:
        log.info("There are no rules yet, so mining comes first.")
        mine(database, settings)

    started = time.monotonic()
    demoted: list[str] = []
    excess = None
    while True:
        try:
            with database.write() as store:
                _measure_given_rules(store, quiet=bool(excess))
                catalog.assign_roles(store, "true")  # A rule that was demoted may fit now.
                catalog.demote(store, demoted)
                if excess:
                    demoted += _demote(store, settings, excess, quiet=False)
                detail = _ground(store, settings, truths) | {"demoted": demoted}
                stages.record(store, "ground", settings, started, detail)
        except TooManyFormulas as error:
            excess = error  # It has aborted the transaction, so the next one deals with it.
        else:
            _report(detail, settings, time.monotonic() - started)
            return detail


def ground_scratch(store: Store, settings: Settings) -> None:
    """Ground quietly on a store that is in no transaction, and record nothing."""
    while True:
        try:
            rgig.ground(store, rgig.program_of(store, settings), settings.rounds)
        except TooManyFormulas as excess:
            _demote(store, settings, excess, quiet=True)
        else:
            return


def _measure_given_rules(store: Store, quiet: bool = False) -> None:
    if given.keep_figures_current(store) and not quiet:
        doubts.report_stored(store)


def _demote(store: Store, settings: Settings, excess: TooManyFormulas, quiet: bool) -> list[str]:
    texts = [demote_or_refuse(store, rgig.program_of(store, settings), excess, quiet)]
    catalog.demote(store, texts)
    return texts


def _ground(store: Store, settings: Settings, truths: Truths | None) -> dict[str, Any]:
    program = rgig.program_of(store, settings)
    store.clear("unlikely_facts")
    if truths and settings.min_truth > 0:
        rgig.bar_unlikely_facts(store, program, settings, truths)
    rgig.ground(store, program, settings.rounds)
    return rgig.summary(store, program, settings.rounds)


def _report(detail: dict[str, Any], settings: Settings, seconds: float) -> None:
    log.info(
        f"Grounded {detail['rules']:,} rules in {seconds:.1f} s: "
        f"{detail['formulas']:,} formulas and {detail['derived_facts']:,} derived facts."
    )
    ended = f"Grounding stopped after round {settings.rounds}, before the fixed point"
    if detail["unfinished"] == "given":
        log.warning("%s: your rules would derive more facts. Raise --rounds.", ended)
    elif detail["unfinished"] == "measured":
        log.info("%s of the mined rules. Later rounds would add mostly noise.", ended)
