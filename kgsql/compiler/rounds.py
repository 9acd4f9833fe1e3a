"""Grounding as SQL: one round, the recursion over rounds, and the list of formulas."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kgsql.compiler.joins import Join, contains, indented, slot_sql, triple_columns, with_sql
from kgsql.compiler.orientation import both_ways_sql, by_orientation, orient
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import Reads, premise_join, semi_naive, size_steps
from kgsql.store.database import quote_text

TOO_MANY_FORMULAS = "too many formulas in round"


@dataclass(frozen=True)
class _Group:
    """An oriented shape, and the written shapes that it stands for."""

    shape: Shape
    written: list[Shape]
    certain: bool

    def reads(self, facts: str) -> Sequence[str | Reads]:
        if not self.certain:
            return [facts]
        sure, unsure = (f"(SELECT * FROM {facts} WHERE {test})" for test in ("sure", "NOT sure"))
        return semi_naive(self.shape, sure, unsure, facts)


@dataclass(frozen=True)
class Program:
    """The rules to ground: their shapes, and a condition that picks them from the rule table.

    The certain rules of `certain_shapes` have run on the *sure* facts, so they are matched only
    where some premise is not sure.
    """

    shapes: Sequence[Shape]
    where: str
    max_formulas: int
    certain_shapes: Sequence[Shape] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.shapes or self.certain_shapes)

    def seed_sql(self) -> str:
        """The known and certain facts that the rules can read or conclude."""
        used = f"relation IN (SELECT unnest(relations) FROM kgsql_store.rules WHERE {self.where})"
        return (
            "SELECT head, relation, tail, 0 AS round, truth = 1 AS sure\n"
            f"FROM kgsql_store.premise_facts\nWHERE {used}\nUNION ALL\n"
            f"SELECT head, relation, tail, 0, true FROM kgsql_store.certain_facts\nWHERE {used}"
        )

    def active_sql(self, round: int) -> str:
        """The facts that this round starts from, once the earlier rounds are stored."""
        return (
            f"{self.seed_sql()}\nUNION ALL\n"
            "SELECT head, relation, tail, round, false FROM kgsql_store.derived_facts "
            f"WHERE round > 0 AND round < {round}"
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
                f"SELECT head, relation, tail, sure FROM recurring.active\n"
                f"WHERE {round_number} <= {rounds}"
            ),
            **self._fact_steps("so_far", ", sure" if self.certain_shapes else ""),
            **self._size_steps(),
            "checked AS MATERIALIZED": (
                f"SELECT CASE WHEN sum(size) > {self.max_formulas}\n"
                f"    THEN error('{TOO_MANY_FORMULAS} ' || {round_number} || ': '\n"
                "        || string_agg('rule ' || rule_id || ' makes ' || size, ', '))\n"
                "    ELSE true END AS within_limit\nFROM sizes"
            ),
        }
        for n in self._groups:
            steps[f"checked_{n}"] = (
                f"SELECT * FROM rules_{n} WHERE (SELECT within_limit FROM checked)"
            )
        steps["new_facts"] = self._new_facts_sql("checked", "so_far")
        next_round = with_sql(steps, f"SELECT *, {round_number}, false FROM new_facts")
        # No USING KEY: its hash table cannot spill, and `new_facts` repeats no fact.
        active = {"active": f"({self.seed_sql()})\nUNION ALL (\n{indented(next_round)}\n)"}
        query = "SELECT head, relation, tail, round FROM active WHERE round > 0"
        return with_sql(self._rule_steps() | active, query, "WITH RECURSIVE")

    def formulas_sql(self, rounds: int) -> str:
        """Every match, with the round after that of its youngest premise."""
        selects = []
        for group, join in self._joins("rules"):
            ages = [f"{join.alias(atom)}.round" for atom in group.shape.rule.premises]
            age = f"greatest({', '.join(ages)})" if len(ages) > 1 else ages[0]
            bindings = join.bindings(group.written[0].rule.variables)
            selects.append(join.select(f"rule.rule_id, {age} + 1 AS round, {bindings} AS bindings"))
        return with_sql(self._stored_steps(rounds), "\nUNION ALL\n".join(selects))

    @functools.cached_property
    def _groups(self) -> dict[int, _Group]:
        groups = (
            _Group(shape, written, certain)
            for certain, shapes in ((False, self.shapes), (True, self.certain_shapes))
            for shape, written in by_orientation(shapes).items()
        )
        return dict(enumerate(groups, 1))

    def _joins(self, rules: str) -> Iterator[tuple[_Group, Join]]:
        for n, group in self._groups.items():
            for reads in group.reads(f"facts_{n}"):
                yield group, premise_join(group.shape, f"{rules}_{n}", reads, None, sampled=False)

    def _rule_steps(self) -> dict[str, str]:
        """`rules_1`, `rules_2`, ... for the oriented shapes."""
        return {
            f"rules_{n} AS MATERIALIZED": f"-- {group.shape.text}\n"
            + "\nUNION ALL\n".join(
                self._oriented_rules_sql(s, group.certain) for s in group.written
            )
            for n, group in self._groups.items()
        }

    def _fact_steps(self, active: str, extra_columns: str = "") -> dict[str, str]:
        """`facts_1`, ...: only what each shape's premises read, so that its joins hold no more."""
        steps = {}
        for n, group in self._groups.items():
            read = " UNION ALL ".join(
                f"SELECT {atom.relation} FROM rules_{n}" for atom in group.shape.rule.premises
            )
            steps[f"facts_{n} AS MATERIALIZED"] = both_ways_sql(active, read, extra_columns)
        return steps

    def _oriented_rules_sql(self, written: Shape, certain: bool) -> str:
        turned = orient(written)
        columns = ", ".join(
            f"{'~' * (slot in turned.reversed)}{slot_sql(turned.sources[slot])} AS {slot}"
            for slot in turned.shape.slots
        )
        where = self.where + (f" AND {'' if certain else 'NOT '}certain" * written.is_definite)
        return (
            f"SELECT rule_id, {columns}\n"
            f"FROM kgsql_store.rules WHERE {where} AND shape = {quote_text(written.text)}"
        )

    def _stored_steps(self, round: int) -> dict[str, str]:
        active = {"active AS MATERIALIZED": self.active_sql(round)}
        return self._rule_steps() | active | self._fact_steps("active", ", round, sure")

    def _size_steps(self) -> dict[str, str]:
        """Steps that end in `sizes`: how many matches each rule has among the facts."""
        steps: dict[str, str] = {}
        each: list[str] = []
        for n, group in self._groups.items():
            for reads in group.reads(f"facts_{n}"):
                name = f"size_{len(each) + 1}"
                steps |= size_steps(group.shape, name, f"rules_{n}", reads, self.max_formulas)
                each.append(f"SELECT rule_id, size FROM {name}")
        union = indented("\nUNION ALL ".join(each))
        sizes = f"SELECT rule_id, sum(size) AS size FROM (\n{union}\n) AS parts GROUP BY rule_id"
        return steps | {"sizes": sizes}

    def _new_facts_sql(self, rules: str, active: str) -> str:
        """All that the rules conclude from the facts, and that is neither active nor barred."""
        selects = [
            join.select(triple_columns(join.triple(atom)))
            for group, join in self._joins(rules)
            for atom in group.shape.rule.conclusions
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
