"""Filling one column: the classifier's beliefs, and then what the user's rules make of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from kgsql.cells.columns import Column, require_fillable
from kgsql.errors import KgsqlError
from kgsql.graph.vocabulary import TRIPLE
from kgsql.progress import log
from kgsql.rules.kinds import USER_RULE
from kgsql.store import cell_runs
from kgsql.store.database import Database, Store, quote_text
from kgsql.values.classifier import SUREST, Classifier, Task
from kgsql.values.knowledge import Array, Knowledge
from kgsql.values.reading import read_knowledge

LEAST_KEPT = 0.001  # A value that is less likely is stored only if it is its cell's best.
SURE = 0.9


@dataclass(frozen=True)
class Snapshot:
    knowledge: Knowledge
    ids: Array  # Of each entity.
    places: Array  # Of each id.

    @staticmethod
    def of(store: Store, column: Column) -> Snapshot:
        ids = store.frame("SELECT id FROM kgsql_store.entities ORDER BY name")["id"].to_numpy()
        places = np.zeros(ids.max() + 1, np.int32)
        places[ids] = np.arange(len(ids))
        facts = (
            "(FROM kgsql_store.known WHERE truth >= 0.5 "
            f"AND (relation <> {column.relation} OR head IN ({column.rows_sql()})))"
        )
        return Snapshot(read_knowledge(store, ids, "kgsql_store.entity_values", facts), ids, places)

    def select(self, store: Store, sql: str) -> pl.DataFrame:
        """A result whose columns are all ids of entities."""
        return pl.DataFrame({c.name: self.places[c.to_numpy()] for c in store.frame(sql)})


def has_user_rules(store: Store) -> bool:
    return bool(store.value(f"SELECT count(*) FROM kgsql_store.rules WHERE {USER_RULE}"))


def fill(database: Database, column: Column) -> None:
    require_fillable(column)
    with database.read() as store:
        read = cell_runs.fingerprint(store, "fill")
        snapshot = Snapshot.of(store, column)
        task = _task(store, snapshot, column)
        false = store.frame("FROM kgsql_store.known_false")
    known = len(snapshot.knowledge.pairs.get(column.relation, [()])[0])
    if not known:
        raise KgsqlError(f"{column} has no value to learn from. Fill in some of its cells first.")
    log.info(f"Learning {column} from {known:,} rows, for {len(task.asked):,} empty cells")
    threads = database.resources.threads
    with threadpool_limits(threads):
        classifier = Classifier(snapshot.knowledge, task, threads)
        beliefs = _without_rejected(
            _as_triples(classifier.beliefs(task.asked), snapshot, column), false
        )
        answers = _with_reasons(_obeying(database, beliefs, column), classifier, snapshot)
    with database.write(patient=True) as store:
        cell_runs.record(store, "fill", column.table, column.name, read)
        named = {"table_name": pl.lit(column.table, pl.String), "column_name": pl.lit(column.name)}
        store.insert("cell_answers", answers.with_columns(**named))
    _report(classifier.held_out, answers.filter(pl.col("reason").is_not_null())["probability"])


def _task(store: Store, snapshot: Snapshot, column: Column) -> Task:
    linked = (
        "SELECT DISTINCT id FROM kgsql_store.table_rows JOIN kgsql_store.entities ON id = entity "
        f"WHERE type = {quote_text(column.tail_type or '')} AND {column.kind == 'link'}"
    )
    held_out = (
        "SELECT head, tail FROM kgsql_store.facts "
        f"WHERE relation = {column.relation} AND split = 'valid' AND truth > 0"
    )
    return Task(
        column.relation,
        snapshot.select(store, column.empty_rows_sql())["entity"].sort().to_numpy(),
        snapshot.select(store, linked)["id"].to_numpy(),
        snapshot.select(store, held_out).sort(pl.all()),
    )


def _as_triples(beliefs: pl.DataFrame, snapshot: Snapshot, column: Column) -> pl.DataFrame:
    return beliefs.select(
        head=snapshot.ids[beliefs["subject"].to_numpy()],
        relation=pl.lit(column.relation, pl.Int32),
        tail=snapshot.ids[beliefs["answer"].to_numpy()],
        belief="belief",
    )


def _without_rejected(beliefs: pl.DataFrame, false: pl.DataFrame) -> pl.DataFrame:
    """A cell has one value, so what a rejected one loses goes to the others."""
    marked = beliefs.join(false.with_columns(false=True), TRIPLE, "left", maintain_order="left")
    rejected = pl.col("false").is_not_null()
    left = (1 - (pl.col("belief") * rejected).sum().over("head")).clip(lower_bound=1e-12)
    return (
        marked.with_columns((pl.col("belief") / left).clip(upper_bound=SUREST))
        .filter(~rejected)
        .drop("false")
    )


def _obeying(database: Database, beliefs: pl.DataFrame, column: Column) -> pl.DataFrame:
    """Without rules the joint step would change nothing, and its libraries are slow to import."""
    with database.read() as store:
        if len(beliefs) and has_user_rules(store):
            from kgsql.cells.obeying import obeying_rules

            return obeying_rules(store, beliefs, column.relation)
    nothing = pl.lit(None, pl.String)
    return beliefs.with_columns(probability="belief", reason=nothing, note=nothing)


def _with_reasons(
    answers: pl.DataFrame, classifier: Classifier, snapshot: Snapshot
) -> pl.DataFrame:
    answers = answers.sort(
        "head", "probability", "belief", descending=[False, True, True], maintain_order=True
    )
    first = pl.col("head").is_first_distinct()
    best = answers.filter(first)
    ends = (snapshot.places[best[end].to_numpy()] for end in ("head", "tail"))
    by_traits = classifier.reasons(*ends) + best["note"].fill_null("")
    best = best.with_columns(pl.col("reason").fill_null(by_traits))
    rest = answers.filter(~first, pl.max_horizontal("belief", "probability") >= LEAST_KEPT)
    return pl.concat([best, rest.with_columns(reason=pl.lit(None, pl.String))]).drop("note")


def _report(held_out: pl.DataFrame, probabilities: pl.Series) -> None:
    right, commonest = held_out.select(pl.col("right", "commonest").mean()).row(0)
    sure = held_out.filter(pl.col("probability") > SURE)["right"].to_numpy()
    precision = f", and {sure.mean():.1%} of those are right" if len(sure) else ""
    coverage = len(sure) / len(held_out)
    log.info(
        f"Held out from {len(held_out):,} filled cells: {right:.1%} right, where the commonest "
        f"value gets {commonest:.1%}.\n{coverage:.1%} of them pass {SURE}{precision}."
    )
    filled = probabilities.to_numpy()
    if len(filled):
        log.info(
            f"Filled {len(filled):,} cells: {(filled > SURE).sum():,} above {SURE}, "
            f"and {(filled < 0.5).sum():,} below 0.5."
        )
