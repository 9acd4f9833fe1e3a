"""Text files as records with their line numbers, and records as cells, a column at a time.

DuckDB's and Arrow's CSV readers count records instead of lines, and they misread or refuse
spaces around a quoted cell and files with mixed line ends.
"""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa

from kgsql.errors import KgsqlError
from kgsql.sources.spreadsheet import unguard_formulas

BLOCK_CHARACTERS = 1 << 24
LONGEST_RECORD = 1 << 21  # characters; for a record whose quoted cells span lines
_QUOTED = r'"(?:[^"]|"")*"'


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotes: bool

    def split(self, records: pl.DataFrame) -> pl.LazyFrame:
        """Add `cells`, a list as the file spells them, and whether a quote is `unclosed`."""
        text, rows = pl.col("text"), records.lazy()
        if not (self.quotes and records["text"].str.contains('"', literal=True).any()):
            return rows.with_columns(cells=text.str.split(self.delimiter), unclosed=False)
        cell = pl.element().str.strip_suffix(self.delimiter).str.strip_chars()
        cells = (text + self.delimiter).str.extract_all(f"{self._cell()}{self._separator()}")
        unclosed = cell.str.starts_with('"') & ~cell.str.contains(f"^{_QUOTED}$")
        unquoted = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
        return rows.with_columns(raw=cells).select(
            *records.columns,
            cells=pl.col("raw").list.eval(
                pl.when(cell.str.starts_with('"')).then(unquoted).otherwise(cell)
            ),
            unclosed=pl.col("raw").list.eval(unclosed).list.any(),
        )

    def clean(self, cell: pl.Expr) -> pl.Expr:
        stripped = cell.str.strip_chars()
        return unguard_formulas(stripped) if self.quotes else stripped

    def record_pattern(self) -> str:
        return f"{self._cell()}(?:{self._separator()}{self._cell()})*\\n"

    def _separator(self) -> str:
        return f"\\x{{{ord(self.delimiter):x}}}"

    def _cell(self) -> str:
        padding = f"[^\\S\\n{self._separator()}]*"
        return f"(?:{padding}{_QUOTED}{padding}|[^\\n{self._separator()}]*)"


WHOLE_LINES = Dialect("\n", quotes=False)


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


def text_blocks(path: Path, place: str, encoding: str, skip_lines: int = 0) -> Iterator[str]:
    """Blocks of whole lines, each of which ends in one newline character."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with open_bytes(path, place) as stream:
        text = io.TextIOWrapper(stream, encoding=codec)
        try:
            for _ in range(skip_lines):
                text.readline()
            while block := text.read(BLOCK_CHARACTERS) + text.readline():
                if "\0" in block:
                    raise KgsqlError(
                        f"{place} holds NUL bytes, which no name may. If it is UTF-16, pass "
                        "--encoding utf-16; if it is compressed, end its name in .gz."
                    )
                yield block if block.endswith("\n") else block + "\n"
        except UnicodeError:
            raise KgsqlError(
                f"{place} is not {encoding} text. Name its encoding with --encoding, "
                "such as cp1252 (Excel on Windows) or utf-16, or save it as UTF-8."
            ) from None


def read_records(
    blocks: Iterator[str], dialect: Dialect, first_line: int = 1
) -> Iterator[pl.DataFrame]:
    """Frames of `line` and `text`, without the blank lines."""
    block = next(blocks, "")
    while block:
        following = next(blocks, "")
        if dialect.quotes and '"' in block:
            texts = pl.Series([block]).str.extract_all(dialect.record_pattern()).explode()
            if following:
                # The block may end inside a quoted cell, so its end is read again with the next.
                settled = texts.str.len_chars().cum_sum(reverse=True) > LONGEST_RECORD
                following = texts.filter(~settled).str.join().item() + following
                texts = texts.filter(settled)
            spans = texts.str.count_matches("\n", literal=True).cast(pl.Int64)
            lines = spans.cum_sum() - spans + first_line
            first_line += int(spans.sum())
            texts = texts.str.strip_suffix("\n")
        else:
            texts = pl.Series([block]).str.split("\n").explode().head(-1)
            lines = pl.int_range(first_line, first_line + len(texts), eager=True)
            first_line += len(texts)
        records = pl.DataFrame({"line": lines, "text": texts})
        yield records.filter(pl.col("text").str.strip_chars() != "")
        block = following
