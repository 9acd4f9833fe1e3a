"""SQL that reads back the one derivation that a certain fact keeps."""

from kgsql.compiler.joins import Join, rules_sql, triple_columns
from kgsql.compiler.shapes import Shape
from kgsql.store.database import Store

_REASONS = (
    "(SELECT head, relation, tail, 0 AS depth FROM kgsql_store.premise_facts\n"
    "    UNION ALL SELECT head, relation, tail, depth FROM kgsql_store.certain_facts)"
)


def derivation_join(shape: Shape, facts: str = "kgsql_store.certain_facts") -> Join:
    """The certain facts that rules of this shape derived, as `c1`, with every variable bound.

    Each premise is known or of a lower depth, so following them ends in known facts.
    """
    (conclusion,) = shape.rule.conclusions
    join = Join(shape, f"({rules_sql(shape, 'certain')})").add(conclusion, facts)
    join.lines[-1] += " AND c1.rule_id = rule.rule_id"
    join.columns |= dict.fromkeys(shape.inner_variables[:1], "c1.via")
    if len(shape.inner_variables) > 1:
        join.add_all(shape.rule.premises, _REASONS)
        join.conditions += [f"{join.alias(atom)}.depth < c1.depth" for atom in shape.rule.premises]
    return join


def derivations_sql(store: Store, facts: str) -> str:
    """Some rows of `certain_facts`, each with its `rule_id` and its `premises`, all by id."""
    atoms = "STRUCT(head INTEGER, relation INTEGER, tail INTEGER)[]"
    selects = [
        f"SELECT head, relation, tail, rule_id, NULL::{atoms} AS premises FROM {facts} LIMIT 0"
    ]
    for (text,) in store.rows("SELECT DISTINCT shape FROM kgsql_store.rules WHERE certain"):
        if len((shape := Shape.parse(text)).rule.conclusions) == 1:
            join = derivation_join(shape, facts)
            triple = triple_columns(join.triple(shape.rule.conclusions[0]))
            selects.append(
                join.select(f"{triple}, rule.rule_id, {join.atom_list(shape.rule.premises)}")
            )
    each = "\nUNION ALL ".join(f"({select})" for select in selects)
    columns = "head, relation, tail, rule_id, min(premises) AS premises"
    return f"SELECT {columns} FROM ({each}) GROUP BY ALL"
