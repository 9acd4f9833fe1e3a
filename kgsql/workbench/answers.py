"""The commands that ask the model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.review import ANSWERS_SHOWN, check_top
from kgsql.spark import Location, spark_places
from kgsql.store import stages
from kgsql.store.names import resolve_entity, resolve_relation

if TYPE_CHECKING:
    import polars as pl

    from kgsql.inference.answers import Answerer
    from kgsql.workbench import Workbench


def predict(
    bench: Workbench,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    *,
    queries: Any = None,
    top: int = ANSWERS_SHOWN,
    among: Any = None,
    **options: Any,
) -> pl.DataFrame:
    """The best answers that are not known facts. `?` stands for the head, relation or tail.

    `queries` is a file or a frame of such rows, read with the keywords of `load`.
    A unary relation is asked with no tail. `among` keeps to the answers of a type, or to those
    that a list or the lines of a file name.
    """
    import polars as pl

    check_top(top)
    if (queries is None) == (relation is None):
        raise KgsqlError("Ask one question, as HEAD RELATION ?, or give --queries FILE.")
    if relation == "?":
        if among is not None or {head, tail} & {"?", None}:
            raise KgsqlError("To ask for the relation, name a head and a tail, and no --among.")
        return _joining(bench, str(head), str(tail), top)
    allowed = None
    if among is not None:
        from kgsql.review.among import entities_among

        with bench.database.read() as store:
            allowed = entities_among(store, among)
    if queries is not None:
        return warm_answerer(bench).predict(
            _checked(_read(bench, queries, **options)), top, allowed
        )
    columns = {"head": head or "?", "relation": relation, "tail": tail}
    if columns["head"] != "?":
        columns["tail"] = tail or "?"
    asked = _checked(pl.DataFrame([columns], dict.fromkeys(columns, pl.String)))
    answerer = warm_answerer(bench)
    questions = answerer.questions(asked)
    if questions.is_empty():
        _refuse(bench, *asked.row(0))
    return answerer.answers(questions, top, allowed)


def score(
    bench: Workbench,
    triples: Any = None,
    *,
    engine: str = "duckdb",
    output: Location | None = None,
    **options: Any,
) -> pl.DataFrame:
    """One row for each triple of a file or a frame, in order. Keywords are those of `load`.

    The engine `spark` scores its `table` into the folder `output`, and counts each status.
    """
    table = options.pop("table", None) if engine == "spark" else None
    if not (places := spark_places(engine, table, output)):
        return warm_answerer(bench).score(_read(bench, triples, **options))
    from kgsql.sources.options import ReadOptions

    if triples is not None or ReadOptions(**options) != ReadOptions():
        raise KgsqlError(
            "Spark scores its --table as it is. Leave out the file and the options for reading it."
        )
    from kgsql.spark import inference as spark

    return spark.score(bench.database, *places)


def _joining(bench: Workbench, head: str, tail: str, top: int) -> pl.DataFrame:
    with bench.database.read() as store:
        ends = resolve_entity(store, head), resolve_entity(store, tail)
    answerer = warm_answerer(bench)
    from kgsql.inference.queries import joining_relations

    return joining_relations(answerer, *ends).head(top)


def _read(bench: Workbench, source: Any, **options: Any) -> pl.DataFrame:
    from kgsql.sources.rows import read_triples

    with bench.database.read() as store:
        store.refuse_open_transaction()  # A mistake in a file or a query would abort it.
        return read_triples(store, source, **options)


def _refuse(bench: Workbench, head: str, relation: str, tail: str | None) -> None:
    with bench.database.read() as store:
        relation = resolve_relation(store, relation)
        names = [resolve_entity(store, name) for name in (head, tail) if name not in ("?", None)]
    raise KgsqlError(
        f"The model knows no fact with {' or '.join([*names, relation])}, or the relation has "
        "another number of arguments. After loading a new relation, use `kgsql refresh`."
    )


def warm_answerer(bench: Workbench) -> Answerer:
    """The model stays in memory until the database changes."""
    version = bench.database.version()
    if not bench.warm_model or bench.warm_model[0] != version:
        with bench.database.read() as store:
            stages.require(store, "train")
        from kgsql.inference.answers import Answerer

        bench.warm_model = version, Answerer(bench.database)
    stages.warn_of("train", bench.warm_model[1].state)
    return bench.warm_model[1]


def _checked(queries: pl.DataFrame) -> pl.DataFrame:
    wrong = queries["head"].eq_missing("?") == queries["tail"].eq_missing("?")
    if wrong.any():
        first = wrong.arg_true()[0]
        place = f"Query {first + 1}" if len(queries) > 1 else "The query"
        shown = "  ".join(shorten(part) for part in queries.row(first) if part)
        raise KgsqlError(f"{place} needs one ?, in place of its head or its tail.\n    {shown}")
    return queries
