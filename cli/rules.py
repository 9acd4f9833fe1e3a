"""The commands that find, keep and ground rules."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kgsql import KgsqlError
from kgsql.progress import log
from kgsql.review import EXAMPLES_SHOWN
from kgsql.rules import DIALECTS, ORIGINS, VERDICTS, counted

from .output import print_rows, top_option
from .rule_page import rule_page
from .settings import setting_options
from .shared import engine_option, format_option, options, with_workbench

if TYPE_CHECKING:
    import polars as pl

    from kgsql.workbench import Workbench

RULES_IN_A_TABLE = 40
TABLE_COLUMNS = ("rule_id", "rule", "origin", "weight", "support", "against", "verdict")

engine_options = options(
    engine_option("Where the facts are, and the SQL runs."),
    click.option("--table", metavar="NAME|PATH", help="On Spark: the table or Parquet of triples."),
    click.option("--output", metavar="FOLDER", help="On Spark: where to write the tables."),
)
trait_options = options(
    click.option("--origin", type=click.Choice(ORIGINS), help="Only rules from there."),
    click.option("--relation", metavar="NAME", help="Only rules that conclude this relation."),
    click.option(
        "--grounded/--evidence", default=None, help="Only grounded rules, or only the others."
    ),
    click.option("--verdict", type=click.Choice(VERDICTS), help="Only rules with this verdict."),
    click.option("--top", type=click.IntRange(1), metavar="N", help="Only the first N rules."),
)


@click.command()
@click.argument("source", nargs=-1)
@setting_options("mine")
@engine_options
@with_workbench
def mine(bench: Workbench, source: tuple[str, ...], **settings: Any) -> None:
    """Find rules in the known facts.

    They replace the rules that were mined before. Options are stored, and hold until changed.
    A SOURCE is loaded first, as by `load` with no options.
    """
    if len(bench.mine(*source, **settings)):
        log.info("`kgsql rules list` shows them.")


@click.command()
@setting_options("ground")
@click.option("--show-sql", is_flag=True, help="Print the SQL, and run nothing.")
@click.option("--rule", "rule_id", type=int, metavar="ID", help="With --show-sql: this rule alone.")
@engine_options
@format_option
@with_workbench
def ground(
    bench: Workbench, show_sql: bool, rule_id: int | None, output_format: str, **settings: Any
) -> None:
    """Apply the rules, round by round, to make formulas and derived facts.

    With no rules yet, it mines first. Options are stored, and hold until changed.
    """
    if show_sql:
        engine, _, _ = map(settings.pop, ("engine", "table", "output"))
        if engine != "duckdb":
            raise KgsqlError("--show-sql prints DuckDB's SQL. Leave --engine out.")
        click.echo(bench.ground_sql(rule_id, **settings), nl=False)
    elif rule_id is not None:
        raise KgsqlError("Rules are grounded together. To see one rule's SQL, add --show-sql.")
    else:
        print_rows(bench.ground(**settings), output_format)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False))
@format_option
@with_workbench
def fetch(bench: Workbench, folder: str, output_format: str) -> None:
    """Load the facts and formulas that Spark wrote, for training.

    FOLDER is the --output of `ground --engine spark`, or a copy of it on this machine.
    """
    print_rows(bench.fetch(folder), output_format)


@click.group()
def rules() -> None:
    """Add, list, show, drop and export rules."""


@rules.command()
@click.argument("source", metavar="FILE|TEXT")
@click.option(
    "--dialect",
    type=click.Choice(DIALECTS),
    default="kgsql",
    show_default=True,
    help="The tool whose syntax the rules are in.",
)
@click.option("--skip-unsupported", is_flag=True, help="Leave out what kgsql cannot express.")
@click.option("--encoding", default="utf-8", show_default=True, help="The file's encoding.")
@format_option
@with_workbench
def add(bench: Workbench, source: str, output_format: str, **reading: Any) -> None:
    """Add rules, and measure them against the known facts.

    With - as FILE, read standard input.

    \b
    kgsql rules add 'spouse(Y, X) :- spouse(X, Y).'
    """
    added = bench.add_rules(source, **reading)
    log.info("Added %s. `kgsql run` brings the results up to date.", counted(len(added)))
    _print_rules(added, output_format)


@rules.command("list")
@trait_options
@click.option(
    "--all", "every", is_flag=True, help="Every rule and every statistic, also in a table."
)
@format_option
@with_workbench
def list_rules(bench: Workbench, every: bool, output_format: str, **traits: Any) -> None:
    """List your own rules, then the grounded ones, then those that are only evidence.

    A table shows the first 40 and their main statistics; CSV and JSON hold everything.
    A rule without a weight is not grounded.
    """
    if every or output_format != "table":
        print_rows(bench.rules(**traits), output_format)
    else:
        top = traits.pop("top")
        listed = bench.rules(**traits, top=top or RULES_IN_A_TABLE + 1)
        _print_rules(listed, output_format, top or RULES_IN_A_TABLE)


@rules.command()
@click.argument("rule_id", metavar="ID", type=int)
@top_option(EXAMPLES_SHOWN, "Examples of each kind.")
@format_option
@with_workbench
def show(bench: Workbench, rule_id: int, top: int, output_format: str) -> None:
    """Show a rule's weight and statistics, with examples for and against it."""
    rule = bench.show_rule(rule_id, top=top)
    if output_format == "table":
        labels = dict(bench.sql("SELECT name, label FROM kgsql_store.labels").iter_rows())
        click.echo(rule_page(rule.row(0, named=True), labels))
    else:
        print_rows(rule, output_format)


@rules.command()
@click.argument("rule_ids", metavar="ID...", type=int, nargs=-1, required=True)
@format_option
@with_workbench
def drop(bench: Workbench, rule_ids: tuple[int, ...], output_format: str) -> None:
    """Remove rules. Mining does not bring them back."""
    dropped = bench.drop_rules(*rule_ids)
    log.info("Dropped %s. `kgsql run` brings the results up to date.", counted(len(dropped)))
    _print_rules(dropped, output_format)


@rules.command()
@trait_options
@with_workbench
def export(bench: Workbench, **traits: Any) -> None:
    """Print rules as text that `rules add` reads back.

    Learned weights and statistics are written as comments.

    \b
    kgsql rules export --grounded > mine.rules
    """
    click.echo(bench.export_rules(**traits).encode(), nl=False)


def _print_rules(rules: pl.DataFrame, output_format: str, most: int = RULES_IN_A_TABLE) -> None:
    if output_format != "table":
        print_rows(rules, output_format)
        return
    shown = rules.head(most)
    marked = shown["certain"].replace_strict({True: "certain :: ", False: ""})
    print_rows(shown.with_columns(rule=marked + shown["rule"]).select(TABLE_COLUMNS))
    if len(rules) > most:
        log.info("These are the first %d. `kgsql rules list` takes --top, --all and filters.", most)


COMMANDS: list[click.Command] = [mine, rules, ground, fetch]
