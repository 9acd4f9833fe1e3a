"""The commands that fill a table's empty cells and find its wrong ones."""

from __future__ import annotations

import dataclasses
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.store import cell_runs, stages

if TYPE_CHECKING:
    import polars as pl

    from kgsql.cells.columns import Column
    from kgsql.sources.source import Source
    from kgsql.workbench import Workbench

_PIPED = ("stdin", "frame")
_BY_KEY = "try_cast(key AS DOUBLE), key"


def fill(
    bench: Workbench,
    source: Any = None,
    *,
    column: str | Sequence[str],
    output: str | os.PathLike[str] | None = None,
    min_probability: float = 0.0,
    replace: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """The likeliest value of each empty cell of the columns, with a probability and a reason.

    A `source` is loaded first, as a whole table, with the other keywords of `load`. `output` gets
    the whole table, with the cells filled whose probability is at least `min_probability`.
    """
    import polars as pl

    from kgsql.cells.columns import find_column, require_fillable

    names = [column] if isinstance(column, str) else list(column)
    if not names or not 0 <= min_probability <= 1:
        raise KgsqlError("Name a --column, and keep --min-probability from 0 to 1.")
    if output is not None:
        _require_free(output, replace, source)
    with _loaded(bench, source, options, names) as (given, table):
        with bench.database.read() as store:
            columns = list(dict.fromkeys(find_column(store, name, table) for name in names))
        for found in columns:
            require_fillable(found)
        written = None if output is None else _source_of(bench, columns, given)
        for found in columns:
            _fill(bench, found)
        if output is not None and written:
            _write(bench, written, columns, os.fspath(output), min_probability, replace)
    with bench.database.read() as store:
        sql = (
            'SELECT "table", key, "column", value, probability, reason FROM kgsql.filled_cells '
            'WHERE "table" IS NOT DISTINCT FROM $table AND "column" = $name '
            f"AND probability >= $least ORDER BY {_BY_KEY}"
        )
        return pl.concat(
            store.frame(sql, table=c.table, name=c.name, least=min_probability) for c in columns
        )


def check(bench: Workbench, source: Any = None, **options: Any) -> pl.DataFrame:
    """The cells that are likelier wrong than right, with a suggestion and a reason.

    A `source` is loaded first, as a whole table, with the keywords of `load`. Without one, every
    loaded table is checked.
    """
    with _loaded(bench, source, options, ()) as (_, table):
        checked = _check_tables(bench, None if table is None else [table])
    if not checked:
        raise KgsqlError("No table is loaded. Name one, as in `kgsql check customers.csv`.")
    with bench.database.read() as store:
        return store.frame(
            'SELECT "table", key, "column", value, suggestion, probability, reason '
            'FROM kgsql.suspect_cells WHERE list_contains($tables, "table") '
            f'ORDER BY round(probability, 3) DESC, "table", {_BY_KEY}, "column"',
            tables=checked,
        )


def renew(bench: Workbench, targets: Sequence[str] = ()) -> None:
    """Fill and check again whatever is stale, and fill the columns among the target relations.

    The results for what is no longer loaded go.
    """
    with bench.database.read() as store:
        fills, checks = cell_runs.stale(store, "fill"), cell_runs.stale(store, "check")
        fills += cell_runs.never_filled(store, targets)
    for table, name in fills:
        from kgsql.cells.columns import find_column

        try:
            with bench.database.read() as store:
                column = find_column(store, name or "", table)
            _fill(bench, column)
        except KgsqlError as error:
            log.warning("%s is not filled: %s", name, error)
            with bench.database.write() as store:
                cell_runs.forget(store, "fill", table, name)
    if tables := [table for table, _ in checks if table]:
        for table in set(tables) - set(_check_tables(bench, tables)):
            with bench.database.write() as store:
                cell_runs.forget(store, "check", table)


def _fill(bench: Workbench, column: Column) -> None:
    """The user's rules are grounded first, because certain ones add facts."""
    from kgsql.cells.fill import fill, has_user_rules

    with bench.database.read() as store:
        due = has_user_rules(store) and stages.states(store)["ground"] != "current"
    if due:
        bench.ground()
    fill(bench.database, column)


def _check_tables(bench: Workbench, wanted: Sequence[str] | None) -> list[str]:
    from kgsql.cells.check import check
    from kgsql.cells.columns import loaded_columns

    with bench.database.read() as store:
        columns = [c for c in loaded_columns(store) if wanted is None or c.table in wanted]
    columns.sort(key=lambda column: column.table or "")
    for _, own in itertools.groupby(columns, lambda column: column.table):
        check(bench.database, list(own))
    return sorted({column.table or "" for column in columns})


@contextmanager
def _loaded(
    bench: Workbench, given: Any, options: dict[str, Any], asked: Sequence[str]
) -> Iterator[tuple[Source | None, str | None]]:
    """Load the source, if there is one. Yields it and its table's name, if it is one table."""
    from kgsql.sources import catalog, loading
    from kgsql.sources.options import ReadOptions
    from kgsql.sources.source import find_sources
    from kgsql.sources.whole import table_name

    how = ReadOptions(**options)
    if given is None and not (how.table or how.query or how.all_tables):
        if how != ReadOptions():
            raise KgsqlError("These options say how to read a table. Name its file, or a --table.")
        yield None, None
        return
    how = dataclasses.replace(how, whole=True, categories=() if how.all_tables else tuple(asked))
    with find_sources([] if given is None else [given], how, bench.database.path) as (
        source,
        *more,
    ):
        if more:
            raise KgsqlError(f"{given} is a folder. Pass --all-tables, or name one of its files.")
        piped = source.kind in _PIPED
        with bench.database.write(create=True) as store:
            recorded = catalog.recorded_sources(store)
            source = _as_before(source, [entry.source for entry in recorded])
            loading.load(store, [source], source.name if piped else None, replace=piped)
        yield (None, None) if how.all_tables else (source, table_name(source))


def _as_before(source: Source, recorded: list[Source]) -> Source:
    """A table that is named again keeps the key and the kinds that it was loaded with."""
    now = source.options
    for earlier in recorded:
        then = earlier.options
        same = (earlier.location, then.table, then.query) == (source.location, now.table, now.query)
        if same and then.reads_whole_table() and not (earlier.kind in _PIPED or now.all_tables):
            options = dataclasses.replace(
                now,
                key=now.key or then.key,
                kinds=tuple(dict.fromkeys(reversed((*then.kinds, *now.kinds))))[::-1],
                ignore_columns=now.ignore_columns or then.ignore_columns,
                all_tables=then.all_tables,
            )
            return dataclasses.replace(source, options=options)
    return source


def _require_free(output: str | os.PathLike[str], replace: bool, source: Any) -> None:
    """Before the work, so that none is wasted."""
    path = os.path.expanduser(output)
    named = isinstance(source, str | os.PathLike) and os.path.exists(source)
    if os.path.exists(path) and named and os.path.samefile(path, source):
        raise KgsqlError(f"{output} is the source, which kgsql never changes. Name another file.")
    if os.path.exists(path) and not replace:
        raise KgsqlError(f"{output} exists. Pass --replace to replace it.")


def _source_of(bench: Workbench, columns: Sequence[Column], given: Source | None) -> Source:
    from kgsql.sources.catalog import recorded_sources

    if len({column.table for column in columns}) > 1 or not columns[0].table:
        raise KgsqlError("--output writes one table. For other results, export `filled_cells`.")
    if given:
        return given
    with bench.database.read() as store:
        (entry,) = (e for e in recorded_sources(store) if e.source_id == columns[0].source_id)
    if entry.snapshot or entry.source.stamp() != entry.stamp:
        raise KgsqlError(
            f"{entry.source.name} is not as it was loaded. Give it to `fill` as the source."
        )
    return entry.source


def _write(
    bench: Workbench,
    source: Source,
    columns: Sequence[Column],
    target: str,
    least: float,
    replace: bool,
) -> None:
    from pathlib import Path

    from kgsql.cells.output import filled_table
    from kgsql.export.writing import export_to_file
    from kgsql.sources import BASE_IRI, own_exports

    path = Path(target).expanduser()
    with bench.database.write(patient=True) as store:
        own_exports.refuse_source(store, path)
        with filled_table(store, source, columns, least) as table:
            written = export_to_file(store, table, target, None, replace, BASE_IRI)
        if target != "-":
            own_exports.record(store, path, holds_results=True)
            log.info(f"Wrote {written.rows:,} rows to {target}.")
