"""The probability of each answer, for subjects that have exactly one and lack it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from kgsql.progress import track
from kgsql.values import choice, learners
from kgsql.values.knowledge import Array, Knowledge, Matrix, incidence, largest_in_rows, row_of_each
from kgsql.values.reasons import reasons
from kgsql.values.traits import aspects_of
from kgsql.values.votes import Votes

CANDIDATES = 16
MOST_HELD_OUT = 8000  # Subjects on which the scores are weighed, and the accuracy is measured.
MOST_VOTERS = 32  # Aspects whose rules get a weight of their own.
AT_ONCE = 8000
SUREST = 0.999  # Only a rule makes a value certain.
_BELIEFS = {"subject": pl.Int64, "answer": pl.Int64, "belief": pl.Float64}


@dataclass(frozen=True)
class Task:
    relation: int
    asked: Array  # The subjects that lack their answer.
    answers: Array  # Entities that may be an answer, beside those that are one.
    held_out: pl.DataFrame  # `head` and `tail` of facts to measure by, and not to learn from.


class Classifier:
    """Stacking, in which every score of an example is computed as if its answer were unknown."""

    def __init__(self, knowledge: Knowledge, task: Task, threads: int | None = None) -> None:
        heads, tails = knowledge.pairs[task.relation]
        self.has_loops = bool((heads == tails).any())
        heads, firsts = np.unique(heads, return_index=True)
        spare = task.held_out.filter(~pl.col("head").is_in(heads)).unique("head", keep="first")
        spare_heads, spare_tails = (spare.sort("head")[end].to_numpy() for end in ("head", "tail"))
        self.subjects = np.unique(np.concatenate([heads, spare_heads, task.asked]).astype(int))
        self.answers = np.unique(np.concatenate([tails, spare_tails, task.answers]).astype(int))
        self.knowledge = knowledge = _as_sparse_as_asked(knowledge, task, heads, self.subjects)

        shuffle = np.random.default_rng(0).permutation
        self.truth = np.full(len(self.subjects), -1)
        self.truth[self._rows(heads)] = np.searchsorted(self.answers, tails[firsts])
        self.truth[self._rows(spare_heads)] = np.searchsorted(self.answers, spare_tails)
        examples = shuffle(self._rows(heads))
        spared = examples if len(examples) <= learners.MOST_EXACT else examples[::4]
        measured = np.concatenate([shuffle(self._rows(spare_heads)), spared])[:MOST_HELD_OUT]
        shape = (len(self.subjects), len(self.answers))
        self.known = incidence(examples, self.truth[examples], shape)
        self.counts = self.known.sum(0)

        scored = np.union1d(measured, self._rows(task.asked))
        self._learn(task.relation, examples, measured, scored, threads)
        self._weigh(measured)

    def beliefs(self, subjects: Array) -> pl.DataFrame:
        """`subject`, `answer` and `belief`. What is left of 1 is for the answers not listed."""
        parts = [pl.DataFrame(schema=_BELIEFS)]
        for rows in track(list(_batches(self._rows(subjects))), "filling"):
            candidates, features = self._features(rows)
            valid = _with_none(candidates)
            shares = self._humble(choice.probabilities(features, valid, self.weights), valid)
            at = np.nonzero(candidates >= 0)
            columns = [
                self.subjects[rows][at[0]],
                self.answers[candidates[at]],
                shares[at],
            ]
            parts.append(pl.DataFrame(columns, _BELIEFS))
        return pl.concat(parts)

    def reasons(self, subjects: Array, answers: Array) -> pl.Series:
        """Why each subject might have the answer beside it."""
        rows, columns = self._rows(subjects), np.searchsorted(self.answers, answers)
        columns = columns.clip(max=len(self.answers) - 1)  # A rule may give an answer of its own.
        parts = [pl.Series(dtype=pl.String)]
        for at in _batches(np.arange(len(rows))):
            named = self.mentions.scores(rows[at])[np.arange(len(at)), columns[at]]
            parts.append(reasons(self.knowledge, self.voters, rows[at], columns[at], named))
        return pl.concat(parts)

    def _rows(self, subjects: Array) -> Array:
        return np.searchsorted(self.subjects, subjects)

    def _learn(
        self, relation: int, examples: Array, measured: Array, scored: Array, threads: int | None
    ) -> None:
        aspects, near = aspects_of(self.knowledge, self.subjects, relation)
        votes = [Votes(aspect, self.known) for aspect in aspects]
        gains = np.array([self._gain(vote, measured[:2000]) for vote in votes])
        self.voters = [votes[i] for i in np.argsort(-gains, kind="stable")[:MOST_VOTERS]]
        weights = np.sqrt(gains + 0.03)
        tables = [learners.vectors(aspects, weights)] if aspects else []
        if (peers := learners.peers(near, self.subjects)) is not None:
            own = [i for i, aspect in enumerate(aspects) if not (aspect.hops or aspect.mutual)]
            tables.append(normalize(peers))
            if own:
                traits = learners.vectors([aspects[i] for i in own], weights[own])
                spread = normalize(peers @ largest_in_rows(traits, learners.MOST_PEERS))
                tables += [spread, learners.topics(spread)]
        self.regressions = [learners.Regression(t, self.known, examples, measured) for t in tables]
        self.common = learners.commonest(self.known)
        names = self.knowledge.words.gather(self.answers[self.common])
        self.alike = learners.likeness_of_names(names)
        columns = learners.tree_columns(aspects, self.known)
        self.forest = learners.Forest(columns, self.known, examples, scored, threads)
        self.bells = learners.Bells(aspects, self.known)
        self.mentions = learners.Mentions(self.knowledge, self.subjects, self.answers, relation)

    def _gain(self, votes: Votes, rows: Array) -> float:
        """The share of the commonest answer's mistakes that the aspect's best rules put right."""
        best = largest_in_rows(votes.scores(rows), 1)
        guesses = np.full(len(rows), self.counts.argmax())
        baseline = (guesses == self.truth[rows]).mean()
        guesses[row_of_each(best)] = best.indices
        return max(0.0, (guesses == self.truth[rows]).mean() - baseline) / (1.001 - baseline)

    def _weigh(self, rows: Array) -> None:
        candidates, features = self._features(rows)
        right = candidates == self.truth[rows, None]
        chosen = np.where(right.any(1), right.argmax(1), candidates.shape[1])
        prior = np.zeros(features.shape[2])
        prior[:4] = 0.5, 0.5, 0.5, 1  # With few examples, the first features still rank sensibly.
        self.surest = min(SUREST, (len(rows) + 1) / (len(rows) + 2))
        self.weights, shares = choice.cross_fit(features, _with_none(candidates), chosen, prior)
        self.held_out = pl.DataFrame(
            {
                "probability": self._humble(shares, _with_none(candidates))[:, :-1].max(1),
                "right": shares[:, :-1].argmax(1) == chosen,
                "commonest": self.truth[rows] == self.counts.argmax(),
            }
        )

    def _humble(self, shares: Array, valid: Array) -> Array:
        """So many examples cannot show that anything is surer than `surest`."""
        return self.surest * shares + (1 - self.surest) * valid / valid.sum(1, keepdims=True)

    def _features(self, rows: Array) -> tuple[Array, Array]:
        """Each row's candidates, padded with -1, and their features. The last is for none."""
        forest, named = self.forest.scores(rows), self.mentions.scores(rows)
        votes = [voter.scores(rows) for voter in self.voters]
        fits = [scores for regression in self.regressions for scores in regression.scores(rows)]
        best = sparse.csr_array(forest.shape, dtype=np.float32)
        for scores in votes:
            best = best.maximum(scores)
        mean_fit = np.mean(fits, 0) if fits else np.zeros((len(rows), len(self.common)))
        merit = forest + best + named + self._spread(2 * mean_fit.clip(0) + 1e-6)
        candidates = _best_columns(merit, min(CANDIDATES, len(self.answers)))
        if not self.has_loops:
            candidates[self.answers[candidates] == self.subjects[rows, None]] = -1

        row, answer = (
            np.repeat(np.arange(len(rows)), candidates.shape[1]),
            candidates.ravel().clip(0),
        )
        places = np.full(len(self.answers), -1)
        places[self.common] = np.arange(len(self.common))
        common = places[answer] >= 0
        trees, rule, mention = (scores[row, answer] for scores in (forest, best, named))
        own = self.known[rows][row, answer]
        examples, words = self.counts[answer] - own, self.mentions.counts(rows)[row, answer]
        columns = [np.log(trees + 0.01), -np.log(1.001 - rule), np.log(rule + 0.03)]
        columns += [np.log(examples + 0.5) / 2, 2 * trees, 2 * mention, 2 * mention**3, ~common]
        columns += [
            np.sqrt(words),
            np.log1p(words) * mention,
            *self.bells.scores(rows[row], answer, own),
        ]
        for scores in (*fits, mean_fit @ self.alike):
            fit = scores[row, places[answer]] * common
            columns += [4 * fit, 4 * np.sqrt(fit.clip(0))]
        for scores in votes:
            vote = scores[row, answer]
            columns += [np.log1p(vote / 0.03) / 2, 2 * vote**2]
        features = np.zeros((len(rows), candidates.shape[1] + 1, len(columns) + 1), np.float32)
        features[:, :-1, :-1] = np.array(columns, np.float32).T.reshape(*candidates.shape, -1)
        features[:, -1, -1] = 10
        return candidates, features

    def _spread(self, scores: Array) -> Matrix:
        """Scores of the common answers, as scores of all."""
        starts = np.arange(len(scores) + 1) * len(self.common)
        columns = np.tile(self.common, len(scores))
        return sparse.csr_array((scores.ravel(), columns, starts), (len(scores), len(self.answers)))


