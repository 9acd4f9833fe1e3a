"""The commands that read results."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from kgsql.progress import printable
from kgsql.review import FACTS_IN_REPORT, REASONS_SHOWN
from kgsql.review.server import DEFAULT_PORT

from .decisions import accept, reject, undo
from .output import print_rows, top_option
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


@click.command()
@click.argument("head")
@click.argument("relation")
@click.argument("tail", required=False)
@top_option(REASONS_SHOWN, "Rules to show in each section.")
@format_option
@with_workbench
def explain(
    bench: Workbench, head: str, relation: str, tail: str | None, top: int, output_format: str
) -> None:
    """Say why a triple is likely, or why not.

    Give names or labels. Leave TAIL out for a unary fact.
    """
    explanation = bench.explain(head, relation, tail, top=top)
    if output_format == "table":
        click.echo(explanation)
    else:
        print_rows(explanation.to_frame(), output_format)


@click.command()
@click.argument("file", default="report.html", type=click.Path(dir_okay=False))
@top_option(FACTS_IN_REPORT, "Inferred facts, and suspect facts, to list.")
@with_workbench
def report(bench: Workbench, file: str, top: int) -> None:
    """Write the results as one HTML page.

    FILE is report.html unless you name another. It needs no other file and no network.
    """
    bench.report(file, top=top)


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"The port on 127.0.0.1.  [default: {DEFAULT_PORT}, or any that is free]",
)
@click.option("--open", "open_browser", is_flag=True, help="Also open the page in your browser.")
@with_workbench
def serve(bench: Workbench, port: int | None, open_browser: bool) -> None:
    """Review the results in a browser, with no SQL.

    It prints an address with a secret token, and listens only on this machine. Between requests
    it leaves the database free for other commands.
    """
    bench.serve(port, open_browser=open_browser)


COMMANDS: list[click.Command] = [explain, sql, accept, reject, undo, serve, report]
