"""The stored model, over the facts and the rules as they are now."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from kgsql.features.block import Context
from kgsql.features.extractor import read_inputs
from kgsql.features.lanes import Batch, by_relation
from kgsql.features.rule_index import RuleIndex, evidence_rules
from kgsql.fitting.changes import Changes
from kgsql.fitting.holdout import wanted_relations
from kgsql.fitting.snapshot import triples_of
from kgsql.fitting.trained import TrainedModel
from kgsql.graph.arrays import Array
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities, accepted_counts
from kgsql.graph.vocabulary import HAS_ROWS, ROWS, TRIPLE
from kgsql.grounding.rgig import Truths
from kgsql.inference import results
from kgsql.inference.complete import Ask, asked_entity, batch_beliefs, local_beliefs
from kgsql.learning.machine import prepare_torch
from kgsql.progress import NEVER, Deadline
from kgsql.scoring.assumptions import Assumptions
from kgsql.scoring.beliefs import BELIEFS, Beliefs
from kgsql.scoring.cells import filled_answers, with_filled
from kgsql.scoring.joint import Solution, joint_step
from kgsql.scoring.logic import Logic
from kgsql.scoring.opposition import oppositions
from kgsql.scoring.reviews import Corrections
from kgsql.scoring.scorer import LIKELY, NO_SOLUTION, Scorer
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store


class Kept(NamedTuple):
    """What an earlier completion leaves to a new one."""

    beliefs: pl.DataFrame
    touched: Array  # Whether each entity's questions are asked again.


@dataclass(frozen=True)
class Reasoner:
    """All that it takes to complete the graph. It opens the database only for joins."""

    database: Database
    settings: Settings
    beliefs: Beliefs
    logic: Logic
    wanted: Array  # Whether each relation is a target.
    changes: Changes | None  # Since training.

    @staticmethod
    def read(database: Database, store: Store, settings: Settings, new_reviews: bool) -> "Reasoner":
        """Without `new_reviews`, it learns only from those that the last `infer` did."""
        stages.require(store, "train")
        prepare_torch(database.resources.threads)
        model = TrainedModel.read(store, "cpu" if settings.device == "cpu" else "auto")
        trained, changed = model.vocabulary, stages.facts_changed(store)
        model = model.extended(store) if changed else model
        vocabulary = model.vocabulary
        graph, assumptions = (
            Graph.of(store, vocabulary),
            Assumptions.read(store, settings, vocabulary),
        )
        conclusions = vocabulary.select(
            store,
            # A certain fact needs no belief, and there may be millions.
            "SELECT * EXCLUDE (truth) FROM kgsql_store.derived_truths "
            "ANTI JOIN kgsql_store.certain_facts USING (head, relation, tail)",
        )
        regularities = Regularities(
            graph, assumptions.rooms, assumptions.any_kind, accepted_counts(store, vocabulary)
        )
        changes = Changes.read(store, graph) if changed else None
        new = np.arange(len(trained.entities), graph.entities)
        new = np.union1d(new, changes.new) if changes else new
        # What rules concluded of those may have lost its premises.
        stands = ~pl.any_horizontal(pl.col("head_row", "tail_row").is_in(new))
        rules = RuleIndex(graph, evidence_rules(store), conclusions.filter(stands))
        inputs = read_inputs(store, vocabulary)
        context = Context(model.embedding, rules, regularities, inputs, new)
        labels = vocabulary.select(store, results.labels_sql(new_reviews))
        beliefs = model.beliefs(context, assumptions, Corrections()).with_reviews(labels)
        wanted = wanted_relations(store, settings, vocabulary)
        logic = Logic.read(store, regularities)
        return Reasoner(database, settings, beliefs, logic, wanted, changes)

    def answer(self, batch: Batch) -> pl.DataFrame:
        return batch_beliefs(self.beliefs, batch, self.settings.min_probability, self.settings.top)

    def nothing_kept(self) -> Kept:
        return Kept(BELIEFS.to_frame(), np.ones(self.beliefs.graph.entities, bool))

    def kept(self, store: Store, touched: Array) -> Kept:
        """The stored beliefs in the answers to the other entities' questions."""
        beliefs = results.read_solution(store, self.beliefs.graph).triples.drop_nulls("belief")
        asked = beliefs.select(asked_entity(self.beliefs.directions)).to_series()
        beliefs = beliefs.filter(~touched[asked])
        return Kept(beliefs.with_columns(probability=self.beliefs.corrections(beliefs)), touched)

    def complete(
        self,
        kept: Kept,
        deadline: Deadline = NEVER,
        ask: Ask | None = None,
        among: Array | None = None,
    ) -> tuple[Solution, pl.DataFrame]:
        """The solution, and how each of the user's rules fared.

        `ask` may `answer` elsewhere. `among` are the only relations to solve, with all of the
        logic's or none.
        """
        beliefs, settings, logic = self.beliefs, self.settings, self.logic
        among = np.ones(len(self.wanted), bool) if among is None else among
        if not among[self.in_logic].all():
            logic = dataclasses.replace(logic, rules=logic.rules.clear())
        floor = 0 if settings.top else min(settings.min_probability, LIKELY)
        wanted = self.wanted & among & (beliefs.ceilings() >= floor)
        local = local_beliefs(
            beliefs, wanted, kept.touched, ask or partial(by_relation, self.answer), deadline
        )
        chosen = pl.col("relation_row").is_in(np.flatnonzero(among))
        with self.database.read() as store:
            regularities = beliefs.extractor.context.regularities
            filled = filled_answers(store, beliefs.graph.vocabulary)
            local = with_filled(pl.concat([kept.beliefs, local]), filled).filter(chosen)
            solution, rules = joint_step(
                local, regularities, logic, store, beliefs.of_triples, settings
            )
        triples = with_filled(solution.triples, filled)
        return Solution(triples.filter(chosen), solution.moves.filter(chosen)), rules

    @cached_property
    def in_logic(self) -> Array:
        """Whether each relation is in a rule of the joint step."""
        used = self.logic.rules["relations"].explode().drop_nulls()
        return np.isin(self.beliefs.graph.vocabulary.relations, used)

    def scorer(self, solution: Solution, kept: Kept | None = None) -> Scorer:
        """With `kept`, each relation is completed when it is first asked."""
        database, vocabulary = self.database, self.beliefs.graph.vocabulary
        # A certain rule may lead from a triple into a room that is full.
        rules = pl.concat([self.logic.rules, self.logic.room_rules], how="diagonal_relaxed")
        pending = np.ones(len(self.wanted), bool)

        def oppose(triples: pl.DataFrame, likely: pl.DataFrame) -> pl.DataFrame:
            with database.read() as store:
                return oppositions(store, rules, *map(vocabulary.to_ids, (triples, likely)))

        def solve(relations: Array) -> Solution | None:
            among = pending & (np.bincount(relations, minlength=len(pending)) > 0)
            if not (kept and among.any()):
                return None
            among |= self.in_logic & (among & self.in_logic).any()
            more = self.complete(kept, among=among)[0]
            pending[among] = False
            return more

        opposed = oppose if self.logic.has_constraints else None
        return Scorer(self.beliefs, self.logic, solution, opposed, solve)


