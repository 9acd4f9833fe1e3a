"""The Python twin of the command line. Each module holds one group of its commands."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import duckdb

from kgsql.store.database import Database
from kgsql.store.resources import Resources
from kgsql.workbench import (
    answers,
    cells,
    data,
    decisions,
    functions,
    queries,
    review,
    rulebase,
    stages,
)

if TYPE_CHECKING:
    from kgsql.inference.answers import Answerer


class Workbench:
    """One graph and its model. Each command is a method, and rows come back as polars frames.

    Keywords that are settings, as on the command line, are stored and hold until changed.
    """

    def __init__(
        self,
        db: str | os.PathLike[str] | duckdb.DuckDBPyConnection | None = None,
        *,
        threads: int | None = None,
        memory_limit: str | None = None,
        wait: float | None = None,
    ) -> None:
        """Work on a DuckDB file (by default `$KGSQL_DB`, or `kg.duckdb`) or an open connection.

        `wait` is the most seconds to wait for another process that holds the file, by default 3.
        """
        target = (os.environ.get("KGSQL_DB") or "kg.duckdb") if db is None else db
        self.database = Database(target, Resources(threads, memory_limit), wait)
        self.warm_model: tuple[object, Answerer] | None = None
        if isinstance(target, duckdb.DuckDBPyConnection):
            functions.offer_functions(self, target)

    load = data.load
    reread_sources = data.reread_sources
    sources_list = data.sources_list
    sources_drop = data.sources_drop
    split = data.split
    export = data.export

    fill = cells.fill
    check = cells.check

    mine = rulebase.mine
    ground = rulebase.ground
    fetch = rulebase.fetch
    ground_sql = rulebase.ground_sql
    add_rules = rulebase.add_rules
    rules = rulebase.rules
    show_rule = rulebase.show_rule
    drop_rules = rulebase.drop_rules
    export_rules = rulebase.export_rules

    run = stages.run
    refresh = stages.refresh
    train = stages.train
    infer = stages.infer
    evaluate = stages.evaluate
    status = stages.status

    predict = answers.predict
    score = answers.score
    query = queries.query
    query_sql = queries.query_sql
    duplicates = queries.duplicates

    sql = review.sql
    explain = review.explain
    accept = decisions.accept
    reject = decisions.reject
    undo = decisions.undo
    serve = review.serve
    report = review.report
    demo = review.demo
