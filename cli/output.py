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

UNLIMITED_WIDTH = 10**9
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
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text

    columns = [
        values
        for values in rows.iter_columns()
        if not (values.name.endswith("_label") and values.null_count() == len(values) > 0)
    ]
    if not columns:
        return ""
    cells = _with_prefixes([[_cell(value) for value in values.to_list()] for values in columns])
    table = Table(box=None, pad_edge=False)
    for values in columns:
        numeric = values.dtype.is_numeric()
        table.add_column(
            Text(one_line(values.name)),
            justify="right" if numeric else "left",
            no_wrap=numeric,
            overflow="fold",
        )
    table.add_row(*[Rule()] * len(columns))
    for row in zip(*cells, strict=True):
        table.add_row(*map(Text, row))
    console = Console(
        width=UNLIMITED_WIDTH, height=1, color_system=None, file=io.StringIO(), legacy_windows=False
    )
    if max_width:
        least = (
            min(NARROWEST_WRAPPED_COLUMN, max(map(len, [v.name, *c]))) + 2
            for v, c in zip(columns, cells, strict=True)
        )
        console.width = max(max_width, sum(least))
    header, *lines = (
        "".join(s.text for s in line).rstrip() for line in console.render_lines(table, pad=False)
    )
    return "\n".join([click.style(header, bold=True), *lines, *["(no rows)"] * rows.is_empty(), ""])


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
