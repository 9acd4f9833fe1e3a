"""Which questions to ask of a graph, and how many candidates each gets."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgsql.features.block import Context, Questions
from kgsql.features.embedding import EmbeddingFeatures
from kgsql.features.extractor import Candidates, FeatureExtractor
from kgsql.features.values import described_like_subjects
from kgsql.graph.arrays import Array, in_slices
from kgsql.graph.directions import reverse

SHORTLISTED = 64  # From each block, for a question that someone has asked.
FEWEST_SCREENED, MOST_SCREENED = 3, 48  # The same, when every question is asked.
LEAST_TYPE_SCORE, TELLING_CONFIDENCE = 0.1, 0.3
CANDIDATES_AT_ONCE = 100_000


def concluded_entities(context: Context, directed: int) -> Array:
    """The entities whose question a stored conclusion answers."""
    return context.rules.concluded.subjects(directed)[0]


def questions_along(context: Context, directed: int) -> Array:
    """The entities that suit the relation, or for which a fairly sure rule concludes it."""
    graph, rules = context.graph, context.rules.constants(directed)
    traits = np.unique(rules.premises[rules.confidences[:, 1] >= TELLING_CONFIDENCE])
    along, constants = np.divmod(traits, graph.entities)
    _, holders = graph.answers(constants, reverse(along))
    suited = context.statistics.plausible(directed, LEAST_TYPE_SCORE)
    described = described_like_subjects(context, directed)
    return np.unique(
        np.concatenate([suited, concluded_entities(context, directed), holders, described])
    )


def screen(
    extractor: FeatureExtractor, directed: int, entities: Array, top: int = 0
) -> Iterator[Candidates]:
    """The likely answers to many questions. Those that tend to have many answers get more."""
    _, sizes = extractor.graph.subjects(directed)
    typical = (sizes**2).sum() / max(sizes.sum(), 1)  # Answers to the average fact's question.
    count = max(min(FEWEST_SCREENED + math.ceil(typical / 2), MOST_SCREENED), 2 * top)
    for batch in in_slices(entities, CANDIDATES_AT_ONCE // (2 * count)):
        yield extractor.candidates(Questions(directed, batch, count))


@dataclass(frozen=True)
class Shortlist:
    """The candidates of a thorough search, and the embedding's score for every entity."""

    candidates: Candidates
    rows: Array  # The question of each candidate.
    embedding: Tensor  # (questions, entities)

    @staticmethod
    def of(extractor: FeatureExtractor, directed: int, entities: Array) -> "Shortlist":
        questions = Questions(directed, entities, SHORTLISTED, thorough=True)
        candidates = extractor.candidates(questions)
        rows = np.searchsorted(entities, candidates.pairs.entities)
        return Shortlist(candidates, rows, questions.memo[EmbeddingFeatures.name])

    def spread(self, scores: Array, others: Tensor) -> Tensor:
        """(questions, entities): the candidates' scores, written over the `others`."""
        others[self.rows, self.candidates.pairs.answers] = torch.from_numpy(scores).to(others.dtype)
        return others

    def above_the_rest(self, scores: Array) -> Tensor:
        """(questions, entities). Below the candidates, the embedding keeps its own order."""
        lowest = np.zeros(len(self.embedding))
        np.minimum.at(lowest, self.rows, scores)
        shift = torch.from_numpy(lowest) - self.embedding.amax(1).clamp(min=-1e4) - 1
        # Truths crowd below 1, where single precision would tie them.
        dtype = torch.from_numpy(scores).dtype
        return self.spread(scores, self.embedding + shift[:, None].to(dtype))
