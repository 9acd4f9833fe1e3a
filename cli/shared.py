"""Options and output that the commands share."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kgsql.spark import ENGINES

if TYPE_CHECKING:
    from kgsql.workbench import Workbench

Command = Callable[..., None]

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="How to print the rows.",
)


def engine_option(help: str) -> Callable[[Command], Command]:
    return click.option(
        "--engine", type=click.Choice(ENGINES), default="duckdb", show_default=True, help=help
    )


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""
    return lambda command: functools.reduce(lambda c, add: add(c), reversed(decorators), command)


def with_workbench(command: Command, default_db: str = "kg.duckdb") -> Command:
    """Add --db and the resource options, and pass the command a Workbench in their place."""

    @options(
        click.option(
            "--db",
            envvar="KGSQL_DB",
            default=default_db,
            show_default=True,
            show_envvar=True,
            type=click.Path(dir_okay=False),
            help="The DuckDB file.",
        ),
        click.option("--threads", type=click.IntRange(1), help="Cores to use.  [default: all]"),
        click.option("--memory-limit", metavar="SIZE", help="Memory to use, such as 4GB."),
        click.option(
            "--wait",
            envvar="KGSQL_WAIT",
            show_envvar=True,
            type=click.FloatRange(0),
            metavar="SECONDS",
            help="How long to wait if another process holds the file.  [default: 3]",
        ),
    )
    @functools.wraps(command)
    def opened(
        db: str, threads: int | None, memory_limit: str | None, wait: float | None, **others: Any
    ) -> None:
        if threads:
            os.environ.setdefault("POLARS_MAX_THREADS", str(threads))  # Read when polars loads.
        from kgsql.workbench import Workbench

        bench: Workbench = Workbench(db, threads=threads, memory_limit=memory_limit, wait=wait)
        click.get_current_context().obj = bench
        command(bench, **others)

    return opened
