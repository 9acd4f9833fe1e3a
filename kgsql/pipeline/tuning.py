"""Learning from snapshots, with the database closed: the embedding, then the scores over it."""

import dataclasses
import math
from dataclasses import dataclass, field

import polars as pl
import torch

from kgsql.inference import calibration, evaluation, ranking
from kgsql.inference.calibration import Calibrator, Yardstick
from kgsql.inference.features import Examiner
from kgsql.inference.metrics import HeldOut
from kgsql.inference.ranking import Example, Ranker
from kgsql.inference.rulebook import Rulebook
from kgsql.inference.scorer import FEWEST_FACTS_TO_LEARN, Scorer
from kgsql.inference.snapshot import Snapshot, triples_of
from kgsql.learning.training import History, Trainer, new_model, recipe_for
from kgsql.pipeline.checkpoint import Checkpoint
from kgsql.pipeline.holdout import HoldOut
from kgsql.pipeline.learned import Learned
from kgsql.progress import log, part_of
from kgsql.settings import Settings
from kgsql.store.graph import Array, Graph

FEWEST_TO_CALIBRATE_ON = 60
FINISHING_SHARE = 0.3  # Of the epochs, which run once kgsql's own hold-out has served.
REFRESH_EPOCHS = 2
FORGETTING_PASSES = 3  # Over the removed facts, in each of those epochs.
SCORES_FOR_A_CHECK = 4e7  # After each epoch.
SCORES_FOR_FIGURES = 5e8


@dataclass(frozen=True)
class Outcome:
    learned: Learned
    history: History  # Its weights are for the rules of the whole snapshot.
    metrics: pl.DataFrame = field(default_factory=evaluation.METRICS.to_frame)  # On `valid`.
    bins: pl.DataFrame | None = None


