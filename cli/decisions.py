"""The commands that decide on facts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from kgsql.progress import log

from .data import reading_options
from .output import print_rows
from .shared import format_option, options, with_workbench

if TYPE_CHECKING:
    from kgsql.workbench import Workbench

ROWS_SHOWN = 20

deciding_options = options(
    click.argument("what", nargs=-1, metavar="[HEAD RELATION [TAIL] | FILE]"),
    click.option(
        "--cell",
        metavar="[TABLE.]COLUMN",
        help="Decide on a cell of this column. The arguments are then KEY [VALUE].",
    ),
    click.option(
        "--by", metavar="NAME", help="The reviewer.  [default: $KGSQL_REVIEWER, or your login]"
    ),
    reading_options,
    format_option,
    with_workbench,
)


@click.command()
@deciding_options
def accept(bench: Workbench, **given: Any) -> None:
    """Say that facts are true.

    Give one fact by its names or labels, a FILE of facts, or a query. They are known at once, and
    the next `refresh` learns from them.

    \b
      kgsql accept "Ada Novak" citizenOf Peru
      kgsql accept --cell airports.country 507 "United Kingdom"
      kgsql accept --query "FROM inferred_facts WHERE probability > 0.99"
    """
    _run(bench.accept, "Accepted %s.", **given)


@click.command()
@deciding_options
def reject(bench: Workbench, **given: Any) -> None:
    """Say that facts are false, whatever their sources say.

    Give the facts as to `accept`. They are never proposed again.
    """
    _run(bench.reject, "Rejected %s.", **given)


@click.command()
@deciding_options
def undo(bench: Workbench, **given: Any) -> None:
    """Take back decisions.

    With facts, given as to `accept`, it takes back every decision on them. With none, it takes
    back the reviewer's last command.
    """
    _run(bench.undo, "Took back the decisions on %s.", **given)


def _run(method: Any, outcome: str, what: tuple[str, ...], output_format: str, **how: Any) -> None:
    source_of = click.get_current_context().get_parameter_source
    rows = method(
        *what, **{k: v for k, v in how.items() if source_of(k) != ParameterSource.DEFAULT}
    )
    if output_format != "table":
        print_rows(rows, output_format)
    elif rows.height:
        print_rows(rows.head(ROWS_SHOWN))
        count = rows.n_unique(["head", "relation", "tail"])
        log.info(outcome, f"{count:,} fact{'s' * (count != 1)}")
