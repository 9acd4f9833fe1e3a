"""The kernel that applies every rule to a question, and sums up each answer's support."""

from typing import NamedTuple

import numpy as np

from kgsql.features.rule_index import Conclusions, ConstantRules, PathRules, RuleIndex
from kgsql.graph.arrays import Array
from kgsql.graph.directions import reverse
from kgsql.graph.graph import Edges
from kgsql.graph.kernels import in_threads, kernel
from kgsql.graph.walks import Scratch, answer_range, first_at_least, walk

FAMILIES = ("paths", "asked_traits", "answer_traits")
# A `pca` confidence counts only among the entities that have the relation, at that end.
_GROUPS = (
    *FAMILIES,
    "paths_asked_pca",
    "paths_answer_pca",
    "asked_traits_pca",
    "answer_traits_pca",
    "paths_share",  # Also by the share of the rule's paths that end at the answer.
)
COLUMNS = (
    *(f"{group}_{part}" for group in _GROUPS for part in ("best", "second", "third", "sum")),
    *("closeness", "close_confidence", "repeated_confidence", "path_rules"),
    *("strength", "confidence", "weights", "instances"),  # Of the stored conclusions.
    *("walks_1_2", "walks_3_4", "walks_5_6"),  # The chance of being there after so many hops.
    *("arrivals_2_3", "arrivals_4_6"),  # The part of that whose last hop is the relation asked.
    "after_doubt",  # The best of a confidence times the truth of its weakest premise.
)
# The kernel needs positions.
PATHS_PLAIN, TRAITS_ASKED_PLAIN, TRAITS_ANSWER_PLAIN, *_PCA = (
    COLUMNS.index(f"{group}_best") for group in _GROUPS
)
PATHS_ASKED, PATHS_ANSWER, TRAITS_ASKED, TRAITS_ANSWER, PATHS_SHARE = _PCA
CLOSENESS, CLOSE_CONFIDENCE, REPEATED_CONFIDENCE, PATH_RULES = map(
    COLUMNS.index, ("closeness", "close_confidence", "repeated_confidence", "path_rules")
)
STRENGTH, CONFIDENCE, WALKS, AFTER_DOUBT = map(
    COLUMNS.index, ("strength", "confidence", "walks_1_2", "after_doubt")
)
ARRIVALS = COLUMNS.index("arrivals_2_3")
WIDTH = len(COLUMNS)
# A walk stops where its chance is below this times the square of the mean degree. That bounds the
# work, and spends it on sparse graphs, where nearness tells the most.
LEAST_CHANCE = 1.5e-5
MOST_LONG_PATHS = 200  # A long rule that fans out further says little of any one answer.

OPEN = -1  # A place that the rules may fill with an answer of their choice.


class Asked(NamedTuple):
    """Question q asks `entities[q]`, and its answers lie from offsets[q] to offsets[q + 1]."""

    entities: Array
    offsets: Array
    answers: Array


class Support(NamedTuple):
    values: Array  # (answers, COLUMNS)
    rule_ids: Array  # (answers, 4), 0 where no rule of the family fires.

    @staticmethod
    def blank(answers: int) -> "Support":
        return Support(np.zeros((answers, WIDTH), np.float32), np.zeros((answers, 4), np.int32))


class Tally(NamedTuple):
    """The support so far of each answer that one question has reached."""

    rows: Array  # For each entity, its row, or 0.
    reached: Array  # The number of rows, and then each row's entity.
    values: Array
    rule_ids: Array

    @staticmethod
    def blank(entities: int) -> "Tally":
        rows, reached = np.zeros(entities, np.int32), np.zeros(entities + 1, np.int32)
        return Tally(rows, reached, *Support.blank(entities + 1))