def _batches(rows: Array) -> Iterator[Array]:
    return (rows[start : start + AT_ONCE] for start in range(0, len(rows), AT_ONCE))


def _with_none(candidates: Array) -> Array:
    return np.column_stack([candidates >= 0, np.ones(len(candidates), bool)])


def _best_columns(scores: Matrix, count: int) -> Array:
    best = largest_in_rows(scores, count)
    rows = row_of_each(best)
    columns = np.full((scores.shape[0], count), -1)
    columns[rows, np.arange(len(rows)) - best.indptr[rows]] = best.indices
    return columns


def _as_sparse_as_asked(
    knowledge: Knowledge, task: Task, examples: Array, subjects: Array
) -> Knowledge:
    """Cells tend to be empty together. So the examples lose a column as often as the asked lack it.

    Otherwise a country's code would seem to predict its name, though it is never there when needed.
    """
    if not len(task.asked):
        return knowledge
    draws = np.zeros(knowledge.entities)
    draws[examples] = np.random.default_rng(1).random(len(examples))
    asked, example, subject = (np.zeros(knowledge.entities, bool) for _ in range(3))
    asked[task.asked] = example[examples] = subject[subjects] = True

    def kept(rows: pl.DataFrame, holder: str, column: str, spared: Array) -> pl.DataFrame:
        holders = rows[holder].to_numpy()
        marked = rows.select(column, asked=asked[holders], example=example[holders])
        share = pl.col("asked").sum() / len(task.asked)
        ratio = (share / (pl.col("example").sum() / len(examples))).over(column)
        ratios = marked.select(ratio).to_series().fill_nan(1).to_numpy()
        return rows.filter(spared | (ratios > 0.8) | (draws[holders] <= ratios))

    facts = knowledge.facts
    spared = (facts["relation"] == task.relation).to_numpy() | subject[facts["tail"].to_numpy()]
    return replace(
        knowledge,
        facts=kept(facts, "head", "relation", spared),
        values=kept(knowledge.values, "entity", "attribute", np.array(False)),
    )
