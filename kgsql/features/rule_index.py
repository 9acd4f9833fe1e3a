"""The rules, arranged by the directed relation that they conclude, for their kernel.

Paths and rules with constants are followed when a question is asked. Grounded rules, and the few
of any other shape, are applied beforehand, and their conclusions looked up.
"""

import copy
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from kgsql.compiler.joins import contains, rules_sql, written_join_order
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import premise_join
from kgsql.graph.arrays import Array
from kgsql.graph.caching import remembered
from kgsql.graph.directions import direct, is_backward, oriented, relation_of, reverse
from kgsql.graph.graph import Edges, Graph
from kgsql.graph.walks import Trie
from kgsql.grounding.tables import first_formulas, instances_sql
from kgsql.mining import constants
from kgsql.rules.catalog import shapes_where
from kgsql.rules.kinds import UNSEEN_FAILURES
from kgsql.store.database import Store

_CONSTANT_FORMS = {shape.text: forms for forms, shape in constants.SHAPES.items()}
# A rule over a hub can conclude far more than the graph holds, and then says nothing.
_AFFORDABLE = "support > 0 AND body_size <= 100000 + 5 * (SELECT count(*) FROM kgsql_store.known)"
LEAST_STORED_CONFIDENCE = 0.02


def _confidence(size: str) -> str:
    return f"(support / ({size} + {UNSEEN_FAILURES}))::FLOAT"


def _is_followed(shape: Shape) -> bool:
    return shape.text in _CONSTANT_FORMS or shape.as_path() is not None


def evidence_rules(store: Store) -> pl.DataFrame:
    return store.frame(
        f"""
        SELECT rule_id, shape, relations, constants, support,
            {_confidence("body_size")} AS confidence,
            {_confidence("head_body_size")} AS by_head, {_confidence("tail_body_size")} AS by_tail
        FROM kgsql_store.rules WHERE {_AFFORDABLE} ORDER BY rule_id
        """
    )


def concluded_facts(store: Store) -> pl.DataFrame:
    """The `instances` of each rule that conclude each triple which is not known."""
    instances = ["SELECT 0 AS head, 0 AS relation, 0 AS tail, 0 AS rule_id WHERE false"]
    for shape in shapes_where(store, "grounded"):
        instances += [instances_sql(*pair) for pair in first_formulas(shape)]
    worth_storing = (
        f"NOT grounded AND {_AFFORDABLE} "
        f"AND {_confidence('body_size')} >= {LEAST_STORED_CONFIDENCE}"
    )
    for shape in shapes_where(store, worth_storing):
        if not _is_followed(shape):
            rules = f"({rules_sql(shape, worth_storing)})"
            join = premise_join(shape, rules, "facts", None, False)
            instances += [instances_sql(atom, join) for atom in shape.rule.conclusions]
    with written_join_order(store):
        return store.frame(
            f"""
            WITH facts AS NOT MATERIALIZED (FROM kgsql_store.known)
            SELECT new.*, {_confidence("body_size")} AS confidence
            FROM (
                SELECT head, relation, tail, rule_id, count(*)::FLOAT AS instances
                FROM ({" UNION ALL ".join(instances)}) GROUP BY ALL
            ) AS new JOIN kgsql_store.rules USING (rule_id)
            WHERE NOT {contains("facts", ("new.head", "new.relation", "new.tail"))}
            """
        )


class PathRules(NamedTuple):
    trie: Trie
    ids: Array
    confidences: Array  # (rules, 3): among the question's kind, among the answer's, and plain.


class ConstantRules(NamedTuple):
    """Rules that lead from an entity with a trait, along one relation, to a constant."""

    premises: Array  # directed relation * entities + entity, sorted.
    answers: Array
    ids: Array
    confidences: Array  # (rules, 2): among entities that have the relation, and plain.
    by_answer: Array  # The order that sorts the rules by their answers, ...
    sorted_answers: Array  # ... and the result.


class Conclusions(NamedTuple):
    edges: Edges
    ids: Array
    values: Array  # (conclusions, 4): strength, confidence, sum of weights, and instances.


_NONE = np.zeros(0, np.int32)
_NO_PATHS = PathRules(Trie.of([], []), _NONE, np.zeros((0, 3), np.float32))
_NO_CONSTANTS = ConstantRules(
    _NONE.astype(np.int64), _NONE, _NONE, np.zeros((0, 2), np.float32), _NONE.astype(np.intp), _NONE
)


