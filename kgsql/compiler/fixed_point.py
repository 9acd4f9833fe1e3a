"""SQL for one semi-naive round of the certain rules.

A *sure* fact is known with truth 1, at depth 0, or was derived by certain rules in round `depth`.
Each keeps one derivation: its rule, and `via`, the entity of the first variable that only the
premises have.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kgsql.compiler.joins import Join, contains, indented, rules_sql, triple_columns, with_sql
from kgsql.compiler.shapes import Shape, X, Y
from kgsql.compiler.sizes import Reads, premise_join, semi_naive, size_steps
from kgsql.logic.tree import Atom, Rule, Variable

_A = Variable("A")
# The two ways to write a transitive rule, each with the slot of its first step.
TRANSITIVE = {
    Shape.path((False, False), distinct=False): "r2",
    Shape(Rule((Atom("r1", X, Y),), (Atom("r2", _A, Y), Atom("r3", X, _A)))): "r3",
}
_RULES_SPELT_OUT = 20  # So few are written into the SQL, which then plans and runs faster.
_PARTLY_TRUE = (
    "(SELECT head, relation, tail FROM kgsql_store.premise_facts\n"
    "    UNION ALL SELECT head, relation, tail FROM kgsql_store.certain_facts)"
)
_WORD = 2**31  # A derivation is packed as rule_id * _WORD + via, so that `min` picks both.


@dataclass(frozen=True)
class RuleGroup:
    """Rules of one shape: each one's id, with the ids that fill its slots.

    `where` picks them from the rule table.
    """

    shape: Shape
    where: str
    rules: Mapping[int, Sequence[int]]
    transitive: bool = False

    def split(self) -> list["RuleGroup"]:
        """Transitive rules get a group of their own."""
        alike = {id: slots for id, slots in self.rules.items() if len(set(slots)) == 1}
        if self.shape not in TRANSITIVE or not alike:
            return [self]
        others = {id: slots for id, slots in self.rules.items() if id not in alike}
        among = f"rule_id IN ({_listed(alike)})"
        groups = [
            RuleGroup(self.shape, among, alike, transitive=True),
            RuleGroup(self.shape, f"{self.where} AND NOT {among}", others),
        ]
        return [group for group in groups if group.rules]

    def table(self, live: Collection[int]) -> str:
        """A column for each slot, and a row for each of the `live` rules at least."""
        if len(live) > _RULES_SPELT_OUT:
            return f"({rules_sql(self.shape, self.where)})"
        rows = ", ".join(str((id, *self.rules[id])) for id in live)
        return f"(SELECT * FROM (VALUES {rows}) AS rules(rule_id, {', '.join(self.shape.slots)}))"


@dataclass(frozen=True)
class Part:
    """A join in which one premise reads only the last round's facts."""

    group: RuleGroup
    rules: str
    reads: Reads
    concluded: Collection[int]
    most_matches: int

    def join(self) -> Join:
        join = premise_join(self.group.shape, self.rules, self.reads, None, sampled=False)
        join.denying = _PARTLY_TRUE
        return join


