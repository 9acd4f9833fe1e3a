"""Refusals of files that would load, but probably not as they were meant."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from typing import NamedTuple

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.cells import Cells, Sample
from kgsql.sources.columns import Roles
from kgsql.sources.options import ReadOptions
from kgsql.store.database import Store, quote_text, read_sql

_SAMPLED_ROWS = 4_000
_FEW_RELATIONS = 10
_TITLE = re.compile(r"(?i:(.*[ _])?(id|name|relation|predicate|relationship))|[a-z]+I[dD]")


def doubt(
    store: Store, cells: Cells, sample: Sample, roles: Roles, place: str, options: ReadOptions
) -> None:
    if cells.may_have_comments:
        _doubt_comments(store, cells, sample, place)
    if cells.header is not None:
        return
    if options.header is None and cells.may_have_header:
        _doubt_first_row(store, cells, sample, roles, place)
    if roles.get("relation") == 1 and not options.chosen_columns() and not options.asks:
        _doubt_middle_column(store, cells, place)


def _doubt_comments(store: Store, cells: Cells, sample: Sample, place: str) -> None:
    """A row that starts with `#` is a fact only if names in this file evidently do."""
    rows = f"({cells.sql})"
    marked = store.rows(
        f"SELECT line, c0 FROM {rows} WHERE c0 ^@ '#' "
        rf"AND (NOT regexp_matches(c0, '^#\d') OR c0[2:] IN (SELECT c0 FROM {rows})) "
        "ORDER BY line LIMIT 1"
    )
    if not marked or 2 * sample.rows["c0"].str.starts_with("#").sum() > len(sample.rows):
        return
    elsewhere = " OR ".join(["false", *(f"c{i} ^@ '#'" for i in range(1, cells.width))])
    if not store.rows(f"FROM {rows} WHERE {elsewhere} LIMIT 1"):
        raise KgsqlError(
            f"{cells.at(place, marked[0][0])}: {shorten(marked[0][1])} could start a comment or be "
            "a name.\nPass --comment '#' to leave such lines out, or --comment '' to load them."
        )


def _doubt_first_row(store: Store, cells: Cells, sample: Sample, roles: Roles, place: str) -> None:
    """A header's names occur nowhere else, and it is unlike the rows below it."""
    positions = [roles[role] for role in ("head", "relation", "tail", "label") if role in roles]
    first, rows = sample.rows.row(0), f"({cells.sql})"
    line = store.value(f"SELECT min(line) FROM {rows}")
    names = ", ".join(quote_text(first[i].replace("\0", "")) for i in positions if first[i]) or "NULL"
    in_row = " OR ".join(f"c{position} IN ({names})" for position in positions)
    recurs = (
        f"SELECT 1 FROM {rows} WHERE line > {line} AND ({in_row})",
        f"SELECT 1 FROM kgsql_store.entities WHERE name IN ({names})",
        f"SELECT 1 FROM kgsql_store.relations WHERE name IN ({names})",
    )
    is_skipped = not all(first[position] for position in positions)
    if is_skipped or len(sample.rows) == 1 or any(store.rows(f"{query} LIMIT 1") for query in recurs):
        return
    shown = shorten(", ".join(filter(None, first)))
    if _stands_out(sample, positions):
        raise KgsqlError(
            f"{cells.at(place, line)} may be a header: none of its names ({shown}) occurs again.\n"
            "Pass --header if it is one, or --no-header if it is a fact."
        )
    log.warning(
        f"{cells.at(place, line)} was read as data ({shown}). If it is a header, load the file "
        "again with --header; --no-header says that it is not."
    )


def _stands_out(sample: Sample, positions: list[int]) -> bool:
    first, *rest = sample.rows.select(f"c{position}" for position in positions).rows()
    if any(_TITLE.fullmatch(cell) for cell in first):
        return True
    if len(rest) < 2:
        return False
    # The other rows have numbers or prefixes where this one has a word.
    for cell, column in zip(first, zip(*rest, strict=True), strict=True):
        coded = [bool(re.search(r"[\d:]", name)) for name in (cell, *filter(None, column))]
        if not coded[0] and all(coded[1:]) and len(coded) > 3:
            return True
    counts = Counter(itertools.chain.from_iterable(map(set, rest)))
    lonely = sum(all(counts[name] == 1 for name in row if name) for row in rest)
    return lonely <= len(rest) / 100


class _Overlap(NamedTuple):
    """How many names each of three columns holds, and how many each two share."""

    first: int
    middle: int
    last: int
    first_middle: int
    middle_last: int
    first_last: int
    fractions: int  # In the middle column.
    words: int  # Names that are not whole numbers, in the middle column.

    def rivals(self) -> list[int] | None:
        """None if the middle column may be the relation, or else the columns that could be."""
        first, middle, last = self.first, self.middle, self.last
        ends = [(first, self.middle_last, 1), (last, self.first_middle, 3)]
        mixes = max(self.first_middle, self.middle_last)
        if 2 * self.fractions > middle:
            return []
        if 10 * mixes < middle and 2 * self.first_last >= min(first, last):
            return None  # The outer columns share their names, and the middle one keeps apart.
        rivals = [
            number
            for count, others_share, number in ends
            if (middle >= _FEW_RELATIONS and 2 * count < middle)
            or (
                count < middle
                and 2 * others_share >= middle
                and (self.words or 2 * count <= middle)
            )
        ]
        entities = self.words and middle > 2 and 2 * mixes >= middle > first / 2
        return rivals if rivals or (entities and 2 * self.first_last < min(first, last)) else None


def _doubt_middle_column(store: Store, cells: Cells, place: str) -> None:
    """Relations are few, and are seldom entities too. The whole file has the last word."""
    count = store.value(f"SELECT count(*) FROM ({cells.sql})")
    rivals = None
    for every in sorted({count // _SAMPLED_ROWS + 1, 1}, reverse=True):
        rows = f"FROM ({cells.sql}) WHERE hash(line) % {every} = 0"
        overlap = _Overlap(*store.rows(read_sql("sources/column_overlap").format(rows=rows))[0])
        if (rivals := overlap.rivals()) is None:
            return
    if rivals:
        number = rivals[-1]
        remedy = f"Pass --relation-column {number} if column {number} is the relation"
    else:
        remedy = "Pass --relation NAME --head-column 1 --tail-column 2 --ignore-column 3 for pairs"
    raise KgsqlError(
        f"{place} has no header, and its middle column does not look like the relation: its "
        f"columns hold {overlap.first:,}, {overlap.middle:,} and {overlap.last:,} different names."
        f"\n{remedy}, or --relation-column 2 to read it as head, relation, tail."
    )
