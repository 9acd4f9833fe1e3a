"""The words and letters that two entities share, and the answers that a text's words vote for."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgsql.features.block import Context, Pairs, Questions, State, from_both_ends
from kgsql.features.texts import TEXTS, TextBlock, Texts, share_of
from kgsql.graph.arrays import Array
from kgsql.graph.caching import remembered
from kgsql.graph.directions import reverse
from kgsql.text.words import MOST_HOLDERS, unit_rows
from kgsql.values.knowledge import Matrix
from kgsql.values.products import best_products, row_products

_ENDS = ("word_votes", "name_votes", "says_name", "name_in_name", "near_words", "near_letters")
NEAR_TERMS = 48  # So many of its neighbours' terms stand for an entity's neighbourhood.


class _Votes(NamedTuple):
    of_words: Matrix  # (answers, words)
    of_names: Matrix
    by_word: Matrix  # (words, answers)


class WordFeatures(TextBlock):
    name = TEXTS
    used_columns = (*from_both_ends(_ENDS), "cosine", "spelling", "near_cosine")
    read = staticmethod(Texts.read)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._votes = remembered(self._count_votes, self.cached_relations(4 * self.graph.entities))

    def suggest(self, questions: Questions) -> Iterator[tuple[Array, Array]]:
        corpus, asked, count = self.texts.corpus, questions.entities, share_of(questions)
        words = corpus.words[asked]
        searches = [(words, self._votes(questions.directed).by_word), (words, corpus.word_holders)]
        searches.append((corpus.letters[asked], corpus.letter_holders))
        # A quick search has only the rarest terms lead it.
        most = MOST_HOLDERS if questions.thorough else MOST_HOLDERS // 4
        for terms, holders in searches:
            yield best_products(terms, holders, count, most).nonzero()

    def describe(self, pairs: Pairs) -> list[Array]:
        corpus, (near_words, near_letters) = self.texts.corpus, self._near

        def compared(directed: int) -> list[tuple[Matrix, Matrix]]:
            votes = self._votes(directed)
            return [
                (corpus.words, votes.of_words),
                (corpus.name_words, votes.of_names),
                (corpus.roots, corpus.name_shares),
                (corpus.name_roots, corpus.name_shares),
                (corpus.words, near_words),
                (corpus.letters, near_letters),
            ]

        matrices = compared(pairs.directed)
        matrices += [(other, one) for one, other in compared(reverse(pairs.directed))]
        matrices += [(vectors, vectors) for vectors in (corpus.words, corpus.letters, near_words)]
        products = [row_products(a, pairs.entities, b, pairs.answers) for a, b in matrices]
        return [
            np.log(column + 1e-3) if name.endswith("votes") else column
            for name, column in zip(self.columns, products, strict=True)
        ]

    def _count_votes(self, directed: int) -> _Votes:
        corpus = self.texts.corpus
        of_words = self.votes(directed, corpus.words, 0.3)
        return _Votes(of_words, self.votes(directed, corpus.name_words, 0.5), of_words.T.tocsr())

    @cached_property
    def _near(self) -> list[Matrix]:
        """The words and the letters of each entity's neighbours."""
        corpus = self.texts.corpus
        return [
            unit_rows(best_products(self.links, terms, NEAR_TERMS, terms.shape[1]))
            for terms in (corpus.words, corpus.letters)
        ]
