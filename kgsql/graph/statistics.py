"""Domain and range statistics: what an entity's own facts say about the questions that suit it."""

import functools

import numpy as np

from kgsql.graph.arrays import Array, find
from kgsql.graph.caching import remembered
from kgsql.graph.directions import is_backward, relation_of, reverse
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import NO_TAIL

LEAST_TYPE_SCORE = 0.03
# A question's embedding scores are compared within a pool, which shrinks as the graph grows.
POOL_SIZES, SCORES_IN_POOLS = (512, 2048), 4e7

ENTITY_COLUMNS = (
    "log_answers",
    "type_score",
    "mean_type_score",
    "log_degree",
    "log_reverse_answers",
    "log_other_relations",
    "has_answer",
    "inverse_degree",
)
RELATION_COLUMNS = ("log_answers_each", "log_subjects_each", "log_share_of_facts")


class DomainRange:
    """An entity's *type score* for a directed relation is how often others like it have that one.

    Entities are alike if they share some other directed relation. That stands in for types.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.entity_columns = remembered(self._entity_columns, max(4, 4_000_000 // graph.entities))
        self.pool = remembered(self._pool)

    def column(self, directed: int, name: str) -> Array:
        return self.entity_columns(directed)[:, ENTITY_COLUMNS.index(name)]

    def plausible(self, directed: int, least: float = LEAST_TYPE_SCORE) -> Array:
        """The entities that are worth asking."""
        suited = self.column(directed, "type_score") >= np.log(least)
        suited[self.graph.subjects(directed)[0]] = True
        if not self.graph.distinct_subjects[directed]:
            suited[:] = self.graph.vocabulary.unary[relation_of(directed)]
        suited[NO_TAIL] = False
        return np.flatnonzero(suited)

    def likeliest(self, directed: int, among: Array, count: int) -> Array:
        """So many of these entities, by how usual an answer each is."""
        back = reverse(directed)
        merits = 10 * self.column(back, "log_answers") + self.column(back, "type_score")
        merits += self.column(back, "log_degree")
        return among[np.argsort(-merits[among], kind="stable")[:count]]

    def relation_columns(self, directed: int) -> Array:
        graph = self.graph
        size = graph.relation_sizes[relation_of(directed)] + 1
        subjects = graph.distinct_subjects[[directed, reverse(directed)]] + 1
        return np.log([*size / subjects, size / (len(graph.facts) + 1)], dtype=np.float32)

    def linked(self, entities: Array, answers: Array) -> Array:
        """Whether some known fact joins the two."""
        return find(self._links, entities.astype(np.int64) * self.graph.entities + answers)[0]

    def resemblance(self, members: Array) -> Array:
        """From 0 to 1: how far each entity has the relations of a group, by naive Bayes."""
        questions, inside = self.graph.adjacency, self.among_subjects(members)
        usual = np.log((members.sum() + 0.5) / ((~members).sum() + 0.5))
        leanings = np.log((inside + 0.5) / (self.graph.distinct_subjects - inside + 0.5)) - usual
        totals = np.bincount(questions.entities, leanings[questions.directed], len(members))
        # An entity's relations are far from independent, so together they count for less.
        return 1 / (1 + np.exp(-usual - totals / np.sqrt(self._relation_counts.clip(min=1))))

    def among_subjects(self, weights: Array) -> Array:
        """For each directed relation: the sum of the weights of the entities that have it."""
        questions, count = self.graph.adjacency, self.graph.directed_relations
        return np.bincount(questions.directed, weights[questions.entities], count)

    def highest(self, values: Array) -> Array:
        """For each entity: the highest value among its directed relations, or 0."""
        best, described = np.zeros(self.graph.entities), self._relation_counts > 0
        starts = (self._relation_counts.cumsum() - self._relation_counts)[described]
        best[described] = np.maximum.reduceat(values[self.graph.adjacency.directed], starts)
        return best

    def answer_counts(self, directed: int) -> Array:
        """For every entity."""
        counts = np.zeros(self.graph.entities)
        subjects, sizes = self.graph.subjects(directed)
        counts[subjects] = sizes
        return counts

    @functools.cached_property
    def _relation_counts(self) -> Array:
        return np.bincount(self.graph.adjacency.entities, minlength=self.graph.entities)

    @functools.cached_property
    def _links(self) -> Array:
        graph = self.graph
        return np.sort(graph.sources.astype(np.int64) * graph.entities + graph.edges.targets)

    def _pool(self, directed: int) -> Array:
        """The likeliest answers, sorted."""
        graph, back = self.graph, reverse(directed)
        if graph.vocabulary.unary[relation_of(directed)] and not is_backward(directed):
            return np.full(1, NO_TAIL)
        suited = self.plausible(back)
        suited = suited if len(suited) else np.arange(1, graph.entities)
        size = int(np.clip(SCORES_IN_POOLS / graph.entities, *POOL_SIZES))
        return np.sort(self.likeliest(directed, suited, size))

    def _entity_columns(self, directed: int) -> Array:
        """(entities, `ENTITY_COLUMNS`)"""
        graph, questions = self.graph, self.graph.adjacency
        answers = self.answer_counts(directed)
        shares = self.among_subjects(answers > 0) / (graph.distinct_subjects + 1)
        shares[directed] = 0
        others = self._relation_counts - (answers > 0)
        totals = np.bincount(questions.entities, shares[questions.directed], graph.entities)
        columns = {
            "log_answers": np.log1p(answers),
            "type_score": _log_odds(self.highest(shares)),
            "mean_type_score": _log_odds(totals / others.clip(min=1)),
            "log_degree": np.log1p(graph.degrees),
            "log_reverse_answers": np.log1p(self.answer_counts(reverse(directed))),
            "log_other_relations": np.log1p(others),
            "has_answer": answers > 0,
            "inverse_degree": 1 / (graph.degrees + 0.5),
        }
        return np.stack([columns[name] for name in ENTITY_COLUMNS], 1, dtype=np.float32)


def _log_odds(shares: Array) -> Array:
    return np.log(shares + 1e-3) - np.log(1.01 - shares)
