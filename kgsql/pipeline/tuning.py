"""Learning from snapshots, with the database closed: the embedding, then the scores over it."""

import dataclasses
import math
import time
from dataclasses import dataclass, field

import polars as pl
import torch
from torch import Tensor

from kgsql.inference import calibration, evaluation, ranking
from kgsql.inference.calibration import Calibrator, Yardstick
from kgsql.inference.features import Examiner
from kgsql.inference.metrics import HeldOut
from kgsql.inference.ranking import Ranker
from kgsql.inference.rulebook import Rulebook
from kgsql.inference.scorer import FEWEST_FACTS_TO_LEARN, Scorer
from kgsql.inference.snapshot import Snapshot
from kgsql.learning.recipe import Recipe
from kgsql.learning.training import History, Trainer, new_model
from kgsql.pipeline.checkpoint import Checkpoint
from kgsql.pipeline.holdout import HoldOut
from kgsql.pipeline.learned import Learned
from kgsql.progress import log
from kgsql.settings import Settings
from kgsql.store.graph import Array, Graph

FEWEST_TO_CALIBRATE_ON = 60
FINISHING_SHARE = (
    0.2  # Of the epochs, run on all known facts after kgsql's own hold-out has served.
)
REFRESH_EPOCHS = 2
SCORES_FOR_A_CHECK = 4e7  # After each epoch.
SCORES_FOR_FIGURES = 5e8


@dataclass(frozen=True)
class Outcome:
    learned: Learned
    history: History  # Its weights are for the rules of the whole snapshot.
    metrics: pl.DataFrame = field(default_factory=evaluation.METRICS.to_frame)  # On `valid`.
    bins: pl.DataFrame | None = None


def part_of(deadline: float, share: float) -> float:
    """The moment at which that share of the remaining time is gone."""
    return time.monotonic() + (deadline - time.monotonic()) * share


