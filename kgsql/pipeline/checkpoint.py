"""Training's state in a file beside the database, so that a killed run can go on."""

import time
import zipfile
from pathlib import Path

import numpy as np
import torch

from kgsql.errors import KgsqlError
from kgsql.learning.training import History, Trainer
from kgsql.progress import log

SECONDS_BETWEEN_SAVES = 10.0


class Checkpoint:
    """It holds plain arrays, never a pickle, and fits only the inputs that `key` stands for."""

    def __init__(self, database: Path | None, key: str) -> None:
        self.path = database and database.with_name(f"{database.name}.checkpoint.npz")
        self.key, self.saved = key, time.monotonic()

    def save(self, trainer: Trainer) -> None:
        if not self.path or time.monotonic() - self.saved < SECONDS_BETWEEN_SAVES:
            return
        arrays = {name: tensor.cpu().numpy() for name, tensor in trainer.state().items()}
        arrays["key"], arrays["epochs"] = np.array(self.key), np.array(trainer.history.epochs)
        arrays["weights"] = torch.stack(trainer.history.weights).numpy()
        partial = self.path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
            partial.replace(self.path)
        except OSError as error:
            raise KgsqlError(
                f"Cannot write {partial}: {error.strerror}. The previous results are kept. "
                "Make room on that disk, and run again."
            ) from None
        finally:
            partial.unlink(missing_ok=True)
        self.saved = time.monotonic()

    def restore(self, trainer: Trainer) -> None:
        if not (self.path and self.path.exists()):
            return
        try:
            with np.load(self.path, allow_pickle=False) as file:
                arrays = dict(file)
        except (ValueError, EOFError, zipfile.BadZipFile):
            log.warning("%s is damaged, so training starts afresh.", self.path)
            return
        if str(arrays.get("key")) == self.key:
            for name, tensor in trainer.state().items():
                tensor.copy_(torch.from_numpy(arrays[name]))
            epochs = [tuple(row) for row in arrays["epochs"].tolist()]
            trainer.history = History(epochs, list(torch.from_numpy(arrays["weights"])))
            log.info("Resuming from the checkpoint after epoch %d.", len(epochs))

    def remove(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
            self.path.with_suffix(".partial").unlink(missing_ok=True)
