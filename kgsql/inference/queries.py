"""Asking the stored model on behalf of a query, and of the SQL functions."""

from collections.abc import Callable, Collection
from functools import partial

import polars as pl
from torch import Tensor

from kgsql.features.embedding import all_scores
from kgsql.graph.arrays import Array
from kgsql.graph.vocabulary import TRIPLE
from kgsql.inference.answers import ASKED, Answerer
from kgsql.inference.proofs import ProofSearch
from kgsql.logic.tree import Constant, Query
from kgsql.store.database import Store


def facts_for(
    store: Store,
    query: Query,
    attributes: Collection[str],
    answerer: Answerer,
    score: Callable[[pl.DataFrame], pl.DataFrame] | None = None,
) -> pl.DataFrame:
    """By name, the triples outside `all_facts` that may prove an answer, with their probability.

    Another way to `score` triples also takes the place of the inferred facts.
    """
    scorer, names = answerer.scorer, answerer.names
    vocabulary, context = scorer.graph.vocabulary, scorer.beliefs.extractor.context

    def ids_of(table: str, wanted: list[str]) -> pl.Series:
        asked = pl.DataFrame({"name": wanted}, {"name": pl.String})
        found = asked.join(names[table], "name", "left", maintain_order="left")
        return found["id"].fill_null(2**31 - 1)

    constants = list({constant for each in query.alternatives for constant in each.rule.constants})
    relations = ids_of("relations", query.relations)
    entities = ids_of("entities", [constant.name for constant in constants])
    rows: dict[str | Constant, int] = {}
    rows |= zip(query.relations, vocabulary.relation_rows(relations).tolist(), strict=True)
    rows |= zip(constants, vocabulary.entity_rows(entities).tolist(), strict=True)
    rows |= dict.fromkeys(attributes, -1)
    facts = vocabulary.select(
        store,
        "FROM (SELECT head, relation, tail, probability FROM kgsql_store.all_facts "
        f"WHERE status = 'known' OR {score is None} "
        "UNION ALL SELECT *, 0 FROM kgsql_store.known_false) "
        f"WHERE relation IN ({', '.join(map(str, relations))})",
    )
    propose: Callable[[int, Array], Tensor] = partial(all_scores, context.embedding, scorer.graph)
    score = score or (lambda triples: scorer.score(triples).triples)
    search = ProofSearch(facts, scorer.graph.entities, rows, propose, score)
    for each in query.alternatives:
        search.search(each.rule)
    asked = vocabulary.to_ids(pl.concat([facts.clear(), *search.asked]))
    return pl.DataFrame([*answerer.texts(asked, "name"), asked["probability"]])


def probabilities(answerer: Answerer, triples: pl.DataFrame) -> pl.Series:
    return answerer.score(triples, quietly=True)["probability"]


def best_answers(answerer: Answerer, asked: pl.DataFrame) -> pl.Series:
    """For each `head` and `relation`, the first answer of `predict`, or null."""
    questions = answerer.questions(asked.with_columns(tail=pl.lit(ASKED)).select(TRIPLE))
    best = answerer.answers(questions, top=1)
    numbers = pl.DataFrame({"query": pl.int_range(1, len(asked) + 1, eager=True)})
    return numbers.join(best, "query", "left", maintain_order="left")["tail"]


def joining_relations(answerer: Answerer, head: str, tail: str) -> pl.DataFrame:
    """The relations that may join two entities and are not known to, as `predict` lists answers."""
    relations = answerer.names["relations"].select(
        head=pl.lit(head), relation="name", tail=pl.lit(tail)
    )
    scored = answerer.score(relations, quietly=True)
    scored = scored.filter(~pl.col("status").is_in(["known", "false", "unknown_name"]))
    return scored.sort("probability", "relation", descending=[True, False]).select(
        pl.lit(1, pl.Int64).alias("query"),
        *TRIPLE,
        pl.int_range(1, pl.len() + 1).alias("rank"),
        pl.col("probability").alias("score"),
        "probability",
        pl.col("^.*_label$"),
    )
