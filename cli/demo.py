"""The `demo` command: a first look at what kgsql does."""

from __future__ import annotations

import functools
import shlex
from typing import TYPE_CHECKING

import click

from .output import print_rows
from .shared import with_workbench

if TYPE_CHECKING:
    from kgsql.workbench import Workbench

LIKELY = 0.5
QUERIES = (
    "SELECT head, relation, tail, probability FROM inferred_facts ORDER BY 4 DESC LIMIT 10",
    "SELECT rule, confidence, weight FROM rules WHERE grounded ORDER BY support DESC LIMIT 10",
    "SELECT * FROM suspect_facts ORDER BY suspicion DESC LIMIT 10",
)


@click.command()
@functools.partial(with_workbench, default_db="demo.duckdb")
def demo(bench: Workbench) -> None:
    """Try everything on a small generated graph.

    It hides a tenth of the facts about some families, and shows which of them it finds again.
    """
    import polars as pl

    hidden = bench.demo()
    found = hidden.filter(pl.col("probability") >= LIKELY)
    proposed = bench.sql(f"SELECT count(*) FROM kgsql.inferred_facts WHERE probability >= {LIKELY}")
    _heading(f"Recovered {found.height} of the {hidden.height} hidden facts")
    click.echo(
        f"kgsql proposed {proposed.item()} facts with a probability of {LIKELY} or more. "
        "One from each relation:\n"
    )
    examples = found.drop_nulls("rule").unique("relation", keep="first", maintain_order=True)
    print_rows(examples)

    db = f"--db {shlex.quote(bench.database.name)}"
    if examples.height:
        fact = examples.sort(pl.col("relation") != "citizenOf", maintain_order=True).row(0)[:3]
        _heading("Every fact has its reasons")
        click.echo(f"$ kgsql explain {db} {shlex.join(fact)}\n{bench.explain(*fact)}")
    _heading("Three queries to try")
    for query in QUERIES:
        click.echo(f'kgsql sql {db} "{query}"')
    click.echo(f"\nOr see it all on one page: kgsql report {db}")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)
