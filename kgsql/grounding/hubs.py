"""What to do about a rule whose join is too large."""

from kgsql.compiler.joins import written_join_order
from kgsql.compiler.rounds import Program
from kgsql.compiler.shapes import Shape
from kgsql.errors import KgsqlError
from kgsql.grounding.rgig import TooManyFormulas
from kgsql.mining.catalog import MEASURED_ORIGINS
from kgsql.progress import log
from kgsql.store.database import Store


def demote_or_refuse(store: Store, program: Program, excess: TooManyFormulas, quiet: bool) -> str:
    """Return the text of a mined rule, which is to be left ungrounded. Refuse a user's rule."""
    text, origin, shape, relations = store.rows(
        "SELECT rule, origin, shape, relations FROM kgsql_store.rules "
        f"WHERE rule_id = {excess.rule_id}"
    )[0]
    hub = _largest_hub(store, program, Shape.parse(shape), relations, excess.round)
    cause = (
        f"Rule {excess.rule_id} would make {excess.size:,} matches in round {excess.round}, "
        f"which takes grounding past --max-formulas ({program.max_formulas:,}).\n    {text}\n"
        + (f"Its largest hub is {hub[0]}, with {hub[1]:,} facts. " if hub else "")
    )
    if origin in MEASURED_ORIGINS:
        if not quiet:
            log.warning("%sThe rule is demoted: it is not grounded.", cause)
        return str(text)
    fewer_rounds = f"use --rounds {excess.round - 1}, " if excess.round > 1 else ""
    raise KgsqlError(
        f"{cause}Narrow the rule with another premise, {fewer_rounds}drop it with "
        f"`kgsql rules drop {excess.rule_id}`, or raise --max-formulas."
    )


def _largest_hub(
    store: Store, program: Program, shape: Shape, relations: list[int], round: int
) -> tuple[str, int] | None:
    """The entity with the most facts at a place where two premises meet."""
    premises = shape.rule.premises
    terms = [term for atom in premises for term in atom.terms]
    places = [
        f"SELECT {end} AS id, count(*) AS facts FROM facts WHERE relation = {relation} GROUP BY 1"
        for atom, relation in zip(premises, relations[-len(premises) :], strict=True)
        for end, term in zip(("head", "tail"), atom.terms, strict=False)
        if terms.count(term) > 1
    ]
    if not places:
        return None
    with written_join_order(store):
        hubs = store.rows(
            f"WITH facts AS MATERIALIZED ({program.seed_sql()} UNION ALL "
            f"FROM ({program.derived_facts_sql(round - 1)}))\n"
            f"SELECT name, facts FROM ({' UNION ALL '.join(places)}) "
            "JOIN kgsql_store.entities USING (id) ORDER BY facts DESC, name LIMIT 1"
        )
    return (hubs[0][0], hubs[0][1]) if hubs else None
