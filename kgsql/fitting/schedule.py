"""The order of learning, with the database closed: the embedding, then the scores over it."""

import dataclasses
import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import torch

from kgsql.evaluation import reliability
from kgsql.evaluation.metrics import METRICS, RANKS, held_out_ranks, rank_metrics
from kgsql.evaluation.ranks import RankingTask
from kgsql.features.extractor import FeatureExtractor
from kgsql.fitting.changes import Changes
from kgsql.fitting.checkpoint import Checkpoint
from kgsql.fitting.holdout import FEWEST_FACTS_TO_LEARN, FEWEST_HELD_OUT, HoldOut
from kgsql.fitting.reranking import example_lists, fit_mixture
from kgsql.fitting.snapshot import Snapshot, triples_of
from kgsql.fitting.trained import TrainedModel
from kgsql.graph.arrays import Array
from kgsql.graph.vocabulary import TRIPLE
from kgsql.learning.training import History, Trainer, hyperparameters_for, new_model
from kgsql.progress import Deadline, log, phase
from kgsql.scoring.assumptions import Assumptions
from kgsql.scoring.calibration import Calibrator, fit_calibrator, label_frequencies
from kgsql.scoring.logic import Logic
from kgsql.scoring.reranker import Lists, Reranker, fit_reranker
from kgsql.scoring.sampling import HeldOutFacts, sample
from kgsql.scoring.scorer import Scorer
from kgsql.settings import Settings

FINISHING_SHARE = 0.3  # Of the epochs, which run once kgsql's own hold-out has served.
REFRESH_EPOCHS = 4
FORGETTING_PASSES = 3  # Over the removed facts, in each of those epochs.
SCORES_FOR_A_CHECK = 4e7  # After each epoch.
SCORES_FOR_METRICS = 5e8


@dataclass(frozen=True)
class Outcome:
    model: TrainedModel
    history: History  # Its weights are for the rules of the whole snapshot.
    metrics: pl.DataFrame = field(default_factory=METRICS.to_frame)  # On kgsql's own hold-out.
    ranks: pl.DataFrame = field(default_factory=RANKS.to_frame)
    bins: pl.DataFrame | None = None


