"""The stored model at work on ids, with the constraints and the stated facts applied."""

import polars as pl

from kgsql.grounding.rgig import Truths
from kgsql.inference.constraints import oppose
from kgsql.inference.features import Examiner
from kgsql.inference.rulebook import Rulebook, evidence_rules
from kgsql.inference.scorer import Scorer
from kgsql.inference.snapshot import triples_of
from kgsql.learning.machine import prepare_torch
from kgsql.pipeline.learned import Learned
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store
from kgsql.store.graph import HAS_ROWS, TRIPLE, Graph


def read_scorer(store: Store, settings: Settings, threads: int | None) -> Scorer:
    """The last model, over the facts and rules as they are now."""
    stages.require(store, "train")
    prepare_torch(threads)
    learned = Learned.read(store, "cpu" if settings.device == "cpu" else "auto")
    numbering = learned.numbering
    conclusions = numbering.select(
        store, "SELECT * EXCLUDE (truth) FROM kgsql_store.derived_truths"
    )
    rulebook = Rulebook(Graph.of(store, numbering), evidence_rules(store), conclusions)
    return Scorer(
        Examiner(learned.model, rulebook), learned.ranker, learned.calibrator, settings.missing
    )


def unopposed_scores(scorer: Scorer, triples: pl.DataFrame) -> pl.DataFrame:
    """The scores of each distinct triple that the model has vectors for."""
    numbering = scorer.graph.numbering
    rows = numbering.to_rows(triples.select(TRIPLE).drop_nulls()).filter(HAS_ROWS)
    rows = rows.filter(numbering.unary[rows["relation"]] == (rows["tail"] == 0).to_numpy())
    return numbering.to_ids(scorer.score(rows))


def scores_of(store: Store, scorer: Scorer, triples: pl.DataFrame) -> pl.DataFrame:
    """The triples with their scores, which are null where the model has no vector."""
    scores = oppose(store, unopposed_scores(scorer, triples))
    return triples.join(scores, TRIPLE, "left", maintain_order="left")


def stored_truths(database: Database) -> Truths | None:
    """Truth under the last model, if there is one. A triple that it cannot judge passes."""
    with database.read() as store:
        if not stages.detail_of(store, "train"):
            return None
        learned = Learned.read(store, "cpu")

    def truths(facts: pl.DataFrame) -> pl.Series:
        rows = learned.numbering.to_rows(facts)
        judged = learned.model.truths_of(triples_of(rows).clamp(min=0)).numpy()
        return rows.select(pl.when(HAS_ROWS).then(pl.Series(judged)).otherwise(1.0)).to_series()

    return truths
