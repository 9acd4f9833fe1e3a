"""SQL that counts a rule's support and body sizes."""

from kgsql.compiler.joins import Join, contains, with_sql
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import join_order, premise_join
from kgsql.logic.tree import Variable


def figures_sql(shape: Shape, rules: str, facts: str, false_facts: str | None = None) -> str:
    """For each rule, over one in `stride` of its starting entities:

    - `body_size`: the distinct conclusions, and `support`: those that are known;
    - `head_body_size`, `tail_body_size`: those whose head, or tail, has a fact in the relation;
    - `refuted`, if `false_facts` names a table: those that are known to be false.
    """
    if not shape.rule.conclusions:
        return _constraint_figures_sql(shape, rules, facts)
    concluded = {term for atom in shape.rule.conclusions for term in atom.terms}
    variables = [variable for variable in shape.rule.variables if variable in concluded]
    matches = _matches_sql(shape, rules, facts, variables)
    match = Join(shape, "matches", {variable: f"rule.{variable.name}" for variable in variables})
    triples = [match.triple(atom) for atom in shape.rule.conclusions]
    tests = {
        "support": [contains(facts, triple) for triple in triples],
        "head_body_size": [contains("heads", (h, r, None)) for h, r, _ in triples],
        "tail_body_size": [contains("tails", (None, r, t)) for _, r, t in triples],
    }
    flagged = {name: " OR ".join(test) for name, test in tests.items()}
    if false_facts:
        flagged["refuted"] = " AND ".join(contains(false_facts, triple) for triple in triples)
    flags = ",\n    ".join(f"{test} AS {name}" for name, test in flagged.items())
    counts = ", ".join(f"count_if({name}) AS {name}" for name in flagged)
    steps = {
        "matches": matches,
        "heads": f"SELECT DISTINCT head, relation FROM {facts}",
        "tails": f"SELECT DISTINCT relation, tail FROM {facts}",
        "tested": f"SELECT rule_id,\n    {flags}\nFROM matches AS rule",
    }
    query = f"SELECT rule_id, count(*) AS body_size, {counts}\nFROM tested GROUP BY rule_id"
    return with_sql(steps, query)


def _constraint_figures_sql(shape: Shape, rules: str, facts: str) -> str:
    """The body is the facts that match the first premise; those in no violation support it."""
    variables = [term for term in join_order(shape)[0].terms if isinstance(term, Variable)]
    first = premise_join(shape, rules, facts, 1, sampled=True)
    steps = {
        "matches": _matches_sql(shape, rules, facts, list(dict.fromkeys(variables))),
        "broken": "SELECT rule_id, count(*) AS facts FROM matches GROUP BY rule_id",
        "tested": first.select("rule.rule_id, count(*) AS facts") + "\nGROUP BY rule.rule_id",
    }
    query = (
        "SELECT rule_id, tested.facts AS body_size,\n"
        "    tested.facts - coalesce(broken.facts, 0) AS support,\n"
        "    coalesce(broken.facts, 0) AS refuted,\n"
        "    tested.facts AS head_body_size, tested.facts AS tail_body_size\n"
        "FROM tested LEFT JOIN broken USING (rule_id)"
    )
    return with_sql(steps, query)


def _matches_sql(shape: Shape, rules: str, facts: str, variables: list[Variable]) -> str:
    join = premise_join(shape, rules, facts, None, sampled=True)
    slots = [atom.relation for atom in shape.rule.conclusions] + [c.name for c in shape.constants]
    columns = [f"rule.{column}" for column in ("rule_id", *slots)]
    columns += [f"{join.term(variable)} AS {variable.name}" for variable in variables]
    return join.select("DISTINCT " + ", ".join(columns))
