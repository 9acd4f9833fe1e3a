"""Telling a model in memory of decisions, without reading it again."""

from kgsql.graph.graph import Graph
from kgsql.inference.answers import Answerer
from kgsql.store import stages
from kgsql.store.database import Store


def follow_decisions(answerer: Answerer, store: Store) -> None:
    """No decided fact is an answer any more, whether it was rejected or accepted."""
    vocabulary = answerer.scorer.graph.vocabulary
    settled = (
        "SELECT head, relation, tail FROM kgsql_store.facts "
        "WHERE split = 'train' AND (reviewed OR truth = 0)"
    )
    answerer.rejected = Graph(vocabulary, vocabulary.select(store, settled))
    answerer.state = stages.state_of_answers(store)
