"""Runs that are interrupted, diverge, run out of time or room, or share their file."""

import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import duckdb
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.fitting import checkpoint
from kgsql.learning.e_step import EStep
from kgsql.pipeline import symbolic
from kgsql.progress import Deadline
from kgsql.settings import Settings

INFERRED = "FROM inferred_facts ORDER BY head, relation, tail"
# What each stage writes must agree with the summary that it records in the same transaction.
WHOLE_STAGES = """
    SELECT stage FROM stages WHERE NOT CASE stage
        WHEN 'mine' THEN detail.rules::INT = (SELECT count(*) FROM rules)
        WHEN 'ground' THEN detail.formulas::INT = (SELECT count(*) FROM kgsql_store.formulas)
        WHEN 'train' THEN detail.epochs::INT = (
            SELECT count(*) FROM epochs WHERE run_id = (SELECT max(run_id) FROM runs))
        ELSE detail.inferred_facts::INT = (SELECT count(*) FROM inferred_facts) END
""".replace("FROM stages", "FROM (SELECT stage, detail::JSON AS detail FROM stages)")


def after_epochs(monkeypatch, count, action):
    """Call `action` in place of the epoch that follows so many real ones. Returns the calls."""
    epoch, calls = EStep.epoch, []

    def patched(*arguments):
        calls.append(1)
        return (len(calls) == count + 1 and action()) or epoch(*arguments)

    monkeypatch.setattr(EStep, "epoch", patched)
    return calls


def start(bench, *arguments):
    program = Path(sys.executable).with_name("kgsql")
    return subprocess.Popen(
        [program, *map(str, arguments), "--db", bench.database.path, "--threads", "1"],
        stderr=subprocess.PIPE,
        text=True,
    )


# The last two of the five epochs are a phase of their own.
@pytest.mark.parametrize("epoch", [4, pytest.param(2, marks=pytest.mark.slow)])
def test_an_interrupted_run_resumes_to_the_same_results(
    trained, tmp_path, families, quick, monkeypatch, warnings, epoch
):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    after_epochs(monkeypatch, epoch, interrupt)
    bench = Workbench(tmp_path / "kg.duckdb", threads=1)
    with pytest.raises(KeyboardInterrupt):
        bench.run(families[0], **quick)
    assert bench.status()["state"].to_list() == ["current", "current", "missing", "missing"]
    bench.run()
    assert f"Resuming from the checkpoint after epoch {epoch}" in warnings(0)
    assert bench.sql(INFERRED).equals(trained.sql(INFERRED))
    assert [path.name for path in tmp_path.iterdir()] == ["kg.duckdb"]


def test_a_diverged_loss_keeps_the_previous_results(copy, trained, monkeypatch):
    after_epochs(monkeypatch, 0, lambda: (float("nan"), 0.0))
    with pytest.raises(KgsqlError, match="diverged in epoch 1"):
        copy.train(seed=1)
    assert set(copy.status()["state"]) == {"current"}
    assert copy.sql(INFERRED).equals(trained.sql(INFERRED))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_keeps_the_previous_results(copy, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    Path(f"{copy.database.path}.checkpoint.partial").symlink_to("/dev/full")
    with pytest.raises(KgsqlError, match="No space left"):
        copy.train(seed=1)
    assert set(copy.status()["state"]) == {"current"}


def test_the_file_is_free_during_training_and_a_change_is_noticed(copy, monkeypatch):
    def meddle():
        Workbench(copy.database.path).add_rules("knows(X, Y) :- marriedTo(X, Y).")

    after_epochs(monkeypatch, 0, meddle)
    with pytest.raises(KgsqlError, match="changed while training ran"):
        copy.train(epochs=2)
    assert copy.sql("SELECT count(*) FROM runs").item() == 1


def test_a_newer_format_is_refused_untouched(copy):
    copy.sql("UPDATE kgsql_store.meta SET value = '99' WHERE key = 'format_version'", write=True)
    before = copy.database.path.read_bytes()
    with pytest.raises(KgsqlError, match="Upgrade kgsql"):
        copy.add_rules("a(X) :- b(X).")
    assert copy.database.path.read_bytes() == before


@pytest.mark.slow
def test_a_second_writer_is_told_who_holds_the_file(copy):
    with duckdb.connect(copy.database.path):
        _, message = start(copy, "ground").communicate()
    assert "is in use by" in message
    assert "Traceback" not in message


@pytest.mark.slow
def test_a_time_budget_ends_training_early(copy):
    assert 0 < len(copy.train(epochs=100_000, time_budget=10)) < 100_000


@pytest.mark.slow
def test_ctrl_c_stops_training_and_keeps_the_results(copy):
    process = start(copy, "train", "--epochs", 100_000)
    next(line for line in process.stderr if "epoch" in line)
    process.send_signal(signal.SIGINT)
    _, message = process.communicate(timeout=20)
    assert process.returncode == 130
    assert "Traceback" not in message
    assert set(copy.status()["state"]) == {"current"}


def test_ctrl_c_in_a_query_is_a_keyboard_interrupt(copy):
    def endless_write():
        with copy.database.write() as store:
            store.clear("inferred_facts")
            threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
            store.arrow("SELECT sum(hash(n)) FROM range(100_000_000_000) AS numbers(n)")

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with pytest.raises(KeyboardInterrupt):
        endless_write()
    assert len(copy.sql(INFERRED))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_killed_run_leaves_whole_stages(copy, seed):
    moments = random.Random(seed)
    started = time.monotonic()
    start(copy, "run", "--min-support", 3).communicate()
    duration = time.monotonic() - started
    for attempt in range(10):
        # Another threshold makes every stage stale.
        process = start(copy, "run", "--min-support", 4 + attempt)
        time.sleep(moments.uniform(0, duration))
        process.kill()
        process.communicate()
        assert copy.sql(WHOLE_STAGES).is_empty()
        states = copy.status()["state"].to_list()
        assert states == sorted(states), "a stage is current after a stale one"
    assert set(copy.run()["state"]) == {"current"}


def test_a_memory_limit_that_cannot_hold_is_refused_before_any_work(copy):
    tight = Workbench(copy.database.path, memory_limit="1.5GB")
    with pytest.raises(KgsqlError, match=r"needs about \d\.\d GB, and --memory-limit is 1GB"):
        Workbench(copy.database.path, memory_limit="1GB").run(min_support=3)
    assert set(copy.status()["state"]) == {"current"}
    assert len(tight.train(epochs=1)) == 1


def test_mining_past_its_deadline_keeps_the_closed_rules_and_says_so(copy, warnings):
    closed = set(copy.mine(constants=False)["rule"])
    symbolic.mine(copy.database, Settings(max_body=3), deadline=Deadline(0))
    hurried = set(copy.rules()["rule"])
    assert "ended mining early" in warnings()
    assert closed < hurried < set(copy.mine(max_body=3, constants=True)["rule"])
