"""The commands that read results."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from kgsql.progress import printable

from .output import print_rows
from .shared import format_option, with_workbench

if TYPE_CHECKING:
    from kgsql.workbench import Workbench


@click.command()
@click.argument("query")
@click.option("--write", is_flag=True, help="Allow the query to change the database or files.")
@format_option
@with_workbench
def sql(bench: Workbench, query: str, write: bool, output_format: str) -> None:
    """Run SQL on the views and on your own tables.

    The schema kgsql is on the search path. With - as QUERY, read it from standard input.
    """
    rows = bench.sql(sys.stdin.read() if query == "-" else query, write)
    if output_format == "table" and rows.columns == ["explain_key", "explain_value"]:
        click.echo(printable("\n".join(rows["explain_value"])))
    else:
        print_rows(rows, output_format)


COMMANDS: list[click.Command] = [sql]
