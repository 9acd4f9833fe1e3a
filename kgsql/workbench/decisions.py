"""The commands that decide on facts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.store.database import Store
from kgsql.store.decisions import reviewer_or_default

if TYPE_CHECKING:
    import polars as pl

    from kgsql.workbench import Workbench

_SHOWN = (
    "SELECT head, relation, tail, decision, probability, reviewer, "
    "date_trunc('second', decided_at) AS decided_at FROM kgsql.decisions "
    "WHERE {} ORDER BY batch, head, relation, tail"
)


def accept(bench: Workbench, *what: Any, by: str | None = None, **options: Any) -> pl.DataFrame:
    """Say that facts are true, and return the decisions. `by` is the reviewer.

    Give one fact by its names or labels, or a file or a frame of facts, or a `query`.
    For a cell, give its row's key and perhaps a value, and its column as `cell`.
    The other keywords say how to read the rows, as in `load`.
    """
    return _decide(bench, what, 1, by, options)


def reject(bench: Workbench, *what: Any, by: str | None = None, **options: Any) -> pl.DataFrame:
    """Say that facts are false, and return the decisions. The arguments are those of `accept`."""
    return _decide(bench, what, 0, by, options)


def undo(bench: Workbench, *what: Any, by: str | None = None, **options: Any) -> pl.DataFrame:
    """Take back all decisions on some facts, given as to `accept`, and return those decisions.

    With no facts, it takes back the reviewer's last command, key or load.
    """
    from kgsql.review import decisions

    reviewer = reviewer_or_default(by)
    with bench.database.write() as store:
        if what or options:
            with _in_hand(store, what, None, options):
                decisions.undo_in_hand(store, reviewer)
        elif batch := decisions.last_batch(store, reviewer):
            decisions.undo_batch(store, batch, reviewer)
        else:
            raise KgsqlError(
                f"{reviewer} has no decision to undo. Name a fact, or another reviewer with --by."
            )
        # The clock stands still in a transaction.
        undone = store.frame(_SHOWN.format("undone_at = make_timestamp(epoch_us(now()))"))
    if undone.is_empty():
        log.warning("No decision stands on that. The view `decisions` lists them all.")
    return undone


def _decide(
    bench: Workbench, what: tuple[Any, ...], truth: float, by: str | None, options: dict[str, Any]
) -> pl.DataFrame:
    from kgsql.review.decisions import decide

    reviewer = reviewer_or_default(by)
    with _keeping_the_model(bench) as store, _in_hand(store, what, truth, options) as size:
        if not size:
            log.warning("There are no rows, so nothing was decided.")
        return store.frame(_SHOWN.format(f"batch = {decide(store, reviewer)}" if size else "false"))


@contextmanager
def _keeping_the_model(bench: Workbench) -> Iterator[Store]:
    """A decision changes nothing that was learned, so a model in memory only has to hear of it."""
    warm = bench.warm_model
    warm = warm if warm and warm[0] == bench.database.version() else None
    with bench.database.write() as store:
        yield store
        if warm:
            from kgsql.inference.settled import follow_decisions

            bench.warm_model = None  # In case the commit fails.
            follow_decisions(warm[1], store)
    if warm:
        bench.warm_model = bench.database.version(), warm[1]


def _in_hand(
    store: Store, what: tuple[Any, ...], truth: float | None, options: dict[str, Any]
) -> AbstractContextManager[int]:
    """`truth` is None in an undo."""
    import polars as pl

    from kgsql.review.decided_rows import read_decided
    from kgsql.review.decisions import rows_in_hand

    from_database = options.get("query") or options.get("table")
    if "cell" in options:
        rows = _cell(store, what, truth, **options)
    elif len(what) in (2, 3) and not options:
        columns = dict.fromkeys(("head", "relation", "tail"), pl.String)
        rows = pl.DataFrame([(*what, None)[:3]], columns, orient="row")
        rows = rows.with_columns(truth=truth or 0)
    elif len(what) == 1 or (from_database and not what):
        rows = read_decided(store, list(what), truth, options)
    else:
        raise KgsqlError("Name one fact as HEAD RELATION TAIL, or give one FILE, or a --query.")
    return rows_in_hand(store, rows)


def _cell(
    store: Store, what: tuple[Any, ...], truth: float | None, cell: str, **others: Any
) -> pl.DataFrame:
    import polars as pl

    from kgsql.cells.columns import find_column
    from kgsql.review.cells import CELL, facts_of_cells

    if others or len(what) not in (1, 2):
        raise KgsqlError("Name one cell as --cell COLUMN KEY, and perhaps its VALUE.")
    column = find_column(store, cell)
    row = (column.table, str(what[0]), column.name, str(what[1]) if what[1:] else None)
    return facts_of_cells(store, pl.DataFrame([row], dict.fromkeys(CELL, str), orient="row"), truth)
