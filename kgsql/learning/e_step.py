"""The E-step: with the rule weights fixed, lower the data loss and the energy of the formulas."""

import time
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from kgsql.learning.formulas import Batch, Formulas, Problem, distance_to_satisfaction
from kgsql.learning.models import Model
from kgsql.learning.recipe import Recipe
from kgsql.progress import track

ENERGY_WEIGHT = 3.0
TAUGHT_FOR_A_FACT = 2  # At most so many derived facts join an epoch for each known one.


class LogPartition(torch.autograd.Function):
    """log sum exp(queries @ negatives.T + terms), leaving out one negative for each query.

    Passes over the scores cost as much as their product. So the terms, the shift that keeps `exp`
    in range, and the sums all ride in two more columns of the products, and one buffer is reused.
    """

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        negatives: Tensor,
        terms: Tensor,
        skip: Tensor,
        shifts: Tensor,
        buffer: Tensor,
    ) -> Tensor:
        queries = torch.column_stack([queries, torch.ones_like(shifts), -shifts])
        negatives = torch.column_stack([negatives, terms, torch.ones_like(terms)])
        powers = torch.mm(queries, negatives.T, out=buffer.resize_(len(queries), len(negatives)))
        powers.clamp_(-40, 40).exp_().scatter_(1, skip[:, None], 1e-17)
        sums = powers @ negatives
        ctx.tensors = queries, powers, sums
        return sums[:, -1].log() + shifts

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        queries, powers, sums = ctx.tensors
        scales = (gradients[0] / sums[:, -1])[:, None]
        pulls = powers.T @ queries.mul_(scales)
        return sums[:, :-2] * scales, pulls[:, :-2], pulls[:, -2], None, None, None


class Negatives:
    """Draws the entities that a batch's answers compete with. Popular ones come more often."""

    def __init__(self, problem: Problem, count: int) -> None:
        degrees = problem.facts[:, 0::2].flatten().bincount(minlength=problem.entities).double()
        appeal = degrees / degrees.sum() + (degrees > 0) / (degrees > 0).sum()
        appeal[0] = 0  # The unary tail answers no real question.
        chances = appeal * count / 2
        for _ in range(8):  # What the surest entities cannot use goes to the others.
            chances = (chances * count / chances.clamp(max=1).sum()).clamp(max=1)
        self.order = torch.randperm(problem.entities, generator=torch.Generator().manual_seed(0))
        self.ladder = chances[self.order].cumsum(0)
        self.corrections = -chances.log().float()
        self.rungs = torch.arange(count, dtype=torch.float64)

    def draw(self, random: torch.Generator) -> Tensor:
        """Systematic sampling: distinct entities, each with exactly its chance. Sorted."""
        start = torch.rand((), generator=random, dtype=torch.float64)
        places = torch.searchsorted(self.ladder, self.rungs + start, right=True)
        drawn = self.order[places[places < len(self.order)]]
        return drawn.sort().values


