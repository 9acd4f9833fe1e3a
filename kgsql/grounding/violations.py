"""Known facts that break a constraint only through what the user's rules derive from them."""

from collections.abc import Iterator

import polars as pl

from kgsql.compiler.joins import Join, contains, rules_sql, triple_columns
from kgsql.grounding import certain
from kgsql.grounding.tables import formula_join
from kgsql.rules.catalog import shapes_where
from kgsql.rules.kinds import CERTAIN, CONSTRAINT, USER_RULE
from kgsql.store.database import Store, read_sql

TRIPLE = ("head", "relation", "tail")
MOST_FACTS_TRACED = 5_000_000  # Past them, a violation lists derived facts among its premises.

_KNOWN = "kgsql_store.premise_facts"
_ATOMS = pl.List(pl.Struct(dict.fromkeys(TRIPLE, pl.Int32)))
_PROOFS = pl.Schema({**dict.fromkeys(TRIPLE, pl.Int32()), "premises": _ATOMS})


def record_violations(store: Store) -> None:
    """Fill `derived_violations`. Call it after grounding, within `written_join_order`."""
    store.clear("derived_violations")
    selects = [*_broken_constraints(store), *_refuted_conclusions(store)]
    if not selects or (broken := store.frame("\nUNION ALL\n".join(selects))).is_empty():
        return
    proofs = _proofs(store)
    atoms = broken.with_row_index("violation").select("violation", "rule_id", "premises")
    with store.using(
        kgsql_broken=broken.with_row_index("violation"),
        kgsql_traced=_traced(store, _one_to_a_row(atoms), proofs),
        kgsql_proofs=proofs,
    ):
        store.run(read_sql("rules/record_violations"))


def _broken_constraints(store: Store) -> Iterator[str]:
    """The formulas of constraints with a derived premise, whichever rules derived it."""
    for shape in shapes_where(store, f"grounded AND {USER_RULE} AND {CONSTRAINT}"):
        join = formula_join(shape)
        premises = join.atom_list(shape.rule.premises)
        known = " AND ".join(contains(_KNOWN, join.triple(atom)) for atom in shape.rule.premises)
        join.conditions.append(f"NOT ({known})")
        yield join.select(f"rule.rule_id, {premises} AS premises, {premises} AS atoms")


def _refuted_conclusions(store: Store) -> Iterator[str]:
    """Where a certain rule concludes from sure facts what is known to be false."""
    if not store.value("SELECT count(*) FROM (FROM kgsql_store.known_false LIMIT 1)"):
        return
    for shape in shapes_where(store, CERTAIN):
        if len(shape.rule.conclusions) == 1:
            join = Join(shape, f"({rules_sql(shape, CERTAIN)})")
            join.add(shape.rule.conclusions[0], "kgsql_store.known_false")
            join.add_all(shape.rule.premises, "kgsql_store.sure_facts")
            premises, atoms = map(join.atom_list, (shape.rule.premises, shape.rule.atoms))
            yield join.select(f"rule.rule_id, {premises} AS premises, {atoms} AS atoms")


def _proofs(store: Store) -> pl.DataFrame:
    """One derivation of each fact that follows by the user's rules alone, and is not certain."""
    held = (
        f"(SELECT head, relation, tail FROM {_KNOWN} UNION ALL SELECT head, relation, tail "
        "FROM kgsql_store.certain_facts UNION ALL SELECT head, relation, tail FROM kgsql_proofs)"
    )
    selects = []
    for shape in shapes_where(store, f"grounded AND {USER_RULE}"):
        if len(shape.rule.conclusions) == 1:
            (conclusion,) = shape.rule.conclusions
            join = formula_join(shape, where=f"{USER_RULE} AND weight > 0")
            join.add(conclusion, "kgsql_store.derived_facts")
            join.conditions += [contains("held", join.triple(a)) for a in shape.rule.premises]
            join.conditions.append(f"NOT {contains('held', join.triple(conclusion))}")
            premises = f"{join.atom_list(shape.rule.premises)} AS premises"
            selects.append(join.select(f"{triple_columns(join.triple(conclusion))}, {premises}"))
    proofs = pl.DataFrame(schema=_PROOFS)
    while selects:
        with store.using(kgsql_proofs=proofs):
            new = store.frame(
                f"WITH held AS MATERIALIZED {held} SELECT head, relation, tail, min(premises) "
                f"AS premises FROM ({' UNION ALL '.join(selects)}) GROUP BY ALL"
            )
        if new.is_empty():
            break
        proofs = pl.concat([proofs, new])
    return proofs


def _traced(store: Store, facts: pl.DataFrame, proofs: pl.DataFrame) -> pl.DataFrame:
    """Each violation's facts, with every derived one replaced by those that it comes from."""
    ends, traced = [], 0
    while len(facts) and (traced := traced + len(facts)) <= MOST_FACTS_TRACED:
        derivations = certain.derivations(store, facts.select(TRIPLE).unique())
        reasons = pl.concat([proofs, derivations.drop("rule_id")])
        ends.append(facts.join(reasons, TRIPLE, "anti"))
        facts = _one_to_a_row(facts.join(reasons, TRIPLE).drop(TRIPLE))
    return pl.concat([*ends, facts]).unique()


def _one_to_a_row(violations: pl.DataFrame) -> pl.DataFrame:
    return violations.explode("premises").unnest("premises").unique()
