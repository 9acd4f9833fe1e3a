"""The training stage: read a snapshot, learn with the file closed, and publish all at once."""

import dataclasses
import importlib.metadata
import json
import time
from datetime import UTC, datetime

import numpy as np
import polars as pl
import torch

from kgsql.errors import KgsqlError
from kgsql.fitting.changes import Changes, record_trained
from kgsql.fitting.checkpoint import Checkpoint
from kgsql.fitting.holdout import HoldOut, wanted_relations
from kgsql.fitting.schedule import Outcome, Schedule, carry_on
from kgsql.fitting.snapshot import Snapshot, triples_of
from kgsql.fitting.trained import TrainedModel
from kgsql.graph.vocabulary import Vocabulary
from kgsql.learning.machine import device_of, prepare_torch
from kgsql.learning.training import History, hyperparameters_for
from kgsql.pipeline.carrying import basis_of, carried_model, has_mined_rules
from kgsql.pipeline.evaluate import record_metrics
from kgsql.pipeline.memory import with_room_to_learn
from kgsql.progress import NEVER, Deadline, log, phase
from kgsql.scoring.assumptions import Assumptions
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store
from kgsql.text.encoding import encode_texts

ENCODING_SHARE = 0.5  # Of the time.
HOLD_OUT_SHARE = 0.22  # Of the time, to mine and ground without the held-out facts.


def train(
    database: Database,
    settings: Settings,
    deadline: Deadline = NEVER,
    *,
    resume: bool = False,
    warm: bool = False,
) -> Changes | None:
    """`resume` goes on from a checkpoint, and `warm` from the stored model if that still fits.

    Then it returns what has changed since that model.
    """
    started, deadline = time.monotonic(), deadline.part(1)
    database = with_room_to_learn(database, settings)
    prepare_torch(database.resources.threads)
    device = device_of(settings)
    encode_texts(database, settings.text_model, str(device), deadline.part(ENCODING_SHARE))
    with database.read() as store:
        inputs = stages.fingerprint(store, "train", settings)
        whole = Snapshot.of(store, Vocabulary.of(store, derived=True))
        graph = whole.graph
        detail = {
            "model": settings.model_name,
            "basis": basis_of(store, whole, settings),
            "drift": 0.0,
        }
        carried = carried_model(store, detail["basis"]) if warm else None
        if carried:
            earlier = TrainedModel.read(store, settings.device)
            changes = Changes.read(store, graph)
        else:
            mined = has_mined_rules(store)
            hold_out = HoldOut.of(store, settings, mined)
            wanted = wanted_relations(store, settings, graph.vocabulary)
            assumptions = Assumptions.read(store, settings, graph.vocabulary)

    key = f"{inputs} {settings.time_budget} {importlib.metadata.version('kgsql')}"
    checkpoint = Checkpoint(database.path, key, resume)
    log.info(f"Training {settings.model_name} on {len(graph.facts):,} facts ({device.type}).")
    if carried:
        detail |= carried
        outcome = carry_on(whole, earlier, changes, settings, deadline)
    else:
        reduced = whole
        if len(hold_out.own):
            with phase("mining without the hold-out", 0.1):
                part = deadline.part(HOLD_OUT_SHARE)
                reduced = hold_out.snapshot(database, settings, mined, part, whole)
        schedule = Schedule(
            whole, reduced, hold_out, wanted, assumptions, settings, checkpoint, deadline
        )
        outcome = schedule.learn()
        detail |= {"own_hold_out": hold_out.valid.is_empty()}

    unhurried = dataclasses.replace(settings, time_budget=None)
    shrunk = hyperparameters_for(whole.problem, settings) != hyperparameters_for(
        whole.problem, unhurried
    )
    detail["cut_short"] = deadline.missed or shrunk
    with database.write(patient=True) as store:
        if stages.fingerprint(store, "train", settings) != inputs:
            raise KgsqlError(
                "The facts or rules changed while training ran, so its results were not kept. "
                "Use `kgsql run` to train on the graph as it is now."
            )
        run_id = _publish(store, whole, outcome, settings, inputs)
        if carried and carried["own_hold_out"]:
            _copy_own_metrics(store, run_id)
        else:
            record_metrics(store, run_id, "valid", outcome.metrics, outcome.ranks, outcome.bins)
        detail = {"tuned_run": run_id} | detail | {"epochs": len(outcome.history.epochs)}
        stages.record(store, "train", settings, started, detail)
    checkpoint.remove()
    log.info("Trained for %d epochs in %.1f s.", detail["epochs"], time.monotonic() - started)
    return changes if carried else None


def _publish(
    store: Store, whole: Snapshot, outcome: Outcome, settings: Settings, inputs: str
) -> int:
    run_id = int(store.meta("run_id") or 0) + 1
    store.set_meta("run_id", str(run_id))
    model, weights = outcome.model, outcome.history.weights[-1]
    model.write(store)
    versions = {
        name: importlib.metadata.version(name) for name in ("kgsql", "duckdb", "polars", "torch")
    }
    run = {
        "run_id": run_id,
        "finished_at": datetime.now(UTC).replace(tzinfo=None, microsecond=0),
        "seed": settings.seed,
        "settings": json.dumps(dataclasses.asdict(settings)),
        "versions": json.dumps(versions),
        "fingerprint": inputs,
    }
    store.insert("runs", pl.DataFrame([run]))
    _record_history(store, run_id, outcome.history, whole.grounded_rules["rule_id"])
    store.run(
        "UPDATE kgsql_store.rules SET weight = learned.weight "
        "FROM kgsql_store.rule_weights AS learned "
        "WHERE learned.rule_id = rules.rule_id AND NOT fixed "
        f"AND run_id = {run_id} AND step = {len(outcome.history.weights) - 1}"
    )
    conclusions = whole.conclusions(weights)
    truths = model.embedding.truths_of(triples_of(conclusions)).cpu().numpy()
    store.clear("derived_truths")
    store.insert("derived_truths", model.vocabulary.to_ids(conclusions).with_columns(truth=truths))
    record_trained(store)
    store.set_meta(stages.TRAINED_ON, store.meta("digest:train") or "")
    return run_id


def _record_history(store: Store, run_id: int, history: History, rule_ids: pl.Series) -> None:
    epochs = pl.DataFrame(
        history.epochs, ["seconds", "data_loss", "energy", "valid_mrr"], orient="row"
    )
    store.insert(
        "epochs", epochs.fill_nan(None).with_row_index("epoch", 1).with_columns(run_id=run_id)
    )
    steps = len(history.weights)
    weights = {
        "step": np.repeat(np.arange(steps), len(rule_ids)),
        "rule_id": np.tile(rule_ids, steps),
        "weight": torch.cat(history.weights).double().round(decimals=6).numpy(),
    }
    store.insert("rule_weights", pl.DataFrame(weights).with_columns(run_id=run_id))


def _copy_own_metrics(store: Store, run_id: int) -> None:
    """The networks stand, and so do the metrics that only their hold-out could give."""
    for table in ("metrics", "ranks", "calibration"):
        store.run(
            f"INSERT INTO kgsql_store.{table} SELECT * REPLACE ({run_id} AS run_id) "
            f"FROM kgsql_store.{table} WHERE run_id = {run_id - 1} AND split = 'valid'"
        )
