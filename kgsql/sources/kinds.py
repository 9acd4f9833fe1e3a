"""What a column of text holds: a category, numbers, dates or free text."""

from __future__ import annotations

import re
from dataclasses import dataclass

from kgsql.logic.tree import MAX_NAME_LENGTH
from kgsql.sources.meaning import listed
from kgsql.store.database import Store

KINDS = ("link", "category", "number", "date", "text", "ignore")
NO_NUMBER, NO_DATE = "NULL::DOUBLE", "NULL::TIMESTAMP"
SAMPLE_ROWS = 20_000
MOSTLY = 0.9  # A few typos do not make a column of numbers text.
MOST_NUMBERED_CATEGORIES = 20
LONGEST_CATEGORY = 200  # On average.
# What databases write for an empty cell, and what is empty only where numbers or dates show it.
ALWAYS_EMPTY = ("NULL", r"\N")
MAYBE_EMPTY = ("NA", "N/A", "n/a", "NaN", "nan", "null", "None", "?", "#N/A", "<NA>", "NaT")

_BARE = "translate({}, ' \u00a0\u202f$€£%', '')"
# A pattern, and what is taken out or replaced to get a plain number. Leading zeros mark a code.
_NUMBERS = (
    (r"[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d\d?)?", _BARE),
    (r"[+-]?(0|[1-9]\d{0,2}(,\d{3})*)(\.\d*)?", f"replace({_BARE}, ',', '')"),
    (r"[+-]?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?", f"translate({_BARE}, ',.', '.')"),
)
_DAYS = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S")


def numbers_in(cell: str) -> list[str]:
    """SQL for a cell's number, in each way of writing one. The first is the plain way."""
    return [
        f"if(regexp_full_match({_BARE.format(cell)}, '{pattern}'), "
        f"try_cast({plain.format(cell)} AS DOUBLE), NULL)"
        for pattern, plain in _NUMBERS
    ]


def dates_in(cell: str) -> list[str]:
    """The same for a date, in UTC. The first is ISO 8601."""
    iso = (
        rf"CASE WHEN regexp_matches({cell}, '^\d{{4}}-\d\d-\d\d[T ][\d:.]+[+-]\d\d') "
        f"THEN make_timestamp(epoch_us(try_cast({cell} AS TIMESTAMPTZ))) "
        rf"WHEN regexp_matches({cell}, '^\d{{4}}-\d\d-\d\d') "
        f"THEN try_cast({cell} AS TIMESTAMP) END"
    )
    others = (
        rf"if(regexp_matches({cell}, '\d{{4}}'), "
        f"try_strptime({cell}, {[day + time for time in _TIMES]}), NULL)"
        for day in _DAYS
    )
    return [iso, *others]


@dataclass(frozen=True)
class Profile:
    filled: int
    distinct: int
    mean_length: float
    longest: int
    number_sql: str | None  # If it holds numbers: how to read them.
    date_sql: str | None
    whole: bool  # The numbers have no fractions.
    markers: tuple[str, ...]  # Those of `MAYBE_EMPTY` that stand among its numbers or dates.
    decimal_comma: bool

    @property
    def repeats(self) -> bool:
        return self.distinct <= 0.6 * self.filled

    @property
    def fits_names(self) -> bool:
        return self.longest <= MAX_NAME_LENGTH // 2

    def may_be_category(self, title: str) -> bool:
        """Whether it makes sense to choose among its values. Measurements repeat too."""
        if self.date_sql or not self.fits_names or self.distinct > 0.9 * self.filled:
            return False
        coded = self.whole and re.search(r"zip|post|code|class|type|group|categ", title.lower())
        return not self.number_sql or bool(coded) or self.distinct <= MOST_NUMBERED_CATEGORIES

    @property
    def kind(self) -> str:
        if self.date_sql:
            return "date"
        if self.number_sql:
            few = self.distinct <= min(MOST_NUMBERED_CATEGORIES, self.filled / 4)
            return "category" if self.whole and few else "number"
        short = self.mean_length <= LONGEST_CATEGORY and self.fits_names
        return "category" if self.repeats and short else "text"


def profile(store: Store, table: str, cell: str, decimal_comma: bool = False) -> Profile:
    """`cell` is a column of the table. Counts are exact, and spellings are judged on a sample.

    1.500 is read with a decimal point, unless other columns have shown a `decimal_comma`.
    """
    ((filled, distinct, mean_length, longest, markers),) = store.rows(
        f"SELECT count({cell}), count(DISTINCT {cell}), coalesce(avg(length({cell})), 0), "
        f"coalesce(max(length({cell})), 0), "
        f"list(DISTINCT {cell}) FILTER ({cell} IN {listed(MAYBE_EMPTY)}) FROM {table}"
    )
    sample = (
        f"(SELECT {cell} FROM {table} WHERE {cell} NOT IN {listed(MAYBE_EMPTY)} "
        f"AND hash(line) % {1 + filled // SAMPLE_ROWS} = 0)"
    )
    numbers, dates = numbers_in(cell), dates_in(cell)
    counted = ", ".join(f"count({sql})" for sql in (*numbers, *dates))
    ((size, codes, *counts),) = store.rows(
        rf"SELECT count(*), count(*) FILTER (regexp_full_match({cell}, '0\d+')), {counted} "
        f"FROM {sample}"
    )
    in_numbers, in_dates = counts[: len(numbers)], counts[len(numbers) :]
    number = date = None
    if size and not codes and max(in_numbers) >= MOSTLY * size:
        best = [sql for sql, n in zip(numbers, in_numbers, strict=True) if n == max(in_numbers)]
        number = numbers[-1] if decimal_comma and numbers[-1] in best else best[0]
    elif size and max(in_dates) >= MOSTLY * size and in_dates.count(max(in_dates)) == 1:
        date = dates[in_dates.index(max(in_dates))]  # A tie is 1/2/2020, which is two dates.
    whole = number and store.value(f"SELECT bool_and({number} % 1 = 0) FROM {sample}")
    found = tuple(sorted(markers or ())) if number or date else ()
    return Profile(
        filled,
        distinct,
        mean_length,
        longest,
        number,
        date,
        bool(whole),
        found,
        number == numbers[-1],
    )