@dataclass(frozen=True)
class Schedule:
    whole: Snapshot
    reduced: Snapshot  # Without the known facts that kgsql holds out.
    hold_out: HoldOut
    wanted: Array  # Whether each relation is a target.
    assumptions: Assumptions
    settings: Settings
    checkpoint: Checkpoint
    deadline: Deadline

    def learn(self) -> Outcome:
        """Train without the own hold-out, learn from it, and then finish on all known facts."""
        own, valid, deadline = self.hold_out.own, self.hold_out.valid, self.deadline
        with phase("training", 0.3):
            trainer = self._start(deadline.part(0.4 if len(own) else 0.65))
        extractor = _extractor(trainer, self.reduced)
        if not len(own):
            return self._fit_scores(trainer, extractor, valid, [], deadline.part(0.9))
        if not len(valid):
            with phase("fitting the joint score", 0.75):
                outcome = self._fit_scores(trainer, extractor, own, [], deadline.part(0.55))
            with phase("training", 0.7):
                trainer = self._finish(trainer, deadline.part(0.8))
            extractor = _extractor(trainer, self.whole)
            model = _finished(outcome.model, trainer, extractor)
            if model.calibrator and not deadline.passed():
                counted = model.calibrator.with_whole_graph(
                    extractor, model.directions, self.settings.seed
                )
                model = dataclasses.replace(model, calibrator=counted)
            return dataclasses.replace(outcome, model=model, history=trainer.history)
        with phase("ranking held-out facts", 0.2):
            held_out = extractor.graph.reachable(own)
            auxiliary = example_lists(extractor, held_out, deadline.part(0.15), True)
        with phase("training", 0.25):
            trainer = self._finish(trainer, deadline.part(0.35))
        extractor = _extractor(trainer, self.whole)
        return self._fit_scores(trainer, extractor, valid, auxiliary, deadline.part(0.9))

    def _new_trainer(self) -> Trainer:
        graph, settings = self.whole.graph, self.settings
        chosen = hyperparameters_for(self.whole.problem, settings)
        model = new_model(settings, graph.entities, graph.relations, chosen.width)
        return Trainer(model, chosen, settings, shared=True)

    def _start(self, deadline: Deadline) -> Trainer:
        own, valid, graph = self.hold_out.own, self.hold_out.valid, self.reduced.graph
        checked = graph.reachable(
            self._sample(valid if len(valid) else own, SCORES_FOR_A_CHECK, 2000)
        )
        task = RankingTask(checked, graph.reachable(pl.concat([own, valid])))
        trainer = self._new_trainer()
        self.checkpoint.restore("start", trainer)
        epochs = self.settings.epochs or trainer.e_step.hyperparameters.max_epochs
        trainer.fit(
            self.reduced.problem,
            (trainer.history.weights or [self.reduced.problem.rules.start_weights])[-1],
            max(epochs - math.ceil(FINISHING_SHARE * epochs) * bool(len(own)), 1),
            deadline,
            (lambda model: task.embedding_mrr(model, graph)) if len(checked.facts) else None,
            lambda: self.checkpoint.save("start", trainer),
        )
        self.checkpoint.save("start", trainer, last=True)
        trainer.go_back_to_best()
        return trainer

    def _finish(self, trainer: Trainer, deadline: Deadline) -> Trainer:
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
        epochs = settings.epochs or math.ceil(len(history.epochs) / (1 - FINISHING_SHARE))
        if settings.epochs == 1:  # The one pass that was asked for must see every fact.
            trainer = self._new_trainer()
        self.checkpoint.restore("finish", trainer)
        trainer.fit(
            self.whole.problem,
            (trainer.history.weights or history.weights)[-1],
            epochs,
            deadline,
            after_epoch=lambda: self.checkpoint.save("finish", trainer),
        )
        self.checkpoint.save("finish", trainer, last=True)
        return trainer

    def _fit_scores(
        self,
        trainer: Trainer,
        extractor: FeatureExtractor,
        facts: pl.DataFrame,
        lists: list[Lists],
        deadline: Deadline,
    ) -> Outcome:
        """The reranker and the calibrator, from facts that the extractor has never seen."""
        settings, graph, directions = self.settings, extractor.graph, self.whole.graph.directions
        held_out = HeldOutFacts(graph.reachable(facts), own=self.hold_out.valid.is_empty())
        enough = len(held_out.graph.facts) >= FEWEST_HELD_OUT
        reranker = Reranker(paper=settings.paper)
        if enough and not settings.paper:
            log.info("Fitting the joint score.")
            with phase("ranking held-out facts", 0.25):
                lists += example_lists(extractor, held_out.graph, deadline.part(0.25))
            with phase("fitting the joint score", 0.3):
                joined = Lists.joined(lists)
                reranker = fit_reranker(joined, extractor, settings.seed, deadline.part(0.2))
                del joined
        elif len(held_out.graph.facts):
            with phase("fitting the joint score", 0.4):
                reranker = fit_mixture(
                    extractor, held_out.graph, settings.paper, deadline.part(0.3)
                )
        with phase("calibrating", 0.6 if held_out.own else 1):
            calibrator = (
                self._calibrate(extractor, reranker, facts, held_out, deadline) if enough else None
            )
        if not calibrator:
            _say_uncalibrated(len(self.whole.graph.facts), len(held_out.graph.facts))
        model = TrainedModel(
            graph.vocabulary, settings.model_name, trainer.model, trainer.e_step.optimiser.state,
            extractor.names, extractor.states, directions, reranker, calibrator,
        )  # fmt: skip
        if not (held_out.own and len(facts)):
            return Outcome(model, trainer.history)
        # They are about to be trained on, so now is the last chance to measure.
        beliefs = model.beliefs_of(extractor, self.assumptions)
        filtered, bins, error = facts.select(TRIPLE), None, METRICS.to_frame()
        if calibrator and not deadline.passed():
            triples = reliability.sampled_completion(beliefs, held_out, settings.seed + 1)
            bins, error = reliability.reliability(triples, beliefs.missing.scales)
            # A test split filters out the other missing facts. Here, a draw of them stands in.
            likely = graph.vocabulary.to_ids(triples.filter("drawn_true"))
            filtered = pl.concat([filtered, likely.select(TRIPLE)])
        scorer = Scorer(beliefs, Logic.of_graph(extractor.context.regularities))
        scores = SCORES_FOR_A_CHECK if deadline.is_set else SCORES_FOR_METRICS
        ranks = held_out_ranks(scorer, self._sample(facts, scores, 3000), filtered)
        return Outcome(model, trainer.history, pl.concat([rank_metrics(ranks), error]), ranks, bins)

    def _calibrate(
        self,
        extractor: FeatureExtractor,
        reranker: Reranker,
        facts: pl.DataFrame,
        held_out: HeldOutFacts,
        deadline: Deadline,
    ) -> Calibrator | None:
        whole, seed = self.whole.graph, self.settings.seed
        relations = whole.vocabulary.relation_rows(facts["relation"])
        counts = np.bincount(relations[relations >= 0], minlength=whole.relations)
        wanted = self.wanted & (extractor.graph.relation_sizes > 0)
        frequencies = label_frequencies(whole, counts, wanted)
        if not frequencies.any():
            return None
        log.info("Calibrating the probabilities.")
        directions = whole.directions[frequencies > 0]
        with phase("calibrating", 0.7):
            examples = list(
                sample(extractor, reranker, held_out, directions, seed, deadline.part(0.6))
            )
        return fit_calibrator(
            examples, extractor.transductive, held_out, frequencies, seed, deadline.part(0.7)
        )

    def _sample(self, facts: pl.DataFrame, scores: float, most: int) -> pl.DataFrame:
        count = min(max(int(scores / 2 / self.whole.graph.entities), 50), most, len(facts))
        return facts.sample(count, seed=0)