def apply_rules(
    index: RuleIndex, directed: int, questions: Asked, threads: int, floor: float
) -> Support:
    """Each answer's support. Fills the open places with the rules' best answers that are not known.

    `floor` is the least confidence at which a rule proposes an answer.
    """
    support = Support.blank(len(questions.answers))
    rules = (
        index.paths(directed),
        index.constants(directed),
        index.constants(reverse(directed)),
        index.conclusions,
    )
    edges, entities = index.graph.edges, index.graph.entities
    least = LEAST_CHANCE * max(len(edges.targets) / entities, 4) ** 2
    lanes = min(threads, -(-len(questions.entities) // 16))

    def work(lane: int) -> None:
        mine = np.arange(lane, len(questions.entities), lanes)
        spaces = Scratch.of(entities), Tally.blank(entities)
        _apply(
            edges,
            directed,
            *rules,
            questions,
            mine,
            float(floor),
            least,
            MOST_LONG_PATHS,
            *spaces,
            support,
        )

    in_threads(work, range(lanes), threads)
    return support


@kernel
def _add(values: Array, row: int, column: int, confidence: float) -> bool:
    """Count a rule in a group of columns. True if it is the best so far."""
    values[row, column + 3] += confidence
    if confidence <= values[row, column + 2]:
        return False
    best, second = values[row, column], values[row, column + 1]
    values[row, column] = max(best, confidence)
    values[row, column + 1] = max(second, min(best, confidence))
    values[row, column + 2] = min(second, confidence)
    return bool(confidence > best)


_reverse = kernel(reverse)


@kernel
def _doubt(values: Array, row: int, confidence: float) -> None:
    values[row, AFTER_DOUBT] = max(values[row, AFTER_DOUBT], confidence)


@kernel
def _truth(edges: Edges, edge: int) -> float:
    return float(edges.truths[edge]) if len(edges.truths) else 1.0


@kernel
def _row(rows: Array, reached: Array, answer: int, may_add: bool) -> int:
    """The answer's row in the tally, or 0 if it has none."""
    if rows[answer] == 0 and may_add:
        reached[0] += 1
        rows[answer] = reached[0]
        reached[reached[0]] = answer
    return int(rows[answer])


@kernel
def _apply(
    edges: Edges,
    directed: int,
    paths: PathRules,
    ahead: ConstantRules,
    behind: ConstantRules,
    conclusions: Conclusions,
    questions: Asked,
    chosen: Array,
    floor: float,
    least: float,
    most_long: int,
    scratch: Scratch,
    tally: Tally,
    support: Support,
) -> None:
    rows, reached, values, ids = tally
    credit = np.ones(len(paths.trie.directed))
    for question in chosen:
        entity = questions.entities[question]
        first = questions.offsets[question]
        answers = questions.answers[first : questions.offsets[question + 1]]
        proposing = False
        for answer in answers:
            if answer == OPEN:
                proposing = True
            else:
                _row(rows, reached, answer, True)
        given = reached[0]
        _count_paths(
            walk(edges, paths.trie, entity, scratch, credit, 0.0, most_long),
            scratch,
            paths,
            tally,
            proposing,
        )
        _count_own_traits(edges, entity, ahead, tally, proposing)
        _count_answers_traits(edges, entity, behind, tally, proposing)
        _count_conclusions(entity, directed, conclusions, tally, proposing)
        _count_walks(edges, entity, directed, least, scratch, tally, proposing and floor == 0)
        if proposing:
            start, end = answer_range(edges, entity, directed)
            _propose(values, reached, given, rows, edges.targets[start:end], floor, answers)
        for place, answer in enumerate(answers):
            if answer != OPEN:
                for column in range(WIDTH):
                    support.values[first + place, column] = values[rows[answer], column]
                for column in range(4):
                    support.rule_ids[first + place, column] = ids[rows[answer], column]
        for row in range(1, reached[0] + 1):
            rows[reached[row]] = 0
        values[: reached[0] + 1] = 0
        ids[: reached[0] + 1] = 0
        reached[0] = 0


@kernel
def _count_paths(
    arrived: int, scratch: Scratch, paths: PathRules, tally: Tally, proposing: bool
) -> None:
    rows, reached, values, ids = tally
    arrivals, closeness, confidences = (
        scratch.arrivals,
        scratch.arrival_closeness,
        paths.confidences,
    )
    rule, total = -1, 0
    for arrival in range(arrived):
        if arrivals[arrival, 0] != rule:  # Each rule's arrivals are together.
            rule, total, ahead = arrivals[arrival, 0], 0, arrival
            while ahead < arrived and arrivals[ahead, 0] == rule:
                total, ahead = total + arrivals[ahead, 2], ahead + 1
        row = _row(rows, reached, arrivals[arrival, 1], proposing)
        if row:
            _add(values, row, PATHS_ASKED, confidences[rule, 0])
            _add(values, row, PATHS_ANSWER, confidences[rule, 1])
            share = arrivals[arrival, 2] / total
            _add(values, row, PATHS_SHARE, np.sqrt(confidences[rule, 0]) * share)
            if _add(values, row, PATHS_PLAIN, confidences[rule, 2]):
                ids[row, 0] = paths.ids[rule]
            values[row, CLOSENESS] += closeness[arrival]
            values[row, CLOSE_CONFIDENCE] += confidences[rule, 2] * closeness[arrival]
            values[row, REPEATED_CONFIDENCE] += confidences[rule, 2] * arrivals[arrival, 2]
            values[row, PATH_RULES] += 1
            _doubt(values, row, confidences[rule, 2] * scratch.arrival_truths[arrival])


@kernel
def _count_own_traits(
    edges: Edges, entity: int, rules: ConstantRules, tally: Tally, proposing: bool
) -> None:
    """Rules from a trait of the entity to a constant."""
    rows, reached, values, ids = tally
    premises, answers, rule_ids, confidences, _, _ = rules
    for edge in range(edges.offsets[entity], edges.offsets[entity + 1]):
        trait = edges.directed[edge] * len(rows) + edges.targets[edge]
        first = first_at_least(premises, 0, len(premises), trait)
        for rule in range(first, first_at_least(premises, first, len(premises), trait + 1)):
            row = _row(rows, reached, answers[rule], proposing)
            if row:
                _add(values, row, TRAITS_ASKED, confidences[rule, 0])
                _doubt(values, row, confidences[rule, 1] * _truth(edges, edge))
                if _add(values, row, TRAITS_ASKED_PLAIN, confidences[rule, 1]):
                    ids[row, 1] = rule_ids[rule]


@kernel
def _count_answers_traits(
    edges: Edges, entity: int, rules: ConstantRules, tally: Tally, proposing: bool
) -> None:
    """Rules whose constant is the entity. Every holder of their trait is an answer."""
    rows, reached, values, ids = tally
    premises, _, rule_ids, confidences, order, constants = rules
    targets = edges.targets
    first = first_at_least(constants, 0, len(constants), entity)
    for rule in order[first : first_at_least(constants, first, len(constants), entity + 1)]:
        start, end = answer_range(
            edges, premises[rule] % len(rows), _reverse(premises[rule] // len(rows))
        )
        for edge in range(start, end):
            row = _row(rows, reached, targets[edge], proposing)
            if row:
                _add(values, row, TRAITS_ANSWER, confidences[rule, 0])
                _doubt(values, row, confidences[rule, 1] * _truth(edges, edge))
                if _add(values, row, TRAITS_ANSWER_PLAIN, confidences[rule, 1]):
                    ids[row, 2] = rule_ids[rule]


@kernel
def _count_conclusions(
    entity: int, directed: int, conclusions: Conclusions, tally: Tally, proposing: bool
) -> None:
    rows, reached, values, ids = tally
    start, end = answer_range(conclusions.edges, entity, directed)
    for edge in range(start, end):
        row = _row(rows, reached, conclusions.edges.targets[edge], proposing)
        if row:
            fact = conclusions.edges.facts[edge]
            ids[row, 3] = conclusions.ids[fact]
            for column in range(4):
                values[row, STRENGTH + column] = conclusions.values[fact, column]


@kernel
def _count_walks(
    edges: Edges,
    entity: int,
    directed: int,
    least: float,
    scratch: Scratch,
    tally: Tally,
    proposing: bool,
) -> None:
    """Nearness along any facts, which still tells where no path is frequent enough for a rule."""
    rows, reached, values, _ = tally
    ends, chances, places = scratch.ends, scratch.closeness, scratch.places
    offsets, targets = edges.offsets, edges.targets
    ends[0], chances[0] = entity, 1.0
    first, last = 0, 1
    for length in range(6):
        held = last
        for at in range(first, last):
            start, end = offsets[ends[at]], offsets[ends[at] + 1]
            chance = chances[at] / max(end - start, 1)
            for edge in range(start, end if chance >= least else start):
                target = targets[edge]
                place = places[target]
                if not (last <= place < held and ends[place] == target):
                    place = places[target] = held
                    ends[held], chances[held] = target, 0.0
                    held += 1
                chances[place] += chance
                if edges.directed[edge] == directed and length:
                    row = _row(rows, reached, target, proposing)
                    values[row, ARRIVALS + length // 3] += chance * 1000
        first, last = last, held
        for at in range(first, last):
            row = _row(rows, reached, ends[at], proposing and ends[at] != 0)
            if row:
                values[row, WALKS + length // 2] += chances[at] * 1000


@kernel
def _propose(
    values: Array,
    reached: Array,
    given: int,
    rows: Array,
    known: Array,
    floor: float,
    answers: Array,
) -> None:
    merits = np.zeros(reached[0] + 1)
    for row in range(given + 1, len(merits)):
        best = max(values[row, STRENGTH], values[row, CONFIDENCE])
        total = (values[row, WALKS] + values[row, WALKS + 1] + values[row, WALKS + 2]) / 1000
        for column in (PATHS_PLAIN, TRAITS_ASKED_PLAIN, TRAITS_ANSWER_PLAIN):
            best = max(best, values[row, column])
            total += values[row, column + 1] + values[row, column + 3] / 10
        total += values[row, PATHS_SHARE] / 10
        if best >= floor:
            merits[row] = -(best + total / 2 + 1e-9)
    for answer in known:
        merits[rows[answer]] = 0
    worthy = np.flatnonzero(merits)
    places = (answers == OPEN).sum()
    if len(worthy) > 4 * places:  # Sorting them all would cost more than finding them did.
        worthy = worthy[merits[worthy] <= np.partition(merits[worthy], places)[places]]
    order = worthy[np.argsort(merits[worthy], kind="mergesort")]
    taken = 0
    for place in range(len(answers)):
        if answers[place] == OPEN and taken < len(order):
            answers[place] = reached[order[taken]]
            taken += 1
