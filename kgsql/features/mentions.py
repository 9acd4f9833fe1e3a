"""One entity's text naming the other, weighed by the words around the name."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgsql.features.block import Context, Pairs, Questions, State, from_both_ends
from kgsql.features.texts import TextBlock, share_of
from kgsql.graph.arrays import Array
from kgsql.graph.caching import remembered
from kgsql.graph.directions import reverse
from kgsql.text.words import MOST_HOLDERS
from kgsql.values.knowledge import Matrix, incidence
from kgsql.values.products import best_products, row_products

_NAMING = ("names_other", "logit", "share", "earliness", "log_hits", "log_sense")
_ENDS = (*_NAMING, "votes", "names_neighbour", "log_total", "log_namesakes", "log_name_length")
LEAST_LOGIT = -8


class _Reading(NamedTuple):
    """The mentions, as one directed relation weighs them."""

    logits: Array  # By naming.
    totals: Array  # By entity: how many answers its text is expected to name.
    shares: Matrix  # (entities, names): each naming's share of that.
    hits: Array  # By entity: the subjects that name it, and have it as an answer.
    senses: Array  # By entity: the chance that it is the namesake which is meant.
    votes: Matrix  # (answers, names), since a text may call its answer by another name.


class MentionFeatures(TextBlock):
    name = "mentions"
    used_columns = (*from_both_ends(_ENDS), "same_name")

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        size = 2 * len(self.texts.corpus.mentions.keys) if state else 0
        self._reading = remembered(self._read, self.cached_relations(size + self.graph.entities))

    def suggest(self, questions: Questions) -> Iterator[tuple[Array, Array]]:
        """Those that the text names, and those whose texts name the entity."""
        asked, count = questions.entities, share_of(questions)
        ahead, behind = map(self._reading, (questions.directed, reverse(questions.directed)))
        meant = (self._called.T * ahead.senses).tocsr()
        yield best_products(ahead.shares[asked], meant, count, MOST_HOLDERS).nonzero()
        names, rows = np.unique(self.texts.corpus.mentions.name_of[asked], return_inverse=True)
        namers = (behind.shares[:, names].T * behind.totals).tocsr()
        picked = incidence(np.arange(len(asked)), rows, (len(asked), len(names)))
        yield best_products(picked, namers, count, self.graph.entities).nonzero()

    def describe(self, pairs: Pairs) -> list[Array]:
        mentions = self.texts.corpus.mentions
        names = mentions.name_of[pairs.entities], mentions.name_of[pairs.answers]
        return [
            *self._from_one_end(pairs, False),
            *self._from_one_end(pairs, True),
            (names[0] == names[1]) & (names[0] < mentions.names - 1),
        ]

    def _from_one_end(self, pairs: Pairs, from_answer: bool) -> list[Array]:
        mentions, turn = self.texts.corpus.mentions, -1 if from_answer else 1
        reading = self._reading(reverse(pairs.directed) if from_answer else pairs.directed)
        texts, others = (pairs.entities, pairs.answers)[::turn]

        def with_shares(names: Matrix) -> Array:
            left, right = (reading.shares, names)[::turn]
            return row_products(left, pairs.entities, right, pairs.answers)

        named, at = mentions.namings(texts, others)
        at, meant = at[named], others[named]
        naming = np.zeros((len(_NAMING), len(pairs)), np.float32)
        naming[:, named] = (
            np.ones(len(at)),
            (reading.logits[at] - LEAST_LOGIT).clip(0),
            reading.shares.data[at],
            mentions.earliness[at],
            np.log1p(reading.hits[meant]),
            np.log(reading.senses[meant]),
        )
        return [
            *naming,
            np.log(with_shares(reading.votes) + 1e-3),
            np.log(with_shares(self._near_names) + 1e-2),
            np.log(reading.totals[texts]),
            self._log_namesakes[texts],
            np.log1p(mentions.name_lengths[texts]),
        ]

    def _read(self, directed: int) -> _Reading:
        mentions, graph = self.texts.corpus.mentions, self.graph
        subjects, answers = self.facts_along(directed)
        logits = mentions.logits(subjects, answers)
        chances = 1 / (1 + np.exp(-logits))
        totals = (np.bincount(mentions.owners, chances, graph.entities) + 0.1).astype(np.float32)
        shares = mentions.matrix(chances / totals[mentions.owners])
        hits = np.bincount(answers, mentions.namings(subjects, answers)[0], graph.entities)
        appeals = hits + 0.3 + 0.1 * np.log1p(graph.degrees)
        senses = appeals / np.bincount(mentions.name_of, appeals)[mentions.name_of]
        return _Reading(logits, totals, shares, hits, senses, self.votes(directed, shares, 0.5))

    @cached_property
    def _called(self) -> Matrix:
        """(entities, the name of each)"""
        mentions, count = self.texts.corpus.mentions, self.graph.entities
        return incidence(np.arange(count), mentions.name_of, (count, mentions.names))

    @cached_property
    def _near_names(self) -> Matrix:
        return sparse.csr_array(self.links @ self._called).sign()

    @cached_property
    def _log_namesakes(self) -> Array:
        name_of = self.texts.corpus.mentions.name_of
        return np.log(np.bincount(name_of)[name_of])
