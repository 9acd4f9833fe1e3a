"""A comparison of values as SQL, over rows of `compared_values`.

Numbers are tried first. Failing that, dates count as days, and the two sides must both be dates or
both be spans. Two names that are neither compare as text.
"""

from kgsql.logic.tree import Comparison, Literal, Sum, Variable
from kgsql.logic.values import days_of, number_of
from kgsql.store.database import quote_text


def value_alias(variable: Variable) -> str:
    return f"value_{variable.name}"


def comparison_sql(comparison: Comparison) -> str:
    left, right, operator = comparison.left, comparison.right, comparison.operator
    operands = [operand for _, operand in left + right]

    def compared(column: str, operator: str = operator) -> str:
        return f"{_sum_sql(left, column)} {operator} {_sum_sql(right, column)}"

    ways = [compared("number"), f"CASE WHEN {compared('dates', '=')} THEN {compared('amount')} END"]
    if len(operands) == 2 and all(sign > 0 for sign, _ in left + right):
        texts = " AND ".join(f"{_column(operand, 'amount')} IS NULL" for operand in operands)
        ways.append(f"CASE WHEN {texts} THEN {compared('text')} END")
        if operator == "<>":
            ways.append("true")  # Values of two types differ.
    return f"coalesce({', '.join(ways)})"


def _sum_sql(terms: Sum, column: str) -> str:
    signed = (f"{'+' if sign > 0 else '-'} {_column(operand, column)}" for sign, operand in terms)
    return " ".join(signed).removeprefix("+ ")


def _column(operand: Variable | Literal, column: str) -> str:
    """`amount` is a date's days, or else the number. `dates` is 1 for a date, and else 0."""
    if isinstance(operand, Variable):
        return f"{value_alias(operand)}.{column}"
    if column == "text":
        return quote_text(operand.text)
    number, days = number_of(operand.text), days_of(operand.text)
    if column == "dates":
        return str(int(days is not None))
    amount = days if column == "amount" and days is not None else number
    return f"CAST({'NULL' if amount is None else repr(str(amount))} AS DOUBLE)"
