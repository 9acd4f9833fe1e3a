"""The one scorer behind `infer`, `evaluate`, `predict` and `score`. It works on rows, not ids."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.inference import support
from kgsql.inference.calibration import Calibrator
from kgsql.inference.features import Candidates, Examiner, triples_along
from kgsql.inference.metrics import in_batches, rule_out
from kgsql.inference.proposals import CANDIDATES_AT_ONCE
from kgsql.inference.ranking import Ranker, Shortlist
from kgsql.progress import track
from kgsql.store.graph import TRIPLE, Array, Graph, find

UNDERIVED = 0.49  # Without calibration, only a derivation makes a fact likelier than not.
FEWEST_FACTS_TO_LEARN, FEWEST_FACTS_FOR_A_PATTERN = 500, 5
TOO_SMALL = 0.09  # The embedding of a smaller graph puts nothing among the inferred facts.

SCORES = pl.Schema(
    dict.fromkeys(TRIPLE, pl.Int32)
    | dict.fromkeys(("probability", "embedding_score", "rule_score"), pl.Float64)
    | {"calibrated": pl.Boolean, "rule_ids": pl.Array(pl.Int32, 4)}
)


@dataclass(frozen=True)
class Scorer:
    examiner: Examiner
    ranker: Ranker
    calibrator: Calibrator | None
    missing: float

    @property
    def graph(self) -> Graph:
        return self.examiner.graph

    def judge(self, candidates: Candidates) -> pl.DataFrame:
        """`SCORES` for candidates along their relation's own step, before any constraint."""
        truths = candidates.truths()
        if self.calibrator and self.calibrator.relations[candidates.step // 2]:
            measured = self.calibrator.probabilities(candidates, self.missing)
            floor, unheard_of = "vouched", self._first_loops(candidates)
        else:
            measured, floor = self._uncalibrated(candidates, truths), "given"
            unheard_of = self._first_loops(candidates) | self._first_rivals(candidates)
        rare = self.missing / (self.graph.relation_sizes[candidates.step // 2] + 1)
        measured = np.where(unheard_of, measured * rare, measured)
        probabilities = np.maximum(measured, _tie_broken(self._by_user(candidates, floor), truths))
        calibrated = (probabilities == measured) & (floor == "vouched")
        return candidates.triples().with_columns(
            probability=probabilities,
            embedding_score=truths,
            rule_score=candidates.rule_scores(),
            calibrated=calibrated,
            rule_ids=pl.Series(candidates.ranked_rules(), dtype=SCORES["rule_ids"]),
        )

    def score(self, triples: pl.DataFrame) -> pl.DataFrame:
        """`SCORES` for each distinct triple."""
        scored = [SCORES.to_frame()]
        triples = triples.select(TRIPLE).unique().sort(TRIPLE)
        batches = [
            batch
            for group in triples.partition_by("relation")
            for batch in group.iter_slices(CANDIDATES_AT_ONCE)
        ]
        for batch in track(batches, "scoring"):
            scored.append(self.judge(self.examiner.examine_triples(batch)))
        return pl.concat(scored)

    def all_scores(self, entities: Array, step: int) -> dict[str, Tensor]:
        """(questions, entities) for each scorer, with the known answers ruled out."""
        shortlist = Shortlist.of(self.examiner, step, entities)
        unsupported = torch.zeros_like(shortlist.embedding)
        unsupported.masked_fill_(shortlist.embedding.isinf(), -torch.inf)
        return {
            "joint": self.ranker.all_scores(shortlist, self.graph),
            "rules": shortlist.spread(shortlist.candidates.rule_scores(), unsupported),
            "embedding": shortlist.embedding,
        }

    def best_answers(
        self, questions: pl.DataFrame, top: int, barred: Graph
    ) -> Iterator[pl.DataFrame]:
        """For each `entity` and `step`: the best triples, with their `score`. None is `barred`."""
        batches = [
            (group["step"][0], entities)
            for group in questions.partition_by("step")
            for entities in in_batches(np.unique(group["entity"]), self.graph)
        ]
        for step, entities in track(batches, "answering"):
            shortlist = Shortlist.of(self.examiner, step, entities)
            scores = self.ranker.all_scores(shortlist, self.graph)
            rule_out(scores, barred, entities, step)
            best, answers = (x.numpy() for x in scores.topk(min(top, scores.shape[1])))
            possible = np.isfinite(best)
            asked = entities[possible.nonzero()[0]]
            yield triples_along(step, asked, answers[possible]).with_columns(
                entity=asked.astype(np.int32),
                step=pl.lit(step, pl.Int32),
                score=best[possible].astype(np.float64),
            )

    def _uncalibrated(self, candidates: Candidates, truths: Array) -> Array:
        """A derivation is as strong as its weakest part, and the embedding judges the rest."""
        figures = candidates.support
        open_question = (figures[:, support.INSTANCES] > 0) | (candidates.answers == 0)
        ceiling = UNDERIVED if len(self.graph.facts) >= FEWEST_FACTS_TO_LEARN else TOO_SMALL
        guesses = truths
        if self.graph.numbering.unary[candidates.step // 2]:
            # Trained on members alone, the embedding doubts everyone else, however alike.
            guesses = 0.1 * truths + 0.9 * self._resemblance(candidates.step)[candidates.entities]
        by_embedding = guesses * np.where(open_question, UNDERIVED, ceiling * candidates.shares())
        by_embedding *= np.where(open_question, 1, candidates.against_known())
        # Of a rule's conclusions that are not known, only the missing share is true.
        confidences = candidates.beliefs()[:, :-1].max(1, initial=0)
        odds = confidences / (1 - confidences) * self.missing / (1 - self.missing)
        by_evidence = odds.clip(max=UNDERIVED)
        by_rules = np.maximum(figures[:, support.STRENGTH], by_evidence)
        return np.maximum(_tie_broken(by_rules, truths), by_embedding)

    def _resemblance(self, step: int) -> Array:
        """To the known and the derived members of a unary relation."""
        derived = self.examiner.rulebook.concluded.filter(pl.col("strength") > UNDERIVED)
        members = self.examiner.sides.columns(step)[:, 0] > 0
        members[derived.filter(relation=step // 2)["head"]] = True
        return self.examiner.sides.resemblance(members)

    def _first_loops(self, candidates: Candidates) -> Array:
        """Mined rules make everyone their own sibling, though no known fact has that form."""
        relation = candidates.step // 2
        never = self.graph.relation_sizes[relation] and relation not in self._reflexive_relations
        return (candidates.entities == candidates.answers) & bool(never)

    def _first_rivals(self, candidates: Candidates) -> Array:
        """Second answers in a relation where no entity has two."""
        facts = self.graph.relation_sizes[candidates.step // 2]
        functional = (
            FEWEST_FACTS_FOR_A_PATTERN <= facts == self.examiner.sides.askers[candidates.step]
        )
        return (self.graph.fans_of(candidates.entities, candidates.step)[1] > 0) & functional

    @cached_property
    def _reflexive_relations(self) -> set[int]:
        return set(self.graph.facts.filter(pl.col("head") == pl.col("tail"))["relation"].unique())

    def _by_user(self, candidates: Candidates, column: str) -> Array:
        """The strength of each candidate's derivation by the user's rules."""
        keys, facts = self._given_conclusions
        found, at = find(keys, self._keys(candidates.triples()))
        return facts[column].to_numpy()[at] * found if len(keys) else np.zeros(len(candidates))

    @cached_property
    def _given_conclusions(self) -> tuple[Array, pl.DataFrame]:
        facts = self.examiner.rulebook.concluded.filter(pl.col("given") > 0).sort(TRIPLE).rechunk()
        return self._keys(facts), facts

    def _keys(self, facts: pl.DataFrame) -> Array:
        head, relation, tail = (facts[column].to_numpy() for column in TRIPLE)
        return self.graph.keys(head, 2 * relation, tail)


def _tie_broken(strengths: Array, truths: Array) -> Array:
    strengths = strengths.astype(np.float64)
    return strengths + 1e-3 * truths * strengths * (1 - strengths)
