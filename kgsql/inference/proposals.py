"""Candidates for the whole graph: the rules' and the embedding's answers to likely questions."""

import math
from collections.abc import Iterator

import numpy as np

from kgsql.inference.features import Candidates, Examiner
from kgsql.inference.support import OPEN
from kgsql.store.graph import Array, expand

FEWEST_ANSWERS, MOST_ANSWERS = 3, 48  # From the embedding, and as many from the rules.
# With a tenth of the facts missing, it takes a confidence near 0.5 to give a probability of 0.1.
LEAST_FIT, LEAST_CONFIDENCE, TELLING_CONFIDENCE = 0.1, 0.05, 0.3
CANDIDATES_AT_ONCE = 100_000


def concluded_entities(examiner: Examiner, step: int) -> Array:
    """The entities for which a stored conclusion answers the step."""
    concluded = examiner.rulebook.concluded.filter(relation=step // 2)
    return np.unique(concluded["tail" if step % 2 else "head"].to_numpy())


def questions_along(examiner: Examiner, step: int) -> Array:
    """The entities that fit the step, or for which a rule with some confidence concludes it."""
    graph, rules = examiner.graph, examiner.rulebook.constants(step)
    traits = np.unique(rules.premises[rules.confidences[:, 1] >= TELLING_CONFIDENCE])
    edges, _ = expand(*graph.fans_of(traits % graph.entities, traits // graph.entities ^ 1))
    fitting = examiner.sides.plausible(step, LEAST_FIT)
    return np.unique(
        np.concatenate([fitting, concluded_entities(examiner, step), graph.edges.targets[edges]])
    )


def propose(examiner: Examiner, step: int, entities: Array, top: int = 0) -> Iterator[Candidates]:
    """Answers that are not known. A step with many answers to a question gets more candidates."""
    graph = examiner.graph
    fans = graph.fans.sizes[graph.fans.steps == step]
    typical = (fans**2).sum() / max(fans.sum(), 1)  # The fan that the average fact is in.
    count = max(min(FEWEST_ANSWERS + math.ceil(typical / 2), MOST_ANSWERS), 2 * top)
    concluded = examiner.rulebook.concluded.filter(relation=step // 2)
    ends = ("tail", "head") if step % 2 else ("head", "tail")
    asked, stored = concluded.select(ends).sort(ends).to_numpy().T
    size = CANDIDATES_AT_ONCE // (2 * count)
    for start in range(0, len(entities), size):
        batch = entities[start : start + size]
        first, last = np.searchsorted(asked, batch), np.searchsorted(asked, batch, "right")
        mine, _ = expand(first, last - first)
        best = examiner.affinity.best_answers(step, batch, count)
        pairs = zip(
            best, (asked[mine], stored[mine]), (batch, np.full(len(batch), OPEN)), strict=True
        )
        found, answers = map(np.concatenate, pairs)
        unknown = (answers == OPEN) | ~graph.holds(found, step, answers)
        floor = 0.0 if top else LEAST_CONFIDENCE
        yield examiner.examine(step, found[unknown], answers[unknown], count, floor)
