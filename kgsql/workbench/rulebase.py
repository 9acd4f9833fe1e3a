"""The commands that find, keep and ground rules."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.review import EXAMPLES_SHOWN, check_top
from kgsql.rules.kinds import MINED
from kgsql.settings import Settings
from kgsql.spark import Location, spark_places
from kgsql.store import stages
from kgsql.store.database import Database, Store
from kgsql.store.names import declare_prefixes
from kgsql.workbench.settings import changed_settings

if TYPE_CHECKING:
    import polars as pl

    from kgsql.grounding.rgig import Truths
    from kgsql.workbench import Workbench


def mine(
    bench: Workbench,
    *sources: Any,
    engine: str = "duckdb",
    table: Location | None = None,
    output: Location | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """Replace the mined rules, and return them. Other keywords are settings, as `max_body` is.

    Any `sources` are loaded first.
    The engine `spark` reads the facts from its `table`, and writes to the folder `output`.
    """
    from kgsql.pipeline import symbolic
    from kgsql.rules import listing

    if places := spark_places(engine, table, output):
        if sources:
            raise KgsqlError("Spark mines its --table. Leave out the source, or --engine.")
        from kgsql.spark import stages as spark

        spark.mine(bench.database, settings, *places)
    elif sources:
        Settings().changed(settings)  # A wrong setting is refused before anything is loaded.
        bench.load(*sources)
    with _kept_open(bench.database):
        if not places:
            symbolic.mine(bench.database, changed_settings(bench.database, settings))
        with bench.database.read() as store:
            return listing.listed(store, MINED)


def ground(
    bench: Workbench,
    *,
    engine: str = "duckdb",
    table: Location | None = None,
    output: Location | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """Ground the rules, and return the `formulas` and `derived_facts` of each `round`.

    The keywords are as for `mine`.
    """
    from kgsql.pipeline import symbolic

    if places := spark_places(engine, table, output):
        from kgsql.spark import stages as spark

        return _rounds(spark.ground(bench.database, settings, *places))
    with _kept_open(bench.database):
        chosen = changed_settings(bench.database, settings)
        truths = _derived_truths(bench) if chosen.min_truth > 0 else None
        if chosen.min_truth > 0 and not truths:
            raise KgsqlError(
                "--min-truth needs a trained model. Run `kgsql train` first, or give the option "
                "to `kgsql run`."
            )
        return _rounds(symbolic.ground(bench.database, chosen, truths))


def fetch(bench: Workbench, folder: Location) -> pl.DataFrame:
    """Load the facts and formulas that `ground` wrote on Spark, so that training can run."""
    from kgsql.spark.fetch import fetch

    return _rounds(fetch(bench.database, Path(folder).expanduser()))


def ground_sql(bench: Workbench, rule_id: int | None = None, **settings: Any) -> str:
    """The SQL that `ground` runs, for all grounded rules or for one rule. Nothing is run."""
    from kgsql.grounding import rgig

    chosen = changed_settings(bench.database, settings)
    with bench.database.read() as store:
        program = rgig.program_of(store, chosen, rule_id)
        if not store.value(f"SELECT count(*) FROM kgsql_store.rules WHERE {program.where}"):
            raise KgsqlError("No rule is grounded. Run `kgsql mine`, or `kgsql rules add FILE`.")
        return rgig.script(store, program, chosen.rounds)


def add_rules(
    bench: Workbench,
    text_or_path: Location,
    dialect: str = "kgsql",
    skip_unsupported: bool = False,
    *,
    encoding: str = "utf-8",
) -> pl.DataFrame:
    """Add the rules of a file or a text, and return them with their statistics.

    A rule that is already there keeps its id.
    """
    from kgsql.rules import files, listing, user_rules

    reading = files.read_statements(text_or_path, dialect, skip_unsupported, encoding)
    with bench.database.write(create=True) as store:
        declare_prefixes(store, reading.prefixes)
        ids = user_rules.add(store, reading.statements, "user" if dialect == "kgsql" else dialect)
        return listing.listed(store, listing.with_ids(store, ids))


def rules(
    bench: Workbench,
    *,
    origin: str | None = None,
    relation: str | None = None,
    grounded: bool | None = None,
    verdict: str | None = None,
    top: int | None = None,
) -> pl.DataFrame:
    """The written rules, then the grounded ones, then those that are only evidence.

    `relation` picks the rules that conclude it, and the constraints that name it.
    """
    from kgsql.rules import listing

    if top is not None:
        check_top(top)
    with bench.database.read() as store:
        _warn_of_old_statistics(store)
        where = listing.with_traits(
            store, origin=origin, relation=relation, grounded=grounded, verdict=verdict
        )
        return listing.listed(store, where, top)


def show_rule(bench: Workbench, rule_id: int, *, top: int = EXAMPLES_SHOWN) -> pl.DataFrame:
    """One row: the rule's weight, its statistics, and `examples` for it, against it and new."""
    from kgsql.rules import examples, listing

    check_top(top)
    with bench.database.read() as store:
        _warn_of_old_statistics(store)
        rule = listing.listed(store, listing.with_ids(store, [rule_id]))
        found = examples.examples(store, rule_id, top)
    return rule.with_columns(examples=found.to_struct().implode())


def drop_rules(bench: Workbench, *rule_ids: int) -> pl.DataFrame:
    """Remove rules, and return them. Mining does not bring them back; `add_rules` does."""
    from kgsql.rules import listing, user_rules

    with bench.database.write() as store:
        dropped = listing.listed(store, listing.with_ids(store, rule_ids))
        if rule_ids:
            user_rules.drop(store, rule_ids)
        return dropped


def export_rules(bench: Workbench, **traits: Any) -> str:
    """Text that `add_rules` reads back. The keywords of `rules` pick which to write."""
    from kgsql.rules import listing

    rules = bench.rules(**traits)
    if evidence := len(rules) - rules["grounded"].sum():
        log.warning(
            f"{evidence:,} of these rules are only evidence. Added again, they would be "
            "trusted and grounded like rules that you wrote. --grounded leaves them out."
        )
    return listing.as_text(rules)


def _derived_truths(bench: Workbench) -> Truths | None:
    from kgsql.inference.stored import stored_truths

    return stored_truths(bench.database)


def _warn_of_old_statistics(store: Store) -> None:
    from kgsql.rules.listing import statistics_are_current

    added = store.value(f"SELECT count(*) FROM kgsql_store.rules WHERE NOT {MINED}")
    mined = stages.detail_of(store, "mine").get("rules")
    if (added and not statistics_are_current(store)) or (
        mined and stages.states(store)["mine"] == "stale"
    ):
        log.warning(
            "The facts have changed since these rules were measured. Update them with `kgsql %s`.",
            "mine" if mined else "ground",
        )


def _rounds(summary: dict[str, Any]) -> pl.DataFrame:
    import polars as pl

    schema = dict.fromkeys(("round", "formulas", "derived_facts"), pl.Int64)
    return pl.DataFrame(summary["rounds"], schema, orient="row")


@contextmanager
def _kept_open(database: Database) -> Iterator[None]:
    """Opening the file for each step would take as long as grounding a small graph does."""
    with database.open(read_only=False) as store, database.through(store.connection):
        yield
