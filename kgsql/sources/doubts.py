"""Refusals of files that would load, but probably not as they were meant."""

from __future__ import annotations

import itertools
import re
import shlex
from collections import Counter

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.cells import Cells, Sample
from kgsql.sources.columns import Roles
from kgsql.sources.options import ReadOptions
from kgsql.sources.relation_column import check_middle_column
from kgsql.store.database import Store, quote_text

_CODE = re.compile(r"[\d:/]")
_TITLE = re.compile(r"(?i:(.*[ _])?(id|name|relation|predicate|relationship))|[a-z]+I[dD]")


def doubt(
    store: Store, cells: Cells, sample: Sample, roles: Roles, place: str, options: ReadOptions
) -> None:
    if cells.may_have_comments:
        _doubt_comments(store, cells, sample, place)
    if cells.header is not None:
        return
    if cells.may_have_header and cells.width > 1 and not options.chosen_columns():
        _doubt_brackets(cells, sample, place)
    if options.header is None and cells.may_have_header:
        _doubt_first_row(store, cells, sample, roles, place)
    if options.labels and cells.width == 2 and not options.chosen_columns():
        _doubt_label_order(store, cells, place)
    if roles.get("relation") == 1 and not options.chosen_columns() and not options.asks:
        check_middle_column(store, cells, place)


def _doubt_comments(store: Store, cells: Cells, sample: Sample, place: str) -> None:
    """A row that starts with `#` is a fact only if names in this file evidently do."""
    rows = f"({cells.sql})"
    marked = store.rows(
        f"SELECT line, c0 FROM {rows} WHERE c0 ^@ '#' "
        rf"AND (NOT regexp_matches(c0, '^#\d') OR c0[2:] IN (SELECT c0 FROM {rows})) "
        r"ORDER BY NOT regexp_matches(c0, '^#+ '), line LIMIT 1"
    )
    if not marked:
        return
    hashtags = not marked[0][1].lstrip("#").startswith(" ")
    mostly = 2 * sample.rows["c0"].str.starts_with("#").sum() > len(sample.rows)
    elsewhere = " OR ".join(["false", *(f"c{i} ^@ '#'" for i in range(1, cells.width))])
    if not (hashtags and (mostly or store.rows(f"FROM {rows} WHERE {elsewhere} LIMIT 1"))):
        raise KgsqlError(
            f"{cells.at(place, marked[0][0])}: {shorten(marked[0][1])} could start a comment or be "
            "a name.\nPass --comment '#' to leave such lines out, or --comment '' to load them."
        )


def _doubt_first_row(store: Store, cells: Cells, sample: Sample, roles: Roles, place: str) -> None:
    """A header's names occur nowhere else, and it is unlike the rows below it."""
    positions = [roles[role] for role in ("head", "relation", "tail", "label") if role in roles]
    first = [cell or "" for cell in sample.rows.row(0)]
    line = store.value(f"SELECT min(line) FROM ({cells.sql})")
    names = {position: first[position] for position in positions}
    if not all(names.values()) or len(sample.rows) == 1 or _recurs(store, cells, line, names):
        return
    shown = shorten(", ".join(filter(None, first)))
    if _stands_out(sample, positions):
        remedy = "pass --header"
        if roles.keys() & {"relation", "label"}:  # There, unknown names would be refused in turn.
            named = (
                f"--{role}-column {shlex.quote(shorten(first[i]))}" for role, i in roles.items()
            )
            remedy = f"name the columns, as in {' '.join(named)}"
        raise KgsqlError(
            f"{cells.at(place, line)} may be a header: none of its names ({shown}) occurs again.\n"
            f"If it is one, {remedy}. If it is a fact, pass --no-header."
        )
    if not _CODE.search(shown):
        log.warning(
            f"{cells.at(place, line)} was read as data ({shown}). If it is a header, load the file "
            "again with --header; --no-header says that it is not."
        )


def _recurs(store: Store, cells: Cells, line: int, names: dict[int, str]) -> bool:
    texts = ", ".join(quote_text(name.replace("\0", "")) for name in names.values())
    in_row = " OR ".join(f"c{position} IN ({texts})" for position in names)
    places = (
        f"FROM ({cells.sql}) WHERE line > {line} AND ({in_row})",
        f"FROM kgsql_store.entities WHERE name IN ({texts})",
        f"FROM kgsql_store.relations WHERE name IN ({texts})",
    )
    return any(store.rows(f"SELECT 1 {place} LIMIT 1") for place in places)


def _stands_out(sample: Sample, positions: list[int]) -> bool:
    first, *rest = sample.rows.select(f"c{position}" for position in positions).rows()
    if any(_TITLE.fullmatch(cell) for cell in first):
        return True
    if first[0][-1] == "1" and first[-1] == first[0][:-1] + "2" and len(rest) > 1:  # gene1, gene2
        return not any(row[0] and row[0].startswith(first[0][:-1]) for row in rest)
    if len(rest) < 2:
        return False
    # The other rows have numbers or prefixes where this one has a word.
    for cell, column in zip(first, zip(*rest, strict=True), strict=True):
        coded = [bool(_CODE.search(name)) for name in (cell, *filter(None, column))]
        if not coded[0] and all(coded[1:]) and len(coded) > 3:
            return True
    counts = Counter(itertools.chain.from_iterable(map(set, rest)))
    lonely = sum(all(counts[name] == 1 for name in row if name) for row in rest)
    return lonely <= len(rest) / 100


def _doubt_brackets(cells: Cells, sample: Sample, place: str) -> None:
    """As in `f(a`, `r`, `b)`: the commas were those of a bracket."""
    opens, closes = r"[(\[{<][^)\]}>]*$", r"^[^(\[{<]*[)\]}>]"
    if min(sample.share(0, opens), sample.share(cells.width - 1, closes)) > 0.5:
        raise KgsqlError(
            f"{place}: a bracket opens in the first cell of each row and closes in the last.\n"
            f"    {shorten(', '.join(filter(None, sample.rows.row(0))))}\n"
            "Remove the brackets, or pass --head-column 1 if they are part of the names."
        )


def _doubt_label_order(store: Store, cells: Cells, place: str) -> None:
    known = (
        "(SELECT name FROM kgsql_store.entities UNION ALL SELECT name FROM kgsql_store.relations)"
    )
    ((first, second),) = store.rows(
        f"SELECT count(*) FILTER (c0 IN {known}), count(*) FILTER (c1 IN {known}) "
        f"FROM ({cells.sql})"
    )
    if second > 2 * first:
        raise KgsqlError(
            f"{place}: the graph's names are in column 2, where the labels should be.\n"
            "Pass --head-column 2 if the labels come first, or --head-column 1 if they do not."
        )
