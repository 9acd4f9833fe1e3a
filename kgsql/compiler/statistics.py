"""SQL that counts a rule's support and body sizes.

Rules that differ only in the relations that they conclude share a *body*, which is matched once.
"""

from kgsql.compiler.joins import Join, contains, with_sql
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import join_order, premise_join
from kgsql.logic.tree import Atom, Term, Variable


def statistics_sql(
    shape: Shape, bodies: str, rules: str, facts: str, false_facts: str | None
) -> str:
    """Rows of `rule_id`, `statistic` and `total`, over one in `stride` of the starting entities.

    - `body_size`: the distinct conclusions, and `support`: those that are known;
    - `head_body_size`, `tail_body_size`: those whose head, or tail, has a fact in the relation;
    - `refuted`, if `false_facts` names a table: those that are known to be false.

    `rules` has a column for each slot, and `body`: the `rule_id` of a row of `bodies`.
    """
    conclusions = shape.rule.conclusions
    if not conclusions:
        return _constraint_statistics_sql(shape, bodies, rules, facts)
    variables = _variables(*conclusions)
    match = Join(shape, rules, {variable: f"matched.{variable.name}" for variable in variables})
    triples = [match.triple(atom) for atom in conclusions]

    def by_ends(ends: list[Term | None]) -> str:
        kept = "".join(f", {variable.name}" for variable in variables if variable in ends)
        return f"(SELECT body{kept}, count(*) AS matches FROM matches GROUP BY body{kept})"

    def linked(table: str) -> str:
        """Few matches join two entities that any fact joins, so the others are dropped first."""
        pairs = " OR ".join(contains(table, (head, None, tail)) for head, _, tail in triples)
        pairs = pairs.replace("rule.", "matched.")
        return f"(SELECT matched.*, 1 AS matches FROM matches AS matched WHERE {pairs})"

    stated = f"(SELECT * FROM {facts} WHERE relation >= 0)"  # No conclusion is turned around.
    statistics = {
        "body_size": (by_ends([]), "true"),
        "support": (linked(stated), " OR ".join(contains(stated, triple) for triple in triples)),
        "head_body_size": (
            by_ends([atom.head for atom in conclusions]),
            " OR ".join(contains(stated, (head, relation, None)) for head, relation, _ in triples),
        ),
        "tail_body_size": (
            by_ends([atom.tail for atom in conclusions]),
            " OR ".join(contains(stated, (None, relation, tail)) for _, relation, tail in triples),
        ),
    }
    if false_facts:
        all_false = " AND ".join(contains(false_facts, triple) for triple in triples)
        statistics["refuted"] = linked(false_facts), all_false
    totals = [
        f"SELECT rule.rule_id, '{name}' AS statistic, CAST(sum(matches) AS BIGINT) AS total\n"
        f"FROM {matched} AS matched JOIN {rules} AS rule ON rule.body = matched.body\n"
        f"WHERE {test}\nGROUP BY rule.rule_id"
        for name, (matched, test) in statistics.items()
    ]
    steps = {"matches AS MATERIALIZED": _matches_sql(shape, bodies, facts, variables)}
    return with_sql(steps, "\nUNION ALL\n".join(totals))


def _constraint_statistics_sql(shape: Shape, bodies: str, rules: str, facts: str) -> str:
    """The body is the facts that match the first premise; those in no violation support it."""
    first = premise_join(shape, bodies, facts, 1, sampled=True)
    steps = {
        "matches": _matches_sql(shape, bodies, facts, _variables(join_order(shape)[0])),
        "broken": "SELECT body, count(*) AS facts FROM matches GROUP BY body",
        "tested": first.select("rule.rule_id AS body, count(*) AS facts", tested=False)
        + "\nGROUP BY 1",
        "counts AS MATERIALIZED": (
            "SELECT rule_id, tested.facts AS facts, coalesce(broken.facts, 0) AS broken\n"
            f"FROM {rules} JOIN tested USING (body) LEFT JOIN broken USING (body)"
        ),
    }
    statistics = dict.fromkeys(("body_size", "head_body_size", "tail_body_size"), "facts")
    statistics |= {"support": "facts - broken", "refuted": "broken"}
    totals = [
        f"SELECT rule_id, '{name}' AS statistic, {total} AS total FROM counts"
        for name, total in statistics.items()
    ]
    return with_sql(steps, "\nUNION ALL\n".join(totals))


def _variables(*atoms: Atom) -> list[Variable]:
    terms = (term for atom in atoms for term in atom.terms)
    return list(dict.fromkeys(term for term in terms if isinstance(term, Variable)))


def _matches_sql(shape: Shape, bodies: str, facts: str, variables: list[Variable]) -> str:
    join = premise_join(shape, bodies, facts, None, sampled=True)
    columns = ["rule.rule_id AS body", *(f"rule.{constant.name}" for constant in shape.constants)]
    columns += [f"{join.term(variable)} AS {variable.name}" for variable in variables]
    return join.select("DISTINCT " + ", ".join(columns))
