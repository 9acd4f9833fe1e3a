"""Where one entity's text names another, and which of those mentions speak for a relation."""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy import sparse

from kgsql.graph.arrays import Array, find, offsets_of
from kgsql.text.words import codes_of
from kgsql.values.knowledge import Matrix

LONGEST_NAME = 6  # Tokens.
MOST_EXAMPLES, PASSES, LONGEST_STEP = 100_000, 3, 1.5


class Mentions:
    """Namesakes share one *name*. A *naming* is all of one entity's mentions of one name."""

    def __init__(self, tokens: pl.DataFrame, name_tokens: pl.DataFrame, entities: int) -> None:
        names = _spelt(name_tokens)
        names = names.with_columns(code=codes_of(names["name"]))
        self.names = names["name"].n_unique() + 1  # The last is of those that have none.
        self.name_of = np.full(entities, self.names - 1)
        self.name_of[names["entity"]] = names["code"]
        self.name_lengths = np.bincount(name_tokens["entity"], minlength=entities)

        found = _find(tokens, names)
        owners, codes, starts, lengths, positions, inside = (
            found[column].to_numpy().astype(np.int64)
            for column in ("entity", "code", "start", "length", "position", "inside")
        )
        # A text starts with its entity's own name, which counts from the end.
        positions -= self.name_lengths[owners]
        self.keys, self._namings = np.unique(owners * self.names + codes, return_inverse=True)
        self.owners, self.named = np.divmod(self.keys, self.names)
        self.earliness = np.zeros(len(self.keys), np.float32)
        np.maximum.at(self.earliness, self._namings, (positions >= 0) / (1 + abs(positions)) ** 0.5)

        stems = np.append(codes_of(tokens["stem"]) + 1, [0, 0])
        texts = np.append(tokens["entity"].to_numpy().astype(np.int64), [-1, -1])
        before, earlier, after = (
            stems[at] * (texts[at] == owners) for at in (starts - 1, starts - 2, starts + lengths)
        )
        place = np.where(positions < 0, before > 0, 2 + 2 * np.log2(positions.clip(1))).astype(int)
        clauses = tokens.select((pl.col("token") == ";").cum_sum().over("entity").clip(0, 2))
        self._contexts = [
            before,
            after,
            np.unique(before << 32 | earlier, return_inverse=True)[1],
            2 * place + (positions + lengths == 0),
            2 * lengths + inside,
            clauses.to_series().to_numpy()[starts],
            codes,
        ]

    def namings(self, texts: Array, others: Array) -> tuple[Array, Array]:
        """Whether each text names the entity beside it, and which naming that is."""
        return find(self.keys, texts.astype(np.int64) * self.names + self.name_of[others])

    def matrix(self, values: Array) -> Matrix:
        """(entities, names), from a value for each naming."""
        shape = len(self.name_of), self.names
        return sparse.csr_array((values, self.named, offsets_of(self.owners, shape[0])), shape)

    def logits(self, subjects: Array, answers: Array) -> Array:
        """For each naming: that it names an answer, by logistic regression on the tokens around it.

        So "born in" comes to speak for one relation, and "a kind of" for another.
        """
        named, at = self.namings(subjects, answers)
        is_right = np.bincount(at[named], minlength=len(self.keys)) > 0
        has_answer = np.bincount(subjects, minlength=len(self.name_of)) > 0
        examples = np.flatnonzero(has_answer[self.owners][self._namings])
        examples = examples[:: len(examples) // MOST_EXAMPLES + 1]
        right = is_right[self._namings[examples]]
        usual = np.log((right.sum() + 1) / ((~right).sum() + 1))
        fitted = np.full(len(examples), usual)
        weights = [np.zeros(context.max(initial=0) + 1) for context in self._contexts]
        seen = [context[examples] for context in self._contexts]
        for _ in range(PASSES):  # Newton's steps, for one kind of context at a time.
            for context, weight in zip(seen, weights, strict=True):
                chances = 1 / (1 + np.exp(-fitted))
                slope = np.bincount(context, right - chances, len(weight)) - weight
                curve = np.bincount(context, chances * (1 - chances), len(weight)) + 1
                step = (slope / curve).clip(-LONGEST_STEP, LONGEST_STEP)
                weight += step
                fitted += step[context]
        each = usual + sum(w[context] for context, w in zip(self._contexts, weights, strict=True))
        best = np.full(len(self.keys), -np.inf)
        np.maximum.at(best, self._namings, each)
        return best.astype(np.float32)


def _spelt(names: pl.DataFrame) -> pl.DataFrame:
    """From the tokens of names: each `entity` that can be named, its `name` and `length`."""
    return (
        names.group_by("entity", maintain_order=True)
        .agg("stem", length=pl.len(), worded=pl.col("is_word").any())
        .filter("worded", pl.col("length") <= LONGEST_NAME)
        .select("entity", "length", name=pl.col("stem").list.join(" "))
    )


def _find(tokens: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """Each of the `_spelt` in the texts' tokens: the first token's row is its `start`."""
    wanted = names.select("name", "length", "code").unique()
    found, last = [], pl.col("start") + pl.col("length") - 1
    runs = tokens.select("entity", "position", name="stem").with_row_index("start")
    for length in range(1, LONGEST_NAME + 1):
        runs = runs.with_columns(length=pl.lit(length, pl.UInt32))
        found.append(runs.join(wanted, ["name", "length"]))
        # Only the start of some longer name is worth going on from.
        starts = wanted.filter(pl.col("length") > length).select(
            pl.col("name").str.split(" ").list.head(length).list.join(" ")
        )
        runs = runs.join(starts, "name", "semi").filter(last + 1 < len(tokens))
        following = tokens[runs["start"] + length]
        runs = runs.with_columns(name=pl.col("name") + " " + following["stem"])
        runs = runs.filter(pl.col("entity") == following["entity"])
    mentions = pl.concat(found).sort("start", "length", descending=[False, True])
    # "Dravidian" lies inside "North Dravidian".
    return mentions.with_columns(inside=(last <= last.cum_max().shift()).fill_null(False))
