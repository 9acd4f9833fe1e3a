"""Loading and re-reading sources. The caller holds one transaction around each function."""

from __future__ import annotations

import dataclasses
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.sources import catalog, databases, own_exports, values
from kgsql.sources.advice import advise_on_staged
from kgsql.sources.catalog import Recorded
from kgsql.sources.source import Source
from kgsql.sources.staging import Staged, stage
from kgsql.store.database import Store, read_sql
from kgsql.store.facts import resolve_facts, resolve_labels

_FACT = "head, relation, tail, truth, split"
_COUNTS = ("read", "added", "known", "skipped", "removed")
_MANY_ROWS = 1_000_000


@dataclass(frozen=True)
class Change:
    """One row of the report. `read` is `added + known + skipped`."""

    source: str
    read: int
    added: int = 0
    skipped: int = 0
    removed: int = 0
    changes_facts: bool = False
    changes_labels: bool = False

    @property
    def known(self) -> int:
        return self.read - self.added - self.skipped


def load(store: Store, sources: Sequence[Source], name: str | None, replace: bool) -> pl.DataFrame:
    if name is not None and not name.strip():
        raise KgsqlError("--name needs a name.")
    sources = [table for source in sources for table in databases.tables_of(store, source)]
    sources = own_exports.left_out_of_list(store, sources)
    if name:
        sources = _named(sources, name)
    return _finish(store, [_load(store, s, named=bool(name), replace=replace) for s in sources])


def reread(store: Store, *, force: bool) -> pl.DataFrame:
    entries = [entry for entry in catalog.recorded_sources(store) if not entry.snapshot]
    return _finish(store, [_reread(store, entry, force) for entry in entries])


def _reread(store: Store, entry: Recorded, force: bool) -> Change:
    if entry.note:
        log.warning("%s", entry.note)
    source = own_exports.left_out_of_glob(store, entry.source)
    stamp = source.stamp()
    if stamp and stamp == entry.stamp:
        if entry.note:
            catalog.settle(store, entry)
        return Change(source.name, read=0)
    with _staged_again(store, source, entry.working_folder) as staged:
        if staged.reviewed:
            raise KgsqlError(
                f"{source.name} now reads kgsql's own results, which would confirm themselves. "
                "Change it, or use `kgsql sources drop`."
            )
        if not force:
            _refuse_a_large_loss(store, entry, staged)
        change = _apply(store, dataclasses.replace(entry, stamp=stamp), staged, replace=True)
        if change.changes_facts or change.changes_labels:
            advise_on_staged(store, source.name)
        return change


@contextmanager
def _staged_again(store: Store, source: Source, working_folder: str) -> Iterator[Staged]:
    with ExitStack() as stack:
        if source.kind in ("table", "duckdb") and working_folder != os.getcwd():
            # DuckDB looks for the files that a query or a view names in the process's folder.
            stack.enter_context(chdir(working_folder))
        try:
            staged = stack.enter_context(stage(store, source, with_advice=True))
        except KgsqlError as error:
            raise KgsqlError(
                f"{error}\nNothing was changed. To read {source.name} with other options, give "
                f"them to `kgsql load` with --replace --name {shlex.quote(source.name)}."
            ) from None
        yield staged


def _refuse_a_large_loss(store: Store, entry: Recorded, staged: Staged) -> None:
    """Rows are no measure: a broken join upstream gives as many, with other facts in them."""
    for what, had, lost in store.rows(read_sql("sources/losses").format(source_id=entry.source_id)):
        if 2 * lost > had and (lost > 1 or not staged.usable):  # One fact may simply change.
            raise KgsqlError(
                f"{entry.source.name} no longer holds {lost:,} of its {had:,} {what}, so nothing "
                "was changed. Check the source, or pass --force if the loss is meant."
            )


def _named(sources: Sequence[Source], name: str) -> list[Source]:
    if len(sources) == 1:
        return [dataclasses.replace(sources[0], name=name)]
    names = [f"{name}/{source.name.rpartition('/')[2]}" for source in sources]
    if len(set(names)) < len(names):
        raise KgsqlError(
            f"--name {name} would give two sources one name. Load them one at a time, "
            "or as one quoted glob."
        )
    return [dataclasses.replace(s, name=own) for s, own in zip(sources, names, strict=True)]


def _load(store: Store, source: Source, *, named: bool, replace: bool) -> Change:
    source = own_exports.left_out_of_glob(store, source)
    stamp = source.stamp()  # Taken first, so that a change during the load is seen later.
    with stage(store, source, with_advice=True) as staged:
        piped = source.kind in ("stdin", "frame")
        snapshot = staged.reviewed or piped
        if snapshot and not stamp:
            stamp = _digest_of_staged(store)
        entry = Recorded(0, source, snapshot, staged.reviewed, stamp)
        recorded = catalog.recorded_sources(store)
        earlier = catalog.find_earlier(entry, recorded, named=named, replace=replace)
        if piped and not staged.reviewed:
            reviewed = _passes_for_review(store, staged, None if replace else earlier)
            entry = dataclasses.replace(entry, reviewed=reviewed)
        if earlier:
            source_id, name = earlier.source_id, earlier.source.name
            # The same bytes under other options on spelling: the user is mending the reading.
            replace |= bool(stamp) and stamp == earlier.stamp and catalog.repeats(entry, earlier)
            # A cell has one value, so a table's new reading cannot be added to its last.
            replace |= source.options.reads_whole_table() and not snapshot
        else:
            source_id, name = catalog.new_source_id(store), catalog.free_name(source.name, recorded)
            if replace and name != source.name:
                log.warning(
                    f"Nothing was replaced: {source.name} came from elsewhere. "
                    f"To remove it, run `kgsql sources drop {shlex.quote(source.name)}`."
                )
        renamed = dataclasses.replace(source, name=name)
        entry = dataclasses.replace(entry, source_id=source_id, source=renamed)
        if entry.reviewed:
            log.info("%s counts as a review, and `refresh` leaves it as it is now.", name)
        if not staged.read:
            log.warning("%s holds no rows.", name)
        if earlier and not replace and snapshot:
            # It now holds several loads, so none of them may pass for a repeat of the whole.
            entry = dataclasses.replace(entry, stamp=None)
        elif earlier and not replace:
            entry = _keeping_lost_facts(store, entry)
        change = _apply(store, entry, staged, replace=replace)
        advise_on_staged(store, name)
        return change


