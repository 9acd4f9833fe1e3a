"""The inference stage: the likely missing facts, their evidence, and the audit of known facts."""

import time
from collections import Counter

import numpy as np
import polars as pl

from kgsql.errors import KgsqlError
from kgsql.fitting.changes import Changes
from kgsql.graph.graph import Graph
from kgsql.graph.vocabulary import ROWS, TRIPLE
from kgsql.inference import results
from kgsql.inference.audit import Audit
from kgsql.inference.complete import Ask, likely_or_best
from kgsql.inference.evidence import record_evidence
from kgsql.inference.stored import Reasoner
from kgsql.pipeline.memory import with_room_to_learn
from kgsql.progress import NEVER, Deadline, log, phase
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store

_OBSTACLES = {
    "false": "are known false",
    "room": "are past their question's room",
    "kind": "are of a kind that the relation never has",
    "loop": "relate an entity to itself",
    "constraint": "would break a constraint",
    "consequence": "would lead, by a certain rule, to what cannot be",
}


def infer(
    database: Database,
    settings: Settings,
    deadline: Deadline = NEVER,
    ask: Ask | None = None,
    since: Changes | None = None,
) -> None:
    """Given the changes `since` the last inference, it asks only the questions that they touch."""
    started, deadline = time.monotonic(), deadline.part(1)
    database = with_room_to_learn(database, settings)
    with database.read() as store:
        reasoner = Reasoner.read(database, store, settings, new_reviews=True)
        beliefs, graph = reasoner.beliefs, reasoner.beliefs.graph
        kept = reasoner.kept(store, since.touched) if since else reasoner.nothing_kept()
        inputs = stages.fingerprint(store, "infer", settings)
        rejected = Graph(
            graph.vocabulary, graph.vocabulary.select(store, "FROM kgsql_store.known_false")
        )
        tuned_run = str(stages.detail_of(store, "train")["tuned_run"])
        still_judged = store.meta("audited_run") == tuned_run
        judged = graph.vocabulary.select(store, f"FROM kgsql_store.suspicions WHERE {still_judged}")

    with phase("inferring", 0.45):
        solution, rules = reasoner.complete(kept, deadline.part(0.6), ask)
    listed = solution.triples.filter(reasoner.wanted[solution.triples["relation_row"]])
    listed = listed.filter(
        likely_or_best(beliefs.directions, settings.min_probability, settings.top)
    )
    copied = np.isin(np.arange(graph.relations), list(beliefs.copies))
    audit = Audit(beliefs.extractor.context, beliefs.directions, copied, rejected, settings)
    with phase("auditing", 0.85):
        suspicions = _audited(audit, judged, reasoner, deadline.part(0.5))

    with database.write(patient=True) as store:
        if stages.fingerprint(store, "infer", settings) != inputs:
            raise KgsqlError(
                "The facts, rules or model changed while inference ran, so its results were not "
                "kept. Use `kgsql run` to bring them up to date."
            )
        results.write_solution(store, graph, solution)
        results.write_relations(store, beliefs, reasoner.logic)
        record_evidence(store, results.write_inferred(store, graph, listed, solution.moves))
        store.clear("suspicions")
        store.insert("suspicions", suspicions)
        store.set_meta("audited_run", tuned_run)
        store.set_meta("inferred_run", store.meta("run_id") or "")
        detail = {"inferred_facts": len(listed), "cut_short": deadline.missed}
        stages.record(store, "infer", settings, started, detail)
        _say_overruled(store, rules)
    _say_unborne(reasoner)
    log.info(f"Inferred {len(listed):,} facts in {time.monotonic() - started:.1f} s.")


def _audited(
    audit: Audit, judged: pl.DataFrame, reasoner: Reasoner, deadline: Deadline
) -> pl.DataFrame:
    """The suspicion of each known fact, by id. Those that were `judged` before keep theirs."""
    graph = audit.context.graph
    wanted = reasoner.wanted[graph.facts["relation_row"]]
    pending = wanted & ~np.isin(graph.keys_of(graph.facts), graph.keys_of(judged))
    if pending.any():
        log.info(f"Auditing {pending.sum():,} known facts.")
    new = audit.run(pending, wanted, deadline)
    tails = pl.Series(graph.vocabulary.entities).gather(new["suggested_row"])
    new = new.with_columns(suggested_tail=tails).select(judged.columns)
    return graph.vocabulary.to_ids(pl.concat([judged.join(graph.facts, ROWS, "semi"), new])).sort(
        TRIPLE
    )


def _say_overruled(store: Store, rules: pl.DataFrame) -> None:
    for rule_id, strength, conclusions, lowered in rules.filter(
        pl.col("lowered").list.len() > 0
    ).rows():
        text = store.value(f"SELECT rule FROM kgsql_store.rules WHERE rule_id = {rule_id}")
        causes = ", ".join(
            f"{n:,} {_OBSTACLES[cause]}" for cause, n in Counter(sorted(lowered)).items()
        )
        log.warning(
            f"Rule {rule_id} is overruled for {len(lowered):,} of its {conclusions:,} new "
            f"conclusions: {causes}. Its strength is {strength:.2f}.\n    {text}"
        )


def _say_unborne(reasoner: Reasoner) -> None:
    if reasoner.settings.missing and (reasoner.beliefs.missing.bases == "held-out facts").any():
        log.info("Held-out facts set some relations' missing share. `FROM relations` shows each.")
