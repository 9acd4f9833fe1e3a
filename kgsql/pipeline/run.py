"""The stages in order. PyTorch is imported only if one that needs it has to run."""

import time

from kgsql.errors import KgsqlError
from kgsql.pipeline import symbolic
from kgsql.progress import NEVER, Deadline, log, one_bar, phase
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database

MINING_SHARE = 0.12  # Of a run's budget.
TRAINING_SHARE = 0.6  # Of the time that is left of a run's budget after grounding.


def deadline_of(settings: Settings, started: float) -> Deadline:
    return Deadline(started + settings.time_budget) if settings.time_budget else NEVER


@one_bar()
def run(database: Database, settings: Settings, started: float, warm: bool = False) -> None:
    """Every stage that is missing or stale. If `warm`, training goes on from the stored model."""
    _require_facts(database)
    deadline = deadline_of(settings, started)
    due = _due(database, settings)
    if not due:
        log.info("Every stage is current.")
    if "train" in due and settings.device == "cuda":
        from kgsql.learning.machine import device_of

        device_of(settings)  # A refusal should not wait for mining.
    if "train" in due and database.resources.memory_limit:
        from kgsql.pipeline.memory import with_room_to_learn

        with_room_to_learn(database, settings)
    sparing, changes = warm and "mine" in due and _keeps_rules(database, settings), None
    if "mine" in due and not sparing:
        with phase("mining", 0.06):
            symbolic.mine(database, settings, deadline.part(MINING_SHARE))
    if "ground" in _due(database, settings):
        with phase("grounding", 0.02):
            _ground(database, settings, deadline, warm)
    if "train" in _due(database, settings):
        from kgsql.pipeline.train import train

        with phase("training", 0.6):
            changes = train(
                database, settings, deadline.part(TRAINING_SHARE), resume=True, warm=warm
            )
    if "infer" in _due(database, settings):
        from kgsql.pipeline.infer import infer

        with phase("inferring", 0.85):
            infer(database, settings, deadline, since=changes if sparing else None)
    if due and not (warm or settings.time_budget):
        from kgsql.pipeline.evaluate import evaluate

        evaluate(database)


@one_bar()
def train_afresh(database: Database, settings: Settings) -> None:
    """Training needs formulas, so it grounds first if they are missing or stale."""
    deadline = deadline_of(settings, time.monotonic())
    _require_facts(database)
    with database.read() as store:
        states = stages.states(store, settings)
    if states["mine"] in ("stale", "partial"):
        log.info("The mined rules are %s, so mining comes first.", states["mine"])
        with phase("mining", 0.1):
            symbolic.mine(database, settings, deadline.part(MINING_SHARE))
    if "ground" in _due(database, settings):
        log.info("The formulas are %s, so grounding comes first.", states["ground"])
        with phase("grounding", 0.03):
            _ground(database, settings, deadline, warm=False)
    from kgsql.pipeline.train import train

    train(database, settings, deadline)


def _ground(database: Database, settings: Settings, deadline: Deadline, warm: bool) -> None:
    """The paper's filter needs truths. A first model, trained without it, gives them."""
    if not settings.min_truth:
        symbolic.ground(database, settings)
        return
    from kgsql.inference.stored import stored_truths
    from kgsql.pipeline.train import train

    if not warm or not stored_truths(database):
        log.info("--min-truth needs a model, so one is trained without it first.")
        unfiltered = settings.changed({"min_truth": 0.0})
        symbolic.ground(database, unfiltered)
        train(database, unfiltered, deadline.part(TRAINING_SHARE / 2))
    symbolic.ground(database, settings, stored_truths(database))


def _keeps_rules(database: Database, settings: Settings) -> bool:
    from kgsql.pipeline.carrying import keep_mined_rules

    return keep_mined_rules(database, settings)


def _due(database: Database, settings: Settings) -> list[str]:
    with database.read() as store:
        return [
            stage for stage, state in stages.states(store, settings).items() if state != "current"
        ]


def _require_facts(database: Database) -> None:
    with database.read() as store:
        if not store.value("SELECT count(*) FROM (FROM kgsql_store.known LIMIT 1)"):
            raise KgsqlError(
                f"{database.name} holds no known fact. Add some with `kgsql load FILE`."
            )
