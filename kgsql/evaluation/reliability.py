"""How often the triples of each final probability are true, as far as held-out facts can show."""

from typing import NamedTuple

import numpy as np
import polars as pl

from kgsql.evaluation.metrics import METRICS
from kgsql.graph.arrays import Array
from kgsql.graph.directions import direct
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import row_columns
from kgsql.scoring.beliefs import Beliefs
from kgsql.scoring.calibration import label_frequencies
from kgsql.scoring.candidates import screen
from kgsql.scoring.instances import LEAST_LIKELY
from kgsql.scoring.joint import joint_step
from kgsql.scoring.logic import Logic
from kgsql.scoring.sampling import HeldOutFacts, budgets, question_rates
from kgsql.scoring.scorer import Scorer

QUESTIONS = 15_000


class Reliability(NamedTuple):
    bins: pl.DataFrame
    error: pl.DataFrame  # As `METRICS`: the mean gap from 0.1 up, where people act.


def of_completion(scorer: Scorer, held_out: Graph) -> Reliability:
    """For a user's split, whose facts are among those that inference should list."""
    calibrator, shares = scorer.beliefs.calibrator, scorer.beliefs.missing.shares
    assert calibrator
    frequencies = label_frequencies(
        scorer.graph, held_out.relation_sizes, calibrator.frequencies > 0
    )
    scales = np.maximum(shares / (1 - shares) / frequencies.clip(min=1e-9), 1) * (frequencies > 0)
    listed = scorer.solved(np.arange(scorer.graph.relations)).triples
    head, relation, tail = row_columns(listed)
    held = held_out.holds(head, direct(relation), tail)
    return reliability(listed.with_columns(held_out=held, unknown=1.0), scales)


def sampled_completion(beliefs: Beliefs, held_out: HeldOutFacts, seed: int) -> pl.DataFrame:
    """For `reliability` on kgsql's own hold-out: inference on a sample of questions, without it.

    The triples are also `drawn_true`, each with its probability.
    """
    assert beliefs.calibrator
    random, graph, frames = np.random.default_rng(seed), beliefs.graph, []
    context = beliefs.extractor.context
    directions = beliefs.directions[beliefs.calibrator.frequencies > 0]
    for directed, budget in budgets(graph, directions, QUESTIONS).items():
        rates = question_rates(context, directed, budget)
        drawn = random.random(graph.entities) < rates
        asked = drawn.copy()
        asked[held_out.graph.subjects(directed)[0]] = True
        for found in screen(beliefs.extractor, directed, np.flatnonzero(asked & (rates > 0))):
            pairs = found.pairs
            held = held_out.graph.holds(pairs.entities, directed, pairs.answers)
            counted = held_out.as_in_whole_graph(graph, pairs)
            frame = beliefs.of_questions(found).with_columns(
                held_out=held & counted,
                lot=np.where(~held & counted, random.random(len(held)), 1),
                unknown=(drawn[pairs.entities] & ~held & counted) / rates[pairs.entities],
            )
            frames.append(frame.filter(pl.col("probability") >= LEAST_LIKELY))
    regularities = context.regularities
    solution, _ = joint_step(pl.concat(frames), regularities, Logic.of_graph(regularities))
    return solution.triples.with_columns(drawn_true=pl.col("lot") < pl.col("probability"))


def reliability(triples: pl.DataFrame, scales: Array) -> Reliability:
    """Each triple says if it is `held_out`, and how many `unknown` ones it stands for.

    Only held-out facts can be seen to be true, so each counts as its relation's scale.
    """
    unknown, held = pl.col("unknown"), pl.col("held_out")
    bins = (
        triples.with_columns(scale=scales[triples["relation_row"]])
        .filter(pl.col("scale") > 0)
        .group_by(bin=(pl.col("probability") * 10).cast(pl.Int32).clip(0, 9))
        .agg(
            facts=unknown.sum().round().cast(pl.Int64),
            probability=(pl.col("probability") * unknown).sum() / unknown.sum(),
            share_true=((held * pl.col("scale")).sum() / unknown.sum()).clip(0, 1),
            held_out=held.sum().cast(pl.Int64),
        )
        .filter(pl.col("facts") > 0)
        .sort("bin")
    )
    gaps = (pl.col("probability") - pl.col("share_true")).abs()
    error = bins.filter(pl.col("bin") > 0).select(
        scorer=pl.lit("joint"),
        relation=None,
        metric=pl.lit("calibration_error"),
        value=(gaps * pl.col("facts")).sum() / pl.col("facts").sum(),
        queries=pl.col("facts").sum(),
    )
    return Reliability(bins, error.cast(METRICS).filter(pl.col("queries") > 0))
