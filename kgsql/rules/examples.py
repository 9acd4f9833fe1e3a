"""Instances of one rule among the known facts: those for it, those against it, and new ones."""

import polars as pl

from kgsql.compiler.joins import contains, written_join_order
from kgsql.compiler.orientation import orient
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import premise_join
from kgsql.logic.tree import Atom
from kgsql.rules import catalog
from kgsql.rules.statistics import query_rules, with_strides
from kgsql.store.database import Store

KINDS = ("for", "against", "new")
DRAWN_FOR_AN_EXAMPLE = 20  # Many matches share one conclusion.

_ATOMS = pl.List(pl.Struct(dict.fromkeys(("head", "relation", "tail"), pl.String)))
SCHEMA = pl.Schema(
    {"kind": pl.String(), "premises": _ATOMS, "conclusions": _ATOMS, "known_instead": _ATOMS}
)

Triple = tuple[int, int, int]


def examples(store: Store, rule_id: int, top: int) -> pl.DataFrame:
    """Up to `top` of each kind. One `against` the rule with nothing `known_instead` is known false.

    For a constraint, they are the facts that break it.
    """
    rule = store.frame(f"FROM kgsql_store.rules WHERE rule_id = {rule_id}")
    (batch,) = catalog.by_shapes(rule)
    shape = batch.shape
    by_tail = rule.select(pl.col("pca_body_size") != pl.col("head_body_size")).item()
    with written_join_order(store):
        slots = with_strides(store, orient(shape).shape, batch.oriented_slots())
        sql = _drawn_sql(shape, by_tail, top * DRAWN_FOR_AN_EXAMPLE)
        drawn = dict(query_rules(store, {}, sql, kgsql_rules=slots).iter_rows())

    def triples(atoms: tuple[Atom, ...], bindings: list[int]) -> list[Triple]:
        entities, relations = [*bindings, *rule["constants"][0], 0], rule["relations"][0]
        return [
            (entities[at["head"] - 1], relations[at["relation"] - 1], entities[at["tail"] - 1])
            for at in shape.positions(atoms)
        ]

    found: dict[str, dict[frozenset[Triple], list[list[Triple]]]] = {kind: {} for kind in KINDS}
    for standing, kind in (
        ("true", "for"),
        ("false", "against"),
        ("other", "against"),
        ("", "new"),
    ):
        for bindings in drawn.get(standing, []):
            premises = triples(shape.rule.premises, bindings)
            conclusions = triples(shape.rule.conclusions, bindings)
            key = frozenset(conclusions or premises)
            if key not in found[kind] and len(found[kind]) < top:
                instead = _known_instead(store, conclusions, by_tail) if standing == "other" else []
                found[kind][key] = [premises, conclusions, instead]
    rows = [
        (kind, *([_named(store, triple) for triple in part] for part in example))
        for kind in KINDS
        for example in found[kind].values()
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row")


def _drawn_sql(shape: Shape, by_tail: bool, count: int) -> str:
    """The bindings of some matches, by how their conclusions stand with the known facts."""
    join = premise_join(orient(shape).shape, "kgsql_rules", "facts", None, sampled=True)
    triples = [join.triple(atom) for atom in shape.rule.conclusions]
    known = [contains("facts", triple) for triple in triples]
    false = [contains("kgsql_store.known_false", triple) for triple in triples]
    other = [contains("facts", (None, r, t) if by_tail else (h, r, None)) for h, r, t in triples]
    standing = (
        f"CASE WHEN {' OR '.join(known) or 'false'} THEN 'true' "
        f"WHEN {' AND '.join(false) or 'true'} THEN 'false' "
        f"WHEN {' OR '.join(other) or 'false'} THEN 'other' ELSE '' END"
    )
    matches = join.select(
        f"{standing} AS standing, {join.bindings(shape.rule.variables)} AS bindings"
    )
    return (
        f"SELECT standing, arg_min(bindings, hash(bindings), {count}) FROM ({matches}) "
        "GROUP BY standing"
    )


def _known_instead(store: Store, conclusions: list[Triple], by_tail: bool) -> list[Triple]:
    alike = " OR ".join(
        f"relation = {relation} AND " + (f"tail = {tail}" if by_tail else f"head = {head}")
        for head, relation, tail in conclusions
    )
    return store.rows(
        f"SELECT head, relation, tail FROM kgsql_store.known WHERE {alike} ORDER BY ALL LIMIT 1"
    )


def _named(store: Store, triple: Triple) -> dict[str, str | None]:
    tables = {"head": "entities", "relation": "relations", "tail": "entities"}
    return {
        column: store.value(f"SELECT name FROM kgsql_store.{table} WHERE id = {id}")
        for (column, table), id in zip(tables.items(), triple, strict=True)
    }
