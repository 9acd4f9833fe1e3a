"""A shape's premises as a SQL join. Grounding, counting and evidence all start here."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from kgsql.compiler.comparisons import comparison_sql, value_alias
from kgsql.compiler.shapes import Shape, slot_place
from kgsql.logic.tree import Atom, Constant, Term, Variable
from kgsql.store.database import Store, quote_text

# DuckDB cannot see how skewed a graph's degrees are, and may join two hubs before the rule.
KEEP_JOIN_ORDER = "SET disabled_optimizers = 'join_order'"
# Its guess at which side is smaller is then poor too. With this, the right side is the one hashed.
KEEP_JOIN_SIDES = "SET disabled_optimizers = 'join_order,build_side_probe_side'"
FREE_JOIN_ORDER = "RESET disabled_optimizers"


@contextmanager
def written_join_order(store: Store, sides: bool = False) -> Iterator[None]:
    """Within the block, joins run in the order in which they are written.

    Keep their `sides` too where they read whole relations, and not a few facts.
    """
    store.run(KEEP_JOIN_SIDES if sides else KEEP_JOIN_ORDER)
    try:
        yield
    finally:
        store.connection.cursor().execute(FREE_JOIN_ORDER)  # Works after a failed transaction too.


def slot_sql(slot: str) -> str:
    return "{}[{}]".format(*slot_place(slot))


def rules_sql(shape: Shape, where: str = "true", table: str = "kgsql_store.rules") -> str:
    """The rules of one shape, with a column for each slot."""
    columns = ", ".join(f"{slot_sql(slot)} AS {slot}" for slot in shape.slots)
    return (
        f"SELECT rule_id, {columns}\n"
        f"FROM {table}\nWHERE shape = {quote_text(shape.text)} AND {where}"
    )


def with_sql(steps: Mapping[str, str], query: str, keyword: str = "WITH") -> str:
    """Named steps, and the query that reads them. A name may end in `AS MATERIALIZED`."""
    named = (
        f"{name}{'' if ' AS' in name else ' AS'} (\n{indented(sql)}\n)"
        for name, sql in steps.items()
    )
    return f"{keyword} " + ",\n".join(named) + f"\n{query}"


def indented(sql: str) -> str:
    return textwrap.indent(sql, "    ")


def connected_order(atoms: Sequence[Atom], bound: Iterable[Term] = ()) -> list[Atom]:
    """The atoms, so that each shares as many variables as it can with those before it."""
    seen, waiting, ordered = set(bound), list(atoms), []
    while waiting:
        atom = max(waiting, key=lambda atom: sum(term in seen for term in atom.terms))
        waiting.remove(atom)
        ordered.append(atom)
        seen.update(term for term in atom.terms if isinstance(term, Variable))
    return ordered


class Join:
    """A FROM clause that starts at a table of rules and grows by one atom at a time."""

    def __init__(
        self, shape: Shape, rules: str, bound: Mapping[Variable, str] | None = None
    ) -> None:
        """`rules` has a column for each slot. `bound` gives SQL for variables known beforehand."""
        self.shape, self.rules = shape, rules
        self.columns: dict[Term, str] = dict((bound or {}).items())
        self.lines = [f"FROM {rules} AS rule"]
        self.conditions: list[str] = []
        self.denying = "kgsql_store.sure_facts"  # A match ends where these hold a negated atom.

    def add(self, atom: Atom, table: str) -> "Join":
        """Match the atom against a table with the columns head, relation and tail."""
        self.lines.append(f"JOIN {table} AS {self.alias(atom)} ON {self._bind(atom)}")
        return self

    def start(self, atom: Atom, table: str) -> "Join":
        """`add` for the first atom. Its facts stream past the rules, which are far fewer."""
        self.lines = [
            f"FROM {table} AS {self.alias(atom)}",
            f"JOIN {self.rules} AS rule ON {self._bind(atom)}",
        ]
        return self

    def _bind(self, atom: Atom) -> str:
        """The condition for the atom to match. Its new variables are then bound."""
        alias = self.alias(atom)
        matches = [f"{alias}.relation = rule.{atom.relation}"]
        for end, term in zip(("head", "tail"), atom.terms, strict=False):
            if self.is_bound(term):
                matches.append(f"{alias}.{end} = {self.term(term)}")
            else:
                self.columns[term] = f"{alias}.{end}"
        return " AND ".join(matches)

    def add_all(self, atoms: Sequence[Atom], table: str) -> "Join":
        for atom in connected_order(atoms, self.columns):
            self.add(atom, table)
        return self

    def alias(self, atom: Atom) -> str:
        """`p1`, `p2`, ... for premises, `c1`, ... for conclusions, and `n1`, ... under `not`."""
        rule = self.shape.rule
        if atom in rule.premises:
            return f"p{rule.premises.index(atom) + 1}"
        if atom in rule.negated:
            return f"n{rule.negated.index(atom) + 1}"
        return f"c{rule.conclusions.index(atom) + 1}"

    def is_bound(self, term: Term) -> bool:
        return isinstance(term, Constant) or term in self.columns

    def term(self, term: Term | None) -> str:
        if term is None:
            return "0"  # The tail of a unary fact.
        return f"rule.{term.name}" if isinstance(term, Constant) else self.columns[term]

    def triple(self, atom: Atom) -> tuple[str, str, str]:
        return self.term(atom.head), f"rule.{atom.relation}", self.term(atom.tail)

    def atom_list(self, atoms: Sequence[Atom]) -> str:
        """A list of {head, relation, tail}, by id."""
        fields = "{{'head': {}, 'relation': {}, 'tail': {}}}"
        return f"[{', '.join(fields.format(*self.triple(atom)) for atom in atoms)}]"

    def bindings(self, variables: Sequence[Variable]) -> str:
        """The list of each variable's entity, which identifies a formula within its rule."""
        entities = ", ".join(self.term(variable) for variable in variables)
        return f"[{entities}]" if entities else "CAST([] AS INTEGER[])"

    def select(self, columns: str, *, tested: bool = True) -> str:
        """With every test whose variables are bound. If not `tested`, only with those of `!=`."""
        rule, lines = self.shape.rule, list(self.lines)
        conditions = self.conditions + [
            f"{self.term(left)} <> {self.term(right)}"
            for left, right in rule.unequal
            if self.is_bound(left) and self.is_bound(right)
        ]
        if tested:
            comparisons = [c for c in rule.comparisons if all(map(self.is_bound, c.variables))]
            for variable in dict.fromkeys(v for each in comparisons for v in each.variables):
                alias, entity = value_alias(variable), self.term(variable)
                lines.append(
                    f"JOIN kgsql_store.compared_values AS {alias} ON {alias}.id = {entity}"
                )
            conditions += map(comparison_sql, comparisons)
            conditions += (f"NOT {contains(self.denying, triple)}" for triple in self._negated())
        where = ["WHERE " + "\n  AND ".join(conditions)] if conditions else []
        return "\n".join([f"SELECT {columns}", *lines, *where])

    def absence(self, table: str) -> str:
        """The truth of the weakest `not`, by a table of facts that have a `truth`."""
        truths = (
            f"1 - coalesce((SELECT max(truth) FROM {table} AS fact WHERE {_matching(triple)}), 0)"
            for triple in self._negated()
        )
        return f"least({', '.join([*truths, '1::DOUBLE'])})"

    def _negated(self) -> Iterator[tuple[str | None, str, str | None]]:
        """The triple of each negated atom whose variables are bound. None stands for `_`."""
        variables = self.shape.rule.variables
        for atom in self.shape.rule.negated:
            if all(self.is_bound(term) for term in atom.terms if term in variables):
                head, tail = (
                    self.term(term) if term and self.is_bound(term) else None
                    for term in (atom.head, atom.tail)
                )
                yield head, f"rule.{atom.relation}", tail


def triple_columns(triple: tuple[str, str, str]) -> str:
    return "{} AS head, {} AS relation, {} AS tail".format(*triple)


def contains(table: str, triple: Sequence[str | None]) -> str:
    """Whether the table has a fact with this head, relation and tail. None matches any."""
    return f"EXISTS (SELECT 1 FROM {table} AS fact WHERE {_matching(triple)})"


def _matching(triple: Sequence[str | None]) -> str:
    ends = zip(("head", "relation", "tail"), triple, strict=True)
    return " AND ".join(f"fact.{column} = {value}" for column, value in ends if value)
