"""A sheet for a reviewer: each row with its fact and its reason in words, and room to decide."""

from __future__ import annotations

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.progress import track
from kgsql.review.cards import Card, add_reasons
from kgsql.review.reasons import ask
from kgsql.review.sentences import Phrasebook
from kgsql.review.steps import Fact
from kgsql.store.database import Store, read_sql

MOST_ROWS = 1_000_000  # A spreadsheet holds hardly more.
ROWS_AT_ONCE = 20_000


def check_fits(columns: list[str], rows: int) -> None:
    if lacking := [name for name in Fact._fields if name not in columns]:
        raise KgsqlError(
            f"A sheet for review needs the columns head, relation and tail, and these rows lack "
            f"{' and '.join(lacking)}. Export a view of facts, such as inferred_facts."
        )
    if rows > MOST_ROWS:
        raise KgsqlError(
            f"A sheet holds up to {MOST_ROWS:,} rows, and these are {rows:,}. "
            "Export a query with WHERE or LIMIT."
        )


def for_review(store: Store, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows after three new columns. A row that has a `reason` of its own keeps it."""
    rows = rows.with_columns(pl.col(*Fact._fields).cast(pl.String))
    if "suggestion" in rows.columns:  # Suspect cells, whose values have no tail in their view.
        tails = store.frame(read_sql("review/cell_tails"))
        rows = rows.update(tails, on=["head", "relation"])
    statements: list[str] = []
    reasons: list[str] = []
    for start in track(range(0, len(rows), ROWS_AT_ONCE), "finding reasons"):
        named = rows[start : start + ROWS_AT_ONCE].select(Fact._fields)
        cards = [Card(Fact(*row)) for row in named.iter_rows()]
        for position, *rating in ask(store, read_sql("review/ratings"), [c.fact for c in cards]):
            card = cards[position]
            card.known, card.chance, card.replacement = rating
        add_reasons(store, cards, most=1)
        words = Phrasebook.for_steps(store, [card.step() for card in cards])
        statements += [words.clause(card.fact) for card in cards]
        reasons += [card.reason(words) for card in cards]
    reason = pl.Series(reasons, dtype=pl.String)
    return rows.select(
        pl.Series("statement", statements, pl.String),
        pl.lit(None, pl.String).alias("decision"),
        pl.coalesce(pl.col("^reason$"), reason).alias("reason"),
        pl.exclude("statement", "decision", "reason"),
    )