@dataclass(frozen=True)
class Tuning:
    whole: Snapshot
    seen: Snapshot  # What may be seen while the held-out facts are in use.
    hold_out: HoldOut
    wanted: Array  # Whether each relation is a target.
    settings: Settings
    deadline: float

    def learn(self, checkpoint: Checkpoint, resume: bool) -> Outcome:
        settings, graph, own = self.settings, self.whole.graph, self.hold_out.own
        recipe = Recipe.choose(settings, len(graph.facts), graph.entities)
        model = new_model(settings, graph.entities, graph.relations, recipe.width)
        trainer = Trainer(model, recipe, settings)
        if resume:
            checkpoint.restore(trainer)
        held_out = evaluation.within(self.seen.graph, self.hold_out.facts)
        checked = HeldOut(self._sample(held_out.facts, SCORES_FOR_A_CHECK, 2000), held_out)
        epochs = settings.epochs or recipe.max_epochs
        weights = trainer.fit(
            self.seen.problem,
            (trainer.history.weights or [self.seen.problem.rules.start_weights])[-1],
            max(epochs - math.ceil(FINISHING_SHARE * epochs) * own, 1),
            part_of(self.deadline, 0.45 if own else 0.65 if len(held_out.facts) else 0.9),
            (lambda model: checked.embedding_mrr(model, self.seen.graph))
            if len(checked.facts)
            else None,
            lambda: checkpoint.save(trainer),
        )
        outcome = self._fit_scores(trainer, weights, held_out)
        return self._finish(trainer, outcome) if own else outcome

    def _fit_scores(self, trainer: Trainer, weights: Tensor, held_out: Graph) -> Outcome:
        settings, graph, seed = self.settings, self.seen.graph, self.settings.seed
        deadline = part_of(self.deadline, 0.6 if self.hold_out.own else 0.9)
        rulebook = Rulebook(graph, self.seen.evidence_rules, self.seen.conclusions(weights))
        examiner = Examiner(trainer.model, rulebook)
        enough = len(held_out.facts) >= FEWEST_TO_CALIBRATE_ON
        ranker = Ranker(paper=settings.paper)
        if enough and not settings.paper:
            log.info(f"Fitting the joint score on {len(held_out.facts):,} held-out facts.")
            questions = ranking.ranking_examples(examiner, held_out, part_of(deadline, 0.25))
            ranker = ranking.fit_ranker(
                questions, 2 * graph.relations, seed, part_of(deadline, 0.2)
            )
            del questions
        elif len(held_out.facts):
            ranker = ranking.fit_mixture(examiner, held_out, settings.paper, part_of(deadline, 0.3))

        metrics, bins, calibrator = [evaluation.METRICS.to_frame()], None, None
        relations = calibration.calibrated_relations(graph, held_out, self.wanted)
        if enough and relations.any():
            calibrator, bins, error = self._calibrate(examiner, held_out, relations, deadline)
            metrics.append(error)
        else:
            _say_uncalibrated(len(self.whole.graph.facts), len(held_out.facts))
        if self.hold_out.own:  # These facts are about to be trained on, so now is the last chance.
            facts, late = self.hold_out.facts, time.monotonic() > part_of(deadline, 1) - 5
            sample = self._sample(
                facts, SCORES_FOR_A_CHECK if late else SCORES_FOR_FIGURES, 300 if late else 3000
            )
            scorer = Scorer(examiner, ranker, calibrator, settings.missing)
            metrics.append(evaluation.ranking_figures(scorer, sample, facts))
        squares = trainer.e_step.squares
        learned = Learned(
            graph.numbering, settings.model_name, trainer.model, squares, ranker, calibrator
        )
        return Outcome(learned, trainer.history, pl.concat(metrics), bins)

    def _calibrate(
        self, examiner: Examiner, held_out: Graph, relations: Array, deadline: float
    ) -> tuple[Calibrator, pl.DataFrame, pl.DataFrame]:
        log.info("Calibrating the probabilities.")
        seed = self.settings.seed
        yardstick = Yardstick.of(
            self.whole.graph, self.hold_out.facts, relations, self.hold_out.own
        )
        sample = list(
            calibration.examples(examiner, held_out, relations, seed, part_of(deadline, 0.6))
        )
        calibrator = calibration.fit_calibrator(
            sample, relations, yardstick, seed, part_of(deadline, 0.7)
        )
        figures = evaluation.calibration_figures(
            calibrator, sample, yardstick, self.settings.missing
        )
        return calibrator, *figures

    def _finish(self, trainer: Trainer, outcome: Outcome) -> Outcome:
        """Go on with all known facts, and with the rules that were mined from all of them."""
        log.info("Finishing on all known facts.")
        history, settings = trainer.history, self.settings
        rules = self.seen.grounded_rules.select("rule", place=pl.int_range(pl.len()))
        places = self.whole.grounded_rules.join(rules, "rule", "left", maintain_order="left")[
            "place"
        ]
        shared, start = places.is_not_null().to_torch(), self.whole.problem.rules.start_weights
        history.weights = [
            start.masked_scatter(shared, weights[places.drop_nulls().to_torch()])
            for weights in history.weights
        ]
        if settings.epochs == 1:  # The one pass that was asked for must see every fact.
            graph, recipe = self.whole.graph, trainer.e_step.recipe
            model = new_model(settings, graph.entities, graph.relations, recipe.width)
            trainer = Trainer(model, recipe, settings)
        epochs = settings.epochs or math.ceil(len(history.epochs) / (1 - FINISHING_SHARE))
        trainer.fit(self.whole.problem, history.weights[-1], epochs, part_of(self.deadline, 0.85))
        learned = dataclasses.replace(
            outcome.learned, model=trainer.model, squares=trainer.e_step.squares
        )
        return dataclasses.replace(outcome, learned=learned, history=trainer.history)

    def _sample(self, facts: pl.DataFrame, scores: float, most: int) -> pl.DataFrame:
        count = min(max(int(scores / 2 / self.whole.graph.entities), 50), most, len(facts))
        return facts.sample(count, seed=0)


def carry_on(whole: Snapshot, earlier: Learned, settings: Settings, deadline: float) -> Outcome:
    """A few more epochs from the stored embeddings and weights. The joint score stays as it is."""
    graph = whole.graph
    learned = earlier.renumbered(graph.numbering, settings)
    recipe = Recipe.choose(settings, len(graph.facts), graph.entities)
    trainer = Trainer(learned.model, recipe, settings)
    for name, squares in trainer.e_step.squares.items():
        squares.copy_(learned.squares[name])
    weights = whole.grounded_rules["weight"].to_torch().to(torch.float32)
    trainer.fit(whole.problem, weights, REFRESH_EPOCHS, deadline)
    return Outcome(dataclasses.replace(learned, squares=trainer.e_step.squares), trainer.history)


def _say_uncalibrated(facts: int, held_out: int) -> None:
    if facts < FEWEST_FACTS_TO_LEARN:
        cause = f"With {facts:,} facts, the graph is too small to learn from"
    else:
        cause = f"{held_out:,} held-out facts are too few to calibrate on"
    log.info("%s. The rules speak, and the probabilities are not calibrated.", cause)
