"""CSV and TSV files: which delimiter and quotes they use."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import Cells
from kgsql.sources.grid import grid_cells
from kgsql.sources.headers import is_header
from kgsql.sources.layout import LONGEST_TITLE, first_rows, usual_widths
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import Dialect, read_records, text_blocks
from kgsql.store.database import Store

_DELIMITERS = ("\t", ";", ",", "|")
_SAMPLE_CHARACTERS = 1 << 16


def delimited_cells(
    store: Store, path: Path, place: str, input_format: str | None, options: ReadOptions
) -> AbstractContextManager[Cells]:
    blocks = text_blocks(path, place, options.encoding, options.skip_lines)
    first = next(blocks, "\n")
    dialect = _choose_dialect(first, place, input_format, options)
    records = read_records(itertools.chain([first], blocks), dialect, options.skip_lines + 1)
    return grid_cells(store, records, place, options, dialect)


def _choose_dialect(
    block: str, place: str, input_format: str | None, options: ReadOptions
) -> Dialect:
    def dialect(delimiter: str) -> Dialect:
        return Dialect(delimiter, _quote(block, delimiter, input_format, options), options.comment)

    if options.delimiter:
        return dialect(options.delimiter)
    start = block[: block.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    rows = {
        delimiter: list(first_rows(next(read_records(iter([start]), dialect(delimiter)))).values())
        for delimiter in _DELIMITERS
        if delimiter in start or delimiter == "\t"
    }
    fits = {delimiter: _fit(found, delimiter, options) for delimiter, found in rows.items()}
    best = max(fits, key=fits.__getitem__)
    has_header, splits_rows = fits[best]
    may_be_names = options.relation and not has_header
    lines = [row[0] for row in rows["\t"]]
    if not splits_rows:
        if may_be_names:
            _doubt_spaced_pairs(lines, place)
        return dialect("," if input_format == "csv" else "\t")
    # `Lee, Ann` has a space after its comma, which a pair seldom has.
    spaced = all(f"{best} " in line for line in lines if best in line)
    if may_be_names and spaced and best in ",;" and input_format != "csv":
        if all(best in line for line in lines):
            raise _pairs_or_names(place, lines[0], best)
        return dialect("\t")
    return dialect(best)


def _fit(rows: list[list[str]], delimiter: str, options: ReadOptions) -> tuple[bool, float]:
    """How well a delimiter explains the first rows. Among equals the first one tried wins."""
    width, count = Counter(map(len, rows or [[""]])).most_common(1)[0]
    if width == 1:
        return False, 0
    has_header = any(len(row) > 1 and is_header(row, options) for row in rows[:LONGEST_TITLE])
    # Commas occur inside names and numbers, so another delimiter wins on a ragged file too.
    regular = count / len(rows) if delimiter == "," else float(2 * count > len(rows))
    return has_header, regular + (width >= usual_widths(options)[0])


def _quote(
    block: str, delimiter: str, input_format: str | None, options: ReadOptions
) -> str | None:
    """In TSV a quote is part of a name, unless the file shows that a program put it there."""
    lines = [line for line in block[:_SAMPLE_CHARACTERS].split("\n") if delimiter in line]

    def starts_every_line(quote: str) -> bool:
        cells = re.compile(f"{quote}.*?{quote} *{re.escape(delimiter)} *{quote}")
        return bool(lines) and all(map(cells.match, lines[:-1] or lines))

    if options.quotes is False:
        return None
    if starts_every_line("'"):
        return "'"
    if options.quotes or delimiter != "\t" or input_format == "csv" or starts_every_line('"'):
        return '"'
    doubled = r'(?m)(?:^|\t)"[^"\t\n]*(?:""[^"\t\n]*)+"(?:\t|$)'
    return '"' if '""' in block and re.search(doubled, block) else None


def _doubt_spaced_pairs(lines: list[str], place: str) -> None:
    """In an edge list words are numbered or change places, which those of `Ann Lee` do not."""
    words = [line.split() for line in lines if line[0] not in "#%"]
    if not words or any(len(row) != 2 for row in words):
        return
    firsts, seconds = map(set, zip(*words, strict=True))
    numbered = all(re.search(r"\d", word) for word in firsts | seconds)
    if numbered or 3 * len(firsts & seconds) >= min(len(firsts), len(seconds)):
        raise _pairs_or_names(place, " ".join(words[0]), " ")


def _pairs_or_names(place: str, line: str, delimiter: str) -> KgsqlError:
    return KgsqlError(
        f"{place}: each line could be one name or a pair.\n    {shorten(line)}\n"
        f"Pass --delimiter '{delimiter}' for pairs, or --delimiter tab for a list of names."
    )
