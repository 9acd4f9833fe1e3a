"""Matching rules around one triple, for the reasons that no stage has stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kgsql.compiler.joins import Join, connected_order, rules_sql, with_sql
from kgsql.compiler.shapes import Shape
from kgsql.logic.tree import Atom, Constant, Term, Variable
from kgsql.review.reasons import Instance, ask, standing_of
from kgsql.review.steps import ANY_ENTITY, Fact
from kgsql.rules.kinds import CONSTRAINT, UNSEEN_FAILURES, USER_RULE
from kgsql.store.database import Store

RULES_TRIED = 1000
RULES_TRIED_FOR_NEAR_MISSES = 25
PARTIAL_MATCHES = 20_000  # kept between two joins, so that a hub cannot make the search explode
MATCHES_FOR_A_RULE = 20


@dataclass(frozen=True)
class Anchor:
    """The atom of a shape that the triple stands in."""

    shape: Shape
    atom: Atom


Candidates = list[tuple[int, Anchor]]  # by rule id, strongest first
Miss = tuple[Instance, Fact, int]  # with the premise that it lacks, and how many are like it


class Search:
    """Rule instances over the known facts in which the triple is a conclusion or a premise."""

    def __init__(self, store: Store, fact: Fact) -> None:
        self.store, self.fact = store, fact
        ((self.head, self.relation, self.tail),) = ask(
            store, "SELECT head, relation, tail FROM asked", [fact]
        )
        triple = f"({self.head}, {self.relation}, {self.tail})"
        self.other_facts = (
            "(SELECT head, relation, tail FROM kgsql_store.premise_facts "
            f"WHERE (head, relation, tail) <> {triple})"
        )
        self.with_triple = (
            f"({self.other_facts} UNION ALL SELECT head, relation, tail "
            f"FROM kgsql_store.certain_facts UNION ALL VALUES {triple})"
        )

    def concluding_rules(self, first: Sequence[int] = ()) -> Candidates:
        return self._candidates(constraints=False, first=first)

    def support(self, rules: Candidates) -> list[Instance]:
        """One instance of each rule that concludes the triple from other known facts."""
        return self._instances(rules, self.other_facts)

    def objections(self) -> list[Instance]:
        """One instance of each constraint that the triple would break."""
        return self._instances(self._candidates(constraints=True), self.with_triple)

    def near_misses(self, rules: Candidates) -> list[Instance]:
        """For rules that do not fire: an instance that lacks one premise, the likeliest first."""
        rules = rules[:RULES_TRIED_FOR_NEAR_MISSES]
        misses: list[Miss] = []
        for anchor, rule_ids in _by_anchor(rules).items():
            premises = anchor.shape.rule.premises
            for n, lacking in enumerate(premises):
                held = [atom for atom in premises if atom != lacking]
                for matches in self._match(anchor, rule_ids, held, self.other_facts).values():
                    misses += [(match, match.premises[n], len(matches)) for match in matches]
        standing = standing_of(self.store, (lacks for _, lacks, _ in misses))
        strength = {rule_id: rank for rank, (rule_id, _) in enumerate(rules)}

        def closeness(miss: Miss) -> tuple[float, bool, int, int]:
            match, lacks, alternatives = miss
            chance = standing[lacks].probability or 0
            return -chance, len(match.premises) == 1, strength[match.rule_id], alternatives

        closest: dict[int, Instance] = {}
        for match, lacks, _ in sorted(misses, key=closeness):
            if lacks != self.fact and not standing[lacks].truth:
                closest.setdefault(match.rule_id, match)
        return list(closest.values())

    def _instances(self, rules: Candidates, facts: str) -> list[Instance]:
        found: dict[int, list[Instance]] = {}
        for anchor, rule_ids in _by_anchor(rules).items():
            others = [atom for atom in anchor.shape.rule.premises if atom != anchor.atom]
            found = self._match(anchor, rule_ids, others, facts) | found
        return [found[rule_id][0] for rule_id in dict(rules) if rule_id in found]

    def _candidates(self, *, constraints: bool, first: Sequence[int] = ()) -> Candidates:
        """The rules with a conclusion, or the constraints with a premise, that the triple fits."""
        related = (
            f"SELECT * FROM kgsql_store.rules WHERE list_contains(relations, {self.relation}) "
            f"AND {CONSTRAINT} = {constraints}"
        )
        shapes = self.store.rows(f"SELECT DISTINCT shape FROM ({related}) ORDER BY shape")
        anchors = [
            Anchor(shape, atom)
            for shape in (Shape.parse(text) for (text,) in shapes)
            for atom in shape.rule.conclusions or shape.rule.premises
            if atom.head != atom.tail or self.head == self.tail
        ]
        if not anchors:
            return []
        fitting = "\nUNION ALL ".join(
            f"SELECT rule_id, {n} AS anchor FROM ({rules_sql(anchor.shape, table='related')}) "
            f"WHERE {self._fits(anchor.atom)}"
            for n, anchor in enumerate(anchors)
        )
        query = (
            "SELECT rule_id, anchor FROM fitting JOIN related USING (rule_id)\n"
            f"ORDER BY NOT {USER_RULE}, rule_id NOT IN {[0, *first]},\n"
            f"    support / (body_size + {UNSEEN_FAILURES}) DESC, rule_id, anchor\n"
            f"LIMIT {RULES_TRIED}"
        )
        steps = {"related AS MATERIALIZED": related, "fitting": fitting}
        return [(rule_id, anchors[n]) for rule_id, n in self.store.rows(with_sql(steps, query))]

    def _ends(self, atom: Atom) -> Iterator[tuple[Term, int]]:
        return zip(atom.terms, (self.head, self.tail), strict=False)

    def _fits(self, atom: Atom) -> str:
        constants = [f"{t.name} = {end}" for t, end in self._ends(atom) if isinstance(t, Constant)]
        return " AND ".join([f"{atom.relation} = {self.relation}", *constants])

    def _match(
        self, anchor: Anchor, rule_ids: list[int], atoms: Sequence[Atom], facts: str
    ) -> dict[int, list[Instance]]:
        """The instances of each rule in which the triple is the anchor and the atoms hold."""
        shape = anchor.shape
        given = {t: str(end) for t, end in self._ends(anchor.atom) if isinstance(t, Variable)}
        steps = {"step_0": rules_sql(shape, f"rule_id IN ({', '.join(map(str, rule_ids))})")}
        join = Join(shape, "step_0", given)
        for atom in connected_order(atoms, [*given, *shape.constants]):
            if len(join.lines) > 1 and not all(map(join.is_bound, atom.terms)):
                join = _restart(join, steps)
            join.add(atom, facts)
        triples = (
            f"[{_entity(join, a.head)}, rule.{a.relation}, {_entity(join, a.tail)}]"
            for a in shape.rule.premises
        )
        steps["matches"] = join.select(f"rule.rule_id, [{', '.join(triples)}] AS premises")
        query = (
            f"SELECT rule_id, min(premises, {MATCHES_FOR_A_RULE}) FROM matches "
            "GROUP BY rule_id ORDER BY rule_id"
        )
        return self._named(self.store.rows(with_sql(steps, query)))

    def _named(self, rows: list[tuple[int, list[list[list[int]]]]]) -> dict[int, list[Instance]]:
        if not rows:
            return {}
        triples = [triple for _, matches in rows for premises in matches for triple in premises]
        entities = self._names("entities", {end for h, _, t in triples for end in (h, t)})
        relations = self._names("relations", {relation for _, relation, _ in triples})

        def fact(head: int, relation: int, tail: int) -> Fact:
            ends = [entities.get(end, ANY_ENTITY) for end in (head, tail)]
            return Fact(ends[0], relations[relation], ends[1])

        return {
            rule_id: [Instance(rule_id, tuple(fact(*t) for t in premises)) for premises in matches]
            for rule_id, matches in rows
        }

    def _names(self, table: str, ids: set[int]) -> dict[int, str]:
        wanted = f"SELECT unnest({sorted(ids)})"
        return dict(
            self.store.rows(f"SELECT id, name FROM kgsql_store.{table} WHERE id IN ({wanted})")
        )


def _by_anchor(rules: Candidates) -> dict[Anchor, list[int]]:
    grouped = defaultdict(list)
    for rule_id, anchor in rules:
        grouped[anchor].append(rule_id)
    return grouped


def _entity(join: Join, term: Term | None) -> str:
    """-1 for a variable that only the lacking premise has."""
    return join.term(term) if term is None or join.is_bound(term) else "-1"


def _restart(join: Join, steps: dict[str, str]) -> Join:
    """Make the join so far a step of bounded size, and start the next join from it."""
    variables = [term for term in join.columns if isinstance(term, Variable)]
    columns = [f"rule.{column}" for column in ("rule_id", *join.shape.slots)]
    columns += [f"{join.term(variable)} AS {variable.name}" for variable in variables]
    name = f"step_{len(steps)}"
    steps[f"{name} AS MATERIALIZED"] = join.select(", ".join(columns)) + f" LIMIT {PARTIAL_MATCHES}"
    return Join(join.shape, name, {variable: f"rule.{variable.name}" for variable in variables})
