"""Text, numbers and dates: what an entity's values say of its answers, and how two compare."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from kgsql.features.block import Block, Context, Pairs, Questions, State, from_both_ends
from kgsql.graph.arrays import Array, find
from kgsql.graph.caching import remembered
from kgsql.graph.directions import reverse
from kgsql.graph.vocabulary import Vocabulary
from kgsql.store.database import Store, read_sql
from kgsql.values.knowledge import Knowledge
from kgsql.values.reading import read_knowledge

if TYPE_CHECKING:
    from kgsql.values.learners import Regression
    from kgsql.values.likeness import Likeness

_ENDS = ("score", "sharp_score", "lead", "scored", "typicality")
_COLUMNS = (*from_both_ends(_ENDS), "cosine", "distance", "number_lead")
MOST_PROPOSED = 8


@dataclass(frozen=True)
class Values:
    """They are the same for every hold-out, so they are vectorised once."""

    knowledge: Knowledge

    def __bool__(self) -> bool:
        return bool(len(self.knowledge.values) or self.knowledge.words.count())

    @cached_property
    def likeness(self) -> "Likeness":
        from kgsql.values.likeness import Likeness

        return Likeness(self.knowledge)


class ValueFeatures(Block):
    """A graph that has no values when it is trained gets no columns, and imports no library."""

    name = "values"

    @staticmethod
    def read(store: Store, vocabulary: Vocabulary) -> Values:
        no_facts = "(FROM kgsql_store.known LIMIT 0)"
        return Values(
            read_knowledge(store, vocabulary.entities, read_sql("values/evident"), no_facts)
        )

    @staticmethod
    def fit(context: Context) -> State:
        return {"used": np.ones(1, np.float32)} if context.inputs.get(ValueFeatures.name) else {}

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self.columns = _COLUMNS if state else ()
        self._regression = remembered(self._fit_regression, 16)
        self._typicality = remembered(self._measure_typicality, 16)

    @property
    def likeness(self) -> "Likeness":
        return self.context.inputs[self.name].likeness

    def propose(self, questions: Questions, pairs: Pairs) -> Pairs:
        regression = self.columns and self._regression(questions.directed)
        if not regression:
            return pairs
        count, asked = min(questions.count, MOST_PROPOSED), questions.entities
        best = np.argsort(-regression.scores(asked)[-1])[:, :count]
        entities, answers = np.repeat(asked, best.shape[1]), regression.common[best.ravel()]
        new = ~self.graph.holds(entities, questions.directed, answers) & (entities != answers)
        return pairs.joined(entities[new], answers[new])

    def extract(self, pairs: Pairs) -> Tensor:
        if not self.columns:
            return torch.zeros(len(pairs), 0)
        columns = (
            *self._from_one_end(pairs.directed, pairs.entities, pairs.answers),
            *self._from_one_end(reverse(pairs.directed), pairs.answers, pairs.entities),
            self.likeness.cosines(pairs.entities, pairs.answers),
            *self.likeness.distances(pairs.entities, pairs.answers),
        )
        return torch.from_numpy(np.column_stack(columns).astype(np.float32))

    def _from_one_end(self, directed: int, entities: Array, answers: Array) -> list[Array]:
        scores = np.zeros((4, len(entities)))
        if regression := self._regression(directed):
            scored, places = find(regression.common, answers)
            asked, rows = np.unique(entities[scored], return_inverse=True)
            sharp, smooth = regression.scores(asked)
            own = smooth[rows, places[scored]]
            scores[:3, scored] = own, sharp[rows, places[scored]], own - smooth.max(1)[rows]
            scores[3] = scored
        return [*scores, self._typicality(directed)[entities]]

    def _fit_regression(self, directed: int) -> "Regression | None":
        subjects = self.graph.subjects(directed)[0]
        rows, answers = self.graph.answers(subjects, directed)
        return self.likeness.regression(subjects[rows], answers)

    def _measure_typicality(self, directed: int) -> Array:
        return self.likeness.typicality(self.graph.subjects(directed)[0])


def described_like_subjects(context: Context, directed: int) -> Array:
    """The entities that have an attribute which most of the relation's subjects have."""
    subjects, found = context.graph.subjects(directed)[0], [np.zeros(0, int)]
    given = context.inputs.get(ValueFeatures.name)
    for values in given.knowledge.attributes.values() if given else ():
        holders = values["entity"].unique().to_numpy()
        shared = np.isin(subjects, holders).sum()
        if 2 * shared > len(subjects) and 10 * shared > len(holders):
            found.append(holders)
    return np.concatenate(found)
