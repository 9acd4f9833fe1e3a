"""The kernel that applies every rule to a question, and sums up each answer's support."""

from typing import NamedTuple

import numpy as np

from kgsql.inference.rulebook import Conclusions, ConstantRules, PathRules, Rulebook
from kgsql.mining.walks import Scratch, fan, first_at_least, in_threads, kernel, walk
from kgsql.store.graph import Array, Edges

# Columns of the support. Each of the first seven groups holds three best confidences and the sum
# of all. The first of a pair counts among entities that have the relation, and the second all.
PATHS_ASKED, PATHS_ANSWER, PATHS_PLAIN = 0, 4, 8
TRAITS_ASKED, TRAITS_ASKED_PLAIN, TRAITS_ANSWER, TRAITS_ANSWER_PLAIN = 12, 16, 20, 24
CLOSENESS, CLOSE_CONFIDENCE, REPEATED_CONFIDENCE, PATH_RULES = 28, 29, 30, 31
STRENGTH, CONFIDENCE, WEIGHTS, INSTANCES = 32, 33, 34, 35
WALKS = 36  # Three columns: the chance that a random walk is there after 1-2, 3-4 and 5-6 steps.
COLUMNS = 39
# A walk stops where its chance is below this times the square of the mean degree. That bounds the
# work, and spends it on sparse graphs, where nearness tells the most.
LEAST_CHANCE = 1.2e-6

OPEN = -1  # A place that the rules may fill with an answer of their choice.


class Questions(NamedTuple):
    """Question q asks `entities[q]`, and its answers lie from offsets[q] to offsets[q + 1]."""

    entities: Array
    offsets: Array
    answers: Array


class Support(NamedTuple):
    figures: Array  # (answers, COLUMNS)
    rule_ids: Array  # (answers, 4), 0 where no rule of the family fires.

    @staticmethod
    def blank(answers: int) -> "Support":
        return Support(np.zeros((answers, COLUMNS), np.float32), np.zeros((answers, 4), np.int32))


class Tally(NamedTuple):
    """The support so far of each answer that one question has reached."""

    rows: Array  # For each entity, its row, or 0.
    reached: Array  # The number of rows, and then each row's entity.
    figures: Array
    rule_ids: Array

    @staticmethod
    def blank(entities: int) -> "Tally":
        rows, reached = np.zeros(entities, np.int32), np.zeros(entities + 1, np.int32)
        return Tally(rows, reached, *Support.blank(entities + 1))


def apply_rules(
    book: Rulebook, step: int, questions: Questions, threads: int, floor: float = 0.0
) -> Support:
    """Each answer's support. Fills the open places with the rules' best answers that are not known.

    `floor` is the least confidence at which a rule proposes an answer.
    """
    support = Support.blank(len(questions.answers))
    rules = book.paths(step), book.constants(step), book.constants(step ^ 1), book.conclusions
    entities = book.graph.entities
    lanes = min(threads, -(-len(questions.entities) // 16))

    def work(lane: int) -> None:
        mine = np.arange(lane, len(questions.entities), lanes)
        spaces = Scratch.of(entities), Tally.blank(entities)
        _apply(book.graph.edges, step, *rules, questions, mine, floor, *spaces, support)

    in_threads(work, range(lanes), threads)
    return support


@kernel
def _add(figures: Array, row: int, column: int, confidence: float) -> bool:
    """Count a rule in a group of columns. True if it is the best so far."""
    figures[row, column + 3] += confidence
    if confidence <= figures[row, column + 2]:
        return False
    best, second = figures[row, column], figures[row, column + 1]
    figures[row, column] = max(best, confidence)
    figures[row, column + 1] = max(second, min(best, confidence))
    figures[row, column + 2] = min(second, confidence)
    return bool(confidence > best)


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
    step: int,
    paths: PathRules,
    ahead: ConstantRules,
    behind: ConstantRules,
    conclusions: Conclusions,
    questions: Questions,
    chosen: Array,
    floor: float,
    scratch: Scratch,
    tally: Tally,
    support: Support,
) -> None:
    rows, reached, figures, ids = tally
    credit = np.ones(len(paths.trie.steps))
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
            walk(edges, paths.trie, entity, scratch, credit, 0.0), scratch, paths, tally, proposing
        )
        _count_own_traits(edges, entity, ahead, tally, proposing)
        _count_answers_traits(edges, entity, behind, tally, proposing)
        _count_conclusions(entity, step, conclusions, tally, proposing)
        _count_walks(edges, entity, scratch, tally, proposing and floor == 0)
        if proposing:
            start, end = fan(edges, entity, step)
            _propose(figures, reached, given, rows, edges.targets[start:end], floor, answers)
        for place, answer in enumerate(answers):
            if answer != OPEN:
                for column in range(COLUMNS):
                    support.figures[first + place, column] = figures[rows[answer], column]
                for column in range(4):
                    support.rule_ids[first + place, column] = ids[rows[answer], column]
        for row in range(1, reached[0] + 1):
            rows[reached[row]] = 0
        figures[: reached[0] + 1] = 0
        ids[: reached[0] + 1] = 0
        reached[0] = 0


