"""The local belief in a triple: what its own features say, before any rival or rule has a word."""

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from kgsql.features.block import Pairs
from kgsql.features.extractor import Candidates, FeatureExtractor
from kgsql.graph.arrays import Array
from kgsql.graph.directions import direct, oriented, relation_of
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import ROWS
from kgsql.progress import track
from kgsql.scoring.calibration import LOG_RATIOS, SUREST, Calibrator, Curve
from kgsql.scoring.candidates import CANDIDATES_AT_ONCE
from kgsql.scoring.instances import LEAST_LIKELY
from kgsql.scoring.missing import MissingShares
from kgsql.scoring.reranker import Reranker
from kgsql.scoring.reviews import Corrections

GUESS = 0.49  # Without calibration, a likeness alone makes nothing likelier than not.
FEWEST_TO_RULE_OUT, SAFETY = 100, 5

# `probability` starts as the `belief` that reviews have corrected. `answered` says whether the
# triple's question has a known answer, and `odds_missing` is what the belief assumed.
BELIEFS = pl.Schema(
    dict.fromkeys(ROWS, pl.Int32)
    | dict.fromkeys(("belief", "embedding_score", "rule_score", "odds_missing"), pl.Float64)
    | {"calibrated": pl.Boolean(), "answered": pl.Boolean(), "rule_ids": pl.Array(pl.Int32, 4)}
    | {"probability": pl.Float64}
)


