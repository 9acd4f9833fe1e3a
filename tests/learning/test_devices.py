"""What runs on a GPU, on a second device that fails as CUDA does when devices are mixed."""

import numpy as np
import polars as pl
import pytest
import torch
from second_device import DEVICE, SecondDevice

from kgsql import Workbench
from kgsql.fitting import checkpoint
from kgsql.learning import training
from kgsql.learning.formulas import Batch, Formulas, GroundedRules, Problem
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.models import MODELS
from kgsql.settings import Settings


def test_the_second_device_refuses_what_cuda_does():
    with SecondDevice():
        here, there = torch.ones(3), torch.ones(3).to(DEVICE)
        assert (there[torch.tensor([0, 1])] * torch.tensor(2.0)).tolist() == [2, 2]
        for mixed in (lambda: here + there, lambda: here[there.long()], there.numpy):
            with pytest.raises((RuntimeError, TypeError)):
                mixed()


def problem_with_a_rule():
    """The rule mirrors the first ten facts, and three facts are known to be false."""
    facts = torch.randint(1, 30, (96, 3), generator=torch.Generator().manual_seed(0)).int()
    facts[:, 1] %= 2
    atoms = torch.cat([facts[:2] * 0, facts[:10], facts[:10].flip(1)])
    stated = torch.tensor([0.0, 1.0] + [1.0] * 10 + [torch.nan] * 10)
    places = torch.arange(2, 12)[:, None]
    batch = Batch(torch.zeros(10, dtype=torch.int32), places, places + 10)
    rules = GroundedRules(torch.ones(1), torch.tensor([False]), torch.tensor([True]), torch.ones(1))
    formulas, no = Formulas(atoms, stated, 10, lambda: [batch]), torch.zeros(22, dtype=torch.bool)
    return Problem(30, 2, facts[3:], torch.ones(93), facts[:3], formulas, rules, no, no)


def trained(name, batch=40):
    settings, problem = Settings(model=name, device="cpu"), problem_with_a_rule()
    chosen = Hyperparameters(8, batch, 12, 0.3, 0.01, 0.1, 2)
    trainer = training.Trainer(training.new_model(settings, 30, 2, 8), chosen, settings)
    weights = trainer.fit(problem, problem.rules.start_weights, 2)
    return trainer.model.entities, weights


@pytest.mark.parametrize("name", MODELS)
def test_training_there_gives_the_same_model(name, monkeypatch):
    expected = trained(name)
    monkeypatch.setattr(training, "device_of", lambda _: DEVICE)
    with SecondDevice():
        entities, weights = trained(name)
        assert entities.device == DEVICE
        torch.testing.assert_close((entities.cpu(), weights), expected, atol=1e-3, rtol=1e-3)


def test_a_batch_uploads_nothing(monkeypatch):
    monkeypatch.setattr(training, "device_of", lambda _: DEVICE)
    uploads = []
    for batch in (200, 20):
        with SecondDevice() as device:
            trained("complex", batch)
        uploads.append(device.uploads)
    assert uploads[0] == uploads[1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*to a meta parameter")
def test_a_whole_job_runs_there(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "device_of", lambda _: DEVICE)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    facts = [(f"p{n}", "bornIn", f"c{n % 30}") for n in range(300)]
    facts += [(f"p{n}", "speaks", f"l{n % 30 // 3}") for n in range(300)]
    facts += [(f"p{n}", "livesIn", f"c{n % 30}") for n in np.arange(20, 300)]
    source = tmp_path / "facts.csv"
    pl.DataFrame(facts, ["head", "relation", "tail"], orient="row").write_csv(source)
    with SecondDevice() as device:
        bench = Workbench(tmp_path / "kg.duckdb", threads=1)
        bench.run(source, epochs=3, dim=4, max_body=2)
        assert bench.predict("p7", "livesIn")["tail"][0] == "c7"
        asked = pl.DataFrame({"head": ["p7"], "relation": ["livesIn"], "tail": ["c7"]})
        assert bench.score(asked)["probability"].item() > 0.5
        pl.DataFrame(facts[5:], ["head", "relation", "tail"], orient="row").write_csv(source)
        bench.refresh()
    assert device.uploads
