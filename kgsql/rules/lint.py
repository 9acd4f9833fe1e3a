"""What the graph has to say against the rules that the user gives."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from kgsql.errors import KgsqlError
from kgsql.logic.prefixes import abbreviated_text
from kgsql.logic.printer import print_rule
from kgsql.logic.text import shorten
from kgsql.logic.tree import Statement, Variable
from kgsql.progress import log
from kgsql.rules.kinds import ONTOLOGY, USER_RULE
from kgsql.store.database import Store, quote_text
from kgsql.store.names import prefixes_of

WARNINGS_OF_A_KIND = 5
RULE_WIDTH = 200


def refuse_unquoted_constants(
    store: Store, statements: Iterable[Statement], shown: Sequence[Variable] = ()
) -> None:
    """`shown` are the variables of a query's head."""
    for mistake in _unquoted_constants(store, statements, shown):
        raise KgsqlError(mistake)


def report(store: Store, rules: Mapping[int, Statement], of_ontology: bool = False) -> None:
    """Warn of relations that look misspelt, and of rules that match nothing or fit badly.

    An ontology describes more than any graph holds, so only its broken constraints are news.
    """

    prefixes = prefixes_of(store)

    def placed(findings: list[tuple[int, str]]) -> list[str]:
        found = [(rules[rule_id], finding) for rule_id, finding in findings if rule_id in rules]
        return [
            f"{rule.place}: {finding}\n    {_quoted(rule, prefixes)}" for rule, finding in found
        ]

    if not of_ontology and store.value("SELECT count(*) FROM (FROM kgsql_store.known LIMIT 1)"):
        warn_of(_misspelt_relations(store, rules.values()), "relations look misspelt")
        warn_of(placed(_idle(store)), "rules match no known fact")
    warn_of(placed(_ill_fitting(store)), "rules fit the facts badly: see `kgsql rules list`")


def report_stored(store: Store) -> None:
    """The same for every written rule, after the facts have changed."""
    from kgsql.logic.parser import parse_rule

    written = store.rows(
        f"SELECT rule_id, rule FROM kgsql_store.rules WHERE {USER_RULE} AND NOT {ONTOLOGY}"
    )
    rules = {id: Statement(parse_rule(text), place=f"Rule {id}") for id, text in written}
    warn_of(_unquoted_constants(store, rules.values()), "variables spell an entity")
    report(store, rules)


def warn_of(findings: Sequence[str], rest: str) -> None:
    for finding in findings[:WARNINGS_OF_A_KIND]:
        log.warning("%s", finding)
    if len(findings) > WARNINGS_OF_A_KIND:
        log.warning("In all, %s %s.", f"{len(findings):,}", rest)


def _quoted(statement: Statement, prefixes: Mapping[str, str]) -> str:
    return shorten(abbreviated_text(print_rule(statement.rule), prefixes), RULE_WIDTH)


def _unquoted_constants(
    store: Store, statements: Iterable[Statement], shown: Sequence[Variable] = ()
) -> list[str]:
    used_once: dict[str, Statement] = {}
    for statement in statements:
        rule = statement.rule
        uses = Counter(term for atom in rule.all_atoms for term in atom.terms)
        uses.update(term for each in rule.comparisons for term in each.variables)
        uses.update(shown)
        uses.update(term for pair in rule.unequal for term in pair)
        for term, count in uses.items():
            if count == 1 and isinstance(term, Variable) and not term.anonymous:
                used_once.setdefault(term.name, statement)
    names = ", ".join(map(quote_text, used_once)) or "NULL"
    entities = set(store.rows(f"SELECT name FROM kgsql_store.entities WHERE name IN ({names})"))
    return [
        f"{statement.place}: {name} is read as a variable, but it is also an entity.\n"
        f"    {_quoted(statement, prefixes_of(store))}\n"
        f'Write "{name}" in quotes for the entity, or _ for any entity.'
        for name, statement in used_once.items()
        if (name,) in entities
    ]


def _misspelt_relations(store: Store, statements: Iterable[Statement]) -> list[str]:
    with_facts = store.rows(
        "SELECT name FROM kgsql_store.relations "
        "WHERE id IN (SELECT relation FROM kgsql_store.premise_facts UNION "
        f"SELECT unnest(relations) FROM kgsql_store.rules WHERE {ONTOLOGY}) ORDER BY name"
    )
    spellings = {name.casefold(): name for (name,) in with_facts}
    places: dict[str, str] = {}
    for statement in statements:
        for atom in statement.rule.all_atoms:
            places.setdefault(atom.relation, statement.place)
    return [
        f"{places[name]}: the relation {name} has no facts. Did you mean {spellings[close]}?"
        for name in sorted(places.keys() - {name for (name,) in with_facts})
        for close in difflib.get_close_matches(name.casefold(), spellings, 1, 0.85)
    ]


def _idle(store: Store) -> list[tuple[int, str]]:
    # A premise that another rule concludes may still come to hold.
    return store.rows(
        """
        WITH concluded AS (
            SELECT coalesce(list(DISTINCT relation), []) AS relations FROM (
                SELECT unnest(relations[:len(conclusions)]) AS relation
                FROM kgsql_store.rules JOIN kgsql_store.shapes USING (shape) WHERE grounded
            ) WHERE relation NOT IN (SELECT relation FROM kgsql_store.known)
        )
        SELECT rule_id, 'the premises match no known fact.'
        FROM kgsql_store.rules JOIN kgsql_store.shapes USING (shape), concluded
        WHERE body_size = 0 AND NOT sampled
            AND NOT list_has_any(rules.relations[len(conclusions) + 1:], concluded.relations)
        ORDER BY rule_id
        """
    )


def _ill_fitting(store: Store) -> list[tuple[int, str]]:
    """Written rules only: other miners' rules are weak by nature, and weighed as such."""
    rules = store.rows(
        f"""
        SELECT rule_id, is_constraint, support, body_size, refuted
        FROM kgsql.rules JOIN (SELECT rule_id, refuted FROM kgsql_store.rules) USING (rule_id)
        WHERE {USER_RULE}
            AND (verdict = 'contradicted' OR verdict = 'unconfirmed' AND NOT {ONTOLOGY}
                OR is_constraint AND against > 0)
        ORDER BY rule_id
        """
    )
    return [
        (id, f"{_misfit(*statistics)} See `kgsql rules show {id}`.") for id, *statistics in rules
    ]


def _misfit(is_constraint: bool, support: int, body_size: int, refuted: int) -> str:
    if is_constraint:
        return f"known facts break this constraint ({support:,} for, {refuted:,} against)."
    counts = (
        f"of this rule's conclusions ({body_size:,}), the graph has {support:,} as true and "
        f"{refuted or 0:,} as false."
    )
    return counts if refuted else f"{counts} The rest may be wrong, or only missing."
