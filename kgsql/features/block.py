"""What a feature block is, and what it is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import polars as pl
from torch import Tensor

from kgsql.features.rule_index import RuleIndex
from kgsql.graph.arrays import Array
from kgsql.graph.directions import oriented, relation_of
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.graph.statistics import DomainRange
from kgsql.graph.vocabulary import Vocabulary, row_frame
from kgsql.learning.models import Model
from kgsql.store.database import Store

State = dict[str, Array]


@dataclass(frozen=True)
class Context:
    """One graph, with an embedding and rules that have seen no other facts."""

    embedding: Model
    rules: RuleIndex
    regularities: Regularities
    inputs: Mapping[str, Any]  # What each block has read from the store, by its name.
    # The rows of entities that came or changed much after training, and so have no useful vector.
    new: Array = field(default_factory=lambda: np.zeros(0, int))

    @property
    def graph(self) -> Graph:
        return self.rules.graph

    @property
    def statistics(self) -> DomainRange:
        return self.regularities.statistics


@dataclass(frozen=True)
class Pairs:
    """Distinct answers to questions along one directed relation, sorted by the entity asked."""

    directed: int
    entities: Array
    answers: Array
    memo: dict[str, Any] = field(default_factory=dict)  # What a block has worked out for them.

    @staticmethod
    def of(directed: int, entities: Array, answers: Array) -> "Pairs":
        keys = np.unique(entities.astype(np.int64) << 32 | answers)
        return Pairs(directed, keys >> 32, keys.astype(np.int32))

    def __len__(self) -> int:
        return len(self.entities)

    def joined(self, entities: Array, answers: Array) -> "Pairs":
        both = np.concatenate([self.entities, entities]), np.concatenate([self.answers, answers])
        return Pairs.of(self.directed, *both)

    def triples(self) -> pl.DataFrame:
        head, tail = oriented(self.directed, self.entities, self.answers)
        return row_frame(head, relation_of(self.directed), tail)


@dataclass(frozen=True)
class Questions:
    """Entities to ask along one directed relation, and how hard to look for their answers."""

    directed: int
    entities: Array  # Distinct and sorted.
    count: int  # Answers to each, from each block.
    thorough: bool = False  # Otherwise a block may skip what is unlikely, to save time.
    memo: dict[str, Any] = field(default_factory=dict)


class Block:
    """Some columns of the features. Each row may depend on its triple, and on no other pair."""

    name: ClassVar[str]
    columns: tuple[str, ...]
    transductive: tuple[str, ...] = ()  # The columns that say nothing of a new entity.

    @staticmethod
    def read(store: Store, vocabulary: Vocabulary) -> Any:
        """What it needs beyond the facts. It finds that in `context.inputs`."""
        return None

    @staticmethod
    def fit(context: Context) -> State:
        """What it learns in training. The numbers are stored with the model, as 32-bit floats."""
        return {}

    def __init__(self, context: Context, state: State) -> None:
        self.context, self.graph, self.state = context, context.graph, state

    def propose(self, questions: Questions, pairs: Pairs) -> Pairs:
        """The pairs, with up to `questions.count` more answers to each question. None is known."""
        return pairs

    def extract(self, pairs: Pairs) -> Tensor:
        """(pairs, columns), on the CPU."""
        raise NotImplementedError


def from_both_ends(columns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{end}_{column}" for end in ("asked", "answer") for column in columns)
