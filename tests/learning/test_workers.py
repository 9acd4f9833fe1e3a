"""Several processes on loopback train the model that one does."""

import dataclasses
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch

from kgsql import Workbench
from kgsql.learning.batches import Epoch, OpenFormulas, Questions
from kgsql.learning.e_step import EStep
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.models import MODELS
from kgsql.learning.training import new_model
from kgsql.settings import Settings

PROGRAM = Path(sys.executable).with_name("kgsql")
LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--no-python"]
TORCHRUN += [
    "--rdzv-backend",
    "c10d",
    "--rdzv-endpoint",
    "127.0.0.1:0",
    "--local-addr",
    "127.0.0.1",
]


@pytest.mark.parametrize("parts", [2, 50])
@pytest.mark.parametrize("name", MODELS)
def test_the_parts_of_a_batch_add_up_to_it_even_if_some_are_empty(name, parts):
    random, bounds = torch.Generator().manual_seed(0), torch.tensor([20, 2, 20])
    facts, triples = (torch.randint(99, (n, 3), generator=random) % bounds for n in (15, 12))
    formulas = OpenFormulas(
        torch.ones(5), torch.ones(5, 1), torch.full((5, 1), torch.nan), triples[:10].view(5, 2, 3)
    )
    questions = Questions.of(facts, torch.ones(15), 2, random)
    epoch = Epoch(questions, formulas, triples[10:], torch.arange(6)[None], torch.zeros(1, 6))
    chosen = dataclasses.replace(Hyperparameters.choose(Settings(), 15, 20), relation_loss=0.5)

    def summed(batches):
        sums = []
        for batch in batches:
            model = new_model(Settings(model=name, device="cpu"), 20, 2, 8)
            model.entities.normal_(std=0.5, generator=torch.Generator().manual_seed(1))
            rows, gradients, losses = EStep(model, chosen).gradients(batch, scale=False)
            assert torch.isin(rows, epoch.batch(0).entities()).all()
            entities = torch.zeros(20, 8).index_add_(0, rows, gradients)
            sums.append([entities, model.relations.grad, losses])
        return [sum(column) for column in zip(*sums, strict=True)]

    whole = epoch.batch(0)
    in_parts = summed(whole.part(n, parts) for n in range(parts))
    torch.testing.assert_close(in_parts, summed([whole]), atol=1e-4, rtol=1e-4)


def torchrun(*arguments):
    command = [*TORCHRUN, PROGRAM, *map(str, arguments), "--threads", "1"]
    return subprocess.run(command, env=LOOPBACK, capture_output=True, text=True, timeout=600)


@pytest.mark.slow
def test_two_processes_train_as_one_does(tmp_path):
    random = np.random.default_rng(0)
    facts = [(f"p{n}", "bornIn", f"c{n % 30}") for n in range(300)]
    facts += [(f"p{n}", "speaks", f"l{n % 30 // 3}") for n in range(300)]
    facts += [(f"p{n}", "livesIn", f"c{n % 30}") for n in random.permutation(300)[:250]]
    facts = pl.DataFrame(facts, ["head", "relation", "tail"], orient="row")
    one, two = (Workbench(tmp_path / f"{name}.duckdb", threads=1) for name in ("one", "two"))
    for bench in (one, two):
        bench.load(facts)
        bench.add_rules("livesIn(X, C) :- bornIn(X, C).")
        bench.mine(mine=False)
    one.train(epochs=8)
    result = torchrun("train", "--epochs", 8, "--db", two.database.path)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Trained for 8 epochs") == 1
    losses = [bench.sql("SELECT data_loss FROM epochs ORDER BY epoch") for bench in (one, two)]
    assert not losses[0].equals(losses[1])  # The second process has changed the order of the sums.
    np.testing.assert_allclose(*losses, rtol=0.02)
    query = "SELECT valid_mrr FROM epochs WHERE valid_mrr NOTNULL ORDER BY epoch DESC LIMIT 1"
    assert two.sql(query).item() == pytest.approx(one.sql(query).item(), abs=0.005)


@pytest.mark.slow
def test_the_leaders_error_ends_every_process_and_is_said_once(bench):
    bench.add_rules("a(X) :- b(X).")
    result = torchrun("train", "--db", bench.database.path)
    assert result.returncode == 1
    assert result.stderr.count("holds no known fact") == 1
    assert "lost one of its processes" not in result.stderr


@pytest.mark.slow
def test_the_leader_says_that_it_has_lost_a_process(bench):
    """Without `torchrun`, which would end the leader before it could."""
    bench.load(pl.DataFrame({"head": ["a", "b"], "relation": ["r", "r"], "tail": ["b", "c"]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    group = LOOPBACK | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2"}
    group |= {"TORCHELASTIC_RUN_ID": "test", "LOCAL_RANK": "0"}
    dies = "import torch.distributed as d; d.init_process_group('gloo'); d.destroy_process_group()"
    with subprocess.Popen([sys.executable, "-c", dies], env=group | {"RANK": "1"}):
        leader = subprocess.run(
            [PROGRAM, "train", "--db", bench.database.path],
            env=group | {"RANK": "0"}, capture_output=True, text=True, timeout=300,
        )  # fmt: skip
    assert "Training lost one of its processes" in leader.stderr
    assert "Traceback" not in leader.stderr
