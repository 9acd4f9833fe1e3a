"""The commands that ask the model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kgsql.review import ANSWERS_SHOWN

from .data import reading_options, spelling_options
from .output import print_rows, top_option
from .shared import engine_option, format_option, with_workbench

if TYPE_CHECKING:
    from kgsql.workbench import Workbench


@click.command()
@click.argument("head", required=False)
@click.argument("relation", required=False)
@click.argument("tail", required=False)
@click.option("--queries", metavar="FILE", help="Such questions, one to a row, read as in `load`.")
@click.option("--among", metavar="TYPE|FILE", help="Only answers of a type, or named in a file.")
@top_option(ANSWERS_SHOWN, "Answers to each question.")
@spelling_options
@format_option
@with_workbench
def predict(bench: Workbench, output_format: str, **question: Any) -> None:
    """Give the best answers that are not known facts.

    Write ? for the head, the relation or the tail, in quotes so that the shell leaves it alone.

    \b
      kgsql predict "Ada Novak" citizenOf "?"
      kgsql predict "Ada Novak" "?" Peru
      kgsql predict "?" male
    """
    print_rows(bench.predict(**question), output_format)


@click.command()
@click.argument("file", required=False)
@reading_options
@engine_option("Where the triples are scored: in this process, or on Spark.")
@click.option("--output", metavar="FOLDER", help="On Spark: where to write the scores.")
@format_option
@with_workbench
def score(bench: Workbench, file: str | None, output_format: str, **how: Any) -> None:
    """Give the probability of each triple in a file, in order.

    FILE is read as in `load`, but nothing is loaded. Leave it out for a --table or --query of the
    database itself. On Spark, --table is a table or Parquet of triples there.
    """
    print_rows(bench.score(file, **how), output_format)


COMMANDS: list[click.Command] = [predict, score]
