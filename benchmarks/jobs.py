"""Every command and function as a job to time, and the process that times one through Python.

The release imports this file too, so it uses nothing of kgsql but `Workbench`.
"""

import json
import logging
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import methodcaller
from pathlib import Path

import duckdb

from kgsql import Workbench
from kgsql.store.database import quote_text

PATIENCE = 10  # Seconds, after which a job is not repeated.
EMPTY, TRAINED = "", "infer"


@dataclass(frozen=True)
class Job:
    name: str
    arguments: tuple = ()  # Of the command line.
    call: Callable[[Workbench], object] | None = None
    query: str = ""  # For a plain DuckDB connection.
    after: str = TRAINED  # It starts from a copy of the database that this job left.
    writes: bool = False
    new: bool = False  # The release lacks it.


@dataclass(frozen=True)
class Inputs:
    """`folder` has `triples.tsv` and `queries.tsv`, from the graph's test facts."""

    folder: Path
    graph: Path
    table: Path | None
    column: str

    @property
    def fact(self) -> list[str]:
        return (self.folder / "triples.tsv").read_text("utf-8").split("\n")[0].split("\t")

    def jobs(self) -> list[Job]:
        return [*self._stages(), *self._reading(), *self._changes(), *self._tables(), *self._sql()]

    def _stages(self) -> Iterator[Job]:
        graph = self.graph
        yield Job("demo", ("demo",), lambda b: b.demo(), after=EMPTY, writes=True)
        yield Job("run", ("run", graph), lambda b: b.run(graph), after=EMPTY, writes=True)
        yield Job("load", ("load", graph), lambda b: b.load(graph), after=EMPTY, writes=True)
        for before, stage in pairwise(("load", "mine", "ground", "train", "infer")):
            yield Job(stage, (stage,), methodcaller(stage), after=before, writes=True)
        yield Job("evaluate", ("evaluate",), lambda b: b.evaluate(), writes=True)

    def _reading(self) -> Iterator[Job]:
        head, relation, tail = self.fact
        triples, queries, exported, page = (
            self.folder / name for name in ("triples.tsv", "queries.tsv", "out.parquet", "out.html")
        )
        count = "SELECT count(*) FROM triples"
        rule = f"answer(Y) :- {json.dumps(relation)}({json.dumps(head)}, Y)."
        asking = f"SELECT probability({', '.join(map(quote_text, self.fact))})"
        yield Job("--help", ("--help",))
        yield Job("status", ("status",), lambda b: b.status())
        yield Job("sources list", ("sources", "list"), lambda b: b.sources_list())
        yield Job("rules list", ("rules", "list"), lambda b: b.rules(top=40))
        yield Job("rules show", ("rules", "show", 1), lambda b: b.show_rule(1))
        yield Job("rules export", ("rules", "export"), lambda b: b.export_rules())
        yield Job("ground --show-sql", ("ground", "--show-sql"), lambda b: b.ground_sql())
        for name, asked, new in (
            ("predict", (head, relation, "?"), False),
            ("predict HEAD ? TAIL", (head, "?", tail), True),
        ):
            yield Job(name, ("predict", *asked), methodcaller("predict", *asked), new=new)
        yield Job(
            "predict --queries",
            ("predict", "--queries", queries),
            lambda b: b.predict(queries=queries),
        )
        yield Job("score", ("score", triples), lambda b: b.score(triples))
        yield Job("explain", ("explain", *self.fact), lambda b: b.explain(head, relation, tail))
        yield Job("query", ("query", rule), lambda b: b.query(rule), new=True)
        yield Job("sql", ("sql", count), lambda b: b.sql(count))
        yield Job("sql probability()", ("sql", asking), lambda b: b.sql(asking), new=True)
        yield Job(
            "export",
            ("export", "inferred_facts", exported, "--replace"),
            lambda b: b.export("inferred_facts", exported, replace=True),
        )
        yield Job("report", ("report", page), lambda b: b.report(page))

    def _changes(self) -> Iterator[Job]:
        fact = self.fact
        rule = f"related(X, Y) :- {json.dumps(fact[1])}(Y, X)."
        more = (self.folder / "triples.tsv", "--name", "more")
        change = partial(Job, writes=True)
        yield change("duplicates", ("duplicates",), lambda b: b.duplicates(), new=True)
        for name, after in (("accept", TRAINED), ("reject", TRAINED), ("undo", "accept")):
            yield change(name, (name, *fact), methodcaller(name, *fact), after=after, new=True)
        yield change("rules add", ("rules", "add", rule), lambda b: b.add_rules(rule))
        yield change("rules drop", ("rules", "drop", 1), lambda b: b.drop_rules(1))
        yield change("split", ("split", "--test", 0.1), lambda b: b.split(0.1))
        yield change("load more", ("load", *more), lambda b: b.load(more[0], name="more"))
        yield change("refresh", ("refresh",), lambda b: b.refresh(), after="load more")
        yield change(
            "sources drop",
            ("sources", "drop", "more"),
            lambda b: b.sources_drop("more"),
            after="load more",
        )

    def _tables(self) -> Iterator[Job]:
        table, column = self.table, self.column
        if table:
            on_table = partial(Job, after=EMPTY, writes=True, new=True)
            filling = ("fill", table, "--column", column)
            yield on_table("fill", filling, lambda b: b.fill(table, column=column))
            yield on_table("check", ("check", table), lambda b: b.check(table))

    def _sql(self) -> Iterator[Job]:
        head, relation, tail = map(quote_text, self.fact)
        tested = "(FROM kgsql.triples WHERE split = 'test' ORDER BY ALL LIMIT 1000)"
        for function in ("probability(head, relation, tail)", "best_answer(head, relation)"):
            name = function.split("(")[0]
            yield Job(f"{name}()", query=f"SELECT {function} FROM {tested}", new=True)
        for macro, arguments in (
            ("answers", f"{head}, {relation}"),
            ("reasons", f"{head}, {relation}, {tail}"),
            ("similar_entities", head),
        ):
            yield Job(f"{macro}()", query=f"FROM kgsql.{macro}({arguments})")


def view_job(view: str) -> Job:
    return Job(f"FROM {view}", query=f"FROM kgsql.{view} LIMIT 1000")


def start_from(state: Path, database: Path) -> None:
    database.unlink(missing_ok=True)
    if state.exists():
        shutil.copy(state, database)


def warm_seconds(job: Job, state: Path, repeats: int) -> float:
    """The median of the calls after the first, which pays for imports. A long job has only that."""
    database, times = state.with_name("kg.duckdb"), []
    while len(times) <= repeats and sum(times) < PATIENCE:
        if job.writes or not times:
            start_from(state, database)
            connection = duckdb.connect(database, read_only=True) if job.query else None
            bench = Workbench(connection or database)
        started = time.perf_counter()
        _ = connection.sql(job.query).to_arrow_table() if connection else job.call(bench)
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:] or times)


if __name__ == "__main__":
    name, state, repeats, folder, graph, table, column = sys.argv[1:]
    logging.disable(logging.WARNING)
    inputs = Inputs(Path(folder), Path(graph), Path(table) if table else None, column)
    job = {job.name: job for job in inputs.jobs()}.get(name) or view_job(name.split()[1])
    Path(folder, "seconds").write_text(str(warm_seconds(job, Path(state), int(repeats))))
