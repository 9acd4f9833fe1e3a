"""A query as one join over facts by name, which keeps each answer's best proof.

A proof's probability is the product of its premises'. Each step keeps only the best proof so far
for the variables that are still needed, so that a hub is passed once.
"""

from collections.abc import Iterator, Sequence

from kgsql.compiler.comparisons import comparison_sql, value_alias
from kgsql.compiler.joins import connected_order, indented, with_sql
from kgsql.logic.printer import print_atom
from kgsql.logic.tree import Alternative, Atom, Constant, Query, Rule, Term, Variable
from kgsql.store.database import quote_identifier, quote_text, read_sql

_FACT = "head, relation, tail, probability"


def query_sql(query: Query, attributes: Sequence[str], asked: str | None = None) -> str:
    """A column for each variable of the head, `probability` and `premises`.

    `attributes` are the relations that have values. `asked` is a table of further facts.
    """
    rules = [each.rule for each in query.alternatives]
    relations = ", ".join(map(quote_text, query.relations))
    sources = [f"SELECT {_FACT} FROM kgsql.all_facts WHERE relation IN ({relations})"]
    values = read_sql("rules/named_values").format(attributes=_attribute_ids(attributes)).strip()
    if attributes:
        sources.append(read_sql("rules/values_as_facts").format(values=indented(values)).strip())
    sources += [f"SELECT {_FACT} FROM {asked}"] if asked else []
    steps = {"facts AS MATERIALIZED": "\nUNION ALL\n".join(sources)}
    if any(rule.comparisons for rule in rules):
        steps["compared AS MATERIALIZED"] = (
            read_sql("rules/compared_names").format(values=indented(indented(values))).strip()
        )
    columns = [f"answer_{n}" for n in range(1, len(query.columns) + 1)]
    proofs = []
    for n, alternative in enumerate(query.alternatives, 1):
        name = f"rule_{n}_step" if len(rules) > 1 else "step"
        steps |= (writer := _Steps(alternative, name)).steps
        proofs.append(writer.proofs_sql(columns))
    steps["proofs"] = "\nUNION ALL\n".join(proofs)
    named = [
        f"{c} AS {quote_identifier(name)}" for c, name in zip(columns, query.columns, strict=True)
    ]
    return with_sql(
        steps,
        f"SELECT {', '.join([*named, 'probability', 'premises'])}\nFROM proofs\n"
        f"WHERE probability > 0\n{_best(columns, ['premises'])}\n"
        f"ORDER BY {', '.join(['probability DESC', *columns])}",
    )


def _attribute_ids(names: Sequence[str]) -> str:
    listed = ", ".join(map(quote_text, names)) or "NULL"
    return f"SELECT id FROM kgsql_store.relations WHERE name IN ({listed})"


def _best(kept: Sequence[str], others: Sequence[str]) -> str:
    partition = f"PARTITION BY {', '.join(kept)} " if kept else ""
    order = ", ".join(["probability DESC", *others])
    return f"QUALIFY row_number() OVER ({partition}ORDER BY {order}) = 1"


