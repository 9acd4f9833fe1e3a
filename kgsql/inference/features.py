"""Candidate answers, with all that the embedding, the rules and the degrees say about them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.inference import affinity, support
from kgsql.inference.affinity import Affinity
from kgsql.inference.regression import TraitRegression
from kgsql.inference.rulebook import Rulebook
from kgsql.inference.sides import Sides
from kgsql.inference.support import OPEN, Questions, apply_rules
from kgsql.learning.models import Model
from kgsql.store.graph import TRIPLE, Array, offsets_of

_BEST = [*range(0, support.CLOSENESS, 4), support.STRENGTH, support.CONFIDENCE]
_PLAIN = (support.PATHS_PLAIN, support.TRAITS_ASKED_PLAIN, support.TRAITS_ANSWER_PLAIN)


@dataclass(frozen=True)
class Candidates:
    """Answers to questions along one step, sorted by the entity asked."""

    step: int
    entities: Array
    answers: Array
    support: Array  # (candidates, support.COLUMNS)
    rule_ids: Array  # (candidates, 4): the best rule of each family, or 0.
    features: Tensor  # (candidates, features). Each row depends on its triple alone.

    def __len__(self) -> int:
        return len(self.entities)

    def triples(self) -> pl.DataFrame:
        return triples_along(self.step, self.entities, self.answers)

    def truths(self) -> Array:
        logits = self.features[:, [affinity.LOGIT, affinity.BACKWARD + affinity.LOGIT]]
        return logits.double().mean(1).sigmoid().numpy()

    def shares(self) -> Array:
        """Each answer's share of the embedding's belief in the question's unknown answers."""
        return self.features[:, affinity.SHARE].clamp(max=0).exp().numpy()

    def against_known(self) -> Array:
        """How each answer compares with the question's known ones, if any. At most 1."""
        return self.features[:, affinity.MARGIN].clamp(max=0).exp().numpy()

    def beliefs(self) -> Array:
        """How far the best rule of each family is to be trusted."""
        strengths = self.support[:, support.STRENGTH]
        stored = np.where(strengths > 0, strengths, self.support[:, support.CONFIDENCE])
        return np.column_stack([self.support[:, _PLAIN], stored])

    def rule_scores(self) -> Array:
        """The best rule's confidence. Each further rule counts for less, since rules overlap."""
        runners_up = [column + place for column in _PLAIN for place in (1, 2)]
        beliefs = np.sort(np.hstack([self.beliefs(), self.support[:, runners_up]]))[:, ::-1]
        discounted = beliefs * 0.25 ** np.arange(beliefs.shape[1])
        return 1 - np.prod(1 - discounted, 1)

    def ranked_rules(self) -> Array:
        """`rule_ids`, with the best first and the zeros last."""
        merits = np.where(self.rule_ids > 0, self.beliefs(), -1)
        return np.take_along_axis(self.rule_ids, np.argsort(-merits, kind="stable"), 1)


def triples_along(step: int, entities: Array, answers: Array) -> pl.DataFrame:
    head, tail = (answers, entities) if step % 2 else (entities, answers)
    columns = {"head": head, "relation": np.full(len(head), step // 2), "tail": tail}
    return pl.DataFrame(columns).cast(pl.Int32)


class Examiner:
    """One graph with its embedding and its rules."""

    def __init__(self, model: Model, rulebook: Rulebook) -> None:
        self.model, self.rulebook, self.graph = model, rulebook, rulebook.graph
        self.sides = Sides(self.graph)
        self.affinity = Affinity(model, self.sides)
        self.regression = TraitRegression(self.graph)

    def examine_triples(self, triples: pl.DataFrame) -> Candidates:
        """Triples of one relation, along the step on which its probabilities are asked."""
        head, relation, tail = (triples[column].to_numpy() for column in TRIPLE)
        step = int(self.sides.step_of(relation[:1])[0])
        return self.examine(step, *((tail, head) if step % 2 else (head, tail)))

    def examine(
        self, step: int, entities: Array, answers: Array, proposals: int = 0, floor: float = 0.0
    ) -> Candidates:
        """The pairs, once each, and up to so many `proposals` of the rules for each entity.

        An `OPEN` answer only asks its entity. `floor` is the least confidence that proposes.
        """
        count = self.graph.entities + 1
        keys = np.unique(entities.astype(np.int64) * count + answers + 1)
        asked = np.unique(keys // count)
        keys = np.sort(
            np.concatenate([keys[keys % count > 0], np.repeat(asked * count, proposals)])
        )
        entities, answers = keys // count, (keys % count - 1).astype(np.int32)
        offsets = offsets_of(np.searchsorted(asked, entities), len(asked))
        questions = Questions(asked.astype(np.int32), offsets, answers)
        figures, ids = apply_rules(self.rulebook, step, questions, torch.get_num_threads(), floor)
        kept = np.flatnonzero(answers != OPEN)
        entities, answers, figures = entities[kept], answers[kept], figures[kept]
        features = self._features(step, entities, answers, torch.from_numpy(figures))
        return Candidates(step, entities, answers, figures, ids[kept], features)

    def _features(self, step: int, entities: Array, answers: Array, figures: Tensor) -> Tensor:
        sides = self.sides
        pairs = np.stack([entities == answers, sides.linked(entities, answers)], 1)
        columns = (
            self.affinity.columns(step, entities, answers),
            self.regression.columns(step, entities, answers),
            self.regression.columns(step ^ 1, answers, entities),
            torch.from_numpy(sides.columns(step)[entities]),
            torch.from_numpy(sides.columns(step ^ 1)[answers]),
            torch.from_numpy(sides.relation_columns(step)).expand(len(entities), -1),
            torch.from_numpy(pairs).float(),
            (figures * 100).log1p_(),
            figures[:, _BEST],
        )
        return torch.cat(columns, 1)
