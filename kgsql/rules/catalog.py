"""The table of rules: their text, their ids and their roles."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from kgsql.compiler.orientation import orient
from kgsql.compiler.shapes import Shape, slot_place
from kgsql.logic.printer import print_constant, print_relation
from kgsql.logic.strata import Dependencies
from kgsql.rules.kinds import MEASURED, MINED, UNSEEN_FAILURES, USER_RULE
from kgsql.rules.weights import STEEPNESS
from kgsql.store.database import Store

GROUNDED_CONFIDENCE = 0.5
GROUNDED_FOR_A_FACT = 8  # Conclusions of a relation's grounded mined rules, for each of its facts.

IDS = pl.List(pl.Int32)


@dataclass(frozen=True)
class RuleBatch:
    """Rules of one shape: the lists `relations` and `constants` of ids, and any statistics."""

    shape: Shape
    rules: pl.DataFrame

    @staticmethod
    def from_slots(shape: Shape, rules: pl.DataFrame) -> "RuleBatch":
        """From a frame with a column for each slot."""
        lists = {}
        for name in ("relations", "constants"):
            slots = [slot for slot in shape.slots if slot_place(slot)[0] == name]
            lists[name] = pl.concat_list(slots).cast(IDS) if slots else pl.lit([], IDS)
        return RuleBatch(shape, rules.with_columns(**lists).drop(shape.slots))

    def oriented_slots(self) -> pl.DataFrame:
        """A column for each slot of the oriented shape."""
        turned = orient(self.shape)
        slots = {slot: _slot(turned.sources[slot]) for slot in turned.shape.slots}
        return self.rules.select(**slots | {slot: ~slots[slot] for slot in turned.reversed})


def _slot(slot: str) -> pl.Expr:
    column, position = slot_place(slot)
    return pl.col(column).list.get(position - 1)


def by_shapes(rules: pl.DataFrame) -> list[RuleBatch]:
    """Rows of the rule table, in batches."""
    return [RuleBatch(Shape.parse(rows["shape"][0]), rows) for rows in rules.partition_by("shape")]


def shapes_where(store: Store, where: str) -> list[Shape]:
    texts = store.rows(f"SELECT DISTINCT shape FROM kgsql_store.rules WHERE {where} ORDER BY 1")
    return [Shape.parse(text) for (text,) in texts]


def dependencies(store: Store) -> Dependencies | None:
    """How the user's rules depend on each other, if any of them has `not`."""
    if not any(shape.rule.negated for shape in shapes_where(store, USER_RULE)):
        return None
    from kgsql.logic.parser import parse_rule

    rules = store.rows(f"SELECT rule_id, rule FROM kgsql_store.rules WHERE {USER_RULE}")
    return Dependencies({rule_id: parse_rule(text) for rule_id, text in rules})


def spell(store: Store, batches: Iterable[RuleBatch]) -> pl.DataFrame:
    """All the rules in one frame, each with its `shape` and its text in `rule`."""
    batches = list(batches)
    printed = {}
    for kind, table, print_name in (
        ("relations", "relations", print_relation),
        ("constants", "entities", print_constant),
    ):
        used = pl.concat(batch.rules[kind].explode() for batch in batches).unique().to_frame("id")
        with store.using(kgsql_used=used):
            names = store.frame(
                f"SELECT id, name FROM kgsql_store.{table} JOIN kgsql_used USING (id)"
            )
        printed[kind] = (
            names["id"],
            pl.Series(list(map(print_name, names["name"])), dtype=pl.String),
        )

    def name_in(slot: str) -> pl.Expr:
        return _slot(slot).replace_strict(*printed[slot_place(slot)[0]])

    frames = []
    for batch in batches:
        pieces = batch.shape.pieces()
        text = pl.concat_str(name_in(p) if is_slot else pl.lit(p) for p, is_slot in pieces)
        frames.append(batch.rules.with_columns(rule=text, shape=pl.lit(batch.shape.text)))
    return pl.concat(frames, how="diagonal_relaxed")


def insert(store: Store, rules: pl.DataFrame) -> pl.Series:
    """Add rules and return their ids. Those without one get an id that no rule has had before."""
    last = int(store.meta("last_rule_id") or 0)
    is_new = pl.col("rule_id").is_null()
    ids = rules.select(pl.col("rule_id").fill_null(last + is_new.cum_sum()).cast(pl.Int32))
    constraints = [t for t in rules["shape"].unique() if not Shape.parse(t).rule.conclusions]
    store.insert("rules", rules.with_columns(ids, is_constraint=pl.col("shape").is_in(constraints)))
    store.set_meta("last_rule_id", str(last + rules["rule_id"].null_count()))
    shapes = [
        {
            "shape": shape.text,
            "conclusions": shape.positions(shape.rule.conclusions),
            "premises": shape.positions(shape.rule.premises),
            "negated": shape.positions(shape.rule.exceptions),
        }
        for shape in shapes_where(store, "shape NOT IN (SELECT shape FROM kgsql_store.shapes)")
    ]
    atoms = pl.List(pl.Struct(dict.fromkeys(("head", "relation", "tail"), pl.Int32)))
    schema = pl.Schema(
        {"shape": pl.String(), "conclusions": atoms, "premises": atoms, "negated": atoms}
    )
    store.insert("shapes", pl.DataFrame(shapes, schema))
    return ids["rule_id"]


def assign_roles(store: Store, where: str) -> None:
    """Ground the confident rules among those picked, from weights that fit their statistics."""
    confidence = f"support / (body_size + {UNSEEN_FAILURES})"
    # Mined paths and rules with constants are so many that they only ever give evidence. A dense
    # graph also has thousands of confident closed rules, whose later rounds would be all noise.
    surest = f"""
        SELECT rule_id FROM kgsql_store.rules
        WHERE {MINED} AND len(relations) <= 3 AND shape LIKE 'r1(X, Y)%'
            AND {confidence} >= {GROUNDED_CONFIDENCE}
        QUALIFY sum(body_size) OVER (PARTITION BY relations[1] ORDER BY {confidence} DESC, rule)
            <= {GROUNDED_FOR_A_FACT} * support / head_coverage
    """
    grounded = f"{confidence} >= {GROUNDED_CONFIDENCE} AND (NOT {MINED} OR rule_id IN ({surest}))"
    start = f"CASE WHEN {grounded} THEN -ln(1 - {confidence}) / {STEEPNESS} END"
    store.run(
        f"UPDATE kgsql_store.rules SET grounded = {grounded}, start_weight = {start}, "
        f"weight = CASE WHEN {grounded} THEN coalesce(weight, {start}) END "
        f"WHERE {where} AND {MEASURED} AND (weight IS NOT NULL OR {grounded})"
    )


def demote(store: Store, texts: list[str]) -> None:
    if texts:
        store.run(
            "UPDATE kgsql_store.rules SET grounded = false, start_weight = NULL, weight = NULL "
            "WHERE rule IN $texts",
            texts=texts,
        )


def record_digest(store: Store) -> None:
    """Call after the set of rules has changed."""
    digest = store.value(
        "SELECT sum(hash(rule_id, rule, fixed, CASE WHEN certain THEN -1 "
        f"WHEN {USER_RULE} THEN start_weight END))::VARCHAR FROM kgsql_store.rules"
    )
    store.set_meta("digest:rules", digest or "")