class _Steps:
    """One step for each premise, and then one for each test, as soon as it can be made."""

    def __init__(self, alternative: Alternative, name: str) -> None:
        self.head, self.rule, self.name = alternative.head, alternative.rule, name
        self.steps: dict[str, str] = {}
        self._columns: dict[Term, str] = {}
        self._last = ""
        waiting = list(_tests(self.rule))
        premises = connected_order(self.rule.premises, self.rule.constants)
        for n, atom in enumerate(premises, 1):
            self._add(print_atom(atom), self._premise_sql(atom))
            for test in [test for test in waiting if self._columns.keys() >= set(test[0])]:
                waiting.remove(test)
                self._add("A test.", self._test_sql(test[1]))
            needed = {*self.head, *(t for a in premises[n:] for t in a.terms)}
            needed |= {variable for variables, _ in waiting for variable in variables}
            others = [column for term, column in self._columns.items() if term not in needed]
            if others and n < len(premises):
                kept = [column for term, column in self._columns.items() if term in needed]
                self._add("The best proof so far.", f"FROM {self._last}\n{_best(kept, others)}")

    def proofs_sql(self, columns: Sequence[str]) -> str:
        answers = (f"{self._term(v)} AS {c}" for v, c in zip(self.head, columns, strict=True))
        atoms = ",\n".join(
            f"    {{'head': {self._term(a.head)}, 'relation': {quote_text(a.relation)}, "
            f"'tail': {self._term(a.tail)}}}"
            for a in self.rule.premises
        )
        selected = ", ".join([*answers, "probability", f"[\n{atoms}\n] AS premises"])
        return f"SELECT {selected}\nFROM {self._last} AS proof"

    def _add(self, comment: str, sql: str) -> None:
        self._last = f"{self.name}_{len(self.steps) + 1}"
        self.steps[self._last] = f"-- {comment}\n{sql}"

    def _term(self, term: Term | None) -> str:
        if term is None:
            return "NULL::VARCHAR"
        return (
            quote_text(term.name) if isinstance(term, Constant) else f"proof.{self._columns[term]}"
        )

    def _matching(self, atom: Atom) -> tuple[str, dict[Term, str]]:
        """The condition on `fact`, and the end that gives each variable which is not yet bound."""
        matches = [f"fact.relation = {quote_text(atom.relation)}"]
        new: dict[Term, str] = {}
        for end, term in zip(("fact.head", "fact.tail"), atom.terms, strict=False):
            if isinstance(term, Constant) or term in self._columns:
                matches.append(f"{end} = {self._term(term)}")
            elif new.setdefault(term, end) != end:
                matches.append("fact.head = fact.tail")
        return " AND ".join(matches), new

    def _premise_sql(self, atom: Atom) -> str:
        matches, new = self._matching(atom)
        columns = [f"proof.{column}" for column in self._columns.values()]
        for variable, end in new.items():
            # SQL's names ignore case, so the number keeps Ab and AB apart.
            self._columns[variable] = quote_identifier(f"{variable.name}_{len(self._columns) + 1}")
            columns.append(f"{end} AS {self._columns[variable]}")
        if not self._last:
            return (
                f"SELECT {', '.join([*columns, 'probability'])}\nFROM facts AS fact WHERE {matches}"
            )
        columns.append("proof.probability * fact.probability AS probability")
        joined = f"{self._last} AS proof JOIN facts AS fact ON {matches}"
        return f"SELECT {', '.join(columns)}\nFROM {joined}"

    def _test_sql(self, test: Rule) -> str:
        for atom in test.negated:
            likeliest = (
                f"SELECT max(fact.probability) FROM facts AS fact WHERE {self._matching(atom)[0]}"
            )
            return (
                f"SELECT * REPLACE (probability * (1 - coalesce((\n    {likeliest}\n), 0)) "
                f"AS probability)\nFROM {self._last} AS proof"
            )
        lines = [f"SELECT proof.* FROM {self._last} AS proof"]
        for comparison in test.comparisons:
            numbered: dict[Term, Term] = {}
            for old in dict.fromkeys(comparison.variables):
                numbered[old] = new = Variable(f"V{len(numbered) + 1}")
                alias = value_alias(new)
                lines.append(f"JOIN compared AS {alias} ON {alias}.name = {self._term(old)}")
            lines.append(f"WHERE {comparison_sql(test.renamed([], numbered).comparisons[0])}")
        lines += [
            f"WHERE {self._term(left)} <> {self._term(right)}" for left, right in test.unequal
        ]
        return "\n".join(lines)


def _tests(rule: Rule) -> Iterator[tuple[Sequence[Term], Rule]]:
    """Each test as a rule of its own, with the variables that it waits for."""
    for pair in rule.unequal:
        yield [term for term in pair if isinstance(term, Variable)], Rule((), (), (pair,))
    for comparison in rule.comparisons:
        yield comparison.variables, Rule((), (), comparisons=(comparison,))
    for atom in rule.negated:
        yield [term for term in atom.terms if term in rule.variables], Rule((), (), negated=(atom,))
