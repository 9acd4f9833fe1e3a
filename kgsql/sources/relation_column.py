"""Whether the middle column of a source without a header can be the relation."""

from __future__ import annotations

from typing import NamedTuple

from kgsql.errors import KgsqlError
from kgsql.sources.cells import Cells
from kgsql.store.database import Store, read_sql

_SAMPLED_ROWS = 2_000
_MANY_RELATIONS = 10  # More than a handful of facts about one thing would have.


class _Column(NamedTuple):
    """Counts of a column's different names."""

    names: int
    shared: list[int]  # With each of the three columns.
    fractions: int
    words: int  # Anything but whole numbers.
    verbs: int  # Such as `bornIn` and `part_of`.
    relations: int  # Of the graph.


def check_middle_column(store: Store, cells: Cells, place: str) -> None:
    """A sample may clear the file, and only the whole of it can get it refused."""
    count = store.value(f"SELECT count(*) FROM ({cells.sql})")
    for every in sorted({count // _SAMPLED_ROWS | 1, 1}, reverse=True):
        rows = f"FROM ({cells.sql}) WHERE line % {every} = 0"
        sql = read_sql("sources/column_overlap").format(rows=rows)
        columns = [_Column(*row) for row in store.rows(sql)]
        if len(columns) < 3 or _is_plainly_right(*columns):
            return
        rivals = [position + 1 for position in (0, 2) if _is_likelier(columns, position)]
        if not (rivals or _holds_ends(*columns)):
            return
    if cells.width > 3:
        remedy = "Name the columns with --head-column, --relation-column and --tail-column"
    elif rivals:
        remedy = f"Pass --relation-column {rivals[-1]} if that column is the relation"
    else:
        remedy = "Pass --relation NAME --head-column 1 --tail-column 2 --ignore-column 3 for pairs"
    first, middle, last = (f"{column.names:,}" for column in columns)
    raise KgsqlError(
        f"{place} has no header, and column 2 does not look like the relation: columns 1 to 3 "
        f"hold {first}, {middle} and {last} different names.\n"
        f"{remedy}, or pass --relation-column 2 to read it as head, relation, tail."
    )


def _is_plainly_right(first: _Column, middle: _Column, last: _Column) -> bool:
    """The middle names are relations already, or they keep apart while the outer ones mix."""
    if 2 * max(middle.relations, middle.verbs) > middle.names:
        return True
    apart = 10 * max(middle.shared[0], middle.shared[2]) < middle.names
    mixed = 2 * first.shared[2] >= min(first.names, last.names)
    return apart and mixed and 2 * middle.fractions <= middle.names


def _is_likelier(columns: list[_Column], position: int) -> bool:
    """Relations are few, read like verbs, and are seldom entities too."""
    rival, middle = columns[position], columns[1]
    # An ontology's rows start with a relation too, as in `bornIn, domain, Person`.
    varied = middle.names > 1 and (position or rival.names <= middle.names)
    verbs = 2 * max(rival.relations, rival.verbs) >= rival.names
    if varied and verbs and not middle.relations + middle.verbs:
        return True
    # Many relations of one head are a common start. Many that lead to one tail are not.
    if 2 * rival.names < middle.names and (position or middle.names >= _MANY_RELATIONS):
        return True
    if position and rival.names < middle.names >= 3 * _MANY_RELATIONS:
        return True
    # Numbered relations share their numbers with entities, so there the count must be clear.
    fewer = rival.names < middle.names if middle.words else 2 * rival.names <= middle.names
    return fewer and 2 * middle.shared[2 - position] >= middle.names


def _holds_ends(first: _Column, middle: _Column, last: _Column) -> bool:
    """As in a list of weighted edges, where no column is the relation."""
    if 2 * middle.fractions > middle.names:
        return True
    many = middle.names > max(2, first.names / 2)
    weights = 2 * last.fractions > last.names and middle.names >= _MANY_RELATIONS
    mixed = middle.words > 0 and 2 * middle.shared[0] >= middle.names
    return many and (weights or mixed) and 2 * first.shared[2] < min(first.names, last.names)
