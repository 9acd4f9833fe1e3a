"""What the user's rules and constraints make of a column's beliefs, through the joint step."""

from __future__ import annotations

import polars as pl

from kgsql.graph.directions import direct
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.graph.vocabulary import HAS_ROWS, ROWS, TRIPLE, Vocabulary
from kgsql.scoring.joint import joint_step
from kgsql.scoring.logic import Logic
from kgsql.store import stages
from kgsql.store.database import Store

_RAISING, _LOWERING = ["rule", "certain"], ["constraint", "consequence", "room"]


def obeying_rules(store: Store, beliefs: pl.DataFrame, relation: int) -> pl.DataFrame:
    """The beliefs by id, and what rules add, each with a `probability` and any rule as `reason`."""
    vocabulary = Vocabulary.of(store, derived=True)
    (row,) = vocabulary.relation_rows([relation]).tolist()
    regularities = Regularities(Graph.of(store, vocabulary), {direct(row): 1}, [row])
    logic = Logic.read(store, regularities)
    rows = vocabulary.to_rows(beliefs).filter(HAS_ROWS)

    def solve(starts: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
        given = rows.select(*ROWS, probability=starts)
        solved, _ = joint_step(given, regularities, logic, store, None, stages.load_settings(store))
        return solved.triples, solved.moves.filter(pl.col("rule_id").is_not_null())

    triples, moves = solve(pl.col("belief"))
    barred = moves.filter(pl.col("cause").is_in(_LOWERING)).unique(ROWS, keep="first")
    barred = barred.join(triples.select(*ROWS, left="probability"), ROWS)
    rows = rows.join(barred.select(*ROWS, "left", "rule_id"), ROWS, "left")
    # A cell has a value all the same, so what a constraint takes from one goes to the others.
    lost = (pl.col("belief") - pl.col("left")).clip(0).sum().over("head_row")
    if rows["left"].count():
        raised = pl.col("belief") / (1 - lost).clip(1e-9)
        starts = pl.when(pl.col("left").is_null()).then(raised).otherwise("belief")
        triples, moves = solve(starts)

    texts = store.frame(
        "SELECT rule_id, 'rule ' || rule_id || ': ' || rule AS text FROM kgsql_store.rules"
    )
    concluded = moves.filter(pl.col("cause").is_in(_RAISING)).unique(ROWS, keep="first")
    favourite = rows.filter(pl.col("belief") == pl.col("belief").max().over("head_row"))
    overruled = favourite.join(texts, "rule_id").unique("head_row")
    answers = (
        triples.filter(relation_row=row)
        .select(*ROWS, "probability")
        .join(rows, "head_row", "semi")
        .join(concluded.join(texts, "rule_id").select(*ROWS, reason="text"), ROWS, "left")
        .join(overruled.select("head_row", "text", barred="tail_row"), "head_row", "left")
        .with_columns(
            note=pl.when(pl.col("barred") != pl.col("tail_row")).then(
                "; a likelier value would break " + pl.col("text")
            )
        )
    )
    answers = vocabulary.to_ids(answers.drop("text", "barred"))
    return answers.join(beliefs, TRIPLE, "left").with_columns(pl.col("belief").fill_null(0))
