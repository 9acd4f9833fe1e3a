"""The tail that a wrong fact should have had."""

from collections.abc import Callable

import numpy as np
import polars as pl

from kgsql.features.block import Questions
from kgsql.features.extractor import FeatureExtractor
from kgsql.graph.directions import direct
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.graph.vocabulary import NO_TAIL, ROWS, row_columns
from kgsql.scoring.limits import kinds_against

ALTERNATIVES = 4  # From each block.
# The right tail may be none of them, or there may be none. An alternative has half the chance
# when it is so many times likelier in a fact than in a corruption.
NONE_OF_THEM = 30.0

REPLACEMENTS = pl.Schema({"suggested_row": pl.Int32, "suggested_probability": pl.Float64})


def replacements(
    facts: pl.DataFrame,
    extractor: FeatureExtractor,
    logits: Callable[[pl.DataFrame], pl.DataFrame],
    regularities: Regularities,
    rejected: Graph,
) -> pl.DataFrame:
    """The facts, with `REPLACEMENTS` that are likelier than they are. Each has a `suspicion`."""
    suspect = facts.filter(pl.col("suspicion") > 0.5, pl.col("tail_row") != NO_TAIL)
    proposed = [facts.select(ROWS).clear()]
    for (relation,), group in suspect.partition_by("relation_row", as_dict=True).items():
        questions = Questions(direct(relation), np.unique(group["head_row"]), ALTERNATIVES)
        proposed.append(extractor.propose(questions).triples())
    triples = pl.concat(proposed)
    head, relation, tail = row_columns(triples)
    barred = regularities.is_full(tail, direct(relation, True))
    for graph in (regularities.graph, rejected):
        barred |= graph.holds(head, direct(relation), tail)
    for *_, strengths in kinds_against(regularities, triples):
        barred |= strengths > 0
    odds = (-pl.col("logit")).exp()
    best = (
        logits(triples.filter(~barred & (head != tail)))
        .sort("logit", "tail_row")
        .group_by("head_row", "relation_row")
        .agg(
            suggested_row=pl.col("tail_row").first(),
            share=odds.first() / (odds.sum() + NONE_OF_THEM),
        )
    )
    offers = suspect.join(best, ["head_row", "relation_row"])
    offers = offers.with_columns(suggested_probability=pl.col("suspicion") * pl.col("share"))
    likelier = offers.filter(
        pl.col("share") > 0.5, pl.col("suggested_probability") > 1 - pl.col("suspicion")
    )
    return facts.join(likelier.select(*ROWS, *REPLACEMENTS.names()), ROWS, "left")
