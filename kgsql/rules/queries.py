"""A query's text, with the graph's own names in place of labels and short names."""

from kgsql.errors import KgsqlError
from kgsql.logic.parser import parse_query
from kgsql.logic.prefixes import expanded
from kgsql.logic.text import shorten
from kgsql.logic.tree import Alternative, Constant, Query, Statement, Term
from kgsql.rules.lint import refuse_unquoted_constants
from kgsql.store.database import Store, quote_text
from kgsql.store.names import prefixes_of, resolve_entity, resolve_relation


def read_query(store: Store, text: str) -> tuple[Query, list[str]]:
    """The query, and those of its relations that are attributes."""
    query = parse_query(text)
    attributes = dict(
        store.rows(
            "SELECT name, arity FROM kgsql_store.relations "
            "WHERE id IN (SELECT attribute FROM kgsql_store.source_values)"
        )
    )
    relations = {r: r if r in attributes else resolve_relation(store, r) for r in query.relations}
    names = ", ".join(map(quote_text, relations.values()))
    arities = dict(
        store.rows(f"SELECT name, arity FROM kgsql_store.relations WHERE name IN ({names})")
    )
    alternatives = []
    for each in query.alternatives:
        rule = each.rule
        for atom in rule.all_atoms:
            if (arity := arities[relations[atom.relation]]) != len(atom.terms):
                count = "one argument" if arity == 1 else "two arguments"
                raise KgsqlError(f"{shorten(atom.relation)} has {count}. Give it {count}.")
        values = {atom.tail for atom in rule.all_atoms if relations[atom.relation] in attributes}
        entities: dict[Term, Term] = {
            constant: Constant(_entity(store, constant.name))
            for constant in rule.constants
            if constant not in values
        }
        rule = rule.renamed([relations[atom.relation] for atom in rule.all_atoms], entities)
        refuse_unquoted_constants(store, [Statement(rule, place="The query")], each.head)
        alternatives.append(Alternative(each.head, rule))
    used = [name for name in dict.fromkeys(relations.values()) if name in attributes]
    return Query(query.columns, tuple(alternatives)), used


def _entity(store: Store, text: str) -> str:
    """Also one that is in no fact, such as a class that only rules conclude."""
    name = expanded(text, prefixes_of(store))
    if store.value(f"SELECT count(*) FROM kgsql_store.entities WHERE name = {quote_text(name)}"):
        return name
    return resolve_entity(store, text)