@kernel
def _count_paths(
    arrived: int, scratch: Scratch, paths: PathRules, tally: Tally, proposing: bool
) -> None:
    rows, reached, figures, ids = tally
    arrivals, closeness, confidences = (
        scratch.arrivals,
        scratch.arrival_closeness,
        paths.confidences,
    )
    for arrival in range(arrived):
        rule = arrivals[arrival, 0]
        row = _row(rows, reached, arrivals[arrival, 1], proposing)
        if row:
            _add(figures, row, PATHS_ASKED, confidences[rule, 0])
            _add(figures, row, PATHS_ANSWER, confidences[rule, 1])
            if _add(figures, row, PATHS_PLAIN, confidences[rule, 2]):
                ids[row, 0] = paths.ids[rule]
            figures[row, CLOSENESS] += closeness[arrival]
            figures[row, CLOSE_CONFIDENCE] += confidences[rule, 2] * closeness[arrival]
            figures[row, REPEATED_CONFIDENCE] += confidences[rule, 2] * arrivals[arrival, 2]
            figures[row, PATH_RULES] += 1


@kernel
def _count_own_traits(
    edges: Edges, entity: int, rules: ConstantRules, tally: Tally, proposing: bool
) -> None:
    """Rules from a trait of the entity to a constant."""
    rows, reached, figures, ids = tally
    premises, answers, rule_ids, confidences, _, _ = rules
    for edge in range(edges.offsets[entity], edges.offsets[entity + 1]):
        trait = edges.steps[edge] * len(rows) + edges.targets[edge]
        first = first_at_least(premises, 0, len(premises), trait)
        for rule in range(first, first_at_least(premises, first, len(premises), trait + 1)):
            row = _row(rows, reached, answers[rule], proposing)
            if row:
                _add(figures, row, TRAITS_ASKED, confidences[rule, 0])
                if _add(figures, row, TRAITS_ASKED_PLAIN, confidences[rule, 1]):
                    ids[row, 1] = rule_ids[rule]


@kernel
def _count_answers_traits(
    edges: Edges, entity: int, rules: ConstantRules, tally: Tally, proposing: bool
) -> None:
    """Rules whose constant is the entity. Every holder of their trait is an answer."""
    rows, reached, figures, ids = tally
    premises, _, rule_ids, confidences, order, constants = rules
    targets = edges.targets
    first = first_at_least(constants, 0, len(constants), entity)
    for rule in order[first : first_at_least(constants, first, len(constants), entity + 1)]:
        start, end = fan(edges, premises[rule] % len(rows), premises[rule] // len(rows) ^ 1)
        for edge in range(start, end):
            row = _row(rows, reached, targets[edge], proposing)
            if row:
                _add(figures, row, TRAITS_ANSWER, confidences[rule, 0])
                if _add(figures, row, TRAITS_ANSWER_PLAIN, confidences[rule, 1]):
                    ids[row, 2] = rule_ids[rule]


@kernel
def _count_conclusions(
    entity: int, step: int, conclusions: Conclusions, tally: Tally, proposing: bool
) -> None:
    rows, reached, figures, ids = tally
    start, end = fan(conclusions.edges, entity, step)
    for edge in range(start, end):
        row = _row(rows, reached, conclusions.edges.targets[edge], proposing)
        if row:
            fact = conclusions.edges.facts[edge]
            ids[row, 3] = conclusions.ids[fact]
            for column in range(4):
                figures[row, STRENGTH + column] = conclusions.figures[fact, column]


@kernel
def _count_walks(
    edges: Edges, entity: int, scratch: Scratch, tally: Tally, proposing: bool
) -> None:
    """Nearness along any facts, which still tells where no path is frequent enough for a rule."""
    rows, reached, figures, _ = tally
    ends, chances, places = scratch.ends, scratch.closeness, scratch.places
    offsets, targets = edges.offsets, edges.targets
    ends[0], chances[0] = entity, 1.0
    first, last = 0, 1
    least = LEAST_CHANCE * max(len(targets) / len(offsets), 4) ** 2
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
        first, last = last, held
        for at in range(first, last):
            row = _row(rows, reached, ends[at], proposing and ends[at] != 0)
            if row:
                figures[row, WALKS + length // 2] += chances[at] * 1000


@kernel
def _propose(
    figures: Array,
    reached: Array,
    given: int,
    rows: Array,
    known: Array,
    floor: float,
    answers: Array,
) -> None:
    merits = np.zeros(reached[0] + 1)
    for row in range(given + 1, len(merits)):
        best = max(figures[row, STRENGTH], figures[row, CONFIDENCE])
        total = (figures[row, WALKS] + figures[row, WALKS + 1] + figures[row, WALKS + 2]) / 1000
        for column in (PATHS_PLAIN, TRAITS_ASKED_PLAIN, TRAITS_ANSWER_PLAIN):
            best = max(best, figures[row, column])
            total += figures[row, column + 1] + figures[row, column + 3] / 10
        if best >= floor:
            merits[row] = -(best + total / 2 + 1e-9)
    for answer in known:
        merits[rows[answer]] = 0
    worthy = np.flatnonzero(merits)
    order = worthy[np.argsort(merits[worthy], kind="mergesort")]
    taken = 0
    for place in range(len(answers)):
        if answers[place] == OPEN and taken < len(order):
            answers[place] = reached[order[taken]]
            taken += 1
