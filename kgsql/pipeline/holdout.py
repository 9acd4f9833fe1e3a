"""The facts to tune on, and a view of the graph whose rules and formulas never saw them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from kgsql.inference.scorer import FEWEST_FACTS_TO_LEARN
from kgsql.inference.snapshot import Snapshot
from kgsql.mining import miner
from kgsql.pipeline.symbolic import ground_scratch
from kgsql.progress import log
from kgsql.rules import user_rules
from kgsql.settings import Settings
from kgsql.store.database import Database, Store, quote_text
from kgsql.store.graph import Array, Numbering

MOST_HELD_OUT = 14_000
FEW_VALID_FACTS = range(500, 12_000)
FEWEST_TO_HOLD_OUT_FROM = 100


def in_targets(settings: Settings) -> str:
    """SQL for whether the user wants `relation` completed."""
    if not settings.target:
        return "true"
    names = ", ".join(map(quote_text, settings.target))
    return f"relation IN (SELECT id FROM kgsql_store.relations WHERE name IN ({names}))"


def wanted_relations(store: Store, settings: Settings, numbering: Numbering) -> Array:
    """Whether each of the model's relations is a target."""
    relations = "SELECT id AS relation FROM kgsql_store.relations"
    targets = store.frame(f"FROM ({relations}) WHERE {in_targets(settings)}")
    return np.isin(numbering.relations, targets["relation"])


def held_out_facts(store: Store, split: str, where: str = "truth > 0") -> pl.DataFrame:
    """The facts of a split, without those that are also in `train`."""
    return store.frame(
        f"""
        SELECT head, relation, tail, truth FROM kgsql_store.facts AS held
        ANTI JOIN (FROM kgsql_store.facts WHERE split = 'train') USING (head, relation, tail)
        WHERE split = {quote_text(split)} AND {where} ORDER BY ALL
        """
    )


def _own_share(known: int, eligible: int, valid: int, practise: bool) -> float:
    if known < FEWEST_FACTS_TO_LEARN or eligible < FEWEST_TO_HOLD_OUT_FROM:
        return 0
    if valid:  # Then more facts only give the joint score more to weigh the mined rules on.
        worthwhile = valid in FEW_VALID_FACTS and eligible > 5 * valid and practise
        return min(0.1, FEW_VALID_FACTS.stop / eligible) if worthwhile else 0
    return min(0.2 if eligible < 1000 else 0.1, MOST_HELD_OUT / eligible)


@dataclass(frozen=True)
class HoldOut:
    valid: pl.DataFrame  # The user's, by id.
    own: pl.DataFrame  # Known facts, picked by a hash of their names.
    tables: dict[str, pa.Table]  # The store without those.

    @staticmethod
    def of(store: Store, settings: Settings, mined: bool) -> "HoldOut":
        valid = held_out_facts(store, "valid", f"truth > 0 AND {in_targets(settings)}")
        eligible = f"split = 'train' AND truth > 0.5 AND NOT reviewed AND {in_targets(settings)}"
        known = store.value("SELECT count(*) FROM kgsql_store.known")
        count = store.value(f"SELECT count(*) FROM kgsql_store.facts WHERE {eligible}")
        share = _own_share(known, count, len(valid), mined and not settings.paper)
        if not share:
            return HoldOut(valid, valid.clear(), {})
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
        return HoldOut(valid, facts, tables)

    def snapshot(
        self,
        database: Database,
        numbering: Numbering,
        settings: Settings,
        mined: bool,
        deadline: float,
    ) -> Snapshot:
        """Mine, measure and ground again without the held-out facts."""
        log.info(f"Holding out {len(self.own):,} known facts to tune on, from the rules too.")
        with database.scratch() as store:
            for table, rows in self.tables.items():
                store.insert(table, rows)
            store.set_meta("digest:train", "without the hold-out")
            if mined:
                miner.mine(store, settings, deadline=deadline)
            user_rules.keep_figures_current(store)
            ground_scratch(store, settings)
            return Snapshot.of(store, numbering)
