"""Keeping the rules of origin `ontology` in step with the axioms that are loaded."""

import polars as pl

from kgsql.logic.prefixes import OWL, SAME_AS, abbreviated
from kgsql.logic.printer import print_rule
from kgsql.logic.text import shorten
from kgsql.logic.tree import Rule, Statement
from kgsql.progress import log
from kgsql.rules import catalog, counted, user_rules
from kgsql.rules.kinds import CONSTRAINT, ONTOLOGY
from kgsql.rules.ontology.axioms import equality_rules, sparing_synonyms, translate
from kgsql.rules.ontology.terms import TYPE, Ontology
from kgsql.store.axioms import USES_ONTOLOGY, has_rdf_vocabulary
from kgsql.store.database import Store, read_sql
from kgsql.store.facts import resolve_facts
from kgsql.store.names import prefixes_of
from kgsql.store.stages import digest

AXIOMS_LISTED = 10

_RELATIONS_WITH_FACTS = (
    "SELECT name, arity FROM kgsql_store.relations "
    "WHERE id IN (SELECT relation FROM kgsql_store.known)"
)
_UNNAMED_CLASSES = (
    "SELECT name FROM kgsql_store.entities WHERE name ^@ '_:' AND id IN (SELECT tail FROM "
    f"kgsql_store.known JOIN kgsql_store.relations ON id = relation WHERE name = '{TYPE}')"
)


def follow_axioms(store: Store, use: bool | None = None) -> None:
    """Call after the sources have changed. `use` turns the ontology on or off, from now on."""
    earlier = store.meta(USES_ONTOLOGY)
    if use is not None:
        store.set_meta(USES_ONTOLOGY, "on" if use else "off")
    if not has_rdf_vocabulary(store):
        return
    if not earlier or earlier != store.meta(USES_ONTOLOGY):
        resolve_facts(store)
    is_used = store.meta(USES_ONTOLOGY) == "on" or accepted_synonyms(store)
    axioms = store.frame(read_sql("ontology/axioms"))
    rules, used, unused = _rules(store, axioms) if is_used else ([], 0, {})
    with store.using(
        kgsql_unused=pl.DataFrame({"row": list(unused), "why": list(unused.values())})
    ):
        if unused:
            store.run(
                "UPDATE kgsql_store.axioms SET unused = why FROM kgsql_unused WHERE rowid = row"
            )
    wanted = {print_rule(rule): rule for rule in rules}
    summary = digest([sorted(wanted), sorted(unused.values())])
    if summary != (store.meta("digest:ontology") or digest([[], []])):
        store.set_meta("digest:ontology", summary)
        _replace_rules(store, wanted)
        _report(store, used, len(axioms))


def accepted_synonyms(store: Store) -> bool:
    """Whether a reviewer has joined any two entities."""
    joins = (
        "SELECT count(*) FROM kgsql_store.facts WHERE reviewed AND truth > 0 "
        f"AND relation = (SELECT id FROM kgsql_store.relations WHERE name = '{SAME_AS}')"
    )
    return bool(store.value(joins))


def _rules(store: Store, axioms: pl.DataFrame) -> tuple[list[Rule], int, dict[int, str]]:
    """The rules, the number of axioms that gave some, and what each row's rules leave out."""
    ontology = Ontology(axioms.select("head", "relation", "tail").iter_rows())
    arities = dict(store.rows(_RELATIONS_WITH_FACTS))
    relations = {name for name, arity in arities.items() if arity == 2}
    stated = axioms.rows() + [(-1, "", TYPE, name) for (name,) in store.rows(_UNNAMED_CLASSES)]
    rules, used, unused = [], 0, {}
    for row, head, relation, tail in stated:
        found, left_out = translate(ontology, head, relation, tail)
        if SAME_AS in relations and tail == f"{OWL}AllDifferent":
            left_out = "owl:sameAs is checked only against owl:differentFrom"
        rules += found
        used += bool(found)
        if left_out:
            unused[row] = ("in part: " if found else "") + left_out
    if SAME_AS in relations:
        concluded = {atom.relation for rule in rules for atom in rule.conclusions}
        rules = [
            *map(sparing_synonyms, rules),
            *equality_rules(relations | concluded, arities.keys() - relations),
        ]
    return rules, used, unused


def _replace_rules(store: Store, wanted: dict[str, Rule]) -> None:
    """A rule that stays keeps its id, and one that the user has dropped or written is left so."""
    had = store.frame(f"SELECT rule_id, rule FROM kgsql_store.rules WHERE {ONTOLOGY}")
    user_rules.delete(store, had.filter(~pl.col("rule").is_in(list(wanted)))["rule_id"])
    kept = set(had["rule"])
    statements = [
        Statement(rule, fixed=True, place="The ontology", certain=True)
        for text, rule in wanted.items()
        if text not in kept
    ]
    if statements:
        user_rules.add(store, statements, "ontology")
    catalog.record_digest(store)


def _report(store: Store, used: int, triples: int) -> None:
    ((rules, constraints),) = store.rows(
        f"SELECT count(*) FILTER (NOT {CONSTRAINT}), count(*) FILTER ({CONSTRAINT}) "
        f"FROM kgsql_store.rules WHERE {ONTOLOGY}"
    )
    if triples:
        log.info(
            f"The ontology gives {counted(rules)} and {constraints:,} "
            f"constraint{'s' * (constraints != 1)}, from {used:,} axiom{'s' * (used != 1)}. "
            "They are certain: see `kgsql rules list --origin ontology`. "
            "To learn from axioms as from facts, load with --no-ontology."
        )
    unused, prefixes = store.rows("FROM kgsql.unused_axioms ORDER BY ALL"), prefixes_of(store)
    lines = [
        " ".join("[...]" if n[:2] == "_:" else shorten(abbreviated(n, prefixes)) for n in triple)
        + f": {reason}"
        for *triple, reason in unused[:AXIOMS_LISTED]
    ]
    if lines:
        listed = "".join(f"\n    {line}" for line in lines)
        log.warning("Axioms not used: %s. The view unused_axioms has all.%s", len(unused), listed)
