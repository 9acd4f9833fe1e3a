"""What the rules, and short random walks, say about pairs of entities."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgsql.features import rule_kernel
from kgsql.features.block import Block, Pairs, Questions
from kgsql.features.rule_kernel import COLUMNS, FAMILIES, OPEN, Asked, apply_rules
from kgsql.graph.arrays import Array, offsets_of

# With a tenth of the facts missing, it takes a confidence near 0.5 to give a probability of 0.1.
LEAST_CONFIDENCE = 0.05
THOROUGH_FACTOR = 2  # The rules' own order is rough, so a thorough search takes more of theirs.
_STORED = ("strength", "confidence", "weights", "instances")
_LOGGED = COLUMNS[: rule_kernel.AFTER_DOUBT]
_PLAIN = (*(name for name in COLUMNS if name.endswith("_best")), *_STORED[:2])
_BEST_THREE = [COLUMNS.index(f"{f}_{n}") for f in FAMILIES for n in ("best", "second", "third")]
_DISCOUNTS = 0.25 ** np.arange(len(_BEST_THREE), -1, -1)


@dataclass(frozen=True)
class RuleSupport:
    values: Array  # (pairs, COLUMNS)
    rule_ids: Array  # (pairs, 4): the best rule of each of `FAMILIES`, and the best stored one.

    def __getitem__(self, name: str) -> Array:
        return self.values[:, COLUMNS.index(name)]

    def best_confidences(self) -> Array:
        """(pairs, 4): how far each of `rule_ids` is to be trusted."""
        return np.column_stack([self.values[:, _BEST_THREE[::3]], self._stored()])

    def scores(self, stored: bool = True) -> Array:
        """The best rule's confidence. Each further rule counts for less, since rules overlap."""
        confidences = np.column_stack([self.values[:, _BEST_THREE], self._stored() * stored])
        confidences.sort()
        return 1 - np.prod(1 - confidences * _DISCOUNTS, 1)

    def _stored(self) -> Array:
        return np.where(self["strength"] > 0, self["strength"], self["confidence"])

    def ranked_rules(self) -> Array:
        """`rule_ids`, with the best first and the zeros last."""
        merits = np.where(self.rule_ids > 0, self.best_confidences(), -1)
        return np.take_along_axis(self.rule_ids, np.argsort(-merits, kind="stable"), 1)

    def premise_truths(self) -> Array:
        """The share of the best confidence that is left once partly true premises count in part."""
        best = self.best_confidences()[:, :-1].max(1, initial=0)
        return np.divide(self["after_doubt"], best, out=np.ones_like(best), where=best > 0)


class RuleFeatures(Block):
    """One pass over the rules both proposes answers and describes them. So it comes last."""

    name = "rules"
    columns = (*(f"log_{name}" for name in _LOGGED), *_PLAIN)
    # No rule has the constants of a new graph, and the traits' regression says the same.
    transductive = tuple(c for c in columns if "_traits_" in c or c.removeprefix("log_") in _STORED)

    def propose(self, questions: Questions, pairs: Pairs) -> Pairs:
        if not questions.thorough:  # Few places are open then, and no conclusion may lack one.
            stored = self.context.rules.concluded
            rows, answers = stored.answers(questions.entities, pairs.directed)
            new = ~self.graph.holds(questions.entities[rows], pairs.directed, answers)
            pairs = pairs.joined(questions.entities[rows[new]], answers[new])
        count = questions.count * (THOROUGH_FACTOR if questions.thorough else 1)
        entities = np.concatenate([np.repeat(questions.entities, count), pairs.entities])
        answers = np.pad(pairs.answers, (len(entities) - len(pairs), 0), constant_values=OPEN)
        order = np.argsort(entities, kind="stable")
        entities, answers = entities[order], answers[order]
        floor = 0 if questions.thorough else LEAST_CONFIDENCE
        found = self._apply(pairs.directed, entities, answers, floor)
        kept = np.flatnonzero(answers != OPEN)
        support = RuleSupport(found.values[kept], found.rule_ids[kept])
        return Pairs(pairs.directed, entities[kept], answers[kept], {self.name: support})

    def extract(self, pairs: Pairs) -> Tensor:
        if self.name not in pairs.memo:
            pairs.memo[self.name] = self._apply(pairs.directed, pairs.entities, pairs.answers, 0)
        values = torch.from_numpy(pairs.memo[self.name].values)
        logged = (values[:, : len(_LOGGED)] * 100).log1p_()
        return torch.cat([logged, values[:, list(map(COLUMNS.index, _PLAIN))]], 1)

    def _apply(self, directed: int, entities: Array, answers: Array, floor: float) -> RuleSupport:
        """It fills the open places among the answers."""
        distinct, questions = np.unique(entities, return_inverse=True)
        asked = Asked(distinct.astype(np.int32), offsets_of(questions, len(distinct)), answers)
        threads = torch.get_num_threads()
        return RuleSupport(*apply_rules(self.context.rules, directed, asked, threads, floor))
