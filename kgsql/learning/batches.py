"""An epoch's examples, shuffled and laid out on the device so that each batch is a slice."""

from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from kgsql.graph.directions import directed_count
from kgsql.learning.models import both_directions

MOST_ANSWERS = 8  # A question with more is asked several times, or it would get one huge step.


def part_of(count: int, part: int, parts: int) -> slice:
    return slice(count * part // parts, count * (part + 1) // parts)


class Questions(NamedTuple):
    """Questions with their known answers. Those share one softmax, which is most of the work."""

    entities: Tensor
    directed: Tensor
    offsets: Tensor  # Question n's answers lie from offsets[n] to offsets[n + 1].
    answers: Tensor
    truths: Tensor

    @staticmethod
    def of(facts: Tensor, truths: Tensor, relations: int, random: torch.Generator) -> "Questions":
        """From both ends of each fact, in a random order."""
        order = torch.randperm(len(facts), generator=random)
        heads, along, tails = facts[order].T
        keys = torch.cat([heads, tails]).long() * directed_count(relations) + both_directions(along)
        keys, edges = keys.sort(stable=True)
        counts = keys.unique_consecutive(return_counts=True)[1]
        starts = (_expand(torch.zeros_like(counts), counts) % MOST_ANSWERS == 0).nonzero()[:, 0]
        sizes = starts.diff(append=torch.tensor([len(keys)]))
        shuffled = torch.randperm(len(starts), generator=random)
        starts, sizes = starts[shuffled], sizes[shuffled]
        keys, edges = keys[starts], edges[_expand(starts, sizes)]
        return Questions(
            keys // directed_count(relations),
            keys % directed_count(relations),
            torch.cat([sizes.new_zeros(1), sizes.cumsum(0)]),
            torch.cat([tails, heads])[edges].long(),
            truths[order].repeat(2)[edges],
        )

    def part(self, part: int, parts: int) -> "Questions":
        rows = part_of(len(self.entities), part, parts)
        offsets = self.offsets[rows.start : rows.stop + 1]
        edges = slice(int(offsets[0]), int(offsets[-1]))
        return Questions(
            self.entities[rows],
            self.directed[rows],
            offsets - edges.start,
            self.answers[edges],
            self.truths[edges],
        )


class OpenFormulas(NamedTuple):
    """Formulas with their atoms spelt out. Each tensor is by formula."""

    weights: Tensor
    premises: Tensor  # The stated truths, and NaN for a derived atom.
    conclusions: Tensor
    triples: Tensor  # (formulas, atoms, 3): the premises, and then the conclusions.

    def part(self, part: int, parts: int) -> "OpenFormulas":
        rows = part_of(len(self.weights), part, parts)
        return OpenFormulas(*(column[rows] for column in self))


class Minibatch(NamedTuple):
    questions: Questions
    formulas: OpenFormulas
    false_facts: Tensor
    negatives: Tensor
    corrections: Tensor
    relations: Tensor  # The directed ones that it asks along, sorted.

    def part(self, part: int, parts: int) -> "Minibatch":
        """The parts' gradients add up to the whole's."""
        return self._replace(
            questions=self.questions.part(part, parts),
            formulas=self.formulas.part(part, parts),
            false_facts=self.false_facts[part_of(len(self.false_facts), part, parts)],
        )

    def entities(self) -> Tensor:
        """All that it can touch, sorted."""
        triples = torch.cat([self.false_facts, self.formulas.triples.flatten(0, 1)])
        asked, ends = self.questions, triples[:, 0::2].flatten()
        return torch.cat([asked.entities, asked.answers, self.negatives, ends]).unique()


class Epoch(NamedTuple):
    """All that a pass needs beside the model, so that another process can do a part of it."""

    questions: Questions
    formulas: OpenFormulas
    false_facts: Tensor
    negatives: Tensor  # (batches, negatives)
    corrections: Tensor

    def tensors(self) -> list[Tensor]:
        return [*self.questions, *self.formulas, self.false_facts, self.negatives, self.corrections]

    @staticmethod
    def of(tensors: list[Tensor], device: torch.device) -> "Epoch":
        moved = (tensor.to(device) for tensor in tensors)
        questions = Questions(*islice(moved, len(Questions._fields)))
        return Epoch(questions, OpenFormulas(*islice(moved, len(OpenFormulas._fields))), *moved)

    def batch(self, number: int) -> Minibatch:
        part = number, len(self.negatives)
        questions = self.questions.part(*part)
        return Minibatch(
            questions,
            self.formulas.part(*part),
            self.false_facts[part_of(len(self.false_facts), *part)],
            self.negatives[number],
            self.corrections[number],
            questions.directed.unique(),
        )


def _expand(starts: Tensor, sizes: Tensor) -> Tensor:
    """The positions in each range, in order."""
    shifts = (starts - sizes.cumsum(0) + sizes).repeat_interleave(sizes)
    return shifts.add_(torch.arange(len(shifts)))