def read_scorer(database: Database) -> Scorer:
    """A probability depends on its rivals, so what `infer` has not seen is completed in memory."""
    with database.read() as store:
        inferred = store.meta("inferred_run") == store.meta("run_id")
        reasoner = Reasoner.read(database, store, stages.load_settings(store), not inferred)
        if not inferred:
            return reasoner.scorer(NO_SOLUTION, reasoner.nothing_kept())
        if reasoner.changes:
            return reasoner.scorer(NO_SOLUTION, reasoner.kept(store, reasoner.changes.touched))
        return reasoner.scorer(results.read_solution(store, reasoner.beliefs.graph))


def score_ids(scorer: Scorer, triples: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The triples with their scores, null where the model has no vector, and the moves by row."""
    vocabulary = scorer.graph.vocabulary
    rows = vocabulary.to_rows(triples.select(TRIPLE).drop_nulls()).filter(HAS_ROWS)
    rows = rows.filter(vocabulary.unary[rows["relation_row"]] == (rows["tail_row"] == 0).to_numpy())
    scored = scorer.score(rows.select(ROWS))
    joined = triples.join(vocabulary.to_ids(scored.triples), TRIPLE, "left", maintain_order="left")
    return joined, scored.moves


def stored_truths(database: Database) -> Truths | None:
    """Truth under the last model, if there is one."""
    with database.read() as store:
        if not stages.has_model(store):
            return None
        model = TrainedModel.read(store, "cpu")

    def truths(facts: pl.DataFrame) -> pl.Series:
        """A triple that it cannot judge passes."""
        rows = model.vocabulary.to_rows(facts)
        judged = model.embedding.truths_of(triples_of(rows).clamp(min=0)).numpy()
        return rows.select(pl.when(HAS_ROWS).then(pl.Series(judged)).otherwise(1.0)).to_series()

    return truths
