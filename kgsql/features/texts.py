"""What the blocks over text share. A graph that has no text gives them no columns and no work."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.features.block import Block, Context, Pairs, Questions, State
from kgsql.graph.arrays import Array
from kgsql.graph.directions import is_backward, relation_of
from kgsql.graph.vocabulary import NO_TAIL, Vocabulary
from kgsql.store.database import Store, read_sql
from kgsql.text.documents import has_text, read_documents
from kgsql.text.encoding import CHOSEN, read_vectors
from kgsql.values.knowledge import Matrix, incidence

if TYPE_CHECKING:
    from kgsql.text.corpus import Corpus

TEXTS = "words"  # The block that reads them for all.
CACHED_NUMBERS = 30_000_000  # Of what one block has worked out for each relation.


@dataclass(frozen=True)
class Texts:
    documents: pl.DataFrame
    encoded: dict[str, tuple[Array, Array]]  # The `read_vectors` of each pretrained model.
    model: str | None  # The one to train with.

    @staticmethod
    def read(store: Store, vocabulary: Vocabulary) -> "Texts | None":
        models = [model for (model,) in store.rows(read_sql("text/models"))]
        if not (models or has_text(store)):
            return None
        documents = read_documents(store, vocabulary.entities)
        encoded = {model: read_vectors(store, model, documents["digest"]) for model in models}
        return Texts(documents, encoded, store.meta(CHOSEN))

    @cached_property
    def corpus(self) -> "Corpus":
        from kgsql.text.corpus import Corpus

        return Corpus(self.documents, self.encoded)


class TextBlock(Block):
    """It stores no weights, and learns each relation from the graph when that is first asked.

    So it has seen no held-out fact, and serves entities and relations that came after training.
    """

    used_columns: ClassVar[tuple[str, ...]]

    @staticmethod
    def fit(context: Context) -> State:
        return {"used": np.ones(1, np.float32)} if context.inputs.get(TEXTS) else {}

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self.columns = self.used_columns if state else ()

    @cached_property
    def texts(self) -> Texts:
        """Blank ones, if they have all been dropped since training."""
        blank = pl.repeat("", self.graph.entities, eager=True)
        return self.context.inputs.get(TEXTS) or Texts(
            pl.DataFrame({"name": blank, "text": blank}), {}, None
        )

    def propose(self, questions: Questions, pairs: Pairs) -> Pairs:
        directed, asked = questions.directed, questions.entities
        no_tail = self.graph.vocabulary.unary[relation_of(directed)] and not is_backward(directed)
        if no_tail or not (self.columns and len(asked)):
            return pairs
        found = [(asked[rows], answers) for rows, answers in self.suggest(questions)]
        if not found:
            return pairs
        entities, answers = map(np.concatenate, zip(*found, strict=True))
        new = (entities != answers) & (answers != NO_TAIL)
        new &= ~self.graph.holds(entities, directed, answers)
        return pairs.joined(entities[new], answers[new])

    def extract(self, pairs: Pairs) -> Tensor:
        if not (self.columns and len(pairs)):
            return torch.zeros(len(pairs), len(self.columns))
        return torch.from_numpy(np.stack(self.describe(pairs), dtype=np.float32)).T

    def suggest(self, questions: Questions) -> Iterable[tuple[Array, Array]]:
        """Places among the questions, and an answer for each."""
        return ()

    def describe(self, pairs: Pairs) -> list[Array]:
        """The columns."""
        raise NotImplementedError

    def facts_along(self, directed: int) -> tuple[Array, Array]:
        subjects = self.graph.subjects(directed)[0]
        rows, answers = self.graph.answers(subjects, directed)
        return subjects[rows], answers

    def votes(self, directed: int, terms: Matrix, doubt: float) -> Matrix:
        """(answers, terms): the share of a term's subjects that have the answer."""
        subjects, answers = self.facts_along(directed)
        votes = incidence(answers, subjects, (self.graph.entities,) * 2) @ terms
        totals = terms[self.graph.subjects(directed)[0]].sum(0)
        votes.data /= totals[votes.indices] + np.float32(doubt)
        return votes

    @cached_property
    def links(self) -> Matrix:
        """(entities, their neighbours)"""
        graph = self.graph
        return incidence(graph.sources, graph.edges.targets, (graph.entities,) * 2).sign()

    def cached_relations(self, size: int) -> int:
        """How many to keep the work of, if each takes so many numbers."""
        return max(4, CACHED_NUMBERS // size)


def share_of(questions: Questions) -> int:
    """The answers that each way of searching the texts may propose."""
    return 2 + questions.count // 6