def _passes_for_review(store: Store, staged: Staged, added_to: Recorded | None) -> bool:
    """A frame or a pipe does not say where it came from, so its rows must.

    Known facts count only beside a `suspicion`: a graph that is merely loaded again is no review.
    """
    if added_to and added_to.reviewed:
        return True
    results = store.value(
        read_sql("sources/staged_results").format(with_suspects=staged.has_suspicion)
    )
    if results and added_to:
        log.warning(
            f"{added_to.source.name} is no review, so these facts can still be suspect. "
            "If you have checked them, load them under another --name."
        )
    return bool(results) and not added_to


def _keeping_lost_facts(store: Store, entry: Recorded) -> Recorded:
    """A load only adds. What the source has lost is left for `refresh`, and for its check."""
    lost = store.value(
        f"SELECT count(*) FROM kgsql_store.assertions ANTI JOIN kgsql_new_facts USING ({_FACT}) "
        f"WHERE source_id = {entry.source_id}"
    )
    if lost:
        log.warning(
            f"{entry.source.name} no longer holds {lost:,} of its earlier facts. "
            "They stay until `kgsql refresh`, or a load with --replace."
        )
    return dataclasses.replace(entry, stamp=None if lost else entry.stamp)


def _digest_of_staged(store: Store) -> str:
    tables = ("kgsql_new_facts", "kgsql_new_labels", "kgsql_new_skipped", "kgsql_new_values")
    return " ".join(str(store.value(f"SELECT sum(hash(t)) FROM {table} AS t")) for table in tables)


def _apply(store: Store, entry: Recorded, staged: Staged, *, replace: bool) -> Change:
    """Make the source say what is staged, or add that to what it says."""
    source_id, name, skipped = entry.source_id, entry.source.name, staged.skipped.total()
    gained, stated_elsewhere, lost = _merge(
        store, source_id, "assertions", "kgsql_new_facts", _FACT, "true" if replace else "false"
    )
    values_gained, values_lost, rows_changed = values.merge(store, source_id, replace=replace)
    gained, lost = gained + values_gained, lost + values_lost
    outdated = "true" if replace else "name IN (SELECT name FROM kgsql_new_labels)"
    labels_gained, labels_elsewhere, labels_lost = _merge(
        store, source_id, "source_labels", "kgsql_new_labels", "name, label, labels_for", outdated
    )
    if replace or not entry.snapshot:
        store.run(f"DELETE FROM kgsql_store.skipped_rows WHERE source_id = {source_id}")
    store.run(
        f"INSERT INTO kgsql_store.skipped_rows SELECT {source_id}, * FROM kgsql_new_skipped "
        "EXCEPT ALL FROM kgsql_store.skipped_rows"
    )
    catalog.record(store, entry, staged.read, skipped)
    if skipped:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in staged.skipped.items())
        log.warning(f"{name}: skipped {reasons}. See `SELECT * FROM kgsql.skipped_rows`.")
    changes = {
        "changes_facts": bool(gained or lost or rows_changed),
        "changes_labels": bool(labels_gained or labels_lost),
    }
    if entry.source.options.only_labels():
        gained, stated_elsewhere, lost = labels_gained, labels_elsewhere, labels_lost
    return Change(name, staged.read, gained - stated_elsewhere, skipped, lost, **changes)


def _merge(
    store: Store, source_id: int, table: str, new: str, columns: str, may_go: str
) -> tuple[int, int, int]:
    """Returns the rows that the source gained, those of them that others had, and the lost."""
    table = f"kgsql_store.{table}"
    own = f"(FROM {table} WHERE source_id = {source_id})"
    others = f"(FROM {table} WHERE source_id <> {source_id})"
    fresh = f"SELECT DISTINCT {columns} FROM {new} ANTI JOIN {own} USING ({columns})"
    same = " AND ".join(f"n.{column} = o.{column}" for column in columns.split(", "))
    lost = store.value(
        f"DELETE FROM {table} AS o WHERE source_id = {source_id} AND {may_go} "
        f"AND NOT EXISTS (FROM {new} AS n WHERE {same})"
    )
    elsewhere = store.value(f"SELECT count(*) FROM ({fresh} SEMI JOIN {others} USING ({columns}))")
    gained = store.value(f"INSERT INTO {table} SELECT {source_id}, * FROM ({fresh})")
    return gained, elsewhere, lost


def _finish(store: Store, changes: list[Change]) -> pl.DataFrame:
    if any(change.changes_facts for change in changes):
        if sum(change.read for change in changes) > _MANY_ROWS:
            log.info("Sorting the facts")
        resolve_facts(store)
    if any(change.changes_labels for change in changes):
        resolve_labels(store)
    schema = {"source": pl.String} | dict.fromkeys(_COUNTS, pl.Int64)
    return pl.DataFrame({name: [getattr(c, name) for c in changes] for name in schema}, schema)