@dataclass(frozen=True)
class Beliefs:
    extractor: FeatureExtractor
    directions: Array  # The directed relation along which each relation's beliefs are asked.
    reranker: Reranker
    calibrator: Calibrator | None
    missing: MissingShares
    copies: dict[int, int]
    corrections: Corrections = field(default_factory=Corrections)

    @property
    def graph(self) -> Graph:
        return self.extractor.graph

    def with_reviews(self, labels: pl.DataFrame) -> "Beliefs":
        """`labels` are `true` and earlier `BELIEFS`, perhaps under other missing shares."""
        shares = self.missing.shares[labels["relation_row"]]
        change = pl.Series(shares / (1 - shares)) / pl.col("odds_missing").clip(1e-9)
        now = labels.with_columns(belief=(pl.col("belief") * change).clip(0, 1))
        return dataclasses.replace(self, corrections=Corrections.fit(now))

    def ceilings(self) -> Array:
        """By relation: next to no belief passes this. A low one saves asking its questions."""
        if len(self.corrections.groups):
            return np.ones(self.graph.relations)
        shares, best = self.missing.shares, self.extractor.context.rules.best_confidences
        by_rules = best * shares / (1 - shares) / (1 - best).clip(min=1e-9)
        others = np.where(self.graph.vocabulary.unary, 1, 0.99 * shares)
        if self.calibrator:
            calibrated = np.flatnonzero(self.calibrator.frequencies)
            others[calibrated] = [self._highest(relation) for relation in calibrated.tolist()]
        return np.maximum(by_rules, others)

    def _highest(self, relation: int) -> float:
        """Where no sampled triple and none of many held-out facts comes near likely, none will."""
        assert self.calibrator
        held_out, unknown, _ = (count[relation] for count in self.calibrator.counts)
        tested = self.calibrator.frequencies[relation] * self.graph.relation_sizes[relation]
        highest = self._curve(relation, LOG_RATIOS[held_out + unknown > 0]).max()
        return 1 if tested < FEWEST_TO_RULE_OUT else min(SAFETY * highest, 1)

    def of_questions(self, candidates: Candidates) -> pl.DataFrame:
        """`BELIEFS` in all the candidates of some questions.

        Where a question has room for one answer, the reranker says which. The calibrator says only
        how likely it is to have one.
        """
        pairs, beliefs = candidates.pairs, self._alone(candidates)
        rooms = self.extractor.context.regularities.rooms
        if (
            rooms.sizes[pairs.directed] == 1
            and self.reranker.network
            and self._calibrated(candidates)
        ):
            _, questions = np.unique(pairs.entities, return_inverse=True)
            has_answer = np.bincount(questions, beliefs).clip(max=SUREST)[questions]
            shared = has_answer * self.reranker.shares(candidates)
            beliefs = np.where(self._answered(candidates), beliefs, shared)
        return self._frame(candidates, beliefs)

    def of_triples(self, triples: pl.DataFrame) -> pl.DataFrame:
        """`BELIEFS` in each distinct triple."""
        batches = [
            batch
            for group in triples.select(ROWS).unique().sort(ROWS).partition_by("relation_row")
            for batch in group.iter_slices(CANDIDATES_AT_ONCE)
        ]
        frames = [BELIEFS.to_frame()]
        for batch in track(batches, "scoring"):
            directed = int(self.directions[batch["relation_row"][0]])
            candidates = self.extractor.extract_triples(directed, batch)
            frames.append(self._frame(candidates, self._alone(candidates)))
        return pl.concat(frames)

    def _frame(self, candidates: Candidates, beliefs: Array) -> pl.DataFrame:
        frame = candidates.pairs.triples().with_columns(
            belief=self._with_copies(candidates.pairs, beliefs),
            embedding_score=candidates.truths(),
            rule_score=candidates.rules.scores(),
            odds_missing=self._odds_missing(candidates),
            calibrated=self._calibrated(candidates),
            answered=self._answered(candidates),
            rule_ids=pl.Series(candidates.rules.ranked_rules(), dtype=BELIEFS["rule_ids"]),
        )
        return frame.with_columns(probability=self.corrections(frame)).cast(BELIEFS)

    def _with_copies(self, pairs: Pairs, beliefs: Array) -> Array:
        """A triple and its copy are one fact, so they share the mean of their beliefs."""
        copy = self.copies.get(relation_of(pairs.directed))
        if copy is None or not (self.calibrator and self.calibrator.frequencies[relation_of(copy)]):
            return beliefs
        rows = np.flatnonzero(beliefs >= LEAST_LIKELY)
        head, tail = oriented(pairs.directed, pairs.entities[rows], pairs.answers[rows])
        copies = Pairs(copy, head, tail).triples()
        found = self.extractor.extract_triples(int(self.directions[relation_of(copy)]), copies)
        believed = found.pairs.triples().with_columns(belief=self._alone(found))
        others = copies.join(believed, ROWS, maintain_order="left")["belief"].to_numpy()
        beliefs[rows] = (beliefs[rows] + others) / 2
        return beliefs

    def _alone(self, candidates: Candidates) -> Array:
        pairs = candidates.pairs
        if self.calibrator and self._calibrated(candidates):
            log_ratios = self.calibrator.log_ratios(candidates)
            beliefs = self._curve(relation_of(pairs.directed), log_ratios)
        else:
            beliefs = self._uncalibrated(candidates)
        return beliefs * self.extractor.premise_truths(candidates)

    def _uncalibrated(self, candidates: Candidates) -> Array:
        """Of a rule's conclusions that are not known, only the missing share is true."""
        rules, relation = candidates.rules, relation_of(candidates.pairs.directed)
        odds_missing, truths = self._odds_missing(candidates), candidates.truths()
        confidences = np.maximum(rules.best_confidences()[:, :-1].max(1), rules["confidence"])
        by_rules = np.minimum(confidences / (1 - confidences) * odds_missing, confidences)
        if self.graph.vocabulary.unary[relation] and odds_missing:
            # Trained on members alone, the embedding doubts everyone else, however alike.
            resemblance = self._resemblance(relation)[candidates.pairs.entities]
            return np.maximum(by_rules, GUESS * (0.1 * truths + 0.9 * resemblance))
        guess = min(self.missing.shares[relation], GUESS) * truths * candidates.shares()
        return np.maximum(by_rules, guess)

    def _resemblance(self, relation: int) -> Array:
        """To the known and the derived members of a unary relation."""
        context = self.extractor.context
        derived = context.rules.concluded.facts.filter(
            pl.col("strength") > GUESS, relation_row=relation
        )
        members = context.statistics.answer_counts(direct(relation)) > 0
        members[derived["head_row"]] = True
        return context.statistics.resemblance(members)

    def _calibrated(self, candidates: Candidates) -> bool:
        relation = relation_of(candidates.pairs.directed)
        return bool(self.calibrator and self.calibrator.frequencies[relation])

    def _answered(self, candidates: Candidates) -> Array:
        return self.graph.answer_ranges(candidates.pairs.entities, candidates.pairs.directed)[1] > 0

    def _odds_missing(self, candidates: Candidates) -> float:
        share = self.missing.shares[relation_of(candidates.pairs.directed)]
        return float(share / (1 - share))

    @cached_property
    def _curve(self) -> Curve:
        assert self.calibrator
        return self.calibrator.curve(self.missing.scales)
