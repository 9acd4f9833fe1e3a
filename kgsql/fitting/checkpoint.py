"""Training's state in files beside the database, so that a killed run can go on."""

import copy
import time
from pathlib import Path

import numpy as np
import torch

from kgsql.errors import KgsqlError
from kgsql.learning.training import History, Trainer
from kgsql.progress import log

SECONDS_BETWEEN_SAVES = 10.0
SUFFIXES = {"start": "checkpoint", "finish": "checkpoint-2"}  # Of each phase of training.


class Checkpoint:
    """It holds plain arrays, never a pickle, and fits only the inputs that `key` stands for."""

    def __init__(self, database: Path | None, key: str, resume: bool) -> None:
        self.paths = {
            phase: database.with_name(f"{database.name}.{suffix}.npz")
            for phase, suffix in SUFFIXES.items()
            if database
        }
        self.key, self.resume = key, resume
        self.started = self.saved = time.monotonic()

    def save(self, phase: str, trainer: Trainer, last: bool = False) -> None:
        """The `last` state of a phase is kept whenever the run is long enough to need any."""
        waited = time.monotonic() - (self.started if last else self.saved)
        if not self.paths or waited < SECONDS_BETWEEN_SAVES:
            return
        arrays = {
            name: tensor.cpu().numpy() for name, tensor in trainer.state(trainer.best).items()
        }
        arrays["key"], arrays["epochs"] = np.array(self.key), np.array(trainer.history.epochs)
        arrays["weights"] = torch.stack(trainer.history.weights).numpy()
        partial = self.paths[phase].with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
            partial.replace(self.paths[phase])
        except OSError as error:
            raise KgsqlError(
                f"Cannot write {partial}: {error.strerror}. The previous results are kept. "
                "Make room on that disk, and run again."
            ) from None
        finally:
            partial.unlink(missing_ok=True)
        self.saved = time.monotonic()

    def restore(self, phase: str, trainer: Trainer) -> None:
        """A later phase goes on only from the earlier one that led to it."""
        path = self.paths.get(phase)
        resume, self.resume = self.resume, False
        if not (resume and path and path.exists()):
            return
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            if str(arrays["key"]) != self.key:
                return
            best = copy.deepcopy(trainer.model) if "best.entities" in arrays else None
            tensors = trainer.state(best)
            stored = {
                name: torch.from_numpy(arrays[name]).view_as(t) for name, t in tensors.items()
            }
            epochs = [tuple(row) for row in arrays["epochs"].tolist()]
            history = History(epochs, list(torch.from_numpy(arrays["weights"])))
        except Exception:  # Damage can raise nearly anything from zipfile and NumPy.
            log.warning("%s is damaged, so training does without it.", path)
            return
        for name, tensor in tensors.items():
            tensor.copy_(stored[name])
        trainer.history, trainer.best, self.resume = history, best, True
        log.info("Resuming from the checkpoint after epoch %d.", len(epochs))

    def remove(self) -> None:
        for path in self.paths.values():
            path.unlink(missing_ok=True)
            path.with_suffix(".partial").unlink(missing_ok=True)
