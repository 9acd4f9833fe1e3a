"""Picking rules from the table, and writing them out."""

import operator
from collections.abc import Sequence

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.rules import ORIGINS, VERDICTS
from kgsql.rules.kinds import ONTOLOGY, UNSEEN_FAILURES, USER_RULE
from kgsql.store.database import Store, quote_text
from kgsql.store.digests import digest_of
from kgsql.store.names import resolve_relation


def statistics_are_current(store: Store) -> bool:
    """Whether the user rules were measured on the facts that are known now."""
    return store.meta("digest:measured") == digest_of(store, "train")


def with_ids(store: Store, rule_ids: Sequence[int]) -> str:
    """The condition that picks these rules, each of which must exist."""
    try:
        ids = sorted(map(operator.index, rule_ids))
    except TypeError:
        raise KgsqlError("A rule's id is a whole number. `kgsql rules list` shows them.") from None
    where = f"rule_id IN ({', '.join(map(str, ids)) or 'NULL'})"
    found = store.rows(f"SELECT rule_id FROM kgsql_store.rules WHERE {where}")
    for missing in sorted(set(ids) - {rule_id for (rule_id,) in found}):
        raise KgsqlError(f"There is no rule {missing}. `kgsql rules list` shows the ids.")
    return where


def with_traits(
    store: Store,
    *,
    origin: str | None = None,
    relation: str | None = None,
    grounded: bool | None = None,
    verdict: str | None = None,
) -> str:
    """The condition that picks the rules with all these traits. None allows any."""
    conditions = ["true" if grounded is None else f"grounded = {bool(grounded)}"]
    for column, value, choices in (("origin", origin, ORIGINS), ("verdict", verdict, VERDICTS)):
        if value in choices:
            conditions.append(f"{column} = '{value}'")
        elif value is not None:
            raise KgsqlError(f"There is no {column} {value!r}. Use one of {', '.join(choices)}.")
    if relation is not None:
        # A constraint concludes nothing, so it is about each relation that it names.
        conditions.append(
            "rule_id IN (SELECT rule_id FROM kgsql_store.rules JOIN kgsql_store.shapes "
            "USING (shape), kgsql_store.relations AS wanted "
            f"WHERE wanted.name = {quote_text(resolve_relation(store, relation))} "
            "AND wanted.id IN rules.relations[:if(len(conclusions) > 0, len(conclusions), -1)])"
        )
    return " AND ".join(conditions)


def listed(store: Store, where: str, top: int | None = None) -> pl.DataFrame:
    """Written rules in their order, then grounded ones, then evidence; the surest first."""
    return store.frame(
        f"""
        FROM kgsql.rules WHERE {where}
        ORDER BY CASE WHEN {USER_RULE} THEN ({ONTOLOGY}, rule_id) END NULLS LAST,
            grounded DESC, support / (body_size + {UNSEEN_FAILURES}) DESC, rule_id
        LIMIT {top or "NULL"}
        """
    )


def as_text(rules: pl.DataFrame) -> str:
    """A rule file. Only a fixed weight goes before its rule, since writing one there fixes it."""

    def statistic(name: str) -> pl.Expr:
        return pl.format(f"{name} {{}}", pl.col(name).round(3))

    written = pl.when("certain").then(pl.lit("certain")).otherwise(pl.col("weight").cast(pl.String))
    weight = pl.when("fixed").then(written + " :: ").otherwise(pl.lit(""))
    notes = pl.concat_str(
        "origin",
        pl.when(~pl.col("grounded")).then(pl.lit("evidence")),
        pl.when(~pl.col("fixed")).then(statistic("weight")),
        statistic("support"),
        statistic("confidence"),
        separator=", ",
        ignore_nulls=True,
    )
    lines = pl.format("{}{}  % {}\n", weight, "rule", notes)
    return str(rules.select(lines.str.join()).item())
