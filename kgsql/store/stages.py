"""The stored settings, and whether each stage's results are current."""

import dataclasses
import hashlib
import json
import time
from typing import Any

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.settings import AUTO, Settings
from kgsql.store.database import Store, quote_text
from kgsql.store.digests import UNLEARNED

STAGES = ("mine", "ground", "train", "infer")

# The keys of `meta` that hold digests of what each stage reads.
_FACTS = "digest:train"
TRAINED_ON = "digest:trained"  # What that one was when the model was last trained.
_INPUTS = {
    "mine": (_FACTS,),
    "ground": (_FACTS, "digest:rules"),
    "train": ("digest:valid",),
    "infer": (
        "run_id",
        "digest:cells",
    ),
}
_COUNTS = ("rules", "formulas", "derived_facts", "epochs", "inferred_facts")
STALE = (
    "The results of `%s` are stale: facts, rules, settings or kgsql have changed since. "
    "Update them with `kgsql refresh` or `kgsql run`."
)
AHEAD = (
    "Facts have changed since training. This answer uses them as they are now, "
    "but `inferred_facts` is stale until `kgsql refresh`."
)
PARTIAL = (
    "The results of `%s` are partial: --time-budget cut the work short. Finish it with `kgsql run`."
)
_BUILDS_ON = {"train": "ground", "infer": "train"}


def load_settings(store: Store) -> Settings:
    return Settings().changed(json.loads(store.meta("settings") or "{}"))


def save_settings(store: Store, settings: Settings) -> None:
    defaults = dataclasses.asdict(Settings())
    changed = {k: v for k, v in dataclasses.asdict(settings).items() if v != defaults[k]}
    store.set_meta("settings", json.dumps(changed))


def fingerprint(store: Store, stage: str, settings: Settings, facts: str = _FACTS) -> str:
    """A digest of all that the stage would read if it ran now, on the `facts` of that key."""
    inputs: list[Any] = [store.meta(facts if k == _FACTS else k) or "" for k in _INPUTS[stage]]
    if stage in _BUILDS_ON:
        inputs.append(fingerprint(store, _BUILDS_ON[stage], settings, facts))
    if stage == "train":
        inputs += [settings.preset, settings.target]
    # What a budget did to a stage is in its `cut_short`.
    inputs.append(dataclasses.replace(settings, time_budget=None).of_stage(stage))
    return digest(inputs)


def digest(inputs: list[Any]) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]


def evaluation_key(store: Store) -> str:
    """A digest of all that the metrics depend on."""
    keys = ("run_id", "digest:train", "digest:valid", "digest:test", "digest:rules")
    return digest([*map(store.meta, keys), load_settings(store).of_stage("infer")])


def record(
    store: Store, stage: str, settings: Settings, started: float, detail: dict[str, Any]
) -> None:
    """Mark the stage as done with these settings. `started` is from `time.monotonic`.

    A stage that did less than it would with no budget has `cut_short` in its `detail`.
    """
    save_settings(store, settings)
    store.run(f"DELETE FROM kgsql_store.stages WHERE stage = {quote_text(stage)}")
    store.run(
        f"INSERT INTO kgsql_store.stages VALUES ({quote_text(stage)}, "
        f"'{fingerprint(store, stage, settings)}', {time.monotonic() - started:.3f}, "
        f"make_timestamp({int(time.time()) * 10**6}), {quote_text(json.dumps(detail))})"
    )


def detail_of(store: Store, stage: str) -> dict[str, Any]:
    """The summary that the stage recorded. Empty if it never ran."""
    detail = store.value(f"SELECT detail FROM kgsql_store.stages WHERE stage = {quote_text(stage)}")
    return dict(json.loads(detail or "{}"))


