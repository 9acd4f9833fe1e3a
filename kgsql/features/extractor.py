"""The list of feature blocks, and the one way from questions to candidates with features."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.features.block import Block, Context, Pairs, Questions, State
from kgsql.features.degrees import DegreeFeatures
from kgsql.features.embedding import EmbeddingFeatures
from kgsql.features.mentions import MentionFeatures
from kgsql.features.rules import RuleFeatures, RuleSupport
from kgsql.features.sentences import SentenceFeatures, StyleFeatures
from kgsql.features.traits import TraitFeatures
from kgsql.features.values import ValueFeatures
from kgsql.features.words import WordFeatures
from kgsql.graph.arrays import Array
from kgsql.graph.directions import oriented
from kgsql.graph.vocabulary import NO_TAIL, Vocabulary, row_columns
from kgsql.store.database import Store

BLOCKS: list[type[Block]] = [
    EmbeddingFeatures,
    TraitFeatures,
    DegreeFeatures,
    ValueFeatures,
    WordFeatures,
    MentionFeatures,
    StyleFeatures,
    SentenceFeatures,
    RuleFeatures,
]


def read_inputs(store: Store, vocabulary: Vocabulary) -> dict[str, Any]:
    return {block.name: block.read(store, vocabulary) for block in BLOCKS}


@dataclass(frozen=True)
class Candidates:
    pairs: Pairs
    features: Tensor  # (pairs, names)
    names: tuple[str, ...]
    new: Array  # Whether an end of each pair is new to the embedding.

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, name: str) -> Tensor:
        """One feature, such as `embedding.cosine`."""
        return self.features[:, self.names.index(name)]

    @property
    def rules(self) -> RuleSupport:
        return self.pairs.memo[RuleFeatures.name]

    def truths(self) -> Array:
        """Under the embedding."""
        logits = self["embedding.asked_logit"].double() + self["embedding.answer_logit"]
        return (logits / 2).sigmoid().numpy()

    def shares(self) -> Array:
        """Each answer's share of the embedding's belief in the question's unknown answers."""
        return self["embedding.asked_log_share"].clamp(max=0).exp().numpy()


class FeatureExtractor:
    def __init__(
        self,
        context: Context,
        states: Mapping[str, State] | None = None,
        without: Collection[type[Block]] = (),
    ) -> None:
        """Without stored `states`, each block is fitted to the context."""
        self.context, self.graph = context, context.graph
        self.blocks = [
            block(context, block.fit(context) if states is None else states.get(block.name, {}))
            for block in BLOCKS
            if block not in without
        ]
        self.names = tuple(f"{b.name}.{column}" for b in self.blocks for column in b.columns)
        self.transductive = torch.tensor(
            [column in b.transductive for b in self.blocks for column in b.columns]
        )
        self._is_new = np.bincount(context.new, minlength=self.graph.entities) > 0

    @property
    def states(self) -> dict[str, State]:
        return {block.name: block.state for block in self.blocks}

    def candidates(self, questions: Questions) -> Candidates:
        return self.extract(self.propose(questions))

    def propose(self, questions: Questions) -> Pairs:
        none = questions.entities[:0]
        pairs = Pairs.of(questions.directed, none, none)
        for block in self.blocks:
            pairs = block.propose(questions, pairs)
        return pairs

    def extract(self, pairs: Pairs) -> Candidates:
        features = torch.cat([block.extract(pairs) for block in self.blocks], 1)
        new = self._is_new[pairs.entities] | self._is_new[pairs.answers]
        return Candidates(pairs, features, self.names, new)

    def extract_triples(self, directed: int, triples: pl.DataFrame) -> Candidates:
        """Triples of one relation, each once, as answers in this direction."""
        head, _, tail = row_columns(triples)
        return self.extract(Pairs.of(directed, *oriented(directed, head, tail)))

    def premise_truths(self, candidates: Candidates) -> Array:
        """How true the facts behind each candidate are. Partly true ones lend only so much."""
        if not len(self.graph.edges.truths):
            return np.ones(len(candidates))
        ends = self._truest[candidates.pairs.entities], self._truest[candidates.pairs.answers]
        return np.minimum(np.minimum(*ends), candidates.rules.premise_truths())

    @cached_property
    def _truest(self) -> Array:
        """The truth of each entity's truest fact."""
        truths = (self.graph.degrees == 0).astype(np.float32)
        np.maximum.at(truths, self.graph.sources, self.graph.edges.truths)
        truths[NO_TAIL] = 1
        return truths
