"""Questions and triples by name, answered by a model that stays in memory between calls."""

from typing import Any

import numpy as np
import polars as pl

from kgsql.features.block import Pairs
from kgsql.features.embedding import in_batches, rule_out
from kgsql.fitting.holdout import wanted_relations
from kgsql.graph.arrays import Array
from kgsql.graph.directions import direct
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import NO_TAIL, ROWS, TRIPLE
from kgsql.inference.stored import read_scorer, score_ids
from kgsql.progress import log, track
from kgsql.store import stages
from kgsql.store.database import Database, Store
from kgsql.store.names import prefixes_of

ASKED = "?"
_TABLES = {"head": "entities", "relation": "relations", "tail": "entities"}
_ANSWERS = pl.Schema(
    dict.fromkeys((*TRIPLE, "entity", "directed"), pl.Int32)
    | {"score": pl.Float64, "probability": pl.Float64}
)


class Answerer:
    def __init__(self, database: Database) -> None:
        self.database, self.scorer = database, read_scorer(database)
        with database.read() as store:
            self._read(store)

    def _read(self, store: Store) -> None:
        self.settings, self.state = stages.load_settings(store), stages.state_of_answers(store)
        vocabulary = self.scorer.graph.vocabulary
        self.targets = vocabulary.relations[wanted_relations(store, self.settings, vocabulary)]
        self.rejected = Graph(vocabulary, vocabulary.select(store, "FROM kgsql_store.known_false"))
        self.names = {
            table: store.frame(f"SELECT id, name, label FROM kgsql_store.named_{table}")
            for table in ("entities", "relations")
        }
        prefixes = prefixes_of(store)
        self.labelled = any(names["label"].count() for names in self.names.values())
        self._spellings = {
            table: _spellings(names, prefixes) for table, names in self.names.items()
        }

    def ids(self, triples: pl.DataFrame) -> pl.DataFrame:
        """Null for a name that the graph lacks. A label or a short name stands for its name."""
        ids: dict[str, Any] = {}
        for column, table in _TABLES.items():
            spellings = self._spellings[table]
            nearest = spellings["text"].search_sorted(triples[column].fill_null(""))
            found = spellings[nearest.clip(upper_bound=len(spellings) - 1)]
            ids[column] = pl.when(found["text"] == triples[column]).then(found["id"])
        ids["tail"] = pl.when(triples["tail"].is_null()).then(0).otherwise(ids["tail"])
        return pl.select(**ids).cast(pl.Int32)

    def score(self, triples: pl.DataFrame, quietly: bool = False) -> pl.DataFrame:
        ids = self.ids(triples)
        scores, _ = score_ids(self.scorer, ids)
        solved = self.scorer.graph.vocabulary.to_ids(self.scorer.solution.triples)
        with self.database.read() as store, store.using(kgsql_asked=scores.select(TRIPLE)):
            stated = store.frame(
                "SELECT head, relation, tail, round(truth::DOUBLE, 7) AS truth "
                "FROM kgsql_store.facts "
                "SEMI JOIN kgsql_asked USING (head, relation, tail) WHERE split = 'train'"
            )
        listed = solved.filter(pl.col("relation").is_in(self.targets)).select(*TRIPLE, listed=True)
        scores = scores.join(listed, TRIPLE, "left", maintain_order="left")
        likely = pl.col("probability") >= self.settings.min_probability
        truth, probability = pl.col("truth"), pl.col("probability")
        status = (
            pl.when(truth > 0).then(pl.lit("known"))
            .when(truth == 0).then(pl.lit("false"))
            .when(likely & pl.col("listed")).then(pl.lit("inferred"))
            .when(likely).then(pl.lit("likely"))
            .when(probability.is_not_null()).then(pl.lit("unlikely"))
            .otherwise(pl.lit("unknown_name"))
        )  # fmt: skip
        scores = scores.join(stated, TRIPLE, "left", maintain_order="left").select(
            pl.coalesce(truth, probability).alias("probability"),
            "embedding_score",
            "rule_score",
            status=status,
        )
        if not quietly:
            _count_unknown(scores["status"] == "unknown_name", "triples", "no probability")
        return triples.hstack(scores).with_columns(self._labels(ids))

    def account(self, triple: pl.DataFrame) -> dict[str, Any]:
        """All that is believed of one triple, with its `moves` as cause, rule and probability."""
        scores, moves = score_ids(self.scorer, self.ids(triple))
        told = moves.select("cause", "rule_id", "probability", facts=None).rows()
        return scores.row(0, named=True) | {"moves": told}

    def questions(self, queries: pl.DataFrame) -> pl.DataFrame:
        """`query`, `entity` and `directed` of each row that the model can answer."""
        vocabulary = self.scorer.graph.vocabulary
        rows = vocabulary.to_rows(self.ids(queries).fill_null(2**31 - 1))
        backward = queries["head"] == ASKED
        questions = rows.with_row_index("query", 1).select(
            pl.col("query").cast(pl.Int64),
            entity=pl.when(backward).then("tail_row").otherwise("head_row"),
            directed=direct(pl.col("relation_row"), backward).cast(pl.Int32),
        )
        unary = pl.Series(vocabulary.unary[rows["relation_row"]])
        entity = pl.col("entity")
        return questions.filter(pl.col("directed") >= 0, entity >= 0, (entity == NO_TAIL) == unary)

    def predict(
        self, queries: pl.DataFrame, top: int, among: pl.Series | None = None
    ) -> pl.DataFrame:
        questions = self.questions(queries)
        answerable = pl.int_range(1, len(queries) + 1, eager=True).is_in(
            questions["query"].implode()
        )
        _count_unknown(~answerable, "queries", "no answers")
        return self.answers(questions, top, among)

    def answers(
        self, questions: pl.DataFrame, top: int, among: pl.Series | None = None
    ) -> pl.DataFrame:
        """`among` are the ids of the only entities that may answer."""
        barred = None if among is None else ~np.isin(self.scorer.graph.vocabulary.entities, among)
        batches = [
            (directed, entities)
            for (directed,), group in questions.partition_by("directed", as_dict=True).items()
            for entities in in_batches(np.unique(group["entity"]), self.scorer.graph)
        ]
        answered = self.scorer.each(lambda batch: self._best(*batch, top, barred), batches)
        found = [next(answered) for _ in track(batches, "answering")]
        best = pl.concat([_ANSWERS.to_frame(), *found])
        rows = questions.join(best, ["entity", "directed"], maintain_order="left_right")
        rank = pl.int_range(1, pl.len() + 1).over("query").alias("rank")
        named = rows.select("query", *self.texts(rows, "name"), rank, "score", "probability")
        return named.with_columns(self._labels(rows))

    def _best(self, directed: int, entities: Array, top: int, barred: Array | None) -> pl.DataFrame:
        """`_ANSWERS`. None is known or rejected."""
        ranking = self.scorer.rank(directed, entities)
        scores = rule_out(ranking.joint, self.rejected, directed, entities)
        if barred is not None:
            scores[:, barred] = -np.inf
        best, answers = (x.numpy() for x in scores.topk(min(top, scores.shape[1])))
        possible = np.isfinite(best)
        pairs = Pairs(directed, entities[possible.nonzero()[0]], answers[possible])
        triples = pairs.triples().with_columns(
            entity=pairs.entities, directed=directed, score=best[possible]
        )
        others = self.scorer.score(triples.join(ranking.checked, ROWS, "anti")).triples
        scored = pl.concat([ranking.checked, others.select(ranking.checked.columns)])
        triples = triples.join(scored, ROWS, "left", maintain_order="left")
        return self.scorer.graph.vocabulary.to_ids(triples).cast(_ANSWERS)

    def _labels(self, ids: pl.DataFrame) -> list[pl.Series]:
        return self.texts(ids, "label", "_label") if self.labelled else []

    def texts(self, ids: pl.DataFrame, kind: str, suffix: str = "") -> list[pl.Series]:
        """The name or the label of each head, relation and tail."""
        return [
            ids.select(id=column)
            .join(self.names[table], "id", "left", maintain_order="left")[kind]
            .alias(column + suffix)
            for column, table in _TABLES.items()
        ]


def _spellings(names: pl.DataFrame, prefixes: dict[str, str]) -> pl.DataFrame:
    """Names come first, then labels, prefixed names and local names that only one name has."""
    name, iris = pl.col("name"), names.filter(pl.col("name").str.contains("://", literal=True))
    forms = [names.select("id", text="name"), names.select("id", text="label")]
    forms += [
        iris.filter(name.str.starts_with(start)).select(
            "id", text=f"{prefix}:" + name.str.strip_prefix(start)
        )
        for prefix, start in prefixes.items()
    ]
    forms.append(iris.select("id", text=name.str.extract(r"([^/#]+)$")))
    spellings = pl.concat(form.filter(pl.col("text").is_unique()) for form in forms).drop_nulls()
    return spellings.unique("text", keep="first").sort("text")


def _count_unknown(unknown: pl.Series, rows: str, outcome: str) -> None:
    if unknown.any():
        log.warning(
            f"{unknown.sum():,} of the {len(unknown):,} {rows} have an unknown name, and so "
            f"{outcome}. The first is number {unknown.arg_true()[0] + 1:,}."
        )
