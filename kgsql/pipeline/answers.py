"""Questions and triples by name, answered by a model that stays in memory between calls."""

from typing import Any

import polars as pl

from kgsql.inference.constraints import has_constraints, oppose
from kgsql.pipeline.scoring import read_scorer, scores_of, unopposed_scores
from kgsql.progress import log
from kgsql.store import stages
from kgsql.store.database import Database, Store
from kgsql.store.graph import TRIPLE, Graph

ASKED = "?"
_TABLES = {"head": "entities", "relation": "relations", "tail": "entities"}
_ANSWERS = pl.Schema(dict.fromkeys((*TRIPLE, "entity", "step"), pl.Int32) | {"score": pl.Float64})


class Answerer:
    def __init__(self, database: Database, store: Store) -> None:
        self.database, self.settings = database, stages.load_settings(store)
        self.scorer = read_scorer(store, self.settings, database.resources.threads)
        self.stale = stages.states(store)["train"] == "stale"
        self.constrained = has_constraints(store)
        numbering = self.scorer.graph.numbering
        self.false_facts = Graph(numbering, numbering.select(store, "FROM kgsql_store.known_false"))
        self.names = {
            table: store.frame(f"SELECT id, name, label FROM kgsql_store.named_{table}")
            for table in ("entities", "relations")
        }
        self.labelled = any(names["label"].count() for names in self.names.values())
        self._spellings = {table: _spellings(names) for table, names in self.names.items()}

    def ids(self, triples: pl.DataFrame) -> pl.DataFrame:
        """Null for a name that the graph lacks. A label stands for its name, if it has only one."""
        ids: dict[str, Any] = {}
        for column, table in _TABLES.items():
            spellings = self._spellings[table]
            nearest = spellings["text"].search_sorted(triples[column].fill_null(""))
            found = spellings[nearest.clip(upper_bound=len(spellings) - 1)]
            ids[column] = pl.when(found["text"] == triples[column]).then(found["id"])
        ids["tail"] = pl.when(triples["tail"].is_null()).then(0).otherwise(ids["tail"])
        return pl.select(**ids).cast(pl.Int32)

    def score(self, triples: pl.DataFrame) -> pl.DataFrame:
        ids = self.ids(triples)
        with self.database.read() as store:
            scores = scores_of(store, self.scorer, ids)
            with store.using(kgsql_asked=scores.select(TRIPLE)):
                stated = store.frame(
                    "SELECT head, relation, tail, round(truth::DOUBLE, 7) AS truth "
                    "FROM kgsql_store.facts "
                    "SEMI JOIN kgsql_asked USING (head, relation, tail) WHERE split = 'train'"
                )
        truth, probability = pl.col("truth"), pl.col("probability")
        status = (
            pl.when(truth > 0).then(pl.lit("known"))
            .when(truth == 0).then(pl.lit("false"))
            .when(probability >= self.settings.min_probability).then(pl.lit("inferred"))
            .when(probability.is_not_null()).then(pl.lit("unlikely"))
            .otherwise(pl.lit("unknown_name"))
        )  # fmt: skip
        scores = scores.join(stated, TRIPLE, "left", maintain_order="left").select(
            pl.coalesce(truth, probability).alias("probability"),
            "embedding_score",
            "rule_score",
            status=status,
        )
        _count_unknown(scores["status"] == "unknown_name", "triples", "no probability")
        return triples.hstack(scores).with_columns(self._labels(ids))

    def questions(self, queries: pl.DataFrame) -> pl.DataFrame:
        """`query`, `entity` and `step` of each row that the model can answer."""
        numbering = self.scorer.graph.numbering
        rows = numbering.to_rows(self.ids(queries).fill_null(2**31 - 1))
        backward = queries["head"] == ASKED
        questions = rows.with_row_index("query", 1).select(
            pl.col("query").cast(pl.Int64),
            entity=pl.when(backward).then("tail").otherwise("head"),
            step=(2 * pl.col("relation") + backward).cast(pl.Int32),
        )
        unary = pl.Series(numbering.unary[rows["relation"]])
        return questions.filter(
            pl.col("step") >= 0, pl.col("entity") >= 0, (pl.col("entity") == 0) == unary
        )

    def predict(self, queries: pl.DataFrame, top: int) -> pl.DataFrame:
        questions = self.questions(queries)
        answerable = pl.int_range(1, len(queries) + 1, eager=True).is_in(
            questions["query"].implode()
        )
        _count_unknown(~answerable, "queries", "no answers")
        return self.answers(questions, top)

    def answers(self, questions: pl.DataFrame, top: int) -> pl.DataFrame:
        answers = [_ANSWERS.to_frame(), *self.scorer.best_answers(questions, top, self.false_facts)]
        best = self.scorer.graph.numbering.to_ids(pl.concat(answers))
        scores = unopposed_scores(self.scorer, best)
        if self.constrained:
            with self.database.read() as store:
                scores = oppose(store, scores)
        best = best.join(scores, TRIPLE, maintain_order="left")
        rows = questions.join(best, ["entity", "step"], maintain_order="left_right")
        rank = pl.int_range(1, pl.len() + 1).over("query").alias("rank")
        named = rows.select("query", *self._texts(rows, "name", ""), rank, "score", "probability")
        return named.with_columns(self._labels(rows))

    def _labels(self, ids: pl.DataFrame) -> list[pl.Series]:
        return self._texts(ids, "label", "_label") if self.labelled else []

    def _texts(self, ids: pl.DataFrame, kind: str, suffix: str) -> list[pl.Series]:
        """The name or the label of each head, relation and tail."""
        return [
            ids.select(id=column)
            .join(self.names[table], "id", "left", maintain_order="left")[kind]
            .alias(column + suffix)
            for column, table in _TABLES.items()
        ]


def _spellings(names: pl.DataFrame) -> pl.DataFrame:
    labels = names.filter(pl.col("label").is_unique()).select("id", text="label")
    spellings = pl.concat([names.select("id", text="name"), labels]).drop_nulls()
    return spellings.unique("text", keep="first").sort("text")


def _count_unknown(unknown: pl.Series, rows: str, outcome: str) -> None:
    if unknown.any():
        log.warning(
            f"{unknown.sum():,} of the {len(unknown):,} {rows} have an unknown name, and so "
            f"{outcome}. The first is number {unknown.arg_true()[0] + 1:,}."
        )
