"""Text files as blocks of lines, and delimited text as numbered lists of cells."""

from __future__ import annotations

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa

from kgsql.errors import KgsqlError

LONGEST_LINE = 2_000_000  # characters


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # A space stands for any run of spaces and tabs.
    quote: str | None = None
    comment: str | None = None


@contextmanager
def open_bytes(path: Path, place: str) -> Iterator[pa.NativeFile]:
    """The file's bytes, decompressed as its name says."""
    try:
        with pa.input_stream(str(path)) as stream:
            yield stream
    except OSError as error:
        raise KgsqlError(
            f"Cannot read {place}: {error}\n"
            "Check that the file is whole and readable, and compressed as its name says."
        ) from None


@contextmanager
def open_text(
    path: Path, place: str, encoding: str, skip_lines: int = 0
) -> Iterator[io.TextIOBase]:
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with open_bytes(path, place) as stream:
        text = io.TextIOWrapper(stream, encoding=codec)
        try:
            for line in range(1, skip_lines + 1):
                if len(text.readline(LONGEST_LINE + 1)) > LONGEST_LINE:
                    raise too_long(place, line)
            yield text
        except UnicodeError:
            raise KgsqlError(
                f"{place} is not {encoding} text. Name its encoding with --encoding, "
                "such as cp1252 (Excel on Windows) or utf-16, or save it as UTF-8."
            ) from None


def too_long(place: str, line: int) -> KgsqlError:
    return KgsqlError(
        f"{place}:{line}: this line has more than {LONGEST_LINE:,} characters.\n"
        "Write one row on each line, and shorten or remove very long cells."
    )


def line_blocks(path: Path, place: str, encoding: str, skip_lines: int = 0) -> Iterator[str]:
    """Blocks of whole lines, each of which ends in one newline character."""
    lines = skip_lines
    with open_text(path, place, encoding, skip_lines) as text:
        while block := text.read(LONGEST_LINE):
            last_start = block.rfind("\n") + 1
            block += text.readline(LONGEST_LINE + 1)
            block += "" if block.endswith("\n") else "\n"
            lines += block.count("\n")
            if len(block) - last_start > LONGEST_LINE + 1:
                raise too_long(place, lines)
            yield block


def text_blocks(path: Path, place: str, encoding: str, skip_lines: int = 0) -> Iterator[str]:
    """The same for text that holds names, with each accent in its composed form."""
    for block in line_blocks(path, place, encoding, skip_lines):
        if "\0" in block:
            raise KgsqlError(
                f"{place} holds NUL bytes, which no name may. If it is UTF-16, pass "
                "--encoding utf-16; if it is compressed, end its name in .gz."
            )
        # Files that were joined keep their byte-order marks.
        yield unicodedata.normalize("NFC", block.replace("\ufeff", ""))


def numbered_lines(blocks: Iterator[str], first_line: int = 1) -> Iterator[pl.DataFrame]:
    """Frames of `line` and `text`, without the blank lines."""
    for block in blocks:
        lines = _lines(block).to_frame("text").with_row_index("line", first_line)
        first_line += len(lines)
        yield lines.filter(pl.col("text").str.strip_chars() != "")


def read_records(
    blocks: Iterator[str], dialect: Dialect, first_line: int = 1
) -> Iterator[pl.DataFrame]:
    """Frames of `line`, `cells`, and whether the line's quotes are `broken`."""
    block = next(blocks, "")
    while block:
        following = next(blocks, "")
        if dialect.comment:
            block = re.sub(f"(?m)^ *{re.escape(dialect.comment)}.*", "", block)
        if dialect.delimiter == " ":
            block = "\n".join(map(str.strip, block.replace("\t", " ").split("\n")))
        if dialect.delimiter == " " or (dialect.quote and dialect.quote in block):
            texts, broken, unfinished = _parse(block, dialect, is_last=not following)
            following = unfinished + following
            cells = texts.str.split("\0")
            spans = texts.str.count_matches("\n", literal=True).cast(pl.Int64) + 1
        else:  # With nothing to unquote, a whole column is split several times faster.
            cells, broken = _lines(block).str.split(dialect.delimiter), []
            spans = pl.ones(len(cells), pl.Int64, eager=True)
        records = pl.DataFrame({"line": spans.cum_sum() - spans + first_line, "cells": cells})
        yield records.with_columns(broken=pl.int_range(pl.len()).is_in(broken) if broken else False)
        first_line += int(spans.sum())
        block = following


def _lines(block: str) -> pl.Series:
    return pl.Series([block]).str.split("\n").explode().head(-1)


def _parse(block: str, dialect: Dialect, *, is_last: bool) -> tuple[pl.Series, list[int], str]:
    """Each record's cells joined by NUL, which of them are broken, and an unfinished last one."""
    quote, delimiter = dialect.quote, dialect.delimiter
    if quote and f"{quote} " in block:  # `csv` allows spaces before a quoted cell, but not after.
        closing = f"({quote}(?<!{quote}{quote})(?:{quote}{quote})*) +(?=[{re.escape(delimiter)}\n])"
        block = re.sub(closing, r"\1", block)
    lines = io.StringIO(block).readlines()
    texts: list[str] = []
    broken: list[int] = []
    start, unfinished = 0, ""
    callers_limit = csv.field_size_limit(LONGEST_LINE)
    try:
        while start < len(lines):
            reader = csv.reader(
                map(lines.__getitem__, range(start, len(lines))),
                delimiter=delimiter,
                quotechar=quote,
                quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=True,
            )
            before = len(texts)
            try:
                texts.extend(map("\0".join, reader))
                break
            except csv.Error:
                at_end = start + reader.line_num == len(lines)
                start += len(texts) - before + "".join(texts[before:]).count("\n")
            if at_end and not is_last and sum(map(len, lines[start:])) <= LONGEST_LINE:
                unfinished = "".join(lines[start:])
                break
            broken.append(len(texts))
            texts.append(lines[start][:-1].replace(delimiter, "\0"))
            start += 1
    finally:
        csv.field_size_limit(callers_limit)
    return pl.Series(texts, dtype=pl.String), broken, unfinished
