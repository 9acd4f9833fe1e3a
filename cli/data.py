"""The commands that bring data in and send results out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kgsql.export import OUTPUT_FORMATS
from kgsql.progress import log
from kgsql.sources import BASE_IRI, INPUT_FORMATS

from .output import print_rows
from .shared import format_option, options, with_workbench

if TYPE_CHECKING:
    from kgsql.workbench import Workbench

# Each is the keyword of `Workbench.load` with the same name.
spelling_options = options(
    click.option(
        "--input-format",
        type=click.Choice(INPUT_FORMATS),
        help="The format, where the file's name does not give it.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row names the columns.  [default: if it has known names]",
    ),
    click.option(
        "--delimiter",
        metavar="CHARACTER",
        help="' ' is any run of spaces.  [default: tab, ';', ',' or '|']",
    ),
    click.option(
        "--comment",
        metavar="TEXT",
        help="What starts a line that is a comment; '' for nothing.  [default: '# ']",
    ),
    click.option(
        "--quotes/--no-quotes",
        default=None,
        help="Whether double quotes enclose cells.  [default: in CSV, not in TSV]",
    ),
    click.option(
        "--encoding", default="utf-8", show_default=True, help="Such as cp1252 or utf-16."
    ),
    click.option(
        "--skip-lines",
        metavar="N",
        type=click.IntRange(0),
        default=0,
        help="Ignore the first N lines.",
    ),
    click.option(
        "--skip-ragged", is_flag=True, help="List ragged rows in kgsql.skipped_rows, and go on."
    ),
    click.option(
        "--null", metavar="TEXT", help="Text that stands for an empty cell, such as NULL."
    ),
    click.option(
        "--ignore-column",
        "ignore_columns",
        metavar="COLUMN",
        multiple=True,
        help="A column that says nothing about the facts. Repeatable.",
    ),
)
reading_options = options(
    click.option(
        "--relation",
        metavar="NAME",
        help="The relation of every row: two columns are pairs, and one is unary facts.",
    ),
    click.option("--table", metavar="NAME", help="Read this table or view."),
    click.option("--query", metavar="SQL", help="Read the rows of this SELECT."),
    click.option(
        "--key",
        metavar="COLUMN[:TYPE]",
        help="Read a table with this key, such as id or order,line. Alone, it reads every column.",
    ),
    click.option(
        "--column",
        "columns",
        metavar="[RELATION=]COLUMN[:TYPE]",
        multiple=True,
        help="A column of the wide table to turn into facts. Repeatable.",
    ),
    *(
        click.option(
            f"--{role}-column", metavar="COLUMN", help=f"The {role}'s column, by name or number."
        )
        for role in ("head", "relation", "tail", "truth", "label")
    ),
    *(
        click.option(
            f"--{role}-type-column",
            metavar="COLUMN",
            help=f"The column of the {role}'s type, which goes before its id.",
        )
        for role in ("head", "tail")
    ),
    spelling_options,
    click.option("--base-iri", metavar="IRI", help="The base of relative IRIs in RDF."),
)
kinds_option = click.option(
    "--as",
    "kinds",
    metavar="COLUMN=KIND",
    multiple=True,
    help="Read a whole table's column as link[:TYPE], category, number, date or text. Repeatable.",
)
load_options = options(
    click.option(
        "--all-tables", is_flag=True, help="Read every table of a database or folder, with links."
    ),
    click.option(
        "--attributes",
        is_flag=True,
        help="The rows are entity, attribute and text, number or date.",
    ),
    kinds_option,
    click.option(
        "--split",
        type=click.Choice(["train", "valid", "test"]),
        help="The split of the facts.  [default: train]",
    ),
    click.option("--false", is_flag=True, help="The facts are known to be false."),
    click.option(
        "--reviewed", is_flag=True, help="You have checked these facts, so they are never suspect."
    ),
    click.option("--by", metavar="NAME", help="Who made that review.  [default: your login]"),
    click.option("--labels", is_flag=True, help="The rows are names and their display names."),
    click.option(
        "--labels-for",
        type=click.Choice(["entities", "relations"]),
        help="What the labels are for, where entities and relations are both numbered.",
    ),
    click.option(
        "--ontology/--no-ontology",
        default=None,
        help="Use RDFS and OWL axioms as rules, or as plain facts, from now on.  [default: rules]",
    ),
    click.option("--name", help="What to call the source.  [default: its file's name]"),
    click.option("--replace", is_flag=True, help="Take the place of the source's earlier facts."),
    reading_options,
)


@click.command()
@click.argument("source", nargs=-1)
@load_options
@format_option
@with_workbench
def load(bench: Workbench, source: tuple[str, ...], output_format: str, **how: Any) -> None:
    """Add facts from files, tables or queries.

    SOURCE is a CSV, TSV, Parquet, JSON, Excel, Prolog or RDF file, a quoted glob, a folder of
    train/valid/test files, or - for standard input. With --table, --query or --all-tables it is a
    DuckDB or SQLite file or a postgresql:// address; leave it out to read the database itself.

    \b
      kgsql load facts.tsv
      kgsql load airports.csv --key id
      kgsql load shop.sqlite --all-tables
      kgsql load --table products --key id:product --column supplier_id
      kgsql load --false --query "FROM inferred_facts WHERE head = 'Ann'"
    """
    report = bench.load(*source, **how)
    print_rows(
        report if how["replace"] or report["removed"].sum() else report.drop("removed"),
        output_format,
    )


@click.group()
def sources() -> None:
    """Show or undo what was loaded."""


@sources.command("list")
@format_option
@with_workbench
def list_sources(bench: Workbench, output_format: str) -> None:
    """Show what was loaded, and from where."""
    print_rows(bench.sources_list(), output_format)


@sources.command()
@click.argument("name", nargs=-1, required=True)
@format_option
@with_workbench
def drop(bench: Workbench, name: tuple[str, ...], output_format: str) -> None:
    """Undo loads. A fact stays while another source states it.

    NAME is a source's name or path, or the name of a folder of splits.
    """
    dropped = bench.sources_drop(*name)
    log.info("Dropped:")
    print_rows(dropped.select("name", "facts", "labels"), output_format)


@click.command()
@click.option(
    "--test",
    metavar="SHARE",
    type=click.FloatRange(0, 1, max_open=True),
    required=True,
    help="The share to hold out. 0 gives the facts back.",
)
@click.option(
    "--target",
    "targets",
    metavar="RELATION",
    multiple=True,
    help="Hold out only this relation's facts. Repeatable.",
)
@format_option
@with_workbench
def split(bench: Workbench, test: float, targets: tuple[str, ...], output_format: str) -> None:
    """Hold out known facts for an honest evaluation.

    A fact and its mirror in the same relation stay together. The share also applies to facts
    that are loaded later.
    """
    print_rows(bench.split(test, targets), output_format)


@click.command()
@click.argument("what", metavar="VIEW|QUERY")
@click.argument("target")
@click.option("--table", metavar="NAME", help="The table to write in PostgreSQL.")
@click.option("--replace", is_flag=True, help="Replace the target if it exists.")
@click.option(
    "--output-format",
    type=click.Choice(OUTPUT_FORMATS),
    help="The format, where the file's name does not give it.",
)
@click.option(
    "--base-iri",
    metavar="IRI",
    default=BASE_IRI,
    show_default=True,
    help="What RDF puts before a name that is no IRI.",
)
@click.option(
    "--for-review",
    is_flag=True,
    help="Add each fact and its reason in words, and an empty `decision` column for yes or no. "
    "`load --reviewed` reads it back.",
)
@with_workbench
def export(bench: Workbench, what: str, target: str, **how: Any) -> None:
    """Write a view or a query to a file or to PostgreSQL.

    TARGET is a .parquet, .csv, .tsv, .xlsx, .jsonl, .nt or .ttl file, a postgresql:// address, or
    - for standard output. It is written whole or not at all.

    \b
      kgsql export inferred_facts inferred.parquet
      kgsql export "FROM inferred_facts WHERE probability > 0.9" likely.csv
    """
    rows = bench.export(what, target, **how)
    log.info("Wrote %s row%s.", f"{rows:,}", "s" * (rows != 1))


COMMANDS: list[click.Command] = [load, sources, split, export]
