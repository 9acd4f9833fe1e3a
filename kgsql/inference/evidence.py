"""The rule instances behind the inferred facts, found by the joins that the rules compile to."""

from collections.abc import Iterator

import polars as pl

from kgsql.compiler.joins import Join, rules_sql, triple_columns, written_join_order
from kgsql.compiler.shapes import Shape
from kgsql.graph.vocabulary import TRIPLE
from kgsql.grounding.tables import first_formulas
from kgsql.logic.tree import Atom
from kgsql.progress import track
from kgsql.rules.catalog import shapes_where
from kgsql.store.database import Store, read_sql

INSTANCES_FOR_A_RULE = 3


def record_evidence(store: Store, inferred: pl.DataFrame) -> None:
    """For each fact: its first formulas, its best rule of each family, and any that raised it."""
    cited = inferred.select(*TRIPLE, rule_id=pl.col("rule_ids").arr.to_list()).explode("rule_id")
    store.clear("evidence")
    with store.using(kgsql_cited=cited.filter(pl.col("rule_id") > 0).unique()):
        store.run(
            "CREATE OR REPLACE TEMP TABLE kgsql_citations AS SELECT cited.*, shape, relations, "
            "constants FROM kgsql_cited AS cited JOIN kgsql_store.rules USING (rule_id)"
        )
    store.run(
        "CREATE OR REPLACE TEMP TABLE kgsql_instances (head INTEGER, relation INTEGER, "
        "tail INTEGER, rule_id INTEGER, atoms STRUCT(h INTEGER, r INTEGER, t INTEGER)[])"
    )
    with written_join_order(store):
        for instances in track([*_formulas(store), *_matches(store)], "finding evidence"):
            store.run(f"INSERT INTO kgsql_instances {instances}")
    store.run(read_sql("inference/raising_instances"))
    store.run(read_sql("inference/name_evidence"))
    store.run("DROP TABLE kgsql_citations; DROP TABLE kgsql_instances")


def _formulas(store: Store) -> Iterator[str]:
    for shape in shapes_where(store, "grounded"):
        for atom, join in first_formulas(shape):
            same = " AND ".join(f"inferred.{c} = {join.alias(atom)}.{c}" for c in TRIPLE)
            join.lines.append(f"JOIN kgsql_store.inferred_facts AS inferred ON {same}")
            yield _first_few(atom, join)


def _matches(store: Store) -> Iterator[str]:
    """Start each join at the fact to explain, with the conclusion's variables bound."""
    for (text,) in store.rows("SELECT DISTINCT shape FROM kgsql_citations ORDER BY 1"):
        shape = Shape.parse(text)
        if len(shape.rule.conclusions) > 1:
            continue  # Such a rule is grounded, or else never cited.
        (atom,) = shape.rule.conclusions
        cited = rules_sql(shape, table="kgsql_citations").replace(
            "rule_id,", "rule_id, head, tail,", 1
        )
        ends = zip(atom.terms, ("rule.head", "rule.tail"), strict=False)
        bound = {term: end for term, end in ends if term in shape.rule.variables}
        join = Join(shape, f"({cited})", bound)
        yield _first_few(atom, join.add_all(shape.rule.premises, "kgsql_store.known"))


def _first_few(conclusion: Atom, join: Join) -> str:
    atoms = ", ".join("({}, {}, {})".format(*join.triple(a)) for a in join.shape.rule.premises)
    matches = join.select(
        f"{triple_columns(join.triple(conclusion))}, rule.rule_id, [{atoms}] AS atoms"
    )
    return (
        f"SELECT head, relation, tail, rule_id, unnest(min(atoms, {INSTANCES_FOR_A_RULE})) "
        f"FROM ({matches}) GROUP BY head, relation, tail, rule_id"
    )
