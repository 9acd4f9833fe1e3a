"""The reranker's examples, and the paper's mixture, from facts that no feature has seen."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from kgsql.evaluation.ranks import filtered_ranks, questions_of
from kgsql.features.extractor import Candidates, FeatureExtractor
from kgsql.features.lanes import Batch, by_relation
from kgsql.graph.arrays import Array
from kgsql.graph.graph import Graph
from kgsql.progress import Deadline, track
from kgsql.scoring.candidates import Shortlist
from kgsql.scoring.reranker import (
    DEFAULT_ETA,
    Lists,
    Reranker,
    mixture,
    mixture_parts,
    with_standing,
)

ETAS = (0.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0.99)
MOST_QUESTIONS = 16_000
SCORES_FOR_FITTING = 2e9
MOST_BYTES = 6e8  # Of one set of examples. Texts bring many more candidates and features.


def example_lists(
    extractor: FeatureExtractor, held_out: Graph, deadline: Deadline, auxiliary: bool = False
) -> list[Lists]:
    def lists(candidates: Candidates, right: Array) -> Lists:
        return Lists.of(candidates, right, with_standing(candidates, auxiliary).half())

    kept, size = [], 0
    for part in _examples(extractor, held_out, lists, deadline):
        kept.append(part)
        if (size := size + sum(row.nbytes for row in part.rows)) > MOST_BYTES:
            break
    return kept


def fit_mixture(
    extractor: FeatureExtractor, held_out: Graph, paper: bool, deadline: Deadline
) -> Reranker:
    """The `eta` under which the held-out answers have the best reciprocal rank."""

    def parts(candidates: Candidates, right: Array) -> Lists:
        values = torch.from_numpy(np.column_stack(mixture_parts(candidates, paper)))
        return Lists.of(candidates, right, values)

    merits = np.zeros(len(ETAS))
    for lists in _examples(extractor, held_out, parts, deadline):
        if not lists.rows:
            continue
        values = lists.values(torch.arange(len(lists.rows)))
        right, others = lists.right.numpy().nonzero(), (~lists.wrong).numpy().nonzero()
        for n, eta in enumerate(ETAS):
            scores = mixture(values[..., 0], values[..., 1], eta)
            merits[n] += (
                1 / filtered_ranks(scores, right[0], right[1], (others[0], others[1]))
            ).sum()
    return Reranker(eta=ETAS[int(merits.argmax())] if merits.any() else DEFAULT_ETA, paper=paper)


def _examples(
    extractor: FeatureExtractor,
    held_out: Graph,
    listed: Callable[[Candidates, Array], Lists],
    deadline: Deadline,
) -> Iterator[Lists]:
    """The candidates for the held-out questions, `listed` with which of them are right."""
    random = np.random.default_rng(0)
    most = min(MOST_QUESTIONS, SCORES_FOR_FITTING / held_out.entities)
    asked = random.random(len(held_out.adjacency.sizes)) < most / max(
        len(held_out.adjacency.sizes), 1
    )
    batches = list(questions_of(held_out, asked))
    order = random.permutation(len(batches))  # A deadline then favours no relation.

    def job(batch: Batch) -> Lists:
        candidates = Shortlist.of(extractor, *batch).candidates
        pairs = candidates.pairs
        return listed(candidates, held_out.holds(pairs.entities, pairs.directed, pairs.answers))

    found = by_relation(job, [batches[n] for n in order])
    for _ in track(batches, "ranking held-out facts"):
        yield next(found)
        if deadline.passed():
            return
