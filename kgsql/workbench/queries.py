"""Questions of several premises, and the search for duplicates."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.review import DUPLICATES_SHOWN, check_top
from kgsql.store import lineage, stages
from kgsql.store.database import Store
from kgsql.workbench.answers import warm_answerer

if TYPE_CHECKING:
    import polars as pl

    from kgsql.workbench import Workbench


def query(
    bench: Workbench, rule: str, *, min_probability: float | None = None, top: int | None = None
) -> pl.DataFrame:
    """Each answer to a rule such as `answer(C) :- bornIn("Ann", X), locatedIn(X, C).`

    Returns a column for each variable of the head, the `probability` of the answer's best proof
    and its `premises`. It keeps the answers of at least `min_probability`, which is by default
    that of `inferred_facts`, or else the `top` ones, however unlikely.
    """
    from kgsql.compiler.joins import written_join_order
    from kgsql.compiler.queries import query_sql
    from kgsql.rules.queries import read_query

    if top is not None:
        check_top(top)
    if min_probability is not None and not 0 <= min_probability <= 1:
        raise KgsqlError(f"--min-probability is {min_probability}, but must be from 0 to 1.")
    with bench.database.read() as store:
        parsed, attributes = read_query(store, rule)
        if min_probability is None:
            min_probability = 0 if top else stages.load_settings(store).min_probability
        asked = {}
        if stages.has_model(store):
            from kgsql.inference.queries import facts_for

            asked["kgsql_asked"] = facts_for(store, parsed, attributes, warm_answerer(bench))
        else:
            _say_what_is_used(store)
        with store.using(**asked), written_join_order(store):
            answers = store.frame(query_sql(parsed, attributes, next(iter(asked), None)))
        kept = answers.filter(answers["probability"] >= min_probability).head(top or len(answers))
        if kept.is_empty() and len(answers):
            log.info("No answer is as likely as %s. --top N shows the best.", min_probability)
        return _with_labels(store, kept, parsed.columns)


def query_sql(bench: Workbench, rule: str) -> str:
    """The join that `query` runs, over the stored facts alone. Nothing is run."""
    from kgsql.compiler import queries
    from kgsql.rules.queries import read_query

    with bench.database.read() as store:
        sql = queries.query_sql(*read_query(store, rule))
    return f"-- `query` adds to `facts` what it asks the model for.\n{sql};\n"


def _say_what_is_used(store: Store) -> None:
    log.info(
        "There is no model yet, so only known and certain facts answer. `kgsql run` makes one."
    )
    if store.value("SELECT count(*) FROM kgsql_store.rules WHERE certain"):
        lineage.warn_unless_current(store, {"ground"})


def _with_labels(store: Store, answers: pl.DataFrame, columns: tuple[str, ...]) -> pl.DataFrame:
    labels = store.frame("SELECT name, label FROM kgsql_store.named_entities WHERE label NOTNULL")
    return answers.with_columns(
        answers[column].replace_strict(*labels, default=None).alias(f"{column}_label")
        for column in (columns if len(labels) else ())
    )


def duplicates(bench: Workbench, *, top: int = DUPLICATES_SHOWN) -> pl.DataFrame:
    """The pairs of entities that are likeliest to be one thing. It needs no training.

    To join a pair, `accept` its row. The view `possible_duplicates` keeps the first thousand.
    """
    from kgsql.pipeline.duplicates import find_duplicates

    check_top(top)
    find_duplicates(bench.database, top)
    with bench.database.read() as store:
        return store.frame(
            f"FROM kgsql.possible_duplicates ORDER BY score DESC, head, tail LIMIT {top:d}"
        )
