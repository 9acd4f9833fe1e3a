"""Grounding as SQL: one round, the recursion over rounds, and the list of formulas."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kgsql.compiler.joins import Join, contains, indented, slot_sql, triple_columns, with_sql
from kgsql.compiler.orientation import both_ways_sql, by_orientation, orient
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import premise_join, size_steps
from kgsql.store.database import quote_text

TOO_MANY_FORMULAS = "too many formulas in round"


@dataclass(frozen=True)
class Program:
    """The rules to ground: their shapes, and a condition that picks them from the rule table."""

    shapes: Sequence[Shape]
    where: str
    max_formulas: int

    def seed_sql(self) -> str:
        """The known facts that the rules can read or conclude."""
        return (
            "SELECT head, relation, tail, 0 AS round\nFROM kgsql_store.known\nWHERE relation IN "
            f"(SELECT unnest(relations) FROM kgsql_store.rules WHERE {self.where})"
        )

    def active_sql(self, round: int) -> str:
        """The facts that this round starts from, once the earlier rounds are stored."""
        return (
            f"{self.seed_sql()}\nUNION ALL\n"
            f"SELECT head, relation, tail, round FROM kgsql_store.derived_facts "
            f"WHERE round < {round}"
        )

    def sizes_sql(self, round: int) -> str:
        """The `size` of each rule's largest join in this round."""
        steps = self._stored_steps(round) | self._size_steps()
        return with_sql(steps, "SELECT rule_id, CAST(size AS BIGINT) AS size FROM sizes")

    def round_sql(self, round: int) -> str:
        """One round alone: the facts that it derives."""
        return with_sql(self._stored_steps(round), self._new_facts_sql("rules", "active"))

    def derived_facts_sql(self, rounds: int) -> str:
        """All the rounds, as one recursion: each derived fact with the round that found it."""
        round_number = "(SELECT max(round) + 1 FROM active)"
        steps = {
            "so_far AS MATERIALIZED": (
                "-- `active` is the last round's rows, and `recurring.active` all rows so far.\n"
                f"SELECT head, relation, tail FROM recurring.active\n"
                f"WHERE {round_number} <= {rounds}"
            ),
            **self._fact_steps("so_far"),
            **self._size_steps(),
            "checked AS MATERIALIZED": (
                f"SELECT CASE WHEN sum(size) > {self.max_formulas}\n"
                f"    THEN error('{TOO_MANY_FORMULAS} ' || {round_number} || ': '\n"
                "        || string_agg('rule ' || rule_id || ' makes ' || size, ', '))\n"
                "    ELSE true END AS within_limit\nFROM sizes"
            ),
        }
        for n, _ in self._numbered():
            steps[f"checked_{n}"] = (
                f"SELECT * FROM rules_{n} WHERE (SELECT within_limit FROM checked)"
            )
        steps["new_facts"] = self._new_facts_sql("checked", "so_far")
        next_round = with_sql(steps, f"SELECT *, {round_number} FROM new_facts")
        # No USING KEY: its hash table cannot spill, and `new_facts` repeats no fact.
        active = {"active": f"{self.seed_sql()}\nUNION ALL (\n{indented(next_round)}\n)"}
        query = "SELECT head, relation, tail, round FROM active WHERE round > 0"
        return with_sql(self._rule_steps() | active, query, "WITH RECURSIVE")

    def formulas_sql(self, rounds: int) -> str:
        """Every match, with the round after that of its youngest premise."""
        selects = []
        for shape, join in self._joins("rules"):
            ages = [f"{join.alias(atom)}.round" for atom in shape.rule.premises]
            age = f"greatest({', '.join(ages)})" if len(ages) > 1 else ages[0]
            bindings = join.bindings(self._written[shape][0].rule.variables)
            selects.append(join.select(f"rule.rule_id, {age} + 1 AS round, {bindings} AS bindings"))
        return with_sql(self._stored_steps(rounds), "\nUNION ALL\n".join(selects))

    @functools.cached_property
    def _written(self) -> dict[Shape, list[Shape]]:
        return by_orientation(self.shapes)

    def _numbered(self) -> Iterator[tuple[int, Shape]]:
        return enumerate(self._written, 1)

    def _joins(self, rules: str) -> Iterator[tuple[Shape, Join]]:
        for n, shape in self._numbered():
            yield shape, premise_join(shape, f"{rules}_{n}", f"facts_{n}", None, sampled=False)

    def _rule_steps(self) -> dict[str, str]:
        """`rules_1`, `rules_2`, ... for the oriented shapes."""
        return {
            f"rules_{n} AS MATERIALIZED": f"-- {shape.text}\n"
            + "\nUNION ALL\n".join(map(self._oriented_rules_sql, self._written[shape]))
            for n, shape in self._numbered()
        }

    def _fact_steps(self, active: str, extra_columns: str = "") -> dict[str, str]:
        """`facts_1`, ...: only what each shape's premises read, so that its joins hold no more."""
        steps = {}
        for n, shape in self._numbered():
            read = " UNION ALL ".join(
                f"SELECT {atom.relation} FROM rules_{n}" for atom in shape.rule.premises
            )
            steps[f"facts_{n} AS MATERIALIZED"] = both_ways_sql(active, read, extra_columns)
        return steps

    def _oriented_rules_sql(self, written: Shape) -> str:
        turned = orient(written)
        columns = ", ".join(
            f"{'~' * (slot in turned.reversed)}{slot_sql(turned.sources[slot])} AS {slot}"
            for slot in turned.shape.slots
        )
        return (
            f"SELECT rule_id, {columns}\n"
            f"FROM kgsql_store.rules WHERE {self.where} AND shape = {quote_text(written.text)}"
        )

    def _stored_steps(self, round: int) -> dict[str, str]:
        active = {"active AS MATERIALIZED": self.active_sql(round)}
        return self._rule_steps() | active | self._fact_steps("active", ", round")

    def _size_steps(self) -> dict[str, str]:
        """Steps that end in `sizes`: how many matches each rule has among the facts."""
        steps: dict[str, str] = {}
        for n, shape in self._numbered():
            steps |= size_steps(shape, f"size_{n}", f"rules_{n}", f"facts_{n}", self.max_formulas)
        each = (f"SELECT rule_id, size FROM size_{n}" for n, _ in self._numbered())
        return steps | {"sizes": "\nUNION ALL ".join(each)}

    def _new_facts_sql(self, rules: str, active: str) -> str:
        """All that the rules conclude from the facts, and that is neither active nor barred."""
        selects = [
            join.select(triple_columns(join.triple(atom)))
            for shape, join in self._joins(rules)
            for atom in shape.rule.conclusions
        ]
        concluded = "\nUNION ALL\n".join(selects) or f"SELECT head, relation, tail FROM {active}"
        triple = ("new.head", "new.relation", "new.tail")
        barred = (active, "kgsql_store.known_false", "kgsql_store.unlikely_facts")
        return (
            f"SELECT head, relation, tail\nFROM (\n"
            f"    SELECT DISTINCT head, relation, tail FROM (\n{indented(indented(concluded))}\n"
            "    ) AS concluded\n) AS new\nWHERE "
            + "\n  AND ".join(f"NOT {contains(table, triple)}" for table in barred)
        )
