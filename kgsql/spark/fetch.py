"""Bringing the tables that Spark wrote into the database, for training. It needs no Spark."""

import glob
import json
import time
from pathlib import Path
from typing import Any

import polars as pl

from kgsql.compiler.joins import written_join_order
from kgsql.errors import KgsqlError
from kgsql.grounding.violations import record_violations
from kgsql.progress import log
from kgsql.rules import user_rules
from kgsql.rules.values import prepare_values
from kgsql.sources import catalog, loading
from kgsql.sources.options import ReadOptions
from kgsql.sources.source import find_sources
from kgsql.spark import FETCHED_SOURCE
from kgsql.store import stages
from kgsql.store.database import Database, Store, quote_text, read_sql


def fetch(database: Database, folder: Path) -> dict[str, Any]:
    """Load the facts, formulas and derived facts in one transaction, and return their summary."""
    started = time.monotonic()
    tables = {
        name: f"read_parquet({quote_text(f'{glob.escape(str(folder))}/{name}/*.parquet')})"
        for name in ("manifest", "facts", "entities", "formulas", "derived_facts")
    }
    with database.write() as store:
        found = any(folder.glob("manifest/*.parquet"))
        manifest = json.loads(store.value(f"FROM {tables['manifest']}") if found else "{}")
        if not manifest:
            raise KgsqlError(
                f"{folder} holds no finished grounding. Name a copy, on this machine, of the "
                "--output folder of `kgsql ground --engine spark`."
            )
        if manifest["rules"] != store.meta("digest:rules"):
            raise KgsqlError(
                f"{folder} was grounded with other rules than those of {database.name}. "
                "Name that run's file with --db, or run `kgsql ground --engine spark` again."
            )
        _load_facts(store, store.frame(f"FROM {tables['facts']}"))
        store.clear("formulas", "derived_facts", "unlikely_facts")
        store.run(read_sql("spark/fetch").format(**tables))
        prepare_values(store)
        with written_join_order(store):
            record_violations(store)
        user_rules.accept_statistics(store)
        settings = stages.load_settings(store).changed(manifest["settings"])
        if (mining := stages.detail_of(store, "mine")).get("spark_facts") == manifest["facts"]:
            stages.record(store, "mine", settings, started, mining)
        summary: dict[str, Any] = manifest["summary"]
        stages.record(store, "ground", settings, started, summary)
    log.info(f"Fetched {summary['formulas']:,} formulas. `kgsql run` goes on to train.")
    return summary


def _load_facts(store: Store, facts: pl.DataFrame) -> None:
    """In place of those that were fetched before. Each unary relation is a source of its own."""
    earlier = store.rows(
        f"SELECT name FROM kgsql_store.sources WHERE split_part(name, ':', 1) = '{FETCHED_SOURCE}'"
    )
    if earlier:
        catalog.drop(store, [name for (name,) in earlier])
    unary = facts.filter(pl.col("tail").is_null()).partition_by("relation", as_dict=True)
    parts = {None: facts.drop_nulls("tail")}
    parts |= {relation: rows.select("head", "truth") for (relation,), rows in unary.items()}
    for relation, rows in parts.items():
        if len(rows):
            name = f"{FETCHED_SOURCE}:{relation}" if relation else FETCHED_SOURCE
            with find_sources([rows], ReadOptions(relation=relation)) as found:
                loading.load(store, found, name, replace=False)
    stored = store.value("SELECT count(*) FROM kgsql_store.facts WHERE split = 'train'")
    if stored != len(facts):
        raise KgsqlError(
            f"The formulas are those of {len(facts):,} facts, but the database would train on "
            f"{stored:,}. Drop its other sources and undo any `kgsql split` first."
        )
