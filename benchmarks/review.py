"""Check and time the reading side of a finished database.

python benchmarks/review.py kg.duckdb
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import click
import duckdb
import polars as pl

from kgsql.logic.parser import parse_rule
from kgsql.logic.tree import Variable

# This reads only the public views and the rules' text, and shares no code with the compiler.
WRONG_EVIDENCE = """
WITH instances AS MATERIALIZED (SELECT row_number() OVER () AS instance, * FROM kgsql.evidence),
atoms AS MATERIALIZED (
    SELECT instance, rule_id, position, atom.head, atom.relation, atom.tail
    FROM (
        SELECT instance, rule_id, unnest(range(len(premises) + 1)) AS position,
            unnest([{'head': head, 'relation': relation, 'tail': tail}] || premises) AS atom
        FROM instances
    )
),
uses AS MATERIALIZED (
    SELECT instance, rule_id, conclusion, term, is_variable,
        atoms.relation = terms.relation AS fits, if(at_head, head, tail) AS entity
    FROM atoms JOIN terms USING (rule_id, position)
),
bound AS MATERIALIZED (
    SELECT instance, rule_id, conclusion, term, is_variable,
        min(entity) AS entity, count(*) AS uses,
        bool_and(fits AND (is_variable OR entity IS NOT DISTINCT FROM term))
            AND count(DISTINCT [entity]) = 1 AS fits
    FROM uses GROUP BY instance, rule_id, conclusion, term, is_variable
),
equal AS (
    SELECT one.instance, one.conclusion
    FROM unequal
    JOIN bound AS one ON one.rule_id = unequal.rule_id
        AND one.is_variable AND one.term = unequal.variable
    LEFT JOIN bound AS other ON other.instance = one.instance AND other.conclusion = one.conclusion
        AND other.is_variable AND other.term = unequal.other
    WHERE one.entity = if(unequal.other_is_variable, other.entity, unequal.other)
),
true_instances AS (
    SELECT instance, sum(uses) AS uses
    FROM bound ANTI JOIN equal USING (instance, conclusion)
    JOIN (SELECT rule_id, conclusion, count(*) AS wanted FROM terms GROUP BY ALL)
        USING (rule_id, conclusion)
    GROUP BY instance, conclusion, wanted HAVING bool_and(fits) AND sum(uses) = wanted
),
active AS (
    SELECT head, relation, tail FROM kgsql.triples WHERE split = 'train' AND truth > 0
    UNION SELECT head, relation, tail FROM kgsql.derived_facts
)
SELECT
    (SELECT count(*) FROM instances
     WHERE (instance, 2 * len(premises) + 2) NOT IN (SELECT (instance, uses) FROM true_instances)),
    (SELECT count(DISTINCT instance) FROM atoms WHERE position > 0 AND NOT EXISTS (
        SELECT 1 FROM active WHERE active.head = atoms.head AND active.relation = atoms.relation
            AND active.tail IS NOT DISTINCT FROM atoms.tail
    ))
"""


def wrong_evidence(connection: duckdb.DuckDBPyConnection) -> tuple[int, int]:
    """Rows that are no instance of their rule, and rows with a premise not known or derived."""
    terms, unequal = [], []
    for rule_id, text in connection.sql(
        "SELECT rule_id, rule FROM kgsql.rules SEMI JOIN kgsql.evidence USING (rule_id)"
    ).fetchall():
        rule = parse_rule(text)
        terms += [
            (rule_id, n, at, atom.relation, at_head, term and term.name, isinstance(term, Variable))
            for n, conclusion in enumerate(rule.conclusions)
            for at, atom in enumerate((conclusion, *rule.premises))
            for at_head, term in ((True, atom.head), (False, atom.tail))
        ]
        for pair in rule.unequal:
            variable, other = pair if isinstance(pair[0], Variable) else pair[::-1]
            unequal.append((rule_id, variable.name, other.name, isinstance(other, Variable)))
    term_columns = {"rule_id": int, "conclusion": int, "position": int, "relation": str}
    term_columns |= {"at_head": bool, "term": str, "is_variable": bool}
    unequal_columns = {"rule_id": int, "variable": str, "other": str, "other_is_variable": bool}
    connection.register("terms", pl.DataFrame(terms, term_columns, orient="row"))
    connection.register("unequal", pl.DataFrame(unequal, unequal_columns, orient="row"))
    not_instances, unfounded = connection.sql(WRONG_EVIDENCE).fetchall()[0]
    return not_instances, unfounded


def show_times(what: str, seconds: list[float]) -> None:
    median, worst = 1000 * statistics.median(seconds), 1000 * max(seconds)
    click.echo(f"{what}: median {median:.0f} ms, worst {worst:.0f} ms of {len(seconds)}")


def time_lookups(connection: duckdb.DuckDBPyConnection, entities: list[str]) -> None:
    for view in ("triples", "inferred_facts", "evidence"):
        seconds = []
        for entity in entities:
            for end in ("head", "tail"):
                started = time.perf_counter()
                connection.execute(f"FROM kgsql.{view} WHERE {end} = ?", [entity]).fetchall()
                seconds.append(time.perf_counter() - started)
        show_times(f"lookup in {view}", seconds)


def time_process(*arguments: str) -> float:
    started = time.perf_counter()
    command = Path(sys.executable).with_name("kgsql")
    subprocess.run([command, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


@click.command(help=__doc__)
@click.argument("database", type=click.Path(exists=True, dir_okay=False))
def main(database: str) -> None:
    with duckdb.connect(database, read_only=True) as connection:
        rows, explained, inferred = connection.sql(
            "SELECT count(*), count(DISTINCT (head, relation, tail)), "
            "(SELECT count(*) FROM kgsql.inferred_facts) FROM kgsql.evidence"
        ).fetchall()[0]
        click.echo(f"inferred facts with evidence: {explained / inferred:.1%} of {inferred:,}")
        wrong = wrong_evidence(connection)
        click.echo(f"evidence rows that are no instance of their rule: {wrong[0]:,} of {rows:,}")
        click.echo(f"evidence rows with a premise neither known nor derived: {wrong[1]:,}")
        sample = connection.sql(
            "SELECT head, relation, tail FROM kgsql.inferred_facts "
            "ORDER BY hash(head, relation, tail) LIMIT 10"
        ).fetchall()
        time_lookups(connection, [head for head, _, _ in sample])
    explain = ("explain", "--db", database, "--")
    show_times("kgsql explain", [time_process(*explain, *filter(None, fact)) for fact in sample])
    query = ("sql", "--db", database, "FROM inferred_facts LIMIT 10")
    show_times("kgsql sql", [time_process(*query) for _ in range(5)])
    sys.exit(any(wrong))


if __name__ == "__main__":
    main()