@dataclass(frozen=True)
class Round:
    """`counts` has the sure facts of each relation, and `new` those of the round before.

    In a stratum's first round `new` is None, since every fact is new to its rules.
    """

    groups: Sequence[RuleGroup]
    depth: int
    counts: Mapping[int, int]
    new: Mapping[int, int] | None = None
    shortcuts: Sequence[int] = ()  # See `_table`.

    def parts(self) -> list[Part]:
        return [part for group in self.groups for part in self._parts(group)]

    def _parts(self, group: RuleGroup) -> Iterator[Part]:
        shape, new = group.shape, self.counts if self.new is None else self.new
        variants = semi_naive(shape, "old", "new", "all")
        for ages in variants[:1] if self.new is None else variants:
            places = [shape.rule.all_atoms.index(atom) for atom, _ in ages]
            live = {
                rule_id: ids
                for rule_id, ids in group.rules.items()
                if ids[places[0]] in new and all(ids[place] in self.counts for place in places)
            }
            if not live:
                continue
            reads, most = [], 1
            for place, (atom, age) in zip(places, ages, strict=True):
                relations = {ids[place] for ids in live.values()}
                steps_only = group.transitive and atom.relation == TRANSITIVE[shape]
                reads.append((atom, self._table(relations, age, steps_only)))
                most *= sum((new if age == "new" else self.counts)[id] for id in relations)
            yield Part(group, group.table(live), reads, {ids[0] for ids in live.values()}, most)

    def _table(self, relations: Collection[int], age: str, steps_only: bool) -> str:
        """The sure facts of some relations: the `new` ones, the `old` ones, or `all`.

        A transitive rule need only extend a path by one step, which spares it the cube of the
        entities. A step is a fact that it did not derive itself. The facts of the rounds in
        `shortcuts` are steps too, so that a long chain needs few rounds.
        """
        age = "all" if self.new is None else age
        tests = [f"relation IN ({_listed(relations)})"]
        known = "SELECT head, relation, tail FROM kgsql_store.premise_facts "
        known += f"WHERE truth = 1 AND {tests[0]}"
        if age != "all":
            tests.append(f"depth {'=' if age == 'new' else '<'} {self.depth - 1}")
        if steps_only:
            own = _listed(id for group in self.groups if group.transitive for id in group.rules)
            tests.append(f"(depth IN ({_listed([0, *self.shortcuts])}) OR rule_id NOT IN ({own}))")
        derived = "SELECT head, relation, tail FROM kgsql_store.certain_facts WHERE "
        derived += " AND ".join(tests)
        return f"({derived})" if age == "new" else f"({known}\n    UNION ALL {derived})"

    def new_facts_sql(self, parts: Sequence[Part], one_head_in: int = 1) -> str:
        """Rows for `derived_facts`: each conclusion that is neither sure yet nor known false."""
        drawn = f"WHERE head % {one_head_in} = 0 " if one_head_in > 1 else ""
        return self._new_facts_sql(parts, _conclusions_sql(parts), drawn)

    def bounded_sql(self, parts: Sequence[Part], large: Sequence[Part], most: int) -> str:
        """The same, but no row at all if the `large` parts reach `most` matches."""
        others = [part for part in parts if part not in large]
        concluded = "SELECT * FROM joined" + f"\nUNION ALL\n{_conclusions_sql(others)}" * bool(
            others
        )
        whole = f"WHERE (SELECT count(*) FROM joined) < {most} "
        steps = {"joined AS MATERIALIZED": first_matches_sql(large, most)}
        return with_sql(steps, self._new_facts_sql(parts, concluded, whole))

    def _new_facts_sql(self, parts: Sequence[Part], concluded: str, where: str) -> str:
        relations = _listed(id for part in parts for id in part.concluded)
        settled = (
            "(SELECT head, relation, tail FROM kgsql_store.known_false\n"
            f"    WHERE relation IN ({relations})\n"
            "    UNION ALL SELECT head, relation, tail FROM kgsql_store.sure_facts\n"
            f"    WHERE relation IN ({relations}))"
        )
        return (
            "SELECT head, relation, tail, 0 AS round,\n"
            f"    CAST((derivation >> 31) & {_WORD - 1} AS INTEGER) AS rule_id,\n"
            f"    CAST(derivation & {_WORD - 1} AS INTEGER) AS via, {self.depth} AS depth\n"
            "FROM (\n    SELECT head, relation, tail, min(derivation) AS derivation FROM (\n"
            f"{indented(indented(concluded))}\n"
            f"    ) AS concluded {where}GROUP BY head, relation, tail\n) AS new\n"
            f"WHERE NOT {contains(settled, ('new.head', 'new.relation', 'new.tail'))}"
        )


def sizes_sql(parts: Sequence[Part], limit: int) -> str:
    """The `size` of each rule's joins, from the degrees of their entities."""
    steps: dict[str, str] = {}
    for n, part in enumerate(parts):
        steps |= size_steps(part.group.shape, f"size_{n}", part.rules, part.reads, limit)
    each = " UNION ALL ".join(f"SELECT rule_id, size FROM size_{n}" for n in range(len(parts)))
    return with_sql(
        steps,
        f"SELECT rule_id, CAST(sum(size) AS BIGINT) AS size FROM ({each}) AS s GROUP BY rule_id",
    )


def first_matches_sql(parts: Sequence[Part], most: int) -> str:
    return f"SELECT * FROM (\n{indented(_conclusions_sql(parts))}\n) AS matches LIMIT {most}"


def _conclusions_sql(parts: Sequence[Part]) -> str:
    return "\nUNION ALL\n".join(map(_part_sql, parts))


def _part_sql(part: Part) -> str:
    join, shape = part.join(), part.group.shape
    via = "".join(f" + {join.term(variable)}" for variable in shape.inner_variables[:1])
    # Of two derivations the transitive one is kept, so that the fact does not become a step.
    rank = "" if part.group.transitive else f" + {_WORD**2}"
    derivation = f"CAST(rule.rule_id AS BIGINT) * {_WORD}{rank}{via} AS derivation"
    triple = triple_columns(join.triple(shape.rule.conclusions[0]))
    return f"-- {shape.text}\n" + join.select(f"{triple},\n    {derivation}")


def _listed(ids: Iterable[int]) -> str:
    return ", ".join(map(str, sorted(set(ids))))
