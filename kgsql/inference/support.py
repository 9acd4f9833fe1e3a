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
COLUMNS = 36
# Columns of the best rules' ids, and the support column that each is best by.
BEST_BY = (PATHS_PLAIN, TRAITS_ASKED_PLAIN, TRAITS_ANSWER_PLAIN, CONFIDENCE)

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
        spaces = Scratch.of(entities), Support.blank(entities + 1)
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
    """The answer's row in the tally, or 0 if it has none. `reached[0]` counts the rows."""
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
    tally: Support,
    support: Support,
) -> None:
    count = len(scratch.places)
    rows, reached = np.zeros(count, np.int32), np.zeros(count + 1, np.int32)
    credit = np.ones(len(paths.trie.steps))
    figures, ids = tally
    answers, targets = questions.answers, edges.targets
    arrivals, arrival_closeness = scratch.arrivals, scratch.arrival_closeness
    for question in chosen:
        entity = questions.entities[question]
        first, last = questions.offsets[question], questions.offsets[question + 1]
        proposing = False
        for place in range(first, last):
            if answers[place] == OPEN:
                proposing = True
            else:
                _row(rows, reached, answers[place], True)
        given = reached[0]

        confidences, rule_ids = paths.confidences, paths.ids
        for arrival in range(walk(edges, paths.trie, entity, scratch, credit, 0.0)):
            rule = arrivals[arrival, 0]
            if row := _row(rows, reached, arrivals[arrival, 1], proposing):
                _add(figures, row, PATHS_ASKED, confidences[rule, 0])
                _add(figures, row, PATHS_ANSWER, confidences[rule, 1])
                if _add(figures, row, PATHS_PLAIN, confidences[rule, 2]):
                    ids[row, 0] = rule_ids[rule]
                figures[row, CLOSENESS] += arrival_closeness[arrival]
                figures[row, CLOSE_CONFIDENCE] += confidences[rule, 2] * arrival_closeness[arrival]
                figures[row, REPEATED_CONFIDENCE] += confidences[rule, 2] * arrivals[arrival, 2]
                figures[row, PATH_RULES] += 1

        # Rules from a trait of the entity to a constant.
        premises, constants, rule_ids, confidences = ahead[:4]
        rule = 0
        for edge in range(edges.offsets[entity], edges.offsets[entity + 1]):
            trait = edges.steps[edge] * count + targets[edge]
            rule = first_at_least(premises, rule, len(premises), trait)
            while rule < len(premises) and premises[rule] == trait:
                if row := _row(rows, reached, constants[rule], proposing):
                    _add(figures, row, TRAITS_ASKED, confidences[rule, 0])
                    if _add(figures, row, TRAITS_ASKED_PLAIN, confidences[rule, 1]):
                        ids[row, 1] = rule_ids[rule]
                rule += 1

        # Rules whose constant is the entity. Every holder of their trait is an answer.
        premises, _, rule_ids, confidences, order, constants = behind
        at = first_at_least(constants, 0, len(constants), entity)
        while at < len(constants) and constants[at] == entity:
            rule = order[at]
            start, end = fan(edges, premises[rule] % count, premises[rule] // count ^ 1)
            for edge in range(start, end):
                if row := _row(rows, reached, targets[edge], proposing):
                    _add(figures, row, TRAITS_ANSWER, confidences[rule, 0])
                    if _add(figures, row, TRAITS_ANSWER_PLAIN, confidences[rule, 1]):
                        ids[row, 2] = rule_ids[rule]
            at += 1

        start, end = fan(conclusions.edges, entity, step)
        for edge in range(start, end):
            if row := _row(rows, reached, conclusions.edges.targets[edge], proposing):
                fact = conclusions.edges.facts[edge]
                ids[row, 3] = conclusions.ids[fact]
                for column in range(4):
                    figures[row, STRENGTH + column] = conclusions.figures[fact, column]

        if proposing:
            start, end = fan(edges, entity, step)
            _propose(figures, reached, given, rows, targets[start:end], floor, answers[first:last])
        for place in range(first, last):
            if answers[place] != OPEN:
                row = rows[answers[place]]
                for column in range(COLUMNS):
                    support.figures[place, column] = figures[row, column]
                for column in range(4):
                    support.rule_ids[place, column] = ids[row, column]
        for row in range(1, reached[0] + 1):
            rows[reached[row]] = 0
        figures[: reached[0] + 1] = 0
        ids[: reached[0] + 1] = 0
        reached[0] = 0


@kernel
def _propose(
    figures: Array, reached: Array, given: int, rows: Array, known: Array, floor: float, answers: Array
) -> None:
    merits = np.zeros(reached[0] + 1)
    for row in range(given + 1, len(merits)):
        best = max(figures[row, STRENGTH], figures[row, CONFIDENCE])
        total = 0.0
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
