"""The rules that have the last word on a probability: the user's, and the graph's copies."""

import itertools
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from kgsql.compiler.shapes import Shape
from kgsql.graph.arrays import Array
from kgsql.graph.directions import direct
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.logic.tree import Variable
from kgsql.rules.kinds import USER_RULE
from kgsql.rules.weights import strength
from kgsql.store.database import Store, read_sql

TRUSTED_CASES = 10  # A rule without a written weight starts as if so many had borne it out.
_COPY_SHAPES = {turned: Shape.path((turned,), False).text for turned in (False, True)}


class Weight(IntEnum):
    """In log-odds. Each is so far above the last that, where two limits conflict, it wins."""

    HINT = 12  # What the graph suggests against a belief, and not against a rule.
    TRUSTED_RULE = 36
    REGULARITY = 108
    WRITTEN_RULE = 324
    CONSTRAINT = 972
    CERTAIN = 2916


@dataclass(frozen=True)
class RoomLimits:
    """By directed relation."""

    sizes: Array
    strengths: Array
    weights: Array
    rule_ids: Array  # 0 where no rule states it.

    @staticmethod
    def of(regularities: Regularities) -> "RoomLimits":
        rooms = regularities.rooms
        found = np.where(rooms.established, Weight.REGULARITY, Weight.HINT)
        weights = np.where(rooms.given, Weight.CONSTRAINT, found)
        return RoomLimits(rooms.sizes, rooms.strengths, weights, np.zeros(len(weights), np.int32))


@dataclass(frozen=True)
class Logic:
    """`rules` has each one's `strength` and its `weight` in the field. A copy's id is negative."""

    rules: pl.DataFrame
    rooms: list[RoomLimits]  # The graph's own, and those that constraints state.
    room_rules: pl.DataFrame  # Those constraints.

    @staticmethod
    def of_graph(regularities: Regularities) -> "Logic":
        return Logic(pl.DataFrame(), [RoomLimits.of(regularities)], pl.DataFrame())

    @staticmethod
    def read(store: Store, regularities: Regularities) -> "Logic":
        graph = regularities.graph
        rules = store.frame(read_sql("scoring/user_rules").format(user_rules=USER_RULE))
        weight = (
            pl.when("certain").then(Weight.CERTAIN.value)
            .when("is_constraint").then(Weight.CONSTRAINT.value)
            .when("fixed").then(Weight.WRITTEN_RULE.value)
            .otherwise(Weight.TRUSTED_RULE.value)
        )  # fmt: skip
        rules = rules.with_columns(
            strength=pl.when("certain").then(1.0).otherwise(strength(pl.col("start_weight"))),
            weight=weight,
        )
        # The facts that break a constraint were counted when it was measured.
        broken = pl.when("is_constraint").then("against")
        rules = rules.with_columns(strength=trust(broken))
        rooms, stated = _stated_rooms(rules, graph)
        is_room = pl.col("rule_id").is_in(stated)
        others = pl.concat([rules.filter(~is_room), _copy_rules(store)], how="diagonal_relaxed")
        return Logic(others, [RoomLimits.of(regularities), *rooms], rules.filter(is_room))

    @property
    def negated_relations(self) -> Array:
        """The id under each `not`."""
        rules = self.rules["shape", "relations"].rows() if len(self.rules) else []
        negated = (ids[len(Shape.parse(shape).rule.atoms) :] for shape, ids in rules)
        return np.fromiter(itertools.chain.from_iterable(negated), np.int32)

    @property
    def has_constraints(self) -> bool:
        return bool(len(self.rules) and (self.rules["is_constraint"] | self.rules["certain"]).any())


def trust(counter_examples: pl.Expr) -> pl.Expr:
    """A rule's strength once its cases are counted. A written weight, or a null, leaves it."""
    support, start = pl.col("support"), pl.col("strength")
    earned = (support + TRUSTED_CASES * start) / (support + counter_examples + TRUSTED_CASES)
    return pl.when(pl.col("fixed") | counter_examples.is_null()).then(start).otherwise(earned)


def _copy_rules(store: Store) -> pl.DataFrame:
    return store.frame("FROM kgsql_store.copies ORDER BY ALL").select(
        rule_id=-1 - pl.int_range(pl.len(), dtype=pl.Int32),
        shape=pl.col("turned").replace_strict(_COPY_SHAPES, return_dtype=pl.String),
        relations=pl.concat_list("copy", "relation"),
        constants=pl.lit([], pl.List(pl.Int32)),
        strength="share",
        weight=Weight.TRUSTED_RULE.value,
        fixed=True,
        certain=False,
        is_constraint=False,
    )


def _stated_rooms(rules: pl.DataFrame, graph: Graph) -> tuple[list[RoomLimits], list[int]]:
    """Constraints that say "at most k". As formulas, they would let three rivals have half each."""
    limits: list[RoomLimits] = []
    stated, count = [], graph.directed_relations
    for rule in rules.filter("is_constraint").iter_rows(named=True):
        backward = _counted_end(Shape.parse(rule["shape"]))
        (relation, *others) = set(graph.vocabulary.relation_rows(rule["relations"]).tolist())
        if backward is None or others or relation < 0:
            continue
        directed = direct(relation, backward)
        free = next((rooms for rooms in limits if not rooms.rule_ids[directed]), None)
        if not free:
            free = RoomLimits(
                np.full(count, np.inf), np.zeros(count), np.zeros(count), np.zeros(count, np.int32)
            )
            limits.append(free)
        free.sizes[directed], free.rule_ids[directed] = len(rule["relations"]) - 1, rule["rule_id"]
        free.strengths[directed], free.weights[directed] = rule["strength"], rule["weight"]
        stated.append(rule["rule_id"])
    return limits, stated


def _counted_end(shape: Shape) -> bool | None:
    """Whether the premises share their tail or their head, if they differ only at the other end."""
    rule = shape.rule
    if rule.negated or rule.comparisons:
        return None
    if len(rule.premises) < 2 or not all(isinstance(a.tail, Variable) for a in rule.premises):
        return None
    ends = [[atom.terms[end] for atom in rule.premises] for end in (0, 1)]
    for backward, (asked, answers) in enumerate((ends, ends[::-1])):
        pairs = set(map(frozenset, itertools.combinations(answers, 2)))
        if (
            len(set(asked)) == 1
            and len(rule.variables) == len(answers) + 1
            and pairs == set(map(frozenset, rule.unequal))
        ):
            return bool(backward)
    return None
