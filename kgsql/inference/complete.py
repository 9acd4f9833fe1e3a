"""Completing the graph: every question's likely answers, and then the joint step over them all."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from kgsql.features.lanes import Batch
from kgsql.graph.arrays import Array, in_slices
from kgsql.graph.directions import is_backward
from kgsql.progress import Deadline, log, track
from kgsql.scoring.beliefs import BELIEFS, Beliefs
from kgsql.scoring.candidates import concluded_entities, questions_along, screen
from kgsql.scoring.instances import LEAST_LIKELY

QUESTIONS_AT_ONCE = 20_000
WORTH_A_WORD = 10_000

Ask = Callable[[list[Batch]], Iterable[pl.DataFrame]]  # Gives `batch_beliefs` of each, in order.


def batch_beliefs(beliefs: Beliefs, batch: Batch, floor: float, top: int) -> pl.DataFrame:
    """`BELIEFS` of `floor` or more, and each question's best. No batch depends on another."""
    worth_keeping = likely_or_best(beliefs.directions, min(floor, LEAST_LIKELY), 2 * top)
    screened = screen(beliefs.extractor, *batch, top)
    return pl.concat(beliefs.of_questions(each).filter(worth_keeping) for each in screened)


def local_beliefs(
    beliefs: Beliefs, wanted: Array, asked: Array, ask: Ask, deadline: Deadline
) -> pl.DataFrame:
    """`BELIEFS` for the wanted relations. `asked` says whether each entity is."""
    context = beliefs.extractor.context
    concluded: list[Batch] = []
    others: list[Batch] = []
    for directed in beliefs.directions[wanted].tolist():
        first = concluded_entities(context, directed)
        rest = np.setdiff1d(questions_along(context, directed), first)
        for batches, entities in ((concluded, first), (others, rest)):
            parts = in_slices(entities[asked[entities]], QUESTIONS_AT_ONCE)
            batches += [(directed, part) for part in parts]
    if (count := sum(len(entities) for _, entities in concluded + others)) > WORTH_A_WORD:
        log.info(f"Asking {count:,} questions.")
    kept, answered = [BELIEFS.to_frame()], iter(ask(concluded + others))
    # If time runs out, the rules' conclusions have had their turn.
    for done in track(range(len(concluded + others)), "inferring"):
        if done >= len(concluded) and deadline.passed():
            log.warning("The time budget ended inference early, so some likely facts are left out.")
            break
        kept.append(next(answered))
    return pl.concat(kept)


def likely_or_best(directions: Array, floor: float, top: int) -> pl.Expr:
    """Whether a triple is so likely, or among so many best answers to its question."""
    likely = pl.col("probability") >= floor
    if not top:
        return likely
    asked = asked_entity(directions)
    place = pl.col("probability").rank("ordinal", descending=True).over("relation_row", asked)
    return likely | (place <= top)


def asked_entity(directions: Array) -> pl.Expr:
    """The end of a triple from which its relation is asked."""
    backward = pl.lit(pl.Series(is_backward(directions))).gather(pl.col("relation_row"))
    return pl.when(backward).then("tail_row").otherwise("head_row")
