"""The stored model, over the facts and the rules as they are now."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from kgsql.features.block import Context
from kgsql.features.extractor import read_inputs
from kgsql.features.rule_index import RuleIndex, evidence_rules
from kgsql.fitting.holdout import wanted_relations
from kgsql.fitting.snapshot import triples_of
from kgsql.fitting.trained import TrainedModel
from kgsql.graph.arrays import Array
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities, accepted_counts
from kgsql.graph.vocabulary import HAS_ROWS, ROWS, TRIPLE
from kgsql.grounding.rgig import Truths
from kgsql.inference import results
from kgsql.inference.complete import Ask, Batch, batch_beliefs, local_beliefs
from kgsql.learning.machine import prepare_torch
from kgsql.progress import NEVER, Deadline, log
from kgsql.scoring.assumptions import Assumptions
from kgsql.scoring.beliefs import Beliefs
from kgsql.scoring.cells import filled_answers, with_filled
from kgsql.scoring.joint import Solution, joint_step
from kgsql.scoring.logic import Logic
from kgsql.scoring.opposition import oppositions
from kgsql.scoring.reviews import Corrections
from kgsql.scoring.scorer import Scorer
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store


@dataclass(frozen=True)
class Reasoner:
    """All that it takes to complete the graph. It opens the database only for joins."""

    database: Database
    settings: Settings
    beliefs: Beliefs
    logic: Logic
    wanted: Array  # Whether each relation is a target.

    @staticmethod
    def read(database: Database, store: Store, settings: Settings, new_reviews: bool) -> "Reasoner":
        """Without `new_reviews`, it learns only from those that the last `infer` did."""
        stages.require(store, "train")
        prepare_torch(database.resources.threads)
        model = TrainedModel.read(store, "cpu" if settings.device == "cpu" else "auto")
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
        rules = RuleIndex(graph, evidence_rules(store), conclusions)
        context = Context(model.embedding, rules, regularities, read_inputs(store, vocabulary))
        labels = vocabulary.select(store, results.labels_sql(new_reviews))
        beliefs = model.beliefs(context, assumptions, Corrections()).with_reviews(labels)
        wanted = wanted_relations(store, settings, vocabulary)
        return Reasoner(database, settings, beliefs, Logic.read(store, regularities), wanted)

    def answer(self, batch: Batch) -> pl.DataFrame:
        return batch_beliefs(self.beliefs, batch, self.settings.min_probability, self.settings.top)

    def complete(
        self, deadline: Deadline = NEVER, ask: Ask | None = None
    ) -> tuple[Solution, pl.DataFrame]:
        """The solution, and how each of the user's rules fared. `ask` may `answer` elsewhere."""
        beliefs, settings = self.beliefs, self.settings
        local = local_beliefs(beliefs, self.wanted, ask or partial(map, self.answer), deadline)
        with self.database.read() as store:
            regularities = beliefs.extractor.context.regularities
            filled = filled_answers(store, beliefs.graph.vocabulary)
            local = with_filled(local, filled)
            solution, rules = joint_step(
                local, regularities, self.logic, store, beliefs.of_triples, settings
            )
        return Solution(with_filled(solution.triples, filled), solution.moves), rules

    def scorer(self, solution: Solution) -> Scorer:
        database, vocabulary = self.database, self.beliefs.graph.vocabulary
        if not self.logic.has_constraints:
            return Scorer(self.beliefs, self.logic, solution)
        likely = vocabulary.to_ids(solution.triples)
        # A certain rule may lead from a triple into a room that is full.
        rules = pl.concat([self.logic.rules, self.logic.room_rules], how="diagonal_relaxed")

        def oppose(triples: pl.DataFrame) -> pl.DataFrame:
            with database.read() as store:
                return oppositions(store, rules, vocabulary.to_ids(triples), likely)

        return Scorer(self.beliefs, self.logic, solution, oppose)


def read_scorer(database: Database) -> Scorer:
    """A probability depends on its rivals, so a model that `infer` has not seen completes first."""
    with database.read() as store:
        inferred = store.meta("inferred_run") == store.meta("run_id")
        reasoner = Reasoner.read(database, store, stages.load_settings(store), not inferred)
        if inferred:
            return reasoner.scorer(results.read_solution(store, reasoner.beliefs.graph))
    log.info("Completing the graph in memory. `kgsql infer` stores that, so that it is done once.")
    return reasoner.scorer(reasoner.complete()[0])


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
