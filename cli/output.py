"""Rows to stdout, as a table, CSV or JSON."""

from __future__ import annotations

import io
import shutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kgsql.logic.prefixes import abbreviated_text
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
    from rich.cells import cell_len

    shown = [
        values
        for values in rows.iter_columns()
        if not (values.name.endswith("_label") and values.null_count() == len(values) > 0)
    ]
    if not shown:
        return ""
    columns = _with_prefixes([[one_line(v.name), *map(_cell, v.to_list())] for v in shown])
    numeric = [values.dtype.is_numeric() for values in shown]
    widths = [max(map(cell_len, column)) for column in columns]
    if max_width and sum(widths) + len(GAP) * (len(widths) - 1) > max_width:
        least = sum(min(width, NARROWEST_WRAPPED_COLUMN) + len(GAP) for width in widths)
        lines = _wrapped(columns, numeric, max(max_width, least))
    else:  # Laying out a table takes rich 0.2 s for a thousand rows, so it is kept for wrapping.
        padded = (
            [(str.rjust if right else str.ljust)(c, width - cell_len(c) + len(c)) for c in cells]
            for (name, *values), right, width in zip(columns, numeric, widths, strict=True)
            for cells in [(name, "─" * width, *values)]
        )
        lines = list(map(GAP.join, zip(*padded, strict=True)))
    header, *body = map(str.rstrip, lines)
    return "\n".join([click.style(header, bold=True), *body, *["(no rows)"] * rows.is_empty(), ""])


def _wrapped(columns: list[list[str]], numeric: list[bool], width: int) -> list[str]:
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for (name, *_), right in zip(columns, numeric, strict=True):
        justify: Any = "right" if right else "left"
        table.add_column(Text(name), justify=justify, no_wrap=right, overflow="fold")
    table.add_row(*[Rule()] * len(columns))
    for row in list(zip(*columns, strict=True))[1:]:
        table.add_row(*map(Text, row))
    console = Console(width=width, color_system=None, file=io.StringIO(), legacy_windows=False)
    return ["".join(part.text for part in line) for line in console.render_lines(table, pad=False)]


def _with_prefixes(cells: list[list[str]]) -> list[list[str]]:
    """IRIs by their prefixed names, if the command has a database to take the prefixes from."""
    context = click.get_current_context(silent=True)
    if not (context and context.obj and any("://" in cell for each in cells for cell in each)):
        return cells
    from kgsql.store.names import prefixes_of

    with context.obj.database.read() as store:
        prefixes = prefixes_of(store)
    return [[abbreviated_text(cell, prefixes) for cell in column] for column in cells]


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
