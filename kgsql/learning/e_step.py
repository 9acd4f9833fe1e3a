"""The E-step: with the rule weights fixed, lower the data loss and the energy of the formulas."""

import torch
from torch import Tensor
from torch.nn import functional

from kgsql.learning.formulas import Batch, Formulas, Problem, distance_to_satisfaction
from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.learning.losses import sampled_softmax, scale_and_bias_loss
from kgsql.learning.models import Model, both_directions
from kgsql.learning.negatives import Negatives
from kgsql.learning.optimiser import Adagrad
from kgsql.progress import Deadline, track

ENERGY_WEIGHT = 3.0
PSEUDO_LABELS_FOR_A_FACT = 2  # At most so many derived facts join an epoch for each known one.


class EStep:
    def __init__(self, model: Model, hyperparameters: Hyperparameters) -> None:
        self.model, self.hyperparameters = model, hyperparameters
        self.device = model.entities.device
        self.optimiser = Adagrad(model, hyperparameters.learning_rate)
        self._buffer = model.entities.new_zeros(0)
        self._gathered: list[tuple[Tensor, Tensor]] = []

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
        batches = torch.randperm(len(facts), generator=random).split(self.hyperparameters.batch)
        negatives = Negatives(problem, self.hyperparameters.negatives)
        formulas = problem.formulas.sample_open(0 if weights is None else len(facts), random)
        false_facts = problem.false_facts
        false_facts = false_facts[torch.randperm(len(false_facts), generator=random)[: len(facts)]]

        totals, done = torch.zeros(2, device=self.device), 0
        for number, batch in enumerate(track(batches, "epoch")):
            self._gathered = []
            share = slice(number, None, len(batches))
            drawn = negatives.draw(random)
            loss = self._data_loss(facts[batch], truths[batch], drawn, negatives.corrections[drawn])
            if len(false_facts[share]):
                loss = loss + functional.softplus(self._logits(false_facts[share])).sum()
            energy = loss.new_zeros(())
            if weights is not None and len(formulas.rules[share]):
                energy = self._energy(problem.formulas, formulas.take(share), weights)
            (loss + ENERGY_WEIGHT * energy).backward()
            self._add_penalty(facts[batch, 1].to(self.device))
            self.optimiser.step(self._gathered)
            totals += torch.stack([loss, energy]).detach()
            done += len(batch)
            if deadline.passed():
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
        directed = both_directions(relations)
        vectors = self._vectors(asked)
        answer_vectors = vectors.roll(len(facts), 0)
        queries = model.query(vectors, directed)
        right = model.pair_scores(queries, answer_vectors)
        # An entity resembles itself, yet is seldom drawn, so it is always a negative.
        itself = model.pair_scores(queries, vectors).masked_fill(asked == answers, -1e30)
        drawn = self._vectors(functional.pad(negatives, (1, 0)))
        losses = sampled_softmax(
            model, queries, answers, right, itself, negatives, drawn, corrections, self._buffer
        )
        relation_scores = model.relation_scores(vectors, answer_vectors)
        if relation_scores is not None:
            relation_losses = functional.cross_entropy(relation_scores, directed, reduction="none")
            losses = losses + self.hyperparameters.relation_loss * relation_losses
        weighted = losses @ truths.to(self.device).repeat(2)
        return weighted + scale_and_bias_loss(model, queries, right, drawn[1:])

    def _logits(self, facts: Tensor) -> Tensor:
        relations = facts[:, 1].to(self.device).long()
        scale = self.model.scale_and_bias.requires_grad_(False)  # Rules must not move it.
        logits = self.model.truth_logits(
            self._vectors(facts[:, 0]), relations, self._vectors(facts[:, 2])
        )
        scale.requires_grad_(True)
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
    def _add_penalty(self, relations: Tensor) -> None:
        """Its gradient, on the batch's entities and relations."""
        model, penalty = self.model, self.hyperparameters.penalty
        asked = self._gathered[0][1]
        assert asked.grad is not None
        assert model.relations.grad is not None
        asked.grad.add_(model.shrinkage(asked), alpha=2 * penalty)
        if not model.by_distance:
            uses = both_directions(relations).bincount(minlength=len(model.relations))
            shrinkage = model.shrinkage(model.relations)
            model.relations.grad.addcmul_(shrinkage, uses[:, None], value=penalty)