@dataclass(frozen=True)
class Tuning:
    whole: Snapshot
    reduced: Snapshot  # Without the known facts that kgsql holds out.
    hold_out: HoldOut
    wanted: Array  # Whether each relation is a target.
    settings: Settings
    deadline: float

    def learn(self, checkpoint: Checkpoint, resume: bool) -> Outcome:
        """Train without the own hold-out, learn from it, and then finish on all known facts."""
        own, valid, deadline = self.hold_out.own, self.hold_out.valid, self.deadline
        trainer = self._new_trainer()
        if resume:
            checkpoint.restore(trainer)
        self._start(trainer, checkpoint, part_of(deadline, 0.4 if len(own) else 0.65))
        examiner = self._examiner(trainer, self.reduced)
        if not len(own):
            return self._fit_scores(trainer, examiner, valid, [], part_of(deadline, 0.9))
        if not len(valid):
            outcome = self._fit_scores(trainer, examiner, own, [], part_of(deadline, 0.55))
            trainer = self._finish(trainer, part_of(deadline, 0.8))
            learned = dataclasses.replace(
                outcome.learned, model=trainer.model, squares=trainer.e_step.squares
            )
            return dataclasses.replace(outcome, learned=learned, history=trainer.history)
        hidden = evaluation.within(examiner.graph, own)
        practice = ranking.ranking_examples(
            examiner, hidden, part_of(deadline, 0.15), practice=True
        )
        trainer = self._finish(trainer, part_of(deadline, 0.35))
        examiner = self._examiner(trainer, self.whole)
        return self._fit_scores(trainer, examiner, valid, practice, part_of(deadline, 0.9))

    def _new_trainer(self) -> Trainer:
        graph, settings = self.whole.graph, self.settings
        recipe = recipe_for(self.whole.problem, settings)
        return Trainer(
            new_model(settings, graph.entities, graph.relations, recipe.width), recipe, settings
        )

    def _start(self, trainer: Trainer, checkpoint: Checkpoint, deadline: float) -> None:
        own, valid, graph = self.hold_out.own, self.hold_out.valid, self.reduced.graph
        held_out = evaluation.within(graph, valid if len(valid) else own)
        filtered = evaluation.within(graph, pl.concat([own, valid]))
        checked = HeldOut(self._sample(held_out.facts, SCORES_FOR_A_CHECK, 2000), filtered)
        epochs = self.settings.epochs or trainer.e_step.recipe.max_epochs
        trainer.fit(
            self.reduced.problem,
            (trainer.history.weights or [self.reduced.problem.rules.start_weights])[-1],
            max(epochs - math.ceil(FINISHING_SHARE * epochs) * bool(len(own)), 1),
            deadline,
            (lambda model: checked.embedding_mrr(model, graph)) if len(checked.facts) else None,
            lambda: checkpoint.save(trainer),
        )

    def _finish(self, trainer: Trainer, deadline: float) -> Trainer:
        """Go on with all known facts, and with the rules that were mined from all of them."""
        log.info("Finishing on all known facts.")
        history, settings = trainer.history, self.settings
        rules = self.reduced.grounded_rules.select("rule", place=pl.int_range(pl.len()))
        matched = self.whole.grounded_rules.join(rules, "rule", "left", maintain_order="left")
        shared, places = matched["place"].is_not_null(), matched["place"].drop_nulls()
        start = self.whole.problem.rules.start_weights
        history.weights = [
            start.masked_scatter(shared.to_torch(), weights[places.to_torch()])
            for weights in history.weights
        ]
        if settings.epochs == 1:  # The one pass that was asked for must see every fact.
            trainer = self._new_trainer()
        epochs = settings.epochs or math.ceil(len(history.epochs) / (1 - FINISHING_SHARE))
        trainer.fit(self.whole.problem, history.weights[-1], epochs, deadline)
        return trainer

    def _examiner(self, trainer: Trainer, snapshot: Snapshot) -> Examiner:
        conclusions = snapshot.conclusions(trainer.history.weights[-1])
        return Examiner(
            trainer.model, Rulebook(snapshot.graph, snapshot.evidence_rules, conclusions)
        )

    def _fit_scores(
        self,
        trainer: Trainer,
        examiner: Examiner,
        facts: pl.DataFrame,
        practice: list[Example],
        deadline: float,
    ) -> Outcome:
        """The joint score and the calibration, from facts that the examiner has never seen."""
        settings, graph, own = self.settings, examiner.graph, self.hold_out.valid.is_empty()
        held_out = evaluation.within(graph, facts)
        enough = len(held_out.facts) >= FEWEST_TO_CALIBRATE_ON
        ranker = Ranker(paper=settings.paper)
        if enough and not settings.paper:
            log.info("Fitting the joint score.")
            practice += ranking.ranking_examples(examiner, held_out, part_of(deadline, 0.25))
            ranker = ranking.fit_ranker(
                practice, 2 * graph.relations, settings.seed, part_of(deadline, 0.2)
            )
        elif len(held_out.facts):
            ranker = ranking.fit_mixture(examiner, held_out, settings.paper, part_of(deadline, 0.3))

        metrics, bins, calibrator = [evaluation.METRICS.to_frame()], None, None
        relations = calibration.calibrated_relations(graph, held_out, self.wanted)
        if enough and relations.any():
            yardstick = Yardstick.of(self.whole.graph, facts, relations, own)
            calibrator, bins, error = self._calibrate(
                examiner, held_out, relations, yardstick, deadline
            )
            metrics.append(error)
        else:
            _say_uncalibrated(len(self.whole.graph.facts), len(held_out.facts))
        if own and len(facts):  # They are about to be trained on, so now is the last chance.
            scores = SCORES_FOR_A_CHECK if math.isfinite(deadline) else SCORES_FOR_FIGURES
            scorer = Scorer(examiner, ranker, calibrator, settings.missing)
            metrics.append(
                evaluation.ranking_figures(scorer, self._sample(facts, scores, 3000), facts)
            )
        squares = trainer.e_step.squares
        learned = Learned(
            graph.numbering, settings.model_name, trainer.model, squares, ranker, calibrator
        )
        return Outcome(learned, trainer.history, pl.concat(metrics), bins)

    def _calibrate(
        self,
        examiner: Examiner,
        held_out: Graph,
        relations: Array,
        yardstick: Yardstick,
        deadline: float,
    ) -> tuple[Calibrator, pl.DataFrame, pl.DataFrame]:
        log.info("Calibrating the probabilities.")
        seed, missing = self.settings.seed, self.settings.missing
        sample = list(
            calibration.examples(examiner, held_out, relations, seed, part_of(deadline, 0.6))
        )
        calibrator = calibration.fit_calibrator(
            sample, relations, yardstick, seed, part_of(deadline, 0.7)
        )
        return calibrator, *evaluation.calibration_figures(calibrator, sample, yardstick, missing)

    def _sample(self, facts: pl.DataFrame, scores: float, most: int) -> pl.DataFrame:
        count = min(max(int(scores / 2 / self.whole.graph.entities), 50), most, len(facts))
        return facts.sample(count, seed=0)


def carry_on(
    whole: Snapshot, earlier: Learned, removed: pl.DataFrame, settings: Settings, deadline: float
) -> Outcome:
    """A few more epochs from the stored embeddings and weights. The joint score stays as it is.

    The `removed` facts train as false ones, or the embedding would go on remembering them.
    """
    graph = whole.graph
    false_facts = [whole.problem.false_facts, *[triples_of(removed)] * FORGETTING_PASSES]
    problem = dataclasses.replace(whole.problem, false_facts=torch.cat(false_facts))
    learned = earlier.renumbered(graph.numbering, settings)
    recipe = recipe_for(whole.problem, settings)
    trainer = Trainer(learned.model, recipe, settings, warm=True)
    for name, squares in trainer.e_step.squares.items():
        squares.copy_(learned.squares[name])
    weights = whole.grounded_rules["weight"].to_torch().to(torch.float32)
    trainer.fit(problem, weights, REFRESH_EPOCHS, deadline)
    return Outcome(dataclasses.replace(learned, squares=trainer.e_step.squares), trainer.history)


def _say_uncalibrated(facts: int, held_out: int) -> None:
    if facts < FEWEST_FACTS_TO_LEARN:
        cause = f"With {facts:,} facts, the graph is too small to learn from"
    else:
        cause = f"{held_out:,} held-out facts are too few to calibrate on"
    log.info("%s. The rules speak, and the probabilities are not calibrated.", cause)
