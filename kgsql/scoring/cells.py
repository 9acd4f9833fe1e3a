"""The cells that `fill` has filled. It knows that each has one value, so its word stands."""

import polars as pl

from kgsql.graph.vocabulary import ROWS, Vocabulary
from kgsql.scoring.beliefs import BELIEFS
from kgsql.store.database import Store

_QUESTION = ROWS[:2]


def filled_answers(store: Store, vocabulary: Vocabulary) -> pl.DataFrame:
    return vocabulary.select(
        store, "SELECT head, relation, tail, belief, probability FROM kgsql_store.open_cell_answers"
    )


def with_filled(beliefs: pl.DataFrame, filled: pl.DataFrame) -> pl.DataFrame:
    """`BELIEFS`, in which a filled cell's answers take the place of any others to its question."""
    if filled.is_empty():
        return beliefs
    unscored = {"embedding_score": 0.0, "rule_score": 0.0, "odds_missing": 0.0}
    answers = (
        filled.join(beliefs.select(*ROWS, *unscored, "rule_ids"), ROWS, "left")
        .with_columns(pl.col(*unscored).fill_null(0), calibrated=True, answered=False)
        .with_columns(pl.col("rule_ids").fill_null(pl.lit([0] * 4).cast(BELIEFS["rule_ids"])))
    )
    others = beliefs.join(filled, _QUESTION, "anti")
    return pl.concat([others, answers.select(others.columns).cast(others.schema)])
