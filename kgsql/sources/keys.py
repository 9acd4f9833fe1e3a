"""The keys of tables: what they are called, how they are spelt, and finding one."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kgsql.store.database import Store

KEY_SUFFIX = re.compile(r"(?<=.)(?:[ _-](?i:id|key)|ID|Id|Key)$")
_KEY_NAMES = ("id", "key", "pk", "index", "uuid", "guid", "rowid", "row", "no", "")


def letters_of(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def stem_of(column: str) -> str | None:
    """`supplierID` holds keys of `supplier`."""
    return KEY_SUFFIX.sub("", column).lower() if KEY_SUFFIX.search(column) else None


def is_named_for(table: str, thing: str) -> bool:
    """`categories` is a table of `category`, and so is `dim_category`."""
    thing = letters_of(thing)
    forms = (thing, f"{thing}s", f"{thing}es", f"{thing[:-1]}ies")
    return letters_of(re.sub(r"^(?i:dim|tbl|stg|fct|fact|raw)_", "", table)) in forms


def whole_number_sql(cell: str) -> str:
    """pandas writes the key 7 as 7.0, in a column that has gaps."""
    return rf"if(suffix({cell}, '.0') AND {cell} ~ '-?\d+\.0', {cell}[:-3], {cell})"


def key_sql(positions: Sequence[int]) -> str:
    """The cells of a composite key are joined as in CSV. It is NULL if one of them is."""
    parts = [whole_number_sql(f"c{position}") for position in positions]
    if len(parts) == 1:
        return parts[0]
    quoted = (
        f"""if(regexp_matches({part}, '[",]'), '"' || replace({part}, '"', '""') || '"', {part})"""
        for part in parts
    )
    return " || ',' || ".join(quoted)


def is_unique(store: Store, rows: str, positions: Sequence[int]) -> bool:
    return bool(store.value(f"SELECT count(DISTINCT {key_sql(positions)}) = count(*) FROM {rows}"))


def find_key(store: Store, rows: str, header: Sequence[str], table: str) -> int | None:
    """A column that differs in every row, and is named like a key or is a first column of codes."""
    own = [i for i, name in enumerate(header) if is_named_for(table, stem_of(name) or "?")]
    plain = [i for i, name in enumerate(header) if letters_of(name) in _KEY_NAMES]
    for position in (*own, *plain):
        if is_unique(store, rows, [position]):
            return position
    # A first column of measurements is no key, though they all differ.
    counts_rows = "max(try_cast(c0 AS BIGINT)) - min(try_cast(c0 AS BIGINT)) < 2 * count(*)"
    codes = "count(try_cast(c0 AS DOUBLE)) < count(*) AND max(length(c0)) <= 100"
    keyed = stem_of(header[0]) or store.value(
        f"SELECT (bool_and(c0 ~ '\\d+') AND {counts_rows}) OR ({codes}) FROM {rows}"
    )
    return 0 if keyed and len(header) > 1 and is_unique(store, rows, [0]) else None
