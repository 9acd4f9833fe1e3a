"""The commands that bring data in and send results out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.sources import BASE_IRI
from kgsql.store import facts, locations
from kgsql.store.files import CreatedMeanwhile

if TYPE_CHECKING:
    import polars as pl

    from kgsql.store.database import Store
    from kgsql.workbench import Workbench

_SOURCES = (
    "SELECT * EXCLUDE (loaded_at), date_trunc('second', loaded_at) AS loaded_at FROM kgsql.sources"
)


def load(
    bench: Workbench,
    *sources: Any,
    name: str | None = None,
    replace: bool = False,
    ontology: bool | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Add the facts of files, folders of splits, globs, `-`, databases or frames.

    The other keywords are the options of `kgsql load`, such as `split`, `false`, `reviewed`,
    `relation`, `table`, `query` and `key`; `kgsql.sources.options.ReadOptions` lists them all.
    `ontology=False` keeps RDFS and OWL axioms as plain facts, from then on.
    Returns, for each source, the rows `read`, `added`, already `known` and `skipped`.
    """
    from kgsql.sources import loading
    from kgsql.sources.options import ReadOptions
    from kgsql.sources.source import find_sources

    given = [s for item in sources for s in (item if isinstance(item, list) else [item])]
    with find_sources(given, ReadOptions(**options), bench.database.path) as found:
        with suppress(CreatedMeanwhile), bench.database.write(create=True) as store:
            return _with_axioms(store, loading.load(store, found, name, replace), ontology)
        with bench.database.write(create=True, patient=True) as store:
            return _with_axioms(store, loading.load(store, found, name, replace), ontology)


def reread_sources(bench: Workbench, force: bool = False) -> pl.DataFrame:
    """Read again each source that is no snapshot, and add and remove facts to match.

    A source that has lost over half its facts stops it, unless `force`. Returns the same
    report as `load`, in which a file that has not changed has no rows read.
    """
    from kgsql.sources import loading

    with bench.database.write() as store:
        return _with_axioms(store, loading.reread(store, force=force))


def _with_axioms(store: Store, report: pl.DataFrame, use: bool | None = None) -> pl.DataFrame:
    from kgsql.rules.ontology.upkeep import follow_axioms

    follow_axioms(store, use)
    return report


def sources_list(bench: Workbench) -> pl.DataFrame:
    """What was loaded, and from where."""
    with bench.database.read() as store:
        return store.frame(_SOURCES)


def sources_drop(bench: Workbench, *names: str) -> pl.DataFrame:
    """Undo loads, and return what was dropped. A fact stays while another source states it."""
    from kgsql.sources import catalog

    with bench.database.write() as store:
        before = store.frame(_SOURCES)
        dropped = catalog.drop(store, names)
        facts.resolve_facts(store)
        facts.resolve_labels(store)
        return _with_axioms(store, before.filter(before["name"].is_in(dropped)))


def split(bench: Workbench, test: float, targets: Sequence[str] = ()) -> pl.DataFrame:
    """Hold out a share of the known facts, or of those in `targets`, as `test`. 0 undoes it.

    Returns the number of true facts in each split.
    """
    with bench.database.write() as store:
        facts.hold_out_test(store, test, [targets] if isinstance(targets, str) else targets)
        counts = store.frame(
            "SELECT split, count(*) AS facts FROM kgsql_store.facts WHERE truth > 0 "
            "GROUP BY split ORDER BY list_position(['train', 'valid', 'test'], split)"
        )
    if test and "test" not in counts["split"]:
        log.warning("No fact fell into the test split. Raise --test.")
    return counts


def export(
    bench: Workbench,
    what: str,
    target: str | os.PathLike[str],
    *,
    table: str | None = None,
    replace: bool = False,
    output_format: str | None = None,
    base_iri: str = BASE_IRI,
    for_review: bool = False,
) -> int:
    """Write a view or a query to a file, or to `table` at a PostgreSQL address.

    An existing target is replaced only if `replace`. `for_review` adds each fact and its reason in
    words, and an empty `decision` column. Returns the number of rows.
    """
    from kgsql.export.writing import export_to_file, export_to_postgres
    from kgsql.sources import own_exports
    from kgsql.sources.postgres import is_address

    target, database = os.fspath(target), bench.database
    path, how = Path(target).expanduser(), (output_format, replace, base_iri, for_review)
    with database.read() as store:
        store.refuse_open_transaction()  # A mistake in the query would abort it.
        if is_address(target) and for_review:
            raise KgsqlError("A sheet for review is a .xlsx, .csv or .tsv file. Name one.")
        if is_address(target):
            return export_to_postgres(store, what, target, table, replace)
        if table:
            raise KgsqlError("--table names a table in PostgreSQL. For a file, leave it out.")
        if target == "-":
            return export_to_file(store, what, target, *how).rows
        own = locations.database_file(store)
        if own and os.path.realpath(path) in (own, f"{own}.wal"):
            raise KgsqlError(f"{target} is the database itself. Name another file.")
        own_exports.refuse_source(store, path)
        watched = own_exports.in_a_glob(store, path)
    # An export only reads, unless `refresh` must be told to leave its file out.
    with database.write() if watched else database.read() as store:
        written = export_to_file(store, what, target, *how)
        if watched:
            own_exports.record(store, path, written.holds_results)
            return written.rows
    with suppress(KgsqlError), database.write(wait=0) as store:
        own_exports.record(store, path, written.holds_results)
    return written.rows
