"""The E-step: with the rule weights fixed, lower the data loss and the energy of the formulas."""

import dataclasses
import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from kgsql.learning.batches import Epoch, Minibatch, OpenFormulas, Questions
from kgsql.learning.formulas import Problem, distance_to_satisfaction
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.losses import relation_loss, sampled_softmax, scale_and_bias_loss
from kgsql.learning.machine import device_of
from kgsql.learning.models import MODELS, Model
from kgsql.learning.negatives import Negatives
from kgsql.learning.optimiser import Adagrad
from kgsql.learning.team import Team
from kgsql.progress import Deadline, track
from kgsql.settings import Settings

ENERGY_WEIGHT = 3.0
PSEUDO_LABELS_FOR_A_FACT = 2  # At most so many derived facts join an epoch for each known one.
BATCHES_FOR_A_SCALE_STEP = 3  # Two numbers need fewer steps than the vectors do.
NEGATIVES_FOR_THE_SCALE = 32


class EStep:
    def __init__(
        self, model: Model, hyperparameters: Hyperparameters, team: Team | None = None
    ) -> None:
        self.model, self.hyperparameters, self.team = model, hyperparameters, team or Team()
        self.optimiser = Adagrad(model, hyperparameters.learning_rate)

    def epoch(
        self,
        problem: Problem,
        weights: Tensor | None,
        pseudo_labels: tuple[Tensor, Tensor],
        random: torch.Generator,
        deadline: Deadline,
    ) -> tuple[float, float]:
        """One pass over the facts, and over derived facts as `pseudo_labels`, with their strengths.

        Returns the mean data loss and energy. Without rule `weights` there is no energy.
        """
        chosen = torch.randperm(len(pseudo_labels[0]), generator=random)
        chosen = chosen[: PSEUDO_LABELS_FOR_A_FACT * len(problem.facts)]
        facts = torch.cat([problem.facts, pseudo_labels[0][chosen]])
        truths = torch.cat([problem.truths, pseudo_labels[1][chosen]])
        questions = Questions.of(facts, truths, problem.relations, random)
        false_facts = problem.false_facts
        false_facts = false_facts[torch.randperm(len(false_facts), generator=random)[: len(facts)]]
        batches = math.ceil(len(facts) / self.hyperparameters.batch)
        negatives = Negatives(problem, self.hyperparameters.negatives)
        drawn = negatives.draw(batches, random)
        formulas = _open_formulas(problem, weights, len(facts), random)
        epoch = Epoch(questions, formulas, false_facts, drawn, negatives.corrections[drawn])
        if self.team.size > 1:
            self.team.send(self._message(epoch))
        loss, energy = self.run(Epoch.of(epoch.tensors(), self.model.entities.device), deadline)
        return loss / (2 * len(facts)), energy / len(facts)

    def run(self, epoch: Epoch, deadline: Deadline) -> tuple[float, float]:
        """The sums of the data loss and the energy, as if the deadline had let all batches run."""
        batches, totals, done = len(epoch.negatives), self.model.entities.new_zeros(2), 0
        for number in track(range(batches), "training"):
            batch, scale = epoch.batch(number), number % BATCHES_FOR_A_SCALE_STEP == 0
            late = deadline.passed()
            if self.team.size > 1:
                rows, gradients, losses, late = self._team_gradients(batch, scale, late)
            else:
                rows, gradients, losses = self.gradients(batch, scale)
            self.optimiser.step(rows, gradients)
            totals, done = totals + losses, done + 1
            if late:
                break
        loss, energy = (totals * batches / done).tolist()
        return loss, energy

    def gradients(self, batch: Minibatch, scale: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The batch's entities, their gradients, and its data loss and energy.

        The model's parameters keep their own gradients. With `scale`, truth's scale and bias do.
        """
        model, chosen, questions = self.model, self.hyperparameters, batch.questions
        stated = torch.cat([batch.formulas.premises, batch.formulas.conclusions], 1)
        triples = torch.cat([batch.false_facts, batch.formulas.triples[stated.isnan()]]).long()
        firsts = questions.answers[questions.offsets[:-1]][: None if chosen.relation_loss else 0]
        # Each vector is read once. Autograd follows the copies of the first four uses.
        uses = questions.entities, firsts, triples[:, 0], triples[:, 2]
        sizes = [len(entities) for entities in uses]
        rows, places = torch.cat([*uses, questions.answers, batch.negatives]).unique(
            return_inverse=True
        )
        followed, answers, negatives = places.split(
            [sum(sizes), len(questions.answers), len(batch.negatives)]
        )
        questions = questions._replace(entities=followed[: sizes[0]], answers=answers)
        vectors = model.entities.index_select(0, rows)
        copies = [part.requires_grad_() for part in vectors.index_select(0, followed).split(sizes)]
        asked, firsts, heads, tails = copies

        gradients = self._penalty_gradients(questions, vectors)
        queries = model.query(asked, questions.directed)
        softmax = sampled_softmax(
            model, queries, questions, negatives, batch.corrections, vectors, gradients
        )
        loss = energy = vectors.new_zeros(())
        if chosen.relation_loss:  # Each question's first answer stands for all.
            losses = relation_loss(model, asked, questions.directed, firsts, batch.relations)
            weights = questions.truths[questions.offsets[:-1]] * questions.offsets.diff()
            loss = loss + chosen.relation_loss * (losses @ weights)
        if scale and len(queries):
            wrong = vectors[negatives[1 :: len(negatives) // NEGATIVES_FOR_THE_SCALE + 1]]
            loss = loss + scale_and_bias_loss(model, queries, softmax.right, wrong)
        if len(triples):
            model.scale_and_bias.requires_grad_(False)  # Rules must not move it.
            logits = model.truth_logits(heads, triples[:, 1], tails)
            model.scale_and_bias.requires_grad_(True)
            loss = loss + functional.softplus(logits[: len(batch.false_facts)]).sum()
            energy = _energy(batch.formulas, stated, logits[len(batch.false_facts) :].sigmoid())
        # This product has the softmax's gradient, for autograd to carry on through `query`.
        stand_in = queries.flatten() @ softmax.query_gradients.flatten()
        (stand_in + loss + ENERGY_WEIGHT * energy).backward()
        for place, part in zip(followed.split(sizes), copies, strict=True):
            if part.grad is not None:
                gradients.index_add_(0, place, part.grad)
        return rows, gradients, torch.stack([softmax.loss + loss, energy]).detach()

    def _team_gradients(
        self, batch: Minibatch, scale: bool, late: bool
    ) -> tuple[Tensor, Tensor, Tensor, bool]:
        """Each process does a part, and all take the same step. All stop if the leader is late."""
        team, rows, parameters = self.team, batch.entities(), list(self.model.parameters())
        part = batch.part(team.rank, team.size)
        own_rows, own, losses = self.gradients(part, scale and not team.rank)
        gradients = own.new_zeros(len(rows), own.shape[1])
        gradients.index_copy_(0, torch.searchsorted(rows, own_rows), own)
        others = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        gradients, losses, stop, *others = team.sum(
            [gradients, losses, losses.new_full((1,), late), *others]
        )
        for parameter, gradient in zip(parameters, others, strict=True):
            parameter.grad = gradient
        return rows, gradients, losses, bool(stop)

    def _message(self, epoch: Epoch) -> dict[str, Any]:
        """A worker keeps nothing between epochs, so only the leader stops, resumes or goes back."""
        return {
            "name": next(name for name, kind in MODELS.items() if kind is type(self.model)),
            "device": self.model.entities.device.type,
            "model": dict(self.model.state_dict()),
            "adagrad": self.optimiser.state,
            "hyperparameters": dataclasses.asdict(self.hyperparameters),
            "epoch": epoch.tensors(),
        }

    @staticmethod
    def of_message(message: dict[str, Any], team: Team) -> tuple["EStep", Epoch]:
        device, state = device_of(Settings(device=message["device"])), message["model"]
        model = MODELS[message["name"]](0, 0, 1)
        for name, tensor in state.items():
            getattr(model, name).data = tensor
        step = EStep(model.to(device), Hyperparameters(**message["hyperparameters"]), team)
        step.optimiser.state = {name: sums.to(device) for name, sums in message["adagrad"].items()}
        return step, Epoch.of(message["epoch"], device)

    @torch.no_grad()
    def _penalty_gradients(self, questions: Questions, vectors: Tensor) -> Tensor:
        """Each answer charges its entities and its relation. The relations keep their gradients."""
        model, penalty = self.model, self.hyperparameters.penalty
        charges = questions.offsets.diff() * penalty
        if not model.by_distance:
            uses = vectors.new_zeros(len(model.relations)).index_add_(
                0, questions.directed, charges
            )
            model.relations.grad = model.shrinkage(model.relations, uses)
        uses = vectors.new_zeros(len(vectors)).index_add_(0, questions.entities, charges)
        uses.index_add_(0, questions.answers, torch.full_like(questions.truths, penalty))
        return model.shrinkage(vectors, uses)


def _open_formulas(
    problem: Problem, weights: Tensor | None, most: int, random: torch.Generator
) -> OpenFormulas:
    formulas = problem.formulas
    rules, premises, conclusions = formulas.sample_open(0 if weights is None else most, random)
    return OpenFormulas(
        torch.zeros(0) if weights is None else weights[rules],
        formulas.stated[premises],
        formulas.stated[conclusions],
        formulas.atoms[torch.cat([premises, conclusions], 1)],
    )


def _energy(formulas: OpenFormulas, stated: Tensor, predicted: Tensor) -> Tensor:
    """The sum of W * d. Only derived atoms take the model's truth."""
    truths, count = stated.masked_scatter(stated.isnan(), predicted), formulas.premises.shape[1]
    return distance_to_satisfaction(truths[:, :count], truths[:, count:]) @ formulas.weights
