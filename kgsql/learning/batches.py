"""An epoch's examples, shuffled and laid out on the device so that each batch is a slice."""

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


class Epoch(NamedTuple):
    """All that a pass needs beside the model, so that another process can do a part of it."""

    questions: Questions
    formulas: OpenFormulas
    false_facts: Tensor
    negatives: Tensor  # (batches, negatives)
    corrections: Tensor

    def to(self, device: torch.device) -> "Epoch":
        questions, formulas, *others = self
        return Epoch(
            Questions(*(column.to(device) for column in questions)),
            OpenFormulas(*(column.to(device) for column in formulas)),
            *(tensor.to(device) for tensor in others),
        )

    def batch(self, number: int, worker: int = 0, workers: int = 1) -> "Epoch":
        """One worker's share of a batch. Its negatives are one row."""
        part = number * workers + worker, len(self.negatives) * workers
        return Epoch(
            self.questions.part(*part),
            self.formulas.part(*part),
            self.false_facts[part_of(len(self.false_facts), *part)],
            self.negatives[number],
            self.corrections[number],
        )


def _expand(starts: Tensor, sizes: Tensor) -> Tensor:
    """The positions in each range, in order."""
    shifts = (starts - sizes.cumsum(0) + sizes).repeat_interleave(sizes)
    return shifts.add_(torch.arange(len(shifts)))