def states(store: Store, settings: Settings | None = None) -> dict[str, str]:
    """`current`, `stale`, `partial` or `missing` for each stage.

    A stale or partial stage makes the later ones so.
    """
    settings = settings or load_settings(store)
    rows = store.rows("SELECT stage, fingerprint, detail FROM kgsql_store.stages")
    recorded = {stage: rest for stage, *rest in rows}
    found: dict[str, str] = {}
    stale = bool(store.meta(UNLEARNED))
    for stage in STAGES:
        if stage not in recorded:
            found[stage] = "missing"
        elif stale or recorded[stage][0] != fingerprint(store, stage, settings):
            found[stage], stale = "stale", True
        elif "partial" in found.values() or json.loads(recorded[stage][1]).get("cut_short"):
            found[stage] = "partial"
        else:
            found[stage] = "current"
    return found


def facts_changed(store: Store) -> bool:
    """Whether a load has changed the known facts or values since training."""
    return store.meta(TRAINED_ON) not in (None, store.meta(_FACTS) or "")


def only_facts_changed(store: Store, settings: Settings) -> bool:
    """Whether every stage would be current, had the facts stayed as they were in training."""
    recorded = dict(store.rows("SELECT stage, fingerprint FROM kgsql_store.stages"))
    return all(
        recorded.get(stage) == fingerprint(store, stage, settings, TRAINED_ON)
        and not detail_of(store, stage).get("cut_short")
        for stage in STAGES
    )


def unfinished(store: Store, settings: Settings) -> str | None:
    """The first stage that is not current, if all that it lacks is time."""
    due = [(stage, state) for stage, state in states(store, settings).items() if state != "current"]
    return due[0][0] if due and due[0][1] == "partial" else None


def require(store: Store, stage: str) -> None:
    if not detail_of(store, stage):
        raise KgsqlError(
            f"This needs the results of `kgsql {stage}`, which has not run on this database. "
            "`kgsql run` runs every stage that is missing."
        )
    if stage == "train" and not has_model(store):
        raise KgsqlError(
            "The stored model is from an earlier kgsql, and this one cannot ask it. "
            "Its results can still be read with `kgsql sql`. Renew it with `kgsql run`."
        )


def has_model(store: Store) -> bool:
    """Whether a model is stored that can be used. A migration may have retired it."""
    return bool(
        store.value(
            "SELECT count(*) FROM kgsql_store.stages "
            "WHERE stage = 'train' AND fingerprint <> 'retired'"
        )
    )


def state_of_answers(store: Store) -> str:
    """That of training, or `ahead` if answers use facts that the stored results lack."""
    return "ahead" if facts_changed(store) else states(store)["train"]


def warn_if_stale(store: Store, stage: str) -> None:
    warn_of(stage, states(store)[stage])


def warn_of(stage: str, state: str) -> None:
    if message := {"stale": STALE, "partial": PARTIAL}.get(state):
        log.warning(message, stage)
    elif state == "ahead":
        log.warning(AHEAD)


def overview(store: Store) -> list[tuple[Any, ...]]:
    """Each stage with its state, seconds, time of finishing, counts, and settings."""
    settings = load_settings(store)
    ran = store.rows("SELECT stage, seconds, finished_at FROM kgsql_store.stages")
    times = {stage: rest for stage, *rest in ran}
    rows = []
    for stage, state in states(store, settings).items():
        detail = detail_of(store, stage)
        counts = (f"{key.replace('_', ' ')}: {detail[key]:,}" for key in _COUNTS if key in detail)
        device = {"device": settings.device} if stage == "train" and settings.device != AUTO else {}
        chosen = (
            f"{name}={_spelt(value)}"
            for name, value in (settings.of_stage(stage) | device).items()
            if value is not None and value != ()
        )
        rows.append(
            (stage, state, *times.get(stage, (None, None)), ", ".join(counts), " ".join(chosen))
        )
    return rows


def _spelt(value: Any) -> str:
    if not isinstance(value, tuple):
        return str(value)
    return ",".join(
        v if isinstance(v, str) else "{}={}".format(*v).removeprefix("=") for v in value
    )
