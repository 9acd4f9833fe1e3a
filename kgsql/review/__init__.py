"""Results out: explanations, decisions and the report."""

from kgsql.errors import KgsqlError

DUPLICATES_SHOWN = 20
ANSWERS_SHOWN = 10
EXAMPLES_SHOWN = 5
REASONS_SHOWN = 3
FACTS_IN_REPORT = 2000


def check_top(top: int) -> None:
    if not isinstance(top, int) or top < 1:
        raise KgsqlError(f"top is {top!r}. Give a whole number of 1 or more.")
