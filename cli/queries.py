"""Questions of several premises, and the search for duplicates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kgsql.review import DUPLICATES_SHOWN

from .output import print_rows, top_option
from .shared import format_option, with_workbench

if TYPE_CHECKING:
    from kgsql.workbench import Workbench


@click.command()
@click.argument("rule")
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    help="Only answers that are at least so likely.  [default: as in inferred_facts]",
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="The N best, however unlikely.")
@click.option("--show-sql", is_flag=True, help="Print the join, and run nothing.")
@format_option
@with_workbench
def query(bench: Workbench, rule: str, show_sql: bool, output_format: str, **limits: Any) -> None:
    """Answer a question over the known and the likely facts.

    Each answer comes with its best proof. Several rules with one head are alternatives.

    \b
      kgsql query 'answer(C) :- bornIn("Ann", X), locatedIn(X, C).'
    """
    if show_sql:
        click.echo(bench.query_sql(rule), nl=False)
    else:
        print_rows(bench.query(rule, **limits), output_format)


@click.command()
@top_option(DUPLICATES_SHOWN, "Pairs to show.")
@format_option
@with_workbench
def duplicates(bench: Workbench, top: int, output_format: str) -> None:
    """List pairs of entities that look like one thing.

    \b
      kgsql accept "Ann Lee" sameAs "A. Lee"    joins a pair, and `undo` parts it again
    """
    pairs = bench.duplicates(top=top)
    print_rows(pairs.drop("relation") if output_format == "table" else pairs, output_format)


COMMANDS: list[click.Command] = [query, duplicates]
