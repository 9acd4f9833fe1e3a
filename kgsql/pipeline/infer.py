"""The inference stage: the likely missing facts, their evidence, and the audit of known facts."""

import math
import time

import numpy as np
import polars as pl

from kgsql.errors import KgsqlError
from kgsql.inference import constraints, proposals
from kgsql.inference.evidence import record_evidence
from kgsql.inference.scorer import SCORES, Scorer
from kgsql.inference.suspicion import cross_examine
from kgsql.pipeline.holdout import wanted_relations
from kgsql.pipeline.memory import with_room_to_learn
from kgsql.pipeline.scoring import read_scorer
from kgsql.progress import log, part_of, track
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store
from kgsql.store.graph import TRIPLE, Array

QUESTIONS_AT_ONCE = 20_000


def infer(database: Database, settings: Settings, deadline: float = math.inf) -> None:
    started = time.monotonic()
    database = with_room_to_learn(database, settings)
    with database.read() as store:
        scorer = read_scorer(store, settings, database.resources.threads)
        numbering = scorer.graph.numbering
        inputs = stages.fingerprint(store, "infer", settings)
        false_facts = numbering.select(store, "FROM kgsql_store.known_false")
        relations = np.flatnonzero(wanted_relations(store, settings, numbering))
        tuned_run = str(stages.detail_of(store, "train")["tuned_run"])
        still_judged = "true" if store.meta("audited_run") == tuned_run else "false"
        judged = numbering.select(store, f"FROM kgsql_store.suspicions WHERE {still_judged}")

    likely = _likely(scorer, relations, false_facts, settings, part_of(deadline, 0.6))
    suspicions = _audit(scorer, judged, settings, part_of(deadline, 0.5))

    with database.write() as store:
        if stages.fingerprint(store, "infer", settings) != inputs:
            raise KgsqlError(
                "The facts, rules or model changed while inference ran, so its results were not "
                "kept. Use `kgsql run` to bring them up to date."
            )
        count = _publish(store, scorer, numbering.to_ids(likely), settings)
        store.clear("suspicions")
        store.insert("suspicions", suspicions.sort(TRIPLE))
        store.set_meta("audited_run", tuned_run)
        stages.record(store, "infer", settings, started, {"inferred_facts": count})
    log.info(f"Inferred {count:,} facts in {time.monotonic() - started:.1f} s.")


def _likely(
    scorer: Scorer, relations: Array, false_facts: pl.DataFrame, settings: Settings, deadline: float
) -> pl.DataFrame:
    """The proposals that are worth keeping, before any constraint lowers them."""
    examiner = scorer.examiner
    concluded: list[tuple[int, Array]] = []
    others: list[tuple[int, Array]] = []
    for step in examiner.sides.step_of(relations).tolist():
        first = proposals.concluded_entities(examiner, step)
        rest = np.setdiff1d(proposals.questions_along(examiner, step), first)
        for batches, entities in ((concluded, first), (others, rest)):
            starts = range(0, len(entities), QUESTIONS_AT_ONCE)
            batches += [(step, entities[start : start + QUESTIONS_AT_ONCE]) for start in starts]
    log.info(f"Asking {sum(len(entities) for _, entities in concluded + others):,} questions.")
    kept = [SCORES.to_frame()]
    floor = min(settings.min_probability, constraints.LIKELY)
    # If time runs out, the rules' conclusions have had their turn.
    for done, (step, entities) in enumerate(track(concluded + others, "inferring")):
        if time.monotonic() > deadline and done >= len(concluded):
            log.warning("The time budget ended inference early, so some likely facts are left out.")
            break
        for candidates in proposals.propose(examiner, step, entities, settings.top):
            scored = scorer.judge(candidates).join(false_facts, TRIPLE, "anti")
            kept.append(scored.filter(_worth_keeping(step % 2 == 1, floor, 2 * settings.top)))
    return pl.concat(kept)


def _audit(
    scorer: Scorer, judged: pl.DataFrame, settings: Settings, deadline: float
) -> pl.DataFrame:
    """The suspicion of each known fact, by id. Those that were `judged` before keep theirs."""
    facts, numbering = scorer.graph.facts, scorer.graph.numbering
    pending = facts.join(judged, TRIPLE, "left", maintain_order="left")["suspicion"].is_null()
    if pending.any():
        log.info(f"Auditing {pending.sum():,} known facts.")
    new = cross_examine(scorer.examiner.rulebook, pending.to_numpy(), settings, deadline)
    new = new.with_columns(
        suggested_tail=pl.Series(numbering.entities).gather(new["suggested_tail"])
    )
    return numbering.to_ids(pl.concat([judged.join(facts, TRIPLE, "semi"), new]))


def _worth_keeping(by_tail: bool | pl.Series, floor: float, top: int) -> pl.Expr:
    if not top:
        return pl.col("probability") >= floor
    asked = pl.when(by_tail).then("tail").otherwise("head")
    place = pl.col("probability").rank("ordinal", descending=True).over("relation", asked)
    return (pl.col("probability") >= floor) | (place <= top)


def _publish(store: Store, scorer: Scorer, likely: pl.DataFrame, settings: Settings) -> int:
    constraints.record_beliefs(store, likely)
    likely = constraints.oppose(store, likely).sort(TRIPLE)
    steps = scorer.examiner.sides.step_of(scorer.graph.numbering.relation_rows(likely["relation"]))
    inferred = likely.filter(
        _worth_keeping(pl.Series(steps % 2 == 1), settings.min_probability, settings.top)
    )
    best = pl.col("rule_ids").arr.first().replace(0, None)
    store.clear("inferred_facts")
    store.insert("inferred_facts", inferred.with_columns(best_rule_id=best).drop("rule_ids"))
    record_evidence(store, inferred)
    return len(inferred)
