"""Which column is the head, the relation, the tail and the truth."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import Cells
from kgsql.sources.options import ReadOptions

# Where a header has two names for one role, the first wins.
_FACT_HEADERS = {
    "head": ("head", "subject", "source"),
    "relation": ("relation", "predicate"),
    "tail": ("tail", "object", "target"),
    "truth": ("truth", "confidence"),
    "split": ("split",),
}
_LABEL_HEADERS = {
    "label": ("label", "displayname", "title", "name"),
    "head": ("entity", "id", "name", "relation", "head", "subject"),
}


def find_column(name: str, header: Sequence[str] | None, width: int) -> int | None:
    """By exact name, or else in any case and spacing, or else by position from 1."""
    for spell in (str, _plain):
        spelt = [spell(title) for title in header or ()]
        if spell(name) and spell(name) in spelt:
            return spelt.index(spell(name))
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= width else None


def require_column(name: str, cells: Cells, place: str) -> int:
    position = find_column(name, cells.header, cells.width)
    if position is None:
        raise KgsqlError(f"{place} has no column {name}. {_describe(cells)}")
    return _holding_names(position, cells, place)


def split_column_option(text: str) -> tuple[str | None, str, str | None]:
    """The three parts of `[RELATION=]COLUMN[:TYPE]`."""
    parts = re.fullmatch(r"(?:([^=]+)=)?(.*?)(?::([^:]+))?", text, re.DOTALL)
    assert parts
    return parts[1], parts[2], parts[3]


def names_columns(options: ReadOptions) -> list[str]:
    """The columns that the options name by their header."""
    wide = [split_column_option(text)[1] for text in (options.key, *options.columns) if text]
    return [name for name in (*wide, *_chosen(options).values()) if not name.isdecimal()]


def usual_widths(options: ReadOptions) -> tuple[int, ...]:
    """How many columns a source without a header may have, the fewest first."""
    if options.labels:
        return (2,)
    return (1, 2, 3) if options.relation or options.key else (3, 4)


def is_header(row: Sequence[str], options: ReadOptions) -> bool:
    if named := names_columns(options):
        return all(find_column(name, row, 0) is not None for name in named)
    found = _recognise(row, options, {}).keys()
    if options.labels:
        return found >= {"head", "label"}
    if options.relation:
        return found >= {"head", "tail"} or ("head" in found and len(found) == sum(map(bool, row)))
    # `head` and `tail` may be entities, but hardly of a relation that is called `relation`.
    return "relation" in found and bool(found & {"head", "tail"})


def assign_roles(cells: Cells, place: str, options: ReadOptions) -> dict[str, int]:
    """Each role's column: by the options, then by the header, then by position."""
    roles = {role: require_column(name, cells, place) for role, name in _chosen(options).items()}
    roles = _recognise(cells.header or (), options, roles)
    if options.relation and "relation" in roles:
        raise KgsqlError(f"{place} has a relation column. Load it without --relation.")
    if options.labels:
        needed, optional = ["head", "label"], []
    elif options.relation:
        needed, optional = ["head"], ["tail"]
    else:
        needed, optional = ["head", "relation", "tail"], []
    if cells.header is None and not (options.labels or roles):
        optional.append("truth")

    spare = [position for position in range(cells.width) if position not in roles.values()]
    missing = [role for role in needed if role not in roles]
    unfilled = missing + [role for role in optional if role not in roles]
    if len(missing) <= len(spare) <= len(unfilled):
        roles |= dict(zip(unfilled, spare, strict=False))
    elif missing:
        raise KgsqlError(_explain_missing(missing, len(spare), cells, place, options))
    return {role: _holding_names(position, cells, place) for role, position in roles.items()}


def _plain(title: str) -> str:
    return re.sub(r"[\s_-]", "", title).casefold()


def _chosen(options: ReadOptions) -> dict[str, str]:
    roles = ("head", "relation", "tail", "truth", "label")
    return {role: str(name) for role in roles if (name := getattr(options, f"{role}_column"))}


def _recognise(
    header: Sequence[str], options: ReadOptions, roles: dict[str, int]
) -> dict[str, int]:
    roles = dict(roles)
    titles = [title.strip().casefold() for title in header]
    for role, names in (_LABEL_HEADERS if options.labels else _FACT_HEADERS).items():
        positions = (titles.index(name) for name in names if name in titles)
        position = next((p for p in positions if p not in roles.values()), None)
        if position is not None:
            roles.setdefault(role, position)
    return roles


def _holding_names(position: int, cells: Cells, place: str) -> int:
    if cells.header and position in cells.nested:
        raise KgsqlError(
            f"{place}: the column {cells.header[position]} holds lists or objects, not names. "
            "Flatten it with unnest() in --query."
        )
    return position


def _describe(cells: Cells) -> str:
    if cells.header is None:
        return f"It has {cells.width} column{'s' * (cells.width != 1)} and no header."
    return f"Its columns are: {', '.join(map(shorten, cells.header[:40]))}."


def _explain_missing(
    missing: list[str], spare: int, cells: Cells, place: str, options: ReadOptions
) -> str:
    flags = ", ".join(f"--{role}-column" for role in missing)
    if options.labels:
        remedy = f"With --labels, every source holds a name and a label. Name them with {flags}."
    elif spare < len(missing):
        remedy = (
            "For pairs or a list of names, give their relation with --relation NAME. "
            "For another separator or format, pass --delimiter or --input-format."
        )
    else:
        remedy = f"Name the columns with {flags}, or read a wide table with --key and --column."
    return f"{place}: cannot find the {', '.join(missing)}. {_describe(cells)}\n{remedy}"
