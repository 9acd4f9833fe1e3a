"""The facts to tune on, and a view of the graph whose rules and formulas never saw them."""

from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from kgsql.inference.scorer import FEWEST_FACTS_TO_LEARN
from kgsql.inference.snapshot import Snapshot
from kgsql.mining import given, miner
from kgsql.pipeline.symbolic import ground_scratch
from kgsql.progress import log
from kgsql.settings import Settings
from kgsql.store.database import Database, Store, quote_text
from kgsql.store.graph import Numbering

MOST_HELD_OUT = 20_000
FEWEST_TO_HOLD_OUT_FROM = 100


def in_targets(settings: Settings) -> str:
    """SQL for whether the user wants `relation` completed."""
    if not settings.target:
        return "true"
    names = ", ".join(map(quote_text, settings.target))
    return f"relation IN (SELECT id FROM kgsql_store.relations WHERE name IN ({names}))"


def held_out_facts(store: Store, split: str, where: str = "truth > 0") -> pl.DataFrame:
    """The facts of a split, without those that are also in `train`."""
    return store.frame(
        f"""
        SELECT head, relation, tail, truth FROM kgsql_store.facts AS held
        ANTI JOIN (FROM kgsql_store.facts WHERE split = 'train') USING (head, relation, tail)
        WHERE split = {quote_text(split)} AND {where} ORDER BY ALL
        """
    )


@dataclass(frozen=True)
class HoldOut:
    facts: pl.DataFrame  # By id.
    tables: dict[str, pa.Table]  # If they are known facts: the store without them. Else empty.

    @property
    def own(self) -> bool:
        return bool(self.tables)

    @staticmethod
    def of(store: Store, settings: Settings) -> "HoldOut":
        """The user's `valid` facts or, if there are none, some known facts picked by their names."""
        facts = held_out_facts(store, "valid", f"truth > 0 AND {in_targets(settings)}")
        eligible = f"split = 'train' AND truth > 0.5 AND NOT reviewed AND {in_targets(settings)}"
        known = store.value("SELECT count(*) FROM kgsql_store.known")
        count = store.value(f"SELECT count(*) FROM kgsql_store.facts WHERE {eligible}")
        if len(facts) or known < FEWEST_FACTS_TO_LEARN or count < FEWEST_TO_HOLD_OUT_FROM:
            return HoldOut(facts, {})
        share = min(
            0.2 if count < 1000 else 0.1 if count < 100_000 else 0.05, MOST_HELD_OUT / count
        )
        facts = store.frame(
            f"""
            SELECT head, relation, tail, truth FROM (FROM kgsql_store.facts WHERE {eligible})
            JOIN kgsql_store.entities AS h ON h.id = head
            JOIN kgsql_store.relations AS r ON r.id = relation
            JOIN kgsql_store.entities AS t ON t.id = tail
            WHERE hash(concat_ws(chr(9), 'valid', h.name, r.name, t.name)) / 2 ** 64 < {share}
            ORDER BY ALL
            """
        )
        copied = {
            "entities": "", "relations": "", "shapes": "", "taken_rules": "",
            "meta": "WHERE key = 'last_rule_id'",
            "rules": "WHERE origin <> 'mined'",
            "facts": "ANTI JOIN kgsql_held USING (head, relation, tail) WHERE split = 'train'",
        }  # fmt: skip
        with store.using(kgsql_held=facts):
            tables = {t: store.arrow(f"FROM kgsql_store.{t} {rest}") for t, rest in copied.items()}
        return HoldOut(facts, tables)

    def snapshot(
        self, database: Database, numbering: Numbering, settings: Settings, mined: bool
    ) -> Snapshot:
        """Mine, measure and ground again without the held-out facts."""
        log.info(f"Holding out {len(self.facts):,} known facts, to tune and calibrate on.")
        with database.scratch() as store:
            for table, rows in self.tables.items():
                store.insert(table, rows)
            store.set_meta("digest:train", "without the hold-out")
            if mined:
                miner.mine(store, settings)
            given.keep_figures_current(store)
            ground_scratch(store, settings)
            return Snapshot.of(store, numbering)
