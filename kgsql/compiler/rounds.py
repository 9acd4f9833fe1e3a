"""Grounding as SQL: one round, the recursion over rounds, and the list of formulas."""

from collections.abc import Sequence
from dataclasses import dataclass

from kgsql.compiler.joins import contains, indented, rules_sql, triple_columns, with_sql
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import premise_join, size_steps

TOO_MANY_FORMULAS = "too many formulas"


@dataclass(frozen=True)
class Program:
    """The rules to ground: their shapes, and a condition that picks them from the rule table."""

    shapes: Sequence[Shape]
    where: str
    max_formulas: int

    def rule_steps(self) -> dict[str, str]:
        return {
            f"rules_{n}": f"-- {shape.text}\n{rules_sql(shape, self.where)}"
            for n, shape in enumerate(self.shapes, 1)
        }

    def size_steps(self, facts: str) -> dict[str, str]:
        """Steps that end in `sizes`: how many matches each rule has among the facts."""
        steps: dict[str, str] = {}
        numbers = range(1, len(self.shapes) + 1)
        for n, shape in zip(numbers, self.shapes, strict=True):
            steps |= size_steps(shape, f"size_{n}", f"rules_{n}", facts, self.max_formulas)
        return steps | {"sizes": "\nUNION ALL ".join(f"SELECT * FROM size_{n}" for n in numbers)}

    def round_sql(self, facts: str, rules: str = "rules_{}") -> str:
        """One round: all that the rules conclude from the facts and that is new."""
        joins = []
        for n, shape in enumerate(self.shapes, 1):
            join = premise_join(shape, rules.format(n), facts, None, sampled=False)
            joins += [join.select(triple_columns(join.triple(c))) for c in shape.rule.conclusions]
        concluded = "\nUNION ALL\n".join(joins) or f"SELECT head, relation, tail FROM {facts}"
        triple = ("new.head", "new.relation", "new.tail")
        barred = (facts, "kgsql_store.known_false", "kgsql_store.unlikely_facts")
        return (
            f"SELECT head, relation, tail\nFROM (\n"
            f"    SELECT DISTINCT head, relation, tail FROM (\n{indented(indented(concluded))}\n"
            "    ) AS concluded\n) AS new\nWHERE "
            + "\n  AND ".join(f"NOT {contains(table, triple)}" for table in barred)
        )

    def seed_sql(self) -> str:
        """The known facts that the rules can read or conclude."""
        return (
            "SELECT head, relation, tail, 0 AS round\nFROM kgsql_store.known\nWHERE relation IN "
            f"(SELECT unnest(relations) FROM kgsql_store.rules WHERE {self.where})"
        )

    def derived_facts_sql(self, rounds: int) -> str:
        """Each derived fact with the round that found it."""
        round_number = "(SELECT max(round) + 1 FROM active)"
        steps = {
            "facts AS MATERIALIZED": (
                "-- `active` is the last round's rows, and `recurring.active` all rows so far.\n"
                f"SELECT head, relation, tail FROM recurring.active\n"
                f"WHERE {round_number} <= {rounds}"
            ),
            **self.size_steps("facts"),
            "checked AS MATERIALIZED": (
                f"SELECT CASE WHEN sum(size) > {self.max_formulas}\n"
                f"    THEN error(concat_ws(' ', '{TOO_MANY_FORMULAS}', arg_max(rule_id, "
                f"(size, rule_id)), max(size), {round_number}))\n"
                "    ELSE true END AS within_limit\nFROM sizes"
            ),
        }
        for n in range(1, len(self.shapes) + 1):
            steps[f"checked_{n}"] = (
                f"SELECT * FROM rules_{n} WHERE (SELECT within_limit FROM checked)"
            )
        steps["new_facts"] = self.round_sql("facts", "checked_{}")
        next_round = with_sql(steps, f"SELECT *, {round_number} FROM new_facts")
        active = {
            "active (head, relation, tail, round) USING KEY (head, relation, tail) AS": (
                f"{self.seed_sql()}\nUNION ALL (\n{indented(next_round)}\n)"
            )
        }
        query = "SELECT head, relation, tail, round FROM active WHERE round > 0"
        return with_sql(self.rule_steps() | active, query, "WITH RECURSIVE")

    def active_sql(self, rounds: int) -> str:
        """The facts that the last of so many rounds starts from."""
        return (
            f"{self.seed_sql()}\nUNION ALL\n"
            f"SELECT head, relation, tail, round FROM kgsql_store.derived_facts "
            f"WHERE round < {rounds}"
        )

    def formulas_sql(self, rounds: int) -> str:
        """Every match, with the round after that of its youngest premise."""
        joins = []
        for n, shape in enumerate(self.shapes, 1):
            join = premise_join(shape, f"rules_{n}", "facts", None, sampled=False)
            ages = [f"{join.alias(atom)}.round" for atom in shape.rule.premises]
            age = f"greatest({', '.join(ages)})" if len(ages) > 1 else ages[0]
            joins.append(
                join.select(f"rule.rule_id, {age} + 1 AS round, {join.bindings()} AS bindings")
            )
        steps = self.rule_steps() | {"facts AS MATERIALIZED": self.active_sql(rounds)}
        return with_sql(steps, "\nUNION ALL\n".join(joins))
