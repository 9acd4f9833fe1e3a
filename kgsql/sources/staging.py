"""Checking a source's rows, and turning them into ids in scratch tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.logic.tree import MAX_NAME_LENGTH
from kgsql.progress import log
from kgsql.sources import values
from kgsql.sources.advice import advise
from kgsql.sources.cells import scratch_table
from kgsql.sources.labels import labels_for
from kgsql.sources.meaning import NO, YES, listed
from kgsql.sources.options import ReadOptions
from kgsql.sources.rows import Rows, readers
from kgsql.sources.source import Source
from kgsql.store.database import Store, quote_text, read_sql
from kgsql.store.ids import intern_entities, intern_relations

_LARGE_FILE_BYTES = 20_000_000
# For each relation and arity in the files read so far. `flawed` is the first line with a flaw.
_TALLY = "(name VARCHAR, arity TINYINT, read BIGINT, skipped BIGINT, flawed BIGINT)"
_TOO_LONG = f"name of over {MAX_NAME_LENGTH:,} characters"
_FLAWS = {
    "truth": (
        "the truth is not a number from 0 to 1",
        "Mend it, or pass --null TEXT if it stands for an empty cell, or --header if this row is "
        "a header.\nIf the column is no truth, pass --ignore-column {truth}.",
    ),
    "split": (
        "the split is not train, valid or test",
        "Mend it, or put every row in one split with --split.",
    ),
}


@dataclass
class Staged:
    """What is in kgsql_new_facts, kgsql_new_labels, kgsql_new_skipped and `values.STAGED`."""

    read: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    reviewed: bool = False
    has_suspicion: bool = False  # A column is named as in `kgsql.suspect_facts`.

    @property
    def usable(self) -> int:
        return self.read - self.skipped.total()


@contextmanager
def stage(store: Store, source: Source, *, with_advice: bool) -> Iterator[Staged]:
    if sum(path.stat().st_size for path, _ in source.files()) > _LARGE_FILE_BYTES:
        log.info("Reading %s", source.name)

    def like(table: str) -> str:
        return f"AS SELECT * EXCLUDE (source_id) FROM kgsql_store.{table} LIMIT 0"

    with (
        scratch_table(store, "kgsql_new_facts", like("assertions")),
        scratch_table(store, "kgsql_new_labels", like("source_labels")),
        scratch_table(store, "kgsql_new_skipped", like("skipped_rows")),
        scratch_table(store, "kgsql_tally", _TALLY),
        values.scratch_tables(store),
    ):
        staged = Staged(reviewed=source.options.reviewed)
        for reader in readers(store, source):
            with reader as rows:
                staged.reviewed |= rows.cells.reviewed
                staged.has_suspicion |= "suspicion" in rows.unused
                _stage_facts(store, rows)
                if with_advice:
                    advise(store, rows)
                if rows.has_values:
                    read = (
                        values.stage_attributes if source.options.attributes else values.stage_table
                    )
                    staged.read += read(store, rows.cells, rows.place, source)
                if rows.labels_sql:
                    _stage_labels(store, rows, staged, source.options)
                if rows.cells.rejects_sql:
                    staged.read += _skip(store, rows, rows.cells.rejects_sql)
        staged.read += store.value("SELECT coalesce(sum(read), 0) FROM kgsql_tally")
        staged.skipped.update(
            dict(store.rows("SELECT reason, count(*) FROM kgsql_new_skipped GROUP BY 1 ORDER BY 1"))
        )
        yield staged


def _checked(store: Store, rows: Rows, *, odd_names: bool) -> str:
    """The rows with a numeric truth, a `reason` to skip each and a `flaw` that stops the load."""
    # kgsql's own views give a unary fact as a row without a tail.
    unary = store.rows("SELECT name FROM kgsql_store.relations WHERE arity = 1")
    may_lack_tail = (
        f"relation IN ({', '.join(quote_text(n) for (n,) in unary)})" if unary else False
    )
    return read_sql("sources/checked_rows").format(
        rows=rows.sql,
        may_lack_tail=rows.unary or may_lack_tail,
        odd_names=odd_names,
        longest=MAX_NAME_LENGTH,
        too_long=quote_text(_TOO_LONG),
        yes=listed(YES),
        no=listed((*NO, "-1", "-1.0")),  # Benchmarks of triple classification write 1 and -1.
        no_truth=quote_text("no decision" if rows.decided else "empty truth"),
    )


def _usable_facts(store: Store, rows: Rows, *, odd_names: bool) -> str:
    """Count the rows, stop at the first flaw and set the skipped ones aside. Returns the rest."""
    checked = _checked(store, rows, odd_names=odd_names)
    store.run(
        "INSERT INTO kgsql_tally SELECT relation, arity, count(*), count(reason), "
        f"min(if(flaw IS NULL, NULL, line)) FROM {checked} GROUP BY 1, 2"
    )
    ((skipped, flawed),) = store.rows("SELECT sum(skipped), min(flawed) FROM kgsql_tally")
    if flawed is not None:
        flaw, *parts = store.rows(
            f"SELECT flaw, head, relation, tail, CASE flaw WHEN 'split' THEN split "
            f"WHEN 'truth' THEN given_truth END FROM {checked} "
            f"WHERE line = {flawed} AND flaw IS NOT NULL"
        )[0]
        cause, remedy = _FLAWS[flaw]
        remedy = remedy.format(truth=rows.truth_column)
        shown = "  ".join(shorten(part) for part in parts if part)
        raise KgsqlError(f"{rows.at(flawed)}: {cause}.\n    {shown}\n{remedy}")
    if not skipped:
        return checked  # Without a filter, each later pass reads only the columns that it needs.
    cut = ", ".join(
        f"{part}[:{MAX_NAME_LENGTH}] AS {part}" for part in ("head", "relation", "tail")
    )
    _skip(store, rows, f"SELECT line, reason, {cut} FROM {checked}")
    return f"(FROM {checked} WHERE reason IS NULL)"


def _stage_facts(store: Store, rows: Rows) -> None:
    names = "SELECT head AS name FROM ({0}) UNION ALL SELECT tail FROM ({0})".format
    # Where no distinct name is empty or long, the rows' names need no checks of their own.
    with scratch_table(store, "kgsql_names", f"AS SELECT DISTINCT * FROM ({names(rows.sql)})"):
        odd = f"FROM kgsql_names WHERE name IS NULL OR strlen(name) > {MAX_NAME_LENGTH} LIMIT 1"
        facts = _usable_facts(store, rows, odd_names=bool(store.rows(odd)))
        skips = store.value("SELECT sum(skipped) FROM kgsql_tally")
        intern_entities(store, names(f"FROM {facts}") if skips else "FROM kgsql_names")
    try:
        intern_relations(store, "SELECT name, arity FROM kgsql_tally WHERE read > skipped")
    except KgsqlError as error:
        raise KgsqlError(f"{rows.place}: {error}") from None
    store.run(read_sql("sources/stage_facts").format(facts=facts))
    if rows.keys_sql:
        store.run(
            "UPDATE kgsql_store.entities SET type = given.type, key = given.key "
            f"FROM ({rows.keys_sql}) AS given "
            "WHERE entities.name = given.name AND entities.type IS NULL"
        )
    for column in rows.typed:
        store.run(
            f"UPDATE kgsql_store.entities SET type = {quote_text(column.type)}, key = given.key "
            f"FROM (SELECT DISTINCT {column.name_sql} AS name, {column.key_sql} AS key "
            f"FROM ({rows.cells.sql})) AS given "
            "WHERE entities.name = given.name AND entities.type IS NULL"
        )


def _stage_labels(store: Store, rows: Rows, staged: Staged, options: ReadOptions) -> None:
    """Labels count as rows only in a source that has no facts."""
    labels = f"({rows.labels_sql})"
    too_long = f"greatest(length(name), length(label)) > {MAX_NAME_LENGTH}"
    kind = f"{quote_text(labels_for(store, rows, options))} AS labels_for"
    store.run(
        "INSERT INTO kgsql_new_labels SELECT name, arg_min(label, line), labels_for "
        f"FROM (SELECT *, {kind} FROM {labels}) "
        "ANTI JOIN kgsql_new_labels USING (name, labels_for) "
        f"WHERE name IS NOT NULL AND label <> '' AND NOT {too_long} GROUP BY name, labels_for"
    )
    if options.only_labels():
        staged.read += store.value(f"SELECT count(*) FROM {labels}")
        _skip(
            store,
            rows,
            f"SELECT line, name[:{MAX_NAME_LENGTH}] AS head, label[:{MAX_NAME_LENGTH}] AS tail, "
            "CASE WHEN name IS NULL THEN 'empty name' WHEN label IS NULL THEN 'empty label' "
            f"WHEN {too_long} THEN {quote_text(_TOO_LONG)} END AS reason FROM {labels}",
        )


def _skip(store: Store, rows: Rows, select: str) -> int:
    """Keep those of the selected rows that have a `reason`. Returns their number."""
    count: int = store.value(
        f"INSERT INTO kgsql_new_skipped BY NAME SELECT {quote_text(rows.place)} AS file, * "
        f"FROM ({select}) WHERE reason IS NOT NULL ORDER BY line"
    )
    return count