def carry_on(
    whole: Snapshot, earlier: TrainedModel, changes: Changes, settings: Settings, deadline: Deadline
) -> Outcome:
    """Fit the vectors of the changed entities, and of new relations. All else stays as it is.

    The removed facts train as false ones, or the embedding would go on remembering them.
    """
    problem, moving = whole.problem, torch.from_numpy(changes.moving)
    near = moving[problem.facts[:, 0::2]].any(1)
    false_facts = [problem.false_facts, *[triples_of(changes.removed)] * FORGETTING_PASSES]
    problem = dataclasses.replace(
        problem,
        facts=problem.facts[near],
        truths=problem.truths[near],
        false_facts=torch.cat(false_facts),
    )
    model = earlier.renumbered(whole.graph.vocabulary, whole.graph.directions, settings)
    trainer = Trainer(
        model.embedding, hyperparameters_for(whole.problem, settings), settings, warm=True
    )
    state, fixed = trainer.e_step.optimiser.state, {"entities": ~moving}
    for name, sums in state.items():  # Adagrad takes no step where the sum is infinite.
        stays = fixed.setdefault(name, model.adagrad[name] > 0)
        sums.copy_(model.adagrad[name].masked_fill(stays, torch.inf))
    weights = whole.grounded_rules["weight"].to_torch().to(torch.float32)
    trainer.fit(problem, weights, REFRESH_EPOCHS * bool(near.any()), deadline)
    for name, sums in state.items():
        sums.copy_(torch.where(fixed[name], model.adagrad[name], sums.cpu()))
    return Outcome(_finished(model, trainer, _extractor(trainer, whole)), trainer.history)


def _extractor(trainer: Trainer, snapshot: Snapshot) -> FeatureExtractor:
    return FeatureExtractor(snapshot.context(trainer.model, trainer.history.weights[-1]))


def _finished(model: TrainedModel, trainer: Trainer, extractor: FeatureExtractor) -> TrainedModel:
    return dataclasses.replace(
        model,
        embedding=trainer.model,
        adagrad=trainer.e_step.optimiser.state,
        block_states=extractor.states,
    )


def _say_uncalibrated(facts: int, held_out: int) -> None:
    if facts < FEWEST_FACTS_TO_LEARN:
        cause = f"With {facts:,} facts, the graph is too small to learn from"
    else:
        cause = f"{held_out:,} held-out facts are too few to calibrate on"
    log.info("%s. The rules speak, and the probabilities are not calibrated.", cause)
