"""Check the evidence, and time the lookups.

GRAPH is a finished database, which is only read, or a folder of splits to run first.

\b
  python benchmarks/review.py kg.duckdb --only evidence --only speed
"""

import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import click
import duckdb
import polars as pl

from kgsql import Workbench
from kgsql.logic.parser import parse_rule
from kgsql.logic.tree import Variable

TRIPLE = ["head", "relation", "tail"]
PARTS = ("evidence", "speed")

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


def check_evidence(connection: duckdb.DuckDBPyConnection) -> bool:
    rows, explained, inferred = connection.sql(
        "SELECT count(*), count(DISTINCT (head, relation, tail)), "
        "(SELECT count(*) FROM kgsql.inferred_facts) FROM kgsql.evidence"
    ).fetchall()[0]
    share = explained / max(inferred, 1)
    click.echo(f"inferred facts with evidence: {explained:,} of {inferred:,} ({share:.1%})")
    not_instances, unfounded = wrong_evidence(connection)
    click.echo(f"evidence rows that are no instance of their rule: {not_instances:,} of {rows:,}")
    click.echo(f"evidence rows with a premise neither known nor derived: {unfounded:,}")
    return not (not_instances or unfounded)


def show_times(what: str, seconds: list[float]) -> None:
    median, worst = 1000 * statistics.median(seconds), 1000 * max(seconds)
    click.echo(f"{what}: median {median:.0f} ms, worst {worst:.0f} ms of {len(seconds)}")


def time_lookups(connection: duckdb.DuckDBPyConnection, entities: list[str]) -> None:
    """Each entity as the head, as the tail and as either. Tails are often hubs."""
    connection.sql("SELECT ?", params=[""]).to_arrow_table()  # Imports pandas and pyarrow.
    for view in ("triples", "inferred_facts", "evidence"):
        seconds = []
        for entity, where in product(entities, ("head = $1", "tail = $1", "$1 IN (head, tail)")):
            started = time.perf_counter()
            connection.sql(f"FROM kgsql.{view} WHERE {where}", params=[entity]).to_arrow_table()
            seconds.append(time.perf_counter() - started)
        show_times(f"lookup in {view}", seconds)


def time_process(*arguments: str) -> float:
    started = time.perf_counter()
    command = Path(sys.executable).with_name("kgsql")
    subprocess.run([command, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def time_reading(connection: duckdb.DuckDBPyConnection, options: list[str]) -> None:
    sample = connection.sql(
        "SELECT head, relation, tail FROM kgsql.inferred_facts "
        "ORDER BY hash(head, relation, tail) LIMIT 10"
    ).fetchall()
    time_lookups(connection, [end for fact in sample for end in fact[::2] if end])
    seconds = [time_process("explain", *options, "--", *filter(None, fact)) for fact in sample]
    show_times("kgsql explain, as a whole process", seconds)


@click.command(help=__doc__)
@click.argument("graph", type=click.Path(exists=True, path_type=Path))
@click.option("--only", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--threads", type=click.IntRange(1))
@click.option("--epochs", type=click.IntRange(1), help="For a quick try.")
@click.option("--seed", default=0)
def main(graph: Path, parts: tuple[str, ...], threads: int | None, **settings: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = graph
        if graph.is_dir():
            database = Path(folder, "kg.duckdb")
            Workbench(database, threads=threads).run(graph, **settings)
        limits = {"threads": threads} if threads else {}
        with duckdb.connect(database, read_only=True, config=limits) as connection:
            if "speed" in parts:  # First, while nothing is cached.
                options = [f"--{name}={value}" for name, value in limits.items()]
                time_reading(connection, [f"--db={database}", *options])
            sound = "evidence" not in parts or check_evidence(connection)
    sys.exit(not sound)


if __name__ == "__main__":
    main()
