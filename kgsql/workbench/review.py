"""The commands that read results."""

from __future__ import annotations

import importlib.util
import os
from pathlib import Path
from typing import TYPE_CHECKING

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.review import FACTS_IN_REPORT, REASONS_SHOWN, check_top
from kgsql.review.queries import run_query
from kgsql.store.stages import evaluation_key, require, warn_if_stale
from kgsql.workbench.answers import warm_answerer
from kgsql.workbench.functions import LACKS_A_FUNCTION, with_functions

if TYPE_CHECKING:
    import polars as pl

    from kgsql.review.steps import Explanation
    from kgsql.workbench import Workbench


def sql(bench: Workbench, query: str, write: bool = False) -> pl.DataFrame:
    """Run SQL with the schema `kgsql` on the search path. It only reads, unless `write`."""
    try:
        with bench.database.open(read_only=not write) as store:
            return run_query(store, query, write=write)
    except KgsqlError as error:
        if not LACKS_A_FUNCTION.search(str(error)):
            raise
    answerer = warm_answerer(bench)  # Only now, since loading the model takes seconds.
    with (
        bench.database.open(read_only=not write) as store,
        with_functions(answerer, store.connection) as functions,
    ):
        stops_early = "limit" in query.lower() and "order" not in query.lower()
        if not (write or stops_early):
            functions.rehearse(lambda: run_query(store, query, write=False))
        return run_query(store, query, write=write)


def explain(
    bench: Workbench, head: str, relation: str, tail: str | None = None, *, top: int = REASONS_SHOWN
) -> Explanation:
    """Why a triple is likely, or why not. Give names or labels; a unary fact has no tail."""
    from kgsql.review.explain import explain, needs_scoring, resolve_fact

    check_top(top)
    with bench.database.read() as store:
        fact = resolve_fact(store, head, relation, tail)
        require(store, "infer")
        if not needs_scoring(store, fact):
            warn_if_stale(store, "infer")
            return explain(store, fact, None, top)
    import polars as pl

    triple = pl.DataFrame([fact], dict.fromkeys(fact._fields, pl.String), orient="row")
    scored = warm_answerer(bench).account(triple)
    with bench.database.read() as store:
        return explain(store, fact, scored, top)


def report(
    bench: Workbench, path: str | os.PathLike[str] = "report.html", *, top: int = FACTS_IN_REPORT
) -> Path:
    """Write one self-contained HTML page, with `top` inferred and `top` suspect facts."""
    check_top(top)
    file = Path(path)
    if file.suffix.lower() not in (".html", ".htm"):
        raise KgsqlError(f"{file} is not an HTML file. Give the report a name that ends in .html.")
    if not importlib.util.find_spec("matplotlib"):
        raise KgsqlError("The report needs matplotlib. Run: pip install 'kgsql[report]'")
    from kgsql.review.report import render_report

    with bench.database.read() as store:
        require(store, "infer")
        held_out = store.value("SELECT count(*) FROM kgsql_store.facts WHERE split <> 'train'")
        unmeasured = held_out and store.meta("evaluated") != evaluation_key(store)
    if unmeasured:
        try:
            bench.evaluate()
        except KgsqlError as error:
            log.warning("The report's accuracy is not up to date. %s", error)
    with bench.database.read() as store:
        warn_if_stale(store, "infer")
        title = bench.database.path.name if bench.database.path else "Knowledge graph"
        page = render_report(store, title, top)
    try:
        file.write_text(page, "utf-8")
    except OSError as error:
        raise KgsqlError(f"Cannot write {file}: {error.strerror}. Choose another path.") from None
    log.info("Wrote %s. Open it in a browser.", file)
    return file


def serve(bench: Workbench, port: int | None = None, *, open_browser: bool = False) -> None:
    """Serve the review page on loopback until interrupted, and print its address."""
    if not all(map(importlib.util.find_spec, ("flask", "waitress"))):
        raise KgsqlError(
            "The review page needs Flask and Waitress. Run: pip install 'kgsql[serve]'"
        )
    if not bench.database.path:
        raise KgsqlError("The review page needs a file. Give Workbench a path, not a connection.")
    from kgsql.review.queues import queues_of
    from kgsql.review.server.app import serve

    with bench.database.read() as store:
        if not any(queue.name not in ("violations", "decided") for queue in queues_of(store)):
            require(store, "ground")
    serve(bench.database, port, open_browser)


def demo(bench: Workbench) -> pl.DataFrame:
    """Run everything on a generated graph from which a tenth of the facts is hidden.

    Returns each hidden fact, with its `probability` and best `rule` if it was inferred.
    """
    from kgsql.demo import SOURCE, check_empty_or_demo, generate, recovery

    known, hidden = generate()
    check_empty_or_demo(bench.database, known)
    log.info("Generated %s facts, and hid %s more.", f"{known.height:,}", f"{hidden.height:,}")
    bench.load(known, name=SOURCE, replace=True)
    bench.run()
    with bench.database.read() as store:
        return recovery(store, hidden)
