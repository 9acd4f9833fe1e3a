"""What the first rows of a file or a sheet say: its header and its width."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from string import digits

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.sources.cells import MOST_COLUMNS, check_width
from kgsql.sources.headers import is_header, names_columns
from kgsql.sources.options import ReadOptions

LONGEST_TITLE = 30  # rows
_SAMPLE_ROWS = 200

Sample = dict[int, list[str]]  # The cells of the first rows that are not empty, by line.


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    first_line: int  # Of the rows below the header and the opening comments.
    width: int
    padded_width: int  # With the empty cells that end every row of some files.
    margin: int = 0  # Empty columns on the left, which `width` counts.
    has_title: bool = False
    first_full_line: int = 0  # In a file without a header: the first that has `width` cells.
    comments_rows: bool = True  # Whether a full row that starts with `# ` is surely a comment.


def usual_widths(options: ReadOptions) -> tuple[int, ...]:
    """How many columns a source without a header may have, the fewest first."""
    if options.labels:
        return (2,)
    return (1, 2, 3) if options.relation or options.key else (3, 4)


def first_rows(records: pl.DataFrame) -> Sample:
    cells = pl.col("cells").list.head(MOST_COLUMNS + 1).list.eval(pl.element().str.strip_chars())
    first, alone = pl.col("cells").list.first(), pl.col("cells").list.len() == 1
    rows = records.filter(~alone | (first != ""))
    # Of a long opening comment only the last line counts, which may be the header.
    remark = first.str.contains(r"^#(\s|#|$)") | (alone & first.str.starts_with("#"))
    opening = rows.select(remark.not_().arg_max()).item() or 0
    rows = rows.slice(max(0, opening - 1), 10 * _SAMPLE_ROWS).select("line", cells)
    filled = rows.filter(pl.col("cells").list.join("") != "")
    return dict(filled.head(_SAMPLE_ROWS).iter_rows())


def find_layout(sample: Sample, place: str, options: ReadOptions) -> Layout:
    remarks = {n for n, row in sample.items() if options.comment is None and row[0][:1] == "#"}
    widths = Counter(len(sample[line]) for line in sample.keys() - remarks or sample)
    padded_width = widths.most_common(1)[0][0] if widths else 1
    check_width(padded_width, place)
    header_line = _header_line(sample, remarks, padded_width, options)
    told = options.header or names_columns(options) or options.key
    if header_line is None or (not told and _is_a_fact(sample, header_line, place)):
        return _without_header(sample, remarks, padded_width, options)

    header = sample[header_line]
    check_width(len(header), place)
    title = [line for line in sample if line < header_line and line not in remarks]
    fact_width = min(sum(map(bool, header)), MOST_COLUMNS if options.key else 3)
    for line in title:
        if sum(map(bool, sample[line])) >= fact_width:
            raise KgsqlError(
                f"{place}:{header_line}: this line looks like a header, but line {line} above it "
                f"looks like a fact. Pass --skip-lines {header_line - 1} if all above it is a "
                "title, or --no-header if every line is a fact."
            )
    rows = [row for line, row in sample.items() if line > header_line and line not in remarks]
    if len(rows) > 1 and all(len(row) == len(header) + 1 and row[0].isdigit() for row in rows):
        header = ["", *header]  # R numbers its rows, and gives that column no name.
    # A column without a name still counts if some row fills it.
    width = max(_filled_width(row) for row in (header, *rows) if len(row) == len(header))
    if not rows or any(_filled_width(row) > width or len(row) != padded_width for row in rows):
        padded_width = len(header)
    return Layout(
        header[:width],
        header_line + 1,
        width,
        padded_width,
        has_title=bool(title),
        comments_rows=bool(min(remarks, default=header_line + 1) <= header_line or options.key),
    )


def _without_header(
    sample: Sample, remarks: set[int], padded_width: int, options: ReadOptions
) -> Layout:
    full = {line: row for line, row in sample.items() if len(row) == padded_width}
    fewest = usual_widths(options)[0]
    width = max([*map(_filled_width, full.values()), min(padded_width, fewest)])
    margin = min((padded_width - _filled_width(row[::-1]) for row in full.values()), default=0)
    if width - margin < fewest or options.chosen_columns() or options.key:
        margin = 0
    first_full_line = next(iter(full), 0)
    first_line = next((n for n in sample if n not in remarks or n >= first_full_line), 0)
    if padded_width == 1 or options.comment is not None:
        first_line = 0  # What looks like an opening comment may be names.
    return Layout(None, first_line, width, padded_width, margin, False, first_full_line)


def _header_line(
    sample: Sample, remarks: set[int], usual_width: int, options: ReadOptions
) -> int | None:
    if options.header is False:
        return None
    first_full = None
    for line, row in list(sample.items())[:LONGEST_TITLE]:
        filled = sum(map(bool, row))
        if line in remarks and len(row) != usual_width:
            continue
        if is_header(row, options, leading=first_full is None) and filled >= min(2, usual_width):
            return line
        if first_full is None and filled >= min(2, usual_width):
            first_full = line
    if not (options.header or names_columns(options) or options.reads_whole_table()):
        return None
    # A header fills most of the table's width, which a title or a row of group names does not.
    rows = [
        (line, sum(map(bool, row)) + (not row[0] and all(row[1:])))  # pandas names no index.
        for line, row in list(sample.items())[:LONGEST_TITLE]
    ]
    widest = min(usual_width, max((filled for _, filled in rows), default=0))
    return next((line for line, filled in rows if 2 * filled > widest), first_full)


def _is_a_fact(sample: Sample, line: int, place: str) -> bool:
    """Short column names may be entities: `e1, r, e2` above `e2, r, e3` is no header."""
    row = sample[line]
    below = {cell for n, cells in sample.items() if n > line and cells != row for cell in cells}
    stems = {cell.rstrip(digits) for cell in row if cell[-1:].isdigit()}
    if any(cell[-1:].isdigit() and cell.rstrip(digits) in stems - {""} for cell in below):
        return len(row) <= 4
    if all(len(cell) <= 1 for cell in row) and below & {*row} - {"", "r", "p"}:
        raise KgsqlError(
            f"{place}:{line}: this line could be a header or a fact.\n"
            "Pass --header if it is one, or --no-header if it is a fact."
        )
    return False


def _filled_width(row: list[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)
