"""From the names that rules were written with to those that the graph has."""

import dataclasses
from collections.abc import Sequence

from kgsql.logic.tree import Constant, Statement, Term
from kgsql.store.database import Store
from kgsql.store.names import full_names

# PSL ignores the case of predicates, and AMIE 3 prints relations in small letters.
_CASELESS = ("psl", "amie")


def with_full_names(store: Store, statements: Sequence[Statement], origin: str) -> list[Statement]:
    written = [atom.relation for each in statements for atom in each.rule.all_atoms]
    relations = full_names(store, "relations", set(written), caseless=origin in _CASELESS)
    if origin == "psl":
        first: dict[str, str] = {}
        for name in (*relations, *written):
            relations[name] = first.setdefault(name.casefold(), relations.get(name, name))
    constants = {constant.name for each in statements for constant in each.rule.constants}
    entities: dict[Term, Term] = {
        Constant(short): Constant(name)
        for short, name in full_names(store, "entities", constants).items()
    }
    if not (relations or entities):
        return list(statements)

    def renamed(statement: Statement) -> Statement:
        names = [relations.get(atom.relation, atom.relation) for atom in statement.rule.all_atoms]
        return dataclasses.replace(statement, rule=statement.rule.renamed(names, entities))

    return list(map(renamed, statements))
