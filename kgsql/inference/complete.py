"""Completing the graph: every question's likely answers, and then the joint step over them all."""

import numpy as np
import polars as pl

from kgsql.graph.arrays import Array, in_slices
from kgsql.graph.directions import is_backward
from kgsql.progress import Deadline, log, track
from kgsql.scoring.beliefs import BELIEFS, Beliefs
from kgsql.scoring.candidates import concluded_entities, questions_along, screen
from kgsql.scoring.instances import LEAST_LIKELY

QUESTIONS_AT_ONCE = 20_000


def local_beliefs(
    beliefs: Beliefs, wanted: Array, floor: float, top: int, deadline: Deadline
) -> pl.DataFrame:
    """`BELIEFS` for the wanted relations: those of `floor` or more, and each question's best."""
    context = beliefs.extractor.context
    concluded: list[tuple[int, Array]] = []
    others: list[tuple[int, Array]] = []
    for directed in beliefs.directions[wanted].tolist():
        first = concluded_entities(context, directed)
        rest = np.setdiff1d(questions_along(context, directed), first)
        for batches, entities in ((concluded, first), (others, rest)):
            batches += [(directed, part) for part in in_slices(entities, QUESTIONS_AT_ONCE)]
    log.info(f"Asking {sum(len(entities) for _, entities in concluded + others):,} questions.")
    kept = [BELIEFS.to_frame()]
    # If time runs out, the rules' conclusions have had their turn.
    for done, (directed, entities) in enumerate(track(concluded + others, "inferring")):
        if done >= len(concluded) and deadline.passed():
            log.warning("The time budget ended inference early, so some likely facts are left out.")
            break
        worth_keeping = likely_or_best(beliefs.directions, min(floor, LEAST_LIKELY), 2 * top)
        for candidates in screen(beliefs.extractor, directed, entities, top):
            kept.append(beliefs.of_questions(candidates).filter(worth_keeping))
    return pl.concat(kept)


def likely_or_best(directions: Array, floor: float, top: int) -> pl.Expr:
    """Whether a triple is so likely, or among so many best answers to its question."""
    likely = pl.col("probability") >= floor
    if not top:
        return likely
    backward = pl.lit(pl.Series(is_backward(directions))).gather(pl.col("relation_row"))
    asked = pl.when(backward).then("tail_row").otherwise("head_row")
    place = pl.col("probability").rank("ordinal", descending=True).over("relation_row", asked)
    return likely | (place <= top)
