"""Staging whole tables and `--attributes`: facts, values, and which rows and columns there are."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from kgsql.errors import KgsqlError
from kgsql.logic.tree import MAX_NAME_LENGTH
from kgsql.progress import log
from kgsql.sources import keys, kinds
from kgsql.sources.cells import Cells, scratch_table
from kgsql.sources.columns import require_column
from kgsql.sources.source import Source
from kgsql.sources.whole import FACT_KINDS, Column, Table, describe, read_table
from kgsql.store.database import Store, quote_text
from kgsql.store.ids import intern_entities, intern_relations

# Each private table, and the scratch table in which a source's part of it is staged.
STAGED = {
    "source_values": "kgsql_new_values",
    "table_rows": "kgsql_new_keys",
    "table_columns": "kgsql_new_columns",
}
_ATTRIBUTE_HEADERS = (
    ("entity", "head", "subject", "id"),
    ("attribute", "relation", "predicate", "property"),
    ("value", "tail", "object", "literal"),
)


@contextmanager
def scratch_tables(store: Store) -> Iterator[None]:
    with ExitStack() as stack:
        for table, name in STAGED.items():
            like = f"AS SELECT * EXCLUDE (source_id) FROM kgsql_store.{table} LIMIT 0"
            stack.enter_context(scratch_table(store, name, like))
        yield


def stage_table(store: Store, cells: Cells, place: str, source: Source) -> int:
    """Returns the number of filled cells, and of rows that were skipped."""
    with read_table(store, cells, place, source) as table:
        if not store.value("SELECT count(*) FROM kgsql_new_columns"):  # Once for a glob.
            log.info("%s", describe(table))
        read = _skip(
            store, place, f"SELECT line, 'empty key' AS reason FROM {table.rows} WHERE key IS NULL"
        )
        if table.is_relation:
            return read + _stage_pairs(store, table)
        _intern(store, table.type, f"SELECT key FROM {table.rows}", place)
        ids = f"AS SELECT line, id FROM {table.rows} {_join_entities(table.type, 'key')}"
        with scratch_table(store, "kgsql_ids", ids):
            store.run("INSERT INTO kgsql_new_keys SELECT id FROM kgsql_ids")
            for position, column in enumerate(table.columns):
                read += _stage_column(store, table, column, position, place)
        _stage_labels(store, table)
        return read


def _join_entities(entity_type: str, key: str, alias: str = "e") -> str:
    name = f"{quote_text(entity_type + ':')} || {key}"
    return f"JOIN (SELECT id, name FROM kgsql_store.entities) AS {alias} ON {alias}.name = {name}"


def _intern(store: Store, entity_type: str, keys_sql: str, place: str) -> None:
    named = (
        f"SELECT DISTINCT {quote_text(entity_type + ':')} || key AS name, key "
        f"FROM ({keys_sql}) WHERE key IS NOT NULL"
    )
    if store.value(f"SELECT max(length(name)) > {MAX_NAME_LENGTH} FROM ({named})"):
        raise KgsqlError(
            f"{place} has a key of over {MAX_NAME_LENGTH:,} characters. Choose another --key."
        )
    intern_entities(store, named)
    store.run(
        f"UPDATE kgsql_store.entities SET type = {quote_text(entity_type)}, key = given.key "
        f"FROM ({named}) AS given WHERE entities.name = given.name AND entities.type IS NULL"
    )


def _relation_id(store: Store, name: str) -> int:
    intern_relations(store, f"SELECT {quote_text(name)} AS name, 2 AS arity")
    return int(store.value(f"SELECT id FROM kgsql_store.relations WHERE name = {quote_text(name)}"))


def _stage_column(store: Store, table: Table, column: Column, position: int, place: str) -> int:
    relation = None if column.kind in ("key", "ignore") else _relation_id(store, column.relation)
    store.run(
        "INSERT INTO kgsql_new_columns SELECT $table, $position, $name, $kind, $in_key, $relation, "
        "$tail_type WHERE $name NOT IN (SELECT name FROM kgsql_new_columns)",
        table=table.name,
        position=position,
        name=column.name,
        kind=column.kind,
        in_key=column.in_key,
        relation=relation,
        tail_type=column.tail_type,
    )
    rows = f"{table.rows} JOIN kgsql_ids AS own USING (line)"
    if relation is None:
        return 0
    if column.kind in FACT_KINDS:
        assert column.tail_type
        key = keys.key_sql(column.positions)
        _intern(store, column.tail_type, f"SELECT {key} AS key FROM {table.rows}", place)
        return int(
            store.value(
                f"INSERT INTO kgsql_new_facts SELECT own.id, {relation}, e.id, 1, 'train' "
                f"FROM {rows} {_join_entities(column.tail_type, key)}"
            )
        )
    cell = f"c{column.positions[0]}"
    return int(
        store.value(
            f"INSERT INTO kgsql_new_values SELECT own.id, {relation}, {cell}, {column.number_sql}, "
            f"{column.date_sql} FROM {rows} WHERE {cell} IS NOT NULL"
        )
    )


def _stage_pairs(store: Store, table: Table) -> int:
    joins = []
    for alias, column in zip("ab", table.columns, strict=True):
        assert column.tail_type
        key = keys.key_sql(column.positions)
        _intern(store, column.tail_type, f"SELECT {key} AS key FROM {table.rows}", table.name)
        joins.append(_join_entities(column.tail_type, key, alias))
    return int(
        store.value(
            f"INSERT INTO kgsql_new_facts SELECT a.id, {_relation_id(store, table.name)}, b.id, 1, "
            f"'train' FROM {table.rows} {' '.join(joins)}"
        )
    )


def _stage_labels(store: Store, table: Table) -> None:
    """A column that is called name or title says what to call each row."""
    names = {own + end for end in ("name", "title") for own in ("", keys.letters_of(table.type))}
    for column in table.columns:
        if column.kind == "text" and keys.letters_of(column.name) in names:
            cell = f"c{column.positions[0]}"
            store.run(
                "INSERT INTO kgsql_new_labels SELECT DISTINCT *, 'entities' FROM ("
                f"SELECT {quote_text(table.type + ':')} || key AS name, {cell} FROM {table.rows} "
                f"WHERE length({cell}) <= {MAX_NAME_LENGTH} AND key IS NOT NULL"
                ") ANTI JOIN kgsql_new_labels USING (name)"
            )
            return


def stage_attributes(store: Store, cells: Cells, place: str, source: Source) -> int:
    """Rows of entity, attribute and value. Each attribute is of numbers, of dates or of text."""
    entity, attribute, value, first = _attribute_columns(store, cells, place, source)
    given = (
        f"AS SELECT line, {entity} AS entity, {attribute} AS attribute, {value} AS value "
        f"FROM ({cells.sql}) WHERE line >= {first}"
    )
    with scratch_table(store, "kgsql_given", given) as rows:
        long = f"greatest(length(entity), length(attribute)) > {MAX_NAME_LENGTH}"
        if line := store.value(f"SELECT min(line) FROM {rows} WHERE {long}"):
            raise KgsqlError(
                f"{cells.at(place, line)}: a name has more than {MAX_NAME_LENGTH:,} characters. "
                "Check that the columns are entity, attribute and value, in that order."
            )
        read = int(store.value(f"SELECT count(*) FROM {rows}"))
        empty = " ".join(
            f"WHEN {p} IS NULL THEN 'empty {p}'" for p in ("entity", "attribute", "value")
        )
        _skip(
            store,
            place,
            f"SELECT line, CASE {empty} END AS reason, entity AS head, attribute AS relation, "
            f"value AS tail FROM {rows}",
        )
        store.run(f"DELETE FROM {rows} WHERE entity IS NULL OR attribute IS NULL OR value IS NULL")
        intern_entities(store, f"SELECT entity AS name FROM {rows}")
        for (name,) in store.rows(f"SELECT DISTINCT attribute FROM {rows} ORDER BY 1"):
            own = f"(FROM {rows} WHERE attribute = {quote_text(name)})"
            found = kinds.profile(store, own, "value")
            store.run(
                f"INSERT INTO kgsql_new_values SELECT e.id, {_relation_id(store, name)}, value, "
                f"{found.number_sql or kinds.numbers_in('value')[0]}, "
                f"{found.date_sql or kinds.dates_in('value')[0]} "
                f"FROM {own} JOIN kgsql_store.entities AS e ON e.name = entity"
            )
        return read


def _attribute_columns(
    store: Store, cells: Cells, place: str, source: Source
) -> tuple[str, str, str, int]:
    """SQL for the three parts, and the first line that is no header."""
    options, header, first = source.options, cells.header, 0
    wanted = [options.head_column, options.relation_column, options.tail_column]
    known = list(_ATTRIBUTE_HEADERS)
    if options.relation:
        del wanted[1], known[1]
    if header is None and options.header is None:
        line, *row = store.rows(f"FROM ({cells.sql}) ORDER BY line LIMIT 1")[0]
        row = [keys.letters_of(cell or "") for cell in row]
        if all(set(names) & set(row) for names in known[-2:]):
            header, first = row, line + 1
    titles = [keys.letters_of(title) for title in header or ()]
    positions = [
        require_column(name, cells, place)
        if name
        else next((titles.index(n) for n in names if n in titles), None if header else usual)
        for usual, (name, names) in enumerate(zip(wanted, known, strict=True))
    ]
    spare = [i for i in range(cells.width) if i not in positions]
    if positions.count(None) == len(spare) == 1:
        positions[positions.index(None)] = spare[0]
    if (
        None in positions
        or (not (header or any(wanted)) and cells.width != len(positions))
        or max(p or 0 for p in positions) >= cells.width
    ):
        has = f"Its columns are: {', '.join(header)}" if header else f"It has {cells.width} columns"
        raise KgsqlError(
            f"{place}: cannot find the entity, the attribute and the value. {has}.\nName them with "
            "--head-column, --relation-column and --tail-column, or give the attribute of every "
            "row with --relation NAME."
        )
    parts = [f"c{position}" for position in positions]
    attribute = quote_text(options.relation) if options.relation else parts[1]
    return parts[0], attribute, parts[-1], first


def _skip(store: Store, place: str, select: str) -> int:
    return int(
        store.value(
            f"INSERT INTO kgsql_new_skipped BY NAME SELECT {quote_text(place)} AS file, * "
            f"FROM ({select}) WHERE reason IS NOT NULL ORDER BY line"
        )
    )


def merge(store: Store, source_id: int, *, replace: bool) -> tuple[int, int, bool]:
    """Store what is staged. Returns the values gained and lost, and whether the rows changed."""
    changes = {}
    for table, new in STAGED.items():
        own = f"kgsql_store.{table} WHERE source_id = {source_id}"
        earlier = f"SELECT * EXCLUDE (source_id) FROM {own}"
        staged = f"FROM {new}" if replace else f"FROM {new} UNION ALL {earlier}"
        lost = store.value(f"SELECT count(*) FROM ({earlier} EXCEPT ({staged}))")
        before = store.value(f"SELECT count(*) FROM {own}")
        if lost:
            store.run(f"DELETE FROM {own}")
        added = store.value(
            f"INSERT INTO kgsql_store.{table} SELECT {source_id}, * "
            f"FROM (FROM {new} EXCEPT {earlier})"
        )
        changes[table] = (added - (before - lost) if lost else added), lost
    return *changes["source_values"], any(changes["table_rows"])
