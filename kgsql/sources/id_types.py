"""Disease 0 is not drug 0: a type goes before an id that is unique only within it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import Cells
from kgsql.sources.columns import Roles, as_option
from kgsql.sources.headers import PRIMEKG_ENDS, id_space, plain
from kgsql.store.database import Store, quote_text

_NUMBER = r"-?\p{Nd}[\p{Nd}.,]*(E\+\d+)?"
_TYPE = "type|kind|category|class|namespace"


def typed_name(cell: str, kind: str) -> str:
    return f"coalesce({kind} || ':' || {cell}, {cell})"


def find_types(
    store: Store, cells: Cells, roles: Roles, free: list[int], place: str
) -> tuple[dict[str, str], set[int]]:
    """SQL for the type of each end that has one, and which of the `free` columns hold types."""
    titles = cells.header or [""] * cells.width
    ends: Roles = {role: roles[role] for role in ("head", "tail") if role in roles}
    types, found = {}, {}
    for role, position in ends.items():
        if f"{role}_type" in roles:
            types[role] = f"c{roles[f'{role}_type']}"
        elif space := id_space(titles[position]):
            types[role] = quote_text(space)
        elif (column := _type_column(role, plain(titles[position]), titles, free)) is not None:
            found[role] = column
    # A `label` is as often a display name as a type, and shows which only by a clash.
    certain = {role: i for role, i in found.items() if not plain(titles[i]).endswith("label")}
    for role, column in certain.items():
        if plain(titles[ends[role]]) in PRIMEKG_ENDS:
            types[role] = f"c{column}"
        elif len(certain) == len(ends):
            types[role] = f"if(regexp_full_match(c{ends[role]}, '{_NUMBER}'), c{column}, NULL)"
    names = {role: typed_name(f"c{ends[role]}", types.get(role, "NULL")) for role in found}
    if found and not cells.reviewed:
        _refuse_clash(store, cells, names, found, place)
    return types, set(certain.values())


def _type_column(role: str, title: str, titles: Sequence[str], free: list[int]) -> int | None:
    if title in ("xindex", "yindex"):  # PrimeKG numbers all its nodes in one row.
        return None
    stem = re.escape(re.sub(r"(id|idx|index|name|node|entity)$", "", title) or role)
    number = 1 if role == "head" else 2
    for words in (_TYPE, "label"):
        pattern = rf"({stem}|{role})(entity|node)?({words})|({_TYPE})({number}|{role})"
        for position in free:
            if re.fullmatch(pattern, plain(titles[position])):
                return position
    return None


def _refuse_clash(
    store: Store, cells: Cells, names: dict[str, str], found: dict[str, int], place: str
) -> None:
    """A name with a prefix, such as `MONDO:1`, is one thing however many types it has."""
    named = " UNION ALL ".join(
        f"SELECT {names[role]} AS name, c{position} AS type FROM ({cells.sql})"
        for role, position in found.items()
    )
    for name, one, other in store.rows(
        f"SELECT name, min(type), max(type) FROM ({named}) WHERE NOT contains(name, ':') "
        "GROUP BY name HAVING min(type) <> max(type) ORDER BY name LIMIT 1"
    ):
        apart = " ".join(f"--{r}-type-column {as_option(cells, i)}" for r, i in found.items())
        together = " ".join(f"--ignore-column {as_option(cells, i)}" for i in found.values())
        raise KgsqlError(
            f"{place}: {shorten(name)} is given as {shorten(one)} and as {shorten(other)}.\n"
            f"If these are two things, pass {apart}. If they are one, pass {together}."
        )
