"""E-steps and M-steps in turn, until the held-out facts stop gaining."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from kgsql.errors import KgsqlError
from kgsql.learning.e_step import PSEUDO_LABELS_FOR_A_FACT, EStep
from kgsql.learning.formulas import Problem
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.m_step import MStep
from kgsql.learning.machine import device_of, threads_for
from kgsql.learning.models import MODELS, Model
from kgsql.learning.team import Team
from kgsql.progress import NEVER, SECONDS_BETWEEN_REPORTS, Deadline, log, phase
from kgsql.settings import Settings

PATIENCE = 5  # Epochs without a gain, or a quarter of those so far if that is more.
LEAST_GAIN, LEAST_LOSS = 0.001, 0.003
LEAST_EPOCHS = 20
AVERAGED_EPOCHS = 4


def new_model(settings: Settings, entities: int, relations: int, width: int) -> Model:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        return MODELS[settings.model_name](entities, relations, width).to(device_of(settings))


def pseudo_labels(problem: Problem, weights: Tensor, settings: Settings) -> tuple[Tensor, Tensor]:
    """What the user's rules derive, to be ranked as facts are.

    The energy only asks that a conclusion be true, and many wrong answers pass for true too.
    """
    formulas, by_user = problem.formulas, problem.rules.by_user
    if settings.paper or not settings.logic or not by_user.any():
        return formulas.atoms[:0], formulas.stated[:0]
    strengths = formulas.strengths(weights * by_user)
    labels = formulas.derived & ~problem.refuted & (strengths >= 0.5)
    return formulas.atoms[labels], strengths[labels]


def hyperparameters_for(problem: Problem, settings: Settings) -> Hyperparameters:
    labels = len(pseudo_labels(problem, problem.rules.start_weights, settings)[0])
    facts = len(problem.facts) + min(labels, PSEUDO_LABELS_FOR_A_FACT * len(problem.facts))
    return Hyperparameters.choose(settings, facts, problem.entities)


@dataclass
class History:
    """One row for each epoch: seconds, data loss, energy and valid MRR; and the rule weights."""

    epochs: list[tuple[float, float, float, float]] = field(default_factory=list)
    weights: list[Tensor] = field(default_factory=list)

    @property
    def best_mrr(self) -> float:
        return max((mrr for *_, mrr in self.epochs if not math.isnan(mrr)), default=-1.0)

    def stalled(self) -> bool:
        patience = max(PATIENCE, len(self.epochs) // 4)
        earlier = History(self.epochs[:-patience]).best_mrr
        return len(self.epochs) >= LEAST_EPOCHS and 0 <= self.best_mrr < earlier + LEAST_GAIN


class Trainer:
    """`model` is the result: a running average of the one that the E-step moves."""

    def __init__(
        self,
        model: Model,
        hyperparameters: Hyperparameters,
        settings: Settings,
        warm: bool = False,
        shared: bool = False,
    ) -> None:
        """A `warm` model is already an average, and worth keeping in the next one.

        A `shared` one is trained by all the processes that `torchrun` has started.
        """
        self.model, self.settings, self.warm = model, settings, warm
        self.e_step = EStep(
            copy.deepcopy(model), hyperparameters, Team.joined() if shared else None
        )
        self.history = History()
        self.best: Model | None = None  # Of the epoch with the best held-out MRR.

    def fit(
        self,
        problem: Problem,
        weights: Tensor,
        epochs: int,
        deadline: Deadline = NEVER,
        validate: Callable[[Model], float] | None = None,
        after_epoch: Callable[[], None] = lambda: None,
        quiet: bool = False,
    ) -> Tensor:
        """Train until `history` has so many epochs, and return the rule weights."""
        history, settings = self.history, self.settings
        m_step = MStep(problem, settings.paper)
        if not history.weights:
            history.weights.append(weights)
        stops_early = validate and not settings.epochs
        reported = time.monotonic()
        while len(history.epochs) < epochs:
            if stops_early and history.stalled():
                break
            started, number = time.monotonic(), len(history.epochs) + 1
            # The M-step comes first, so that a rule which the facts refute never shapes the model.
            weights = m_step(self.atom_truths(problem), weights)
            random = torch.Generator().manual_seed(settings.seed * 1_000_003 + number)
            logic = weights if settings.logic else None
            labels = pseudo_labels(problem, weights, settings)
            this_epoch = phase("training", 1 / (epochs - number + 1))
            with this_epoch, threads_for(self.e_step.hyperparameters.batch_work):
                loss, energy = self.e_step.epoch(problem, logic, labels, random, deadline)
            if not math.isfinite(loss):
                raise KgsqlError(
                    f"Training diverged in epoch {number}, and the previous results are kept. "
                    "Lower any very large rule weight, or try another --seed or --model."
                )
            so_far = min(1 + number / 3, AVERAGED_EPOCHS) if number > 1 else 1
            self._average(AVERAGED_EPOCHS if self.warm else so_far)
            seconds = time.monotonic() - started
            mrr = validate(self.model) if validate else math.nan
            if stops_early and mrr > history.best_mrr:
                self.best = copy.deepcopy(self.model)
            history.epochs.append((seconds, loss, energy, mrr))
            history.weights.append(weights)
            after_epoch()
            if not quiet and time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                figure = f", valid MRR {mrr:.3f}" if validate else ""
                log.info("  epoch %d of at most %d: loss %.3f%s", number, epochs, loss, figure)
            if deadline.passed():
                break
        return weights

    def go_back_to_best(self) -> None:
        """If the epochs since the best one have lost more than noise would."""
        if self.best and self.history.epochs[-1][-1] < self.history.best_mrr - LEAST_LOSS:
            self.model.load_state_dict(self.best.state_dict())
            self.e_step.model.load_state_dict(self.best.state_dict())
        self.best = None

    def state(self, best: Model | None) -> dict[str, Tensor]:
        """Every tensor that the next epoch depends on. They share the trainer's memory."""
        parts = {"model": self.model.state_dict(), "moving": self.e_step.model.state_dict()}
        parts["adagrad"] = self.e_step.optimiser.state
        parts["best"] = best.state_dict() if best else {}
        return {f"{part}.{name}": t for part, named in parts.items() for name, t in named.items()}

    def atom_truths(self, problem: Problem) -> Tensor:
        formulas = problem.formulas
        predicted = self.model.truths_of(formulas.atoms[formulas.derived]).cpu()
        return formulas.stated.masked_scatter(formulas.derived, predicted)

    @torch.no_grad()
    def _average(self, epochs: float) -> None:
        latest = self.e_step.model.state_dict()
        for name, value in self.model.state_dict().items():
            value.lerp_(latest[name], 1 / epochs)