class RuleIndex:
    def __init__(self, graph: Graph, rules: pl.DataFrame, conclusions: pl.DataFrame) -> None:
        self.graph, self.rules = graph, rules
        self.concluded = Graph(graph.vocabulary, conclusions)
        values = conclusions.select("strength", "confidence", "weights", "instances")
        self.conclusions = Conclusions(
            self.concluded.edges,
            _array(conclusions["rule_id"], np.int32),
            _array(values, np.float32),
        )
        concluded = graph.vocabulary.relation_rows(rules["relations"].list.first())
        self._rules = rules.with_columns(relation=concluded)
        self.paths = remembered(self._paths)
        self.constants = remembered(self._constants)

    def over(self, graph: Graph) -> "RuleIndex":
        """The same rules, arranged only once, on other facts. This index must outlive it."""
        other = copy.copy(self)
        other.graph = graph
        return other

    @cached_property
    def best_confidences(self) -> Array:
        """By relation: of its rules and its stored conclusions."""
        best = np.zeros(self.graph.relations + 1)  # The last is for relations that have no row.
        stored = self.concluded.facts.select(
            relation="relation_row", confidence=pl.max_horizontal("strength", "confidence")
        )
        for rules in (self._rules, stored):
            np.maximum.at(best, rules["relation"].to_numpy(), rules["confidence"].to_numpy())
        return best[:-1]

    @cached_property
    def _by_shape(self) -> dict[int, list[tuple[str, pl.DataFrame]]]:
        batches = defaultdict(list)
        for (relation, shape), batch in self._rules.group_by(
            "relation", "shape", maintain_order=True
        ):
            batches[relation].append((shape, batch))
        return batches

    def _paths(self, directed: int) -> PathRules:
        if not self._by_shape[relation_of(directed)]:
            return _NO_PATHS
        paths, batches = [], [self._rules.clear()]
        for shape, rules in self._by_shape[relation_of(directed)]:
            if path := Shape.parse(shape).as_path():
                relations = rules["relations"].explode().to_numpy().reshape(len(rules), -1)[:, 1:]
                hops = direct(self.graph.vocabulary.relation_rows(relations), np.array(path[0]))
                hops = reverse(hops[:, ::-1]) if is_backward(directed) else hops
                paths += [(path[1], row) for row in hops.tolist()]
                batches.append(rules)
        rules = pl.concat(batches)
        ends = oriented(directed, "by_head", "by_tail")
        return PathRules(
            Trie.of(paths, range(len(paths))),
            _array(rules["rule_id"], np.int32),
            _array(rules.select(*ends, "confidence"), np.float32),
        )

    def _constants(self, directed: int) -> ConstantRules:
        if not self._by_shape[relation_of(directed)]:
            return _NO_CONSTANTS
        vocabulary = self.graph.vocabulary
        columns = ("premise", "answer", "rule_id", "pca", "confidence")
        batches = [pl.DataFrame(schema=dict.fromkeys(columns, pl.Int32))]
        for shape, rules in self._by_shape[relation_of(directed)]:
            forms = _CONSTANT_FORMS.get(shape)
            if not forms or (forms[0] == constants.BACKWARD) != is_backward(directed):
                continue
            answers, traits = (
                vocabulary.entity_rows(
                    np.zeros(len(rules), int)
                    if form == constants.UNARY
                    else rules["constants"].list.get(at)
                )
                for form, at in ((forms[0], 0), (forms[1], -1))
            )
            relations = vocabulary.relation_rows(rules["relations"].list.last()).astype(np.int64)
            hops = direct(relations, forms[1] == constants.BACKWARD)
            batch = rules.with_columns(
                premise=hops * self.graph.entities + traits,
                answer=answers,
                pca="by_tail" if is_backward(directed) else "by_head",
            )
            batches.append(
                batch.filter((answers >= 0) & (traits >= 0) & (hops >= 0)).select(columns)
            )
        rules = pl.concat(batches, how="vertical_relaxed").sort("premise", "answer")
        answers = _array(rules["answer"], np.int32)
        by_answer = np.argsort(answers, kind="stable")
        return ConstantRules(
            _array(rules["premise"], np.int64),
            answers,
            _array(rules["rule_id"], np.int32),
            _array(rules.select("pca", "confidence"), np.float32),
            by_answer,
            answers[by_answer],
        )


def _array(data: pl.Series | pl.DataFrame, dtype: type) -> Array:
    """Writable and contiguous, since the kernel is compiled again for any other kind of array."""
    return np.array(data.to_numpy(), dtype, order="C")
