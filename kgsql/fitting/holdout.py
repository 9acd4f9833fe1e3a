"""The facts to tune on, and a view of the graph whose rules and formulas never saw them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from kgsql.fitting.snapshot import Snapshot
from kgsql.graph.arrays import Array
from kgsql.graph.vocabulary import Vocabulary
from kgsql.grounding import rgig
from kgsql.grounding.hubs import Overflow
from kgsql.mining import miner
from kgsql.progress import Deadline, log
from kgsql.rules import user_rules
from kgsql.rules.kinds import MINED
from kgsql.settings import Settings
from kgsql.store.database import Database, Store, quote_text, read_sql

FEWEST_FACTS_TO_LEARN = 500
FEWEST_TO_HOLD_OUT_FROM, FEWEST_HELD_OUT = 100, 60
MOST_HELD_OUT = 14_000
ENOUGH_FOR_THE_RERANKER = 22_000  # Facts: the user's `valid`, and an auxiliary set.


def in_targets(settings: Settings) -> str:
    """SQL for whether the user wants `relation` completed."""
    if not settings.target:
        return "true"
    names = ", ".join(map(quote_text, settings.target))
    return f"relation IN (SELECT id FROM kgsql_store.relations WHERE name IN ({names}))"


def wanted_relations(store: Store, settings: Settings, vocabulary: Vocabulary) -> Array:
    """Whether each of the model's relations is a target."""
    relations = "SELECT id AS relation FROM kgsql_store.relations"
    targets = store.frame(f"FROM ({relations}) WHERE {in_targets(settings)}")
    return np.isin(vocabulary.relations, targets["relation"])


def held_out_facts(store: Store, split: str, where: str = "truth > 0") -> pl.DataFrame:
    """The facts of a split, without those that are also in `train`."""
    return store.frame(
        f"""
        SELECT head, relation, tail, truth FROM kgsql_store.facts AS held
        ANTI JOIN (FROM kgsql_store.facts WHERE split = 'train') USING (head, relation, tail)
        WHERE split = {quote_text(split)} AND {where} ORDER BY ALL
        """
    )


def _own_share(known: int, eligible: int, valid: int, auxiliary: bool) -> float:
    if known < FEWEST_FACTS_TO_LEARN or eligible < FEWEST_TO_HOLD_OUT_FROM:
        return 0
    if not valid:  # A small graph gives up more, to have enough to learn from.
        return min(max(0.1, min(0.2, 300 / eligible)), MOST_HELD_OUT / eligible)
    # More facts then only give the reranker more to weigh the mined rules on, if they double it.
    count = min(0.1 * eligible, ENOUGH_FOR_THE_RERANKER - valid)
    return count / eligible if auxiliary and FEWEST_HELD_OUT <= valid <= count else 0


@dataclass(frozen=True)
class HoldOut:
    valid: pl.DataFrame  # The user's, by id.
    own: pl.DataFrame  # Known facts, picked by a hash of their names.
    tables: dict[str, pa.Table]  # The store without those and their copies.

    @staticmethod
    def of(store: Store, settings: Settings, mined: bool) -> "HoldOut":
        targets = in_targets(settings)
        valid = held_out_facts(store, "valid", f"truth > 0 AND {targets}")
        eligible = f"split = 'train' AND truth > 0.5 AND NOT reviewed AND {targets}"
        known = store.value("SELECT count(*) FROM kgsql_store.known")
        count = store.value(f"SELECT count(*) FROM kgsql_store.facts WHERE {eligible}")
        share = _own_share(known, count, len(valid), mined and not settings.paper)
        if not share:
            return HoldOut(valid, valid.clear(), {})
        facts = store.frame(read_sql("fitting/own_hold_out").format(targets=targets, share=share))
        copied = {
            "entities": "WHERE id > 0",  # Every store starts with the unary tail.
            "relations": "", "shapes": "", "taken_rules": "",
            "unlikely_facts": "", "source_values": "",
            "meta": "WHERE key = 'last_rule_id'",
            "rules": f"WHERE NOT {MINED}",
            "facts": "ANTI JOIN kgsql_held USING (head, relation, tail) WHERE split = 'train'",
        }  # fmt: skip
        with store.using(kgsql_held=facts):
            tables = {t: store.arrow(f"FROM kgsql_store.{t} {rest}") for t, rest in copied.items()}
            own = store.frame(f"FROM kgsql_held WHERE {targets}")
        return HoldOut(valid, own, tables)

    def snapshot(
        self,
        database: Database,
        settings: Settings,
        mined: bool,
        deadline: Deadline,
        whole: Snapshot,
    ) -> Snapshot:
        """Mine, measure and ground again without the held-out facts."""
        log.info(f"Holding out {len(self.own):,} known facts to tune on, from the rules too.")
        with database.scratch() as store:
            for table, rows in self.tables.items():
                store.insert(table, rows)
            store.set_meta("digest:train", "without the hold-out")
            if mined:
                miner.mine(store, settings, deadline=deadline)
            user_rules.keep_statistics_current(store)
            _ground(store, settings)
            return Snapshot.of(store, whole.graph.vocabulary, whole.inputs)


def _ground(store: Store, settings: Settings) -> None:
    """Quietly, on a store that is in no transaction. What `--min-truth` barred stays barred."""
    while True:
        try:
            rgig.ground(store, rgig.program_of(store, settings), settings.rounds)
        except rgig.TooManyFormulas as excess:
            Overflow(store, settings, excess).demote_or_refuse(quiet=True)
        else:
            return
