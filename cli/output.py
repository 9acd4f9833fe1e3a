"""Rows to stdout, as a table, CSV or JSON."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from kgsql.review.wording import atom_text, number_text, one_line

from .shared import Command

if TYPE_CHECKING:
    import polars as pl

GAP = "  "
NARROWEST_WRAPPED_COLUMN = 20
LIST_ITEMS_SHOWN = 16


def top_option(default: int, text: str) -> Callable[[Command], Command]:
    return click.option(
        "--top", type=click.IntRange(1), default=default, show_default=True, help=text
    )


def print_rows(rows: pl.DataFrame, output_format: str = "table") -> None:
    if output_format == "table":
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        click.echo(format_table(rows, width), nl=False)
    elif output_format == "json":
        click.echo(_portable(rows).write_json())
    elif rows.width:
        from kgsql.sources.spreadsheet import spreadsheet_safe

        click.echo(spreadsheet_safe(rows).write_csv(), nl=False)


def format_table(rows: pl.DataFrame, max_width: int | None = None) -> str:
    """Aligned columns. Long text wraps to fit `max_width`, and is never cut."""
    columns = [
        _Column.of(values)
        for values in rows.iter_columns()
        if not (values.name.endswith("_label") and values.null_count() == len(values) > 0)
    ]
    if not columns:
        return ""
    if max_width:
        _narrow(columns, max_width)
    header, *body = zip(*(column.cells for column in columns), strict=True)
    lines = [click.style(line, bold=True) for line in _lines(columns, header)]
    lines.append(GAP.join("─" * column.width for column in columns))
    lines.extend(line for row in body for line in _lines(columns, row))
    return "\n".join(lines) + ("\n" if body else "\n(no rows)\n")


@dataclass
class _Column:
    cells: list[str]  # the name, then the values
    width: int
    numeric: bool
    wraps: bool = False

    @classmethod
    def of(cls, values: pl.Series) -> _Column:
        cells = [one_line(values.name), *map(_cell, values.to_list())]
        return cls(cells, max(map(_width, cells)), values.dtype.is_numeric())

    def pad(self, text: str) -> str:
        space = " " * (self.width - _width(text))
        return space + text if self.numeric else text + space


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _narrow(columns: list[_Column], max_width: int) -> None:
    """Take the excess from the widest text columns."""
    excess = sum(column.width + len(GAP) for column in columns) - len(GAP) - max_width
    for _ in range(excess):
        widest = max(columns, key=lambda column: 0 if column.numeric else column.width)
        if widest.numeric or widest.width <= NARROWEST_WRAPPED_COLUMN:
            return
        widest.width -= 1
        widest.wraps = True


def _lines(columns: list[_Column], row: tuple[str, ...]) -> Iterator[str]:
    wrapped = (
        textwrap.wrap(cell, column.width) if column.wraps else (cell,)
        for column, cell in zip(columns, row, strict=True)
    )
    for line in zip_longest(*wrapped, fillvalue=""):
        yield GAP.join(map(_Column.pad, columns, line)).rstrip()


def _cell(value: Any) -> str:
    match value:
        case str():
            return one_line(value)
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return number_text(value)
        case {"head": head, "relation": relation, "tail": tail} if len(value) == 3:
            return one_line(atom_text(head, relation, tail))
        case dict():
            return "{" + ", ".join(f"{_cell(k)}: {_cell(v)}" for k, v in value.items()) + "}"
        case list():
            shown = ", ".join(map(_cell, value[:LIST_ITEMS_SHOWN]))
            if len(value) > LIST_ITEMS_SHOWN:
                shown += f", … ({len(value)} in all)"
            return shown if value and isinstance(value[0], dict) else f"[{shown}]"
    return one_line(str(value))


def _portable(rows: pl.DataFrame) -> pl.DataFrame:
    """For JSON, in which polars would write decimals as text, and bytes not at all."""
    import polars as pl

    return rows.with_columns(
        values.cast(pl.Float64 if values.dtype.scale else pl.Int128)
        if isinstance(values.dtype, pl.Decimal)
        else values.bin.encode("hex")
        for values in rows.iter_columns()
        if isinstance(values.dtype, pl.Decimal | pl.Binary)
    )
