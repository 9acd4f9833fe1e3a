"""The calibration's sample: every held-out fact, and unknown triples with known chances."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kgsql.features.block import Context, Pairs
from kgsql.features.extractor import Candidates, FeatureExtractor
from kgsql.features.lanes import in_lanes
from kgsql.graph.arrays import Array, find, look_up
from kgsql.graph.directions import is_backward, relation_of, reverse
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import NO_TAIL
from kgsql.progress import NEVER, Deadline, track
from kgsql.scoring.candidates import concluded_entities, questions_along, screen
from kgsql.scoring.reranker import Reranker

QUESTIONS = 40_000  # Asked in all, besides those that have held-out answers.
NOISE = 3  # Random triples for each held-out fact, so that unlikely triples are in order too.
LEAST_CHANCE = 0.03  # That a hopeless candidate is drawn.
FEW_ANSWERS = 2


@dataclass(frozen=True)
class HeldOutFacts:
    graph: Graph
    own: bool  # They were taken from the known facts. A user's are among the missing ones.

    def as_in_whole_graph(self, rest: Graph, pairs: Pairs) -> Array:
        """Whether each pair's questions have lost no other answer to the hold-out.

        Taking an answer away makes room for wrong ones, which the whole graph would rule out. Where
        many answers are left, that changes little.
        """
        kept = np.ones(len(pairs), bool)
        if self.own:
            itself = self.graph.holds(pairs.entities, pairs.directed, pairs.answers)
            for end in ((pairs.entities, pairs.directed), (pairs.answers, reverse(pairs.directed))):
                lost_another = self.graph.answer_ranges(*end)[1] > itself
                kept &= ~lost_another | (rest.answer_ranges(*end)[1] > FEW_ANSWERS)
        return kept


@dataclass(frozen=True)
class Examples:
    candidates: Candidates
    held_out: Array
    chances: Array  # Of being drawn, had it not been held out.
    proposed: Array  # Whether inference would find it.


def budgets(graph: Graph, directions: Array, questions: int) -> dict[int, float]:
    """The questions to ask along each directed relation, the most first."""
    shares = np.sqrt(graph.relation_sizes[relation_of(directions)])
    order = np.argsort(-shares, kind="stable")
    return dict(
        zip(directions[order].tolist(), questions * shares[order] / shares.sum(), strict=True)
    )


def question_rates(context: Context, directed: int, budget: float) -> Array:
    """The chance that each entity is asked. Those that the rules speak of have their own budget."""
    rates = np.zeros(context.graph.entities)
    for entities in (questions_along(context, directed), concluded_entities(context, directed)):
        rates[entities] = np.maximum(rates[entities], min(1, budget / max(len(entities), 1)))
    return rates


def sample(
    extractor: FeatureExtractor,
    reranker: Reranker,
    held_out: HeldOutFacts,
    directions: Array,
    seed: int,
    deadline: Deadline = NEVER,
) -> Iterator[Examples]:
    planned = budgets(extractor.graph, directions, QUESTIONS)

    def job(directed: int) -> Examples:
        random = np.random.default_rng([seed, directed])
        return _sample_along(extractor, reranker, held_out, directed, planned[directed], random)

    found = in_lanes(job, list(planned))
    for _ in track(list(planned), "calibrating"):
        yield next(found)
        if deadline.passed():
            return


def _sample_along(
    extractor: FeatureExtractor,
    reranker: Reranker,
    held_out: HeldOutFacts,
    directed: int,
    budget: float,
    random: np.random.Generator,
) -> Examples:
    graph, held = extractor.graph, held_out.graph
    subjects, _ = held.subjects(directed)
    rates = question_rates(extractor.context, directed, budget)
    drawn = random.random(graph.entities) < rates

    # Most candidates are hopeless, and few of those are needed. Any block may show promise.
    none = np.zeros(0, np.int64)
    keys, chances, pairs = [none], [np.zeros(0)], Pairs.of(directed, none, none)
    asked = np.union1d(np.flatnonzero(drawn), subjects[rates[subjects] > 0])
    for found in screen(extractor, directed, asked):
        entities, answers = found.pairs.entities, found.pairs.answers
        shares = reranker.shares(found) if reranker.network else found.shares()
        promise = (4 * found.rules.scores() ** 2 + shares).clip(LEAST_CHANCE, 1)
        keys.append(graph.keys(entities, directed, answers))
        chances.append(promise)
        kept = drawn[entities] & (random.random(len(found)) < promise)
        pairs = pairs.joined(entities[kept], answers[kept])
    proposed, order = np.unique(np.concatenate(keys), return_index=True)

    rows, answers = held.answers(subjects, directed)
    count = NOISE * len(rows) + 50
    appeals = [_appeal(extractor.context, along) for along in (directed, reverse(directed))]
    noise = [random.choice(graph.entities, count, p=appeal) for appeal in appeals]
    # Only in a question that was drawn, or that inference never asks, is a triple's chance known.
    unknown = ~graph.holds(noise[0], directed, noise[1]) & (drawn | (rates == 0))[noise[0]]
    pairs = pairs.joined(subjects[rows], answers).joined(noise[0][unknown], noise[1][unknown])
    kept = held_out.as_in_whole_graph(graph, pairs)
    pairs = Pairs(directed, pairs.entities[kept], pairs.answers[kept])

    sampled = graph.keys(pairs.entities, directed, pairs.answers)
    as_candidate = look_up(proposed, np.concatenate(chances)[order], sampled)
    as_noise = -np.expm1(-count * appeals[0][pairs.entities] * appeals[1][pairs.answers])
    as_question = np.where(rates > 0, rates, 1)[pairs.entities]
    chance = as_question * (as_candidate + as_noise - as_candidate * as_noise) + 1e-12
    candidates = extractor.extract(pairs)
    return Examples(
        candidates,
        held.holds(pairs.entities, directed, pairs.answers),
        chance / extractor.premise_truths(candidates).clip(min=1e-3),  # A doubtful one counts less.
        find(proposed, sampled)[0],
    )


def _appeal(context: Context, directed: int) -> Array:
    """How often each entity asks in random triples: by its facts, by its kind, and evenly."""
    graph, statistics = context.graph, context.statistics
    if graph.vocabulary.unary[relation_of(directed)] and is_backward(directed):
        return (np.arange(graph.entities) == NO_TAIL).astype(np.float64)
    sizes, plausible = statistics.answer_counts(directed), statistics.plausible(directed)
    appeal = 0.45 * sizes / sizes.sum() + 0.15 / graph.entities
    appeal[plausible] += 0.4 / len(plausible)
    appeal[NO_TAIL] = 0
    return appeal / appeal.sum()
