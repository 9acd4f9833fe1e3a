import random

import torch

from kgsql.fitting import checkpoint
from kgsql.fitting.checkpoint import Checkpoint
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.training import History, Trainer, new_model
from kgsql.settings import Settings


def trainer(seed):
    settings = Settings(seed=seed, dim=2, device="cpu")
    chosen = Hyperparameters.choose(settings, 10, 3)
    return Trainer(new_model(settings, 3, 1, chosen.width), chosen, settings)


def test_a_damaged_checkpoint_is_restored_whole_or_not_at_all(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    saved, fresh = trainer(1), trainer(2)
    saved.history = History([(1.0, 2.0, 3.0, 0.5)], [torch.ones(2)])
    Checkpoint(tmp_path / "kg.duckdb", "key", resume=False).save("start", saved)
    (file,) = tmp_path.iterdir()
    whole, pick, outcomes = file.read_bytes(), random.Random(0), set()
    for attempt in range(150):
        at = pick.randrange(len(whole))
        rest = bytes([pick.randrange(256)]) + whole[at + 1 :] if attempt % 3 else b""
        file.write_bytes(whole[:at] + rest)
        resumed = trainer(2)
        Checkpoint(tmp_path / "kg.duckdb", "key", resume=True).restore("start", resumed)
        expected = saved if resumed.history.epochs else fresh
        torch.testing.assert_close(resumed.state(None), expected.state(None))
        outcomes.add(expected is saved)
    assert outcomes == {True, False}