class EStep:
    """Adagrad, with one accumulator for each entity, and one for each other number."""

    def __init__(self, model: Model, recipe: Recipe) -> None:
        self.model, self.recipe = model, recipe
        self.device = model.entities.device
        self.squares = {name: torch.zeros_like(p) for name, p in model.named_parameters()}
        self.squares["entities"] = model.entities.new_zeros(len(model.entities))
        self._buffer = model.entities.new_zeros(0)

    def epoch(
        self,
        problem: Problem,
        weights: Tensor | None,
        taught: tuple[Tensor, Tensor],
        random: torch.Generator,
        deadline: float,
    ) -> tuple[float, float]:
        """One pass over the facts, and over `taught` derived facts with their strengths.

        Returns the mean data loss and energy. Without rule `weights` there is no energy.
        """
        chosen = torch.randperm(len(taught[0]), generator=random)
        chosen = chosen[: TAUGHT_FOR_A_FACT * len(problem.facts)]
        facts = torch.cat([problem.facts, taught[0][chosen]])
        truths = torch.cat([problem.truths, taught[1][chosen]])
        batches = torch.randperm(len(facts), generator=random).split(self.recipe.batch)
        negatives = Negatives(problem, self.recipe.negatives)
        formulas = problem.formulas.sample_open(0 if weights is None else len(facts), random)
        false_facts = problem.false_facts
        false_facts = false_facts[torch.randperm(len(false_facts), generator=random)[: len(facts)]]

        totals, done = torch.zeros(2, device=self.device), 0
        for number, batch in enumerate(track(batches, "epoch")):
            self._gathered: list[tuple[Tensor, Tensor]] = []
            share = slice(number, None, len(batches))
            drawn = negatives.draw(random)
            loss = self._data_loss(facts[batch], truths[batch], drawn, negatives.corrections[drawn])
            if len(false_facts[share]):
                loss = loss + functional.softplus(self._logits(false_facts[share])).sum()
            energy = loss.new_zeros(())
            if weights is not None and len(formulas.rules[share]):
                energy = self._energy(problem.formulas, formulas.take(share), weights)
            (loss + ENERGY_WEIGHT * energy).backward()
            self._descend(facts[batch, 1].to(self.device))
            totals += torch.stack([loss, energy]).detach()
            done += len(batch)
            if time.monotonic() > deadline:
                break
        return float(totals[0]) / (2 * done), float(totals[1]) / done

    def _vectors(self, entities: Tensor) -> Tensor:
        rows = entities.to(self.device).long()
        vectors = self.model.entities.index_select(0, rows).requires_grad_()
        self._gathered.append((rows, vectors))
        return vectors

    def _data_loss(
        self, facts: Tensor, truths: Tensor, negatives: Tensor, corrections: Tensor
    ) -> Tensor:
        """Sampled softmax from both ends of each fact, and over the relations between its ends."""
        model = self.model
        heads, relations, tails = facts.to(self.device).long().T
        negatives, corrections = negatives.to(self.device), corrections.to(self.device)
        asked, answers = torch.cat([heads, tails]), torch.cat([tails, heads])
        steps = torch.cat([2 * relations, 2 * relations + 1])
        vectors = self._vectors(asked)
        answer_vectors = vectors.roll(len(facts), 0)
        queries = model.query(vectors, steps)
        right = model.pair_scores(queries, answer_vectors)

        # Column 0 is a spare: the one left out when the right answer was not drawn.
        rivals = self._vectors(functional.pad(negatives, (1, 0)))
        terms = model.answer_terms(rivals) + functional.pad(corrections, (1, 0), value=-1e4)
        place = torch.searchsorted(negatives, answers).clamp(max=len(negatives) - 1)
        skip = (place + 1) * (negatives[place] == answers)
        others = LogPartition.apply(queries, rivals, terms, skip, right.detach(), self._buffer)  # type: ignore[no-untyped-call]
        # An entity resembles itself, yet is seldom drawn, so it is always a rival.
        itself = model.pair_scores(queries, vectors).masked_fill(asked == answers, -1e30)
        losses = torch.stack([right, others, itself]).logsumexp(0) - right

        step_scores = model.step_scores(vectors, answer_vectors)
        if step_scores is not None:
            step_losses = functional.cross_entropy(step_scores, steps, reduction="none")
            losses = losses + self.recipe.step_loss * step_losses
        return losses @ truths.to(self.device).repeat(2) + self._level_loss(queries, right, rivals)

    def _level_loss(self, queries: Tensor, right: Tensor, rivals: Tensor) -> Tensor:
        """Fits only truth's scale and offset, so that facts are true and rivals false."""
        queries, right = queries[::8].detach(), right[::8].detach()
        wrong = self.model.all_scores(queries, rivals[1::32].detach())
        return -(
            functional.logsigmoid(self.model.logits(queries, right)).mean()
            + functional.logsigmoid(-self.model.logits(queries, wrong.T)).mean() * 10
        )

    def _logits(self, facts: Tensor) -> Tensor:
        relations = facts[:, 1].to(self.device).long()
        level = self.model.level.requires_grad_(False)  # Rules must not move the yardstick.
        logits = self.model.truth_logits(
            self._vectors(facts[:, 0]), relations, self._vectors(facts[:, 2])
        )
        level.requires_grad_(True)
        return logits

    def _energy(self, formulas: Formulas, chosen: Batch, weights: Tensor) -> Tensor:
        """The sum of W * d over the chosen formulas. Only derived atoms take the model's truth."""
        atoms = torch.cat([chosen.premises, chosen.conclusions], 1)
        derived = formulas.derived[atoms]
        predicted = self._logits(formulas.atoms[atoms[derived]]).sigmoid()
        truths = formulas.stated[atoms].to(self.device)
        truths = truths.masked_scatter(derived.to(self.device), predicted)
        count = chosen.premises.shape[1]
        distances = distance_to_satisfaction(truths[:, :count], truths[:, count:])
        return distances @ weights[chosen.rules].to(self.device)

    @torch.no_grad()
    def _descend(self, relations: Tensor) -> None:
        """Add the penalty on the batch's entities and relations, and take one step."""
        model, rate, penalty = self.model, self.recipe.learning_rate, self.recipe.penalty
        asked = self._gathered[0][1]
        assert asked.grad is not None
        assert model.steps.grad is not None
        asked.grad.add_(model.shrinkage(asked), alpha=2 * penalty)
        if not model.by_distance:
            uses = relations.bincount(minlength=len(model.steps) // 2).repeat_interleave(2)
            model.steps.grad.addcmul_(model.shrinkage(model.steps), uses[:, None], value=penalty)

        rows, places = torch.cat([rows for rows, _ in self._gathered]).unique(return_inverse=True)
        gradients = model.entities.new_zeros(len(rows), model.entities.shape[1])
        sizes = [len(rows) for rows, _ in self._gathered]
        for place, (_, vectors) in zip(places.split(sizes), self._gathered, strict=True):
            assert vectors.grad is not None
            gradients.index_add_(0, place, vectors.grad)
        squares = self.squares["entities"]
        squares[rows] += gradients.norm(dim=1).square() / gradients.shape[1]
        gradients *= (-rate / (squares[rows].sqrt() + 1e-10))[:, None]
        model.entities.index_add_(0, rows, gradients)

        for name, parameter in model.named_parameters():
            assert parameter.grad is not None
            self.squares[name].addcmul_(parameter.grad, parameter.grad)
            # A layer's matrix serves every fact, so it moves more slowly than a vector.
            pace = rate if name in ("steps", "level") else rate / 10
            parameter.addcdiv_(parameter.grad, self.squares[name].sqrt() + 1e-10, value=-pace)
            parameter.grad = None
