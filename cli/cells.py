"""The commands that fill a table's empty cells and find its wrong ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from .data import kinds_option, spelling_options
from .output import print_rows
from .shared import format_option, options, with_workbench

if TYPE_CHECKING:
    from kgsql.workbench import Workbench

table_options = options(
    click.option(
        "--key",
        metavar="COLUMN[:TYPE]",
        help="The key, such as id or order,line.  [default: one that is found, or the row number]",
    ),
    kinds_option,
    click.option("--table", metavar="NAME", help="Read this table or view of a database."),
    click.option("--query", metavar="SQL", help="Read the rows of this SELECT."),
    click.option("--all-tables", is_flag=True, help="Read every table of a database or folder."),
    spelling_options,
)


@click.command()
@click.argument("source", required=False)
@click.option(
    "--column",
    metavar="[TABLE.]COLUMN",
    multiple=True,
    required=True,
    help="The category or link to fill. Repeatable.",
)
@click.option("--output", metavar="FILE", help="Write the whole table here, with its cells filled.")
@click.option(
    "--min-probability",
    metavar="P",
    type=click.FloatRange(0, 1),
    default=0.0,
    show_default=True,
    help="Leave a cell empty if its best value is less likely.",
)
@click.option("--replace", is_flag=True, help="Replace the output if it exists.")
@table_options
@format_option
@with_workbench
def fill(bench: Workbench, source: str | None, output_format: str, **how: Any) -> None:
    """Fill a column's empty cells, each with a probability and a reason.

    SOURCE is a table, read as in `load`. Leave it out for one that is loaded. It is never changed.

    \b
      kgsql fill airports.csv --column country --output filled.csv
      kgsql load shop.sqlite --all-tables && kgsql fill --column Track.GenreId
    """
    cells = bench.fill(source, **how)
    if not how["output"] or (output_format != "table" and how["output"] != "-"):
        print_rows(cells, output_format)


@click.command()
@click.argument("source", required=False)
@table_options
@format_option
@with_workbench
def check(bench: Workbench, source: str | None, output_format: str, **how: Any) -> None:
    """Find a table's wrong cells, and suggest repairs. It needs no labels and no rules.

    SOURCE is a table, read as in `load`. Leave it out to check every table that is loaded.

    \b
      kgsql check hospital.csv
    """
    print_rows(bench.check(source, **how), output_format)


COMMANDS: list[click.Command] = [fill, check]
