"""What a delimited file's first lines say: its delimiter, its header and its width."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.sources.columns import is_header, names_columns, usual_widths
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import Dialect, read_records

_DELIMITERS = ("\t", ";", ",", "|")
_USUAL_DELIMITER = {"csv": ",", "tsv": "\t"}
_SAMPLE_CHARACTERS = 1 << 17
_SAMPLE_ROWS = 200
_LONGEST_TITLE = 30  # rows

Sample = dict[int, list[str]]  # The cells of the first rows that are not empty, by line.


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header: list[str] | None
    header_line: int  # Facts start below it.
    width: int
    padded_width: int  # With the empty cells that end every row of some files.
    title_lines: int = 0
    first_full_line: int = 0  # In a file without a header: the first that has `width` cells.


def find_layout(block: str, place: str, input_format: str | None, options: ReadOptions) -> Layout:
    start = block[: block.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    samples = {
        dialect: _sample(start, dialect, options.skip_lines + 1)
        for dialect in _dialects(start, input_format, options)
    }
    dialect = max(samples, key=lambda d: _fit(samples[d], d, input_format, options))
    sample = samples[dialect]
    padded_width = _commonest([len(row) for row in sample.values()])
    header_line = _header_line(sample, padded_width, options)
    if header_line is None:
        filled = max(
            (_filled_width(r) for r in sample.values() if len(r) == padded_width), default=0
        )
        width = max(filled, min(padded_width, usual_widths(options)[0]))
        full = (line for line, row in sample.items() if len(row) == padded_width)
        return Layout(dialect, None, 0, width, padded_width, first_full_line=next(full, 0))

    header = sample[header_line]
    title = {line: row for line, row in sample.items() if line < header_line}
    for line, row in title.items():
        if sum(map(bool, row)) >= max(2, sum(map(bool, header))):
            raise KgsqlError(
                f"{place}:{header_line}: this line looks like a header, but line {line} above it "
                f"looks like a fact. Pass --skip-lines {header_line - 1} if all above it is a "
                "title, or --no-header if every line is a fact."
            )
    # A column without a name still counts if some row fills it.
    width = max(_filled_width(row) for row in sample.values() if len(row) == len(header))
    rows = [row for line, row in sample.items() if line > header_line]
    if not rows or any(_filled_width(row) > width or len(row) != padded_width for row in rows):
        padded_width = len(header)
    return Layout(dialect, header[:width], header_line, width, padded_width, len(title))


def _dialects(start: str, input_format: str | None, options: ReadOptions) -> list[Dialect]:
    delimiters = [options.delimiter] if options.delimiter else _DELIMITERS
    return [Dialect(d, _has_quotes(start, d, input_format, options)) for d in delimiters]


def _has_quotes(start: str, delimiter: str, input_format: str | None, options: ReadOptions) -> bool:
    """In TSV a quote is part of a name, unless every line starts with two quoted cells."""
    if options.quotes is not None:
        return options.quotes
    if delimiter != "\t" or input_format == "csv":
        return True
    lines = [line for line in start.split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS] if "\t" in line]
    return bool(lines) and all(line.startswith('"') and '"\t"' in line for line in lines)


def _sample(start: str, dialect: Dialect, first_line: int) -> Sample:
    records = next(read_records(iter([start or "\n"]), dialect, first_line)).head(_SAMPLE_ROWS)
    cells = pl.col("cells").list.eval(dialect.clean(pl.element()))
    rows = dialect.split(records).select("line", cells).collect().iter_rows()
    return {line: row for line, row in rows if any(row)}


def _fit(
    sample: Sample, dialect: Dialect, input_format: str | None, options: ReadOptions
) -> tuple[bool, float]:
    """How well a delimiter explains the first rows. Among equals the first one tried wins."""
    widths = [len(row) for row in sample.values()]
    width = _commonest(widths)
    if width == 1 and dialect.delimiter != _USUAL_DELIMITER.get(input_format or "tsv"):
        return False, 0
    has_header = any(is_header(row, options) for row in list(sample.values())[:_LONGEST_TITLE])
    if width == 1 and all(re.search(r"\S[;,]\S", row[0]) for row in sample.values()):
        return False, 0.5
    if input_format == "tsv" and dialect.delimiter == "\t" and width in usual_widths(options):
        return has_header, 3  # Even with one column: `Smith, Jo` is one name, unlike `Ann,Bo`.
    if width == 1:
        return False, 0.5
    # Commas occur inside names and numbers, so another delimiter wins on a ragged file too.
    regular = widths.count(width) / len(widths)
    plausible = width >= usual_widths(options)[0]
    return has_header, (regular if dialect.delimiter == "," else float(regular > 0.5)) + plausible


def _header_line(sample: Sample, usual_width: int, options: ReadOptions) -> int | None:
    if options.header is False:
        return None
    first_rows = list(sample.items())[:_LONGEST_TITLE]
    recognised = next((line for line, row in first_rows if is_header(row, options)), None)
    if recognised is not None or not (options.header or names_columns(options)):
        return recognised
    full = (line for line, row in first_rows if sum(map(bool, row)) >= min(2, usual_width))
    return next(full, None)


def _filled_width(row: list[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _commonest(widths: list[int]) -> int:
    return Counter(widths).most_common(1)[0][0] if widths else 1
