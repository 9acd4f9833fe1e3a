"""The stages that work on rules alone: mining and grounding."""

import time
from typing import Any

from kgsql.grounding import rgig
from kgsql.grounding.hubs import Overflow
from kgsql.grounding.rgig import TooManyFormulas, Truths
from kgsql.mining import miner
from kgsql.progress import NEVER, Deadline, log
from kgsql.rules import catalog, counted, lint, user_rules
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store


def mine(database: Database, settings: Settings, deadline: Deadline = NEVER) -> None:
    """Replace the mined rules, in one transaction."""
    started, deadline = time.monotonic(), deadline.part(1)
    with database.write() as store:
        miner.mine(store, settings, deadline=deadline)
        _measure_user_rules(store)
        record_mining(store, settings, started, cut_short=deadline.missed)


def record_mining(store: Store, settings: Settings, started: float, **detail: Any) -> None:
    ((rules, grounded),) = store.rows(
        "SELECT count(*), count(*) FILTER (grounded) FROM kgsql_store.rules WHERE origin = 'mined'"
    )
    stages.record(store, "mine", settings, started, {"rules": rules, "grounded": grounded} | detail)
    if settings.mine:
        log.info(
            f"Mined {counted(rules)} in {time.monotonic() - started:.1f} s: "
            f"{grounded:,} to ground and {rules - grounded:,} as evidence."
        )
    else:
        log.info("Mining is off, so only your own rules are used.")


def mines_first(store: Store, settings: Settings) -> bool:
    """Whether grounding has no rules only because mining has never run. If so, it says so."""
    has_rules = store.value("SELECT count(*) FROM kgsql_store.rules")
    if has_rules or not settings.mine or stages.detail_of(store, "mine"):
        return False
    log.info("There are no rules yet, so mining comes first.")
    return True


def ground(database: Database, settings: Settings, truths: Truths | None = None) -> dict[str, Any]:
    """Replace the formulas and derived facts, in one transaction. Return the stage's summary."""
    with database.read() as store:
        mine_first = mines_first(store, settings)
    if mine_first:
        mine(database, settings)

    started = time.monotonic()
    demoted: list[str] = []
    excess = None
    while True:
        try:
            with database.write() as store:
                _measure_user_rules(store, quiet=bool(excess))
                catalog.assign_roles(store, "true")  # A rule that was demoted may fit now.
                catalog.demote(store, demoted)
                if excess:
                    demoted += Overflow(store, settings, excess).demote_or_refuse()
                detail = _ground(store, settings, truths) | {"demoted": demoted}
                stages.record(store, "ground", settings, started, detail)
        except TooManyFormulas as error:
            excess = error  # It has aborted the transaction, so the next one deals with it.
        else:
            report_grounding(detail, settings, time.monotonic() - started)
            return detail


def _measure_user_rules(store: Store, quiet: bool = False) -> None:
    if user_rules.keep_statistics_current(store) and not quiet:
        lint.report_stored(store)


def _ground(store: Store, settings: Settings, truths: Truths | None) -> dict[str, Any]:
    program = rgig.program_of(store, settings)
    store.clear("unlikely_facts")
    if truths and settings.min_truth > 0:
        rgig.bar_unlikely_facts(store, program, settings, truths)
    rgig.ground(store, program, settings.rounds)
    return rgig.summary(store, store, settings)


def report_grounding(detail: dict[str, Any], settings: Settings, seconds: float) -> None:
    log.info(
        f"Grounded {counted(detail['rules'])} in {seconds:.1f} s: "
        f"{detail['formulas']:,} formulas and {detail['derived_facts']:,} derived facts."
    )
    ended = f"Grounding stopped after round {settings.rounds}"
    if detail["unfinished"] == "user":
        log.warning("%s, before the fixed point: your rules derive more. Raise --rounds.", ended)
    elif detail["unfinished"] == "measured":
        log.info("%s, in which mined rules still derived facts.", ended)
