"""Time each command as a whole process and through a warm Workbench, and each view through SQL.

python benchmarks/commands.py FOLDER_OR_DATABASE...
"""

import shutil
import statistics
from pathlib import Path

import click
from harness import command, seconds_of, show, workbench

from kgsql import Workbench

VIEWS = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'kgsql' ORDER BY 1"


def median_seconds(work, repeats: int = 5) -> float:
    return statistics.median(seconds_of(work) for _ in range(repeats))


def reading_rows(bench: Workbench) -> list[dict]:
    fact = bench.sql("SELECT head, relation, tail FROM inferred_facts ORDER BY ALL LIMIT 1").row(0)
    folder = bench.database.path.parent
    triples, exported, page = (folder / name for name in ("asked.tsv", "out.parquet", "out.html"))
    bench.sql("SELECT head, relation, tail FROM inferred_facts LIMIT 1000").write_csv(
        triples, separator="\t"
    )
    jobs = {
        ("--help",): None,
        ("status",): bench.status,
        ("sql", "SELECT count(*) FROM triples"): lambda: bench.sql("SELECT count(*) FROM triples"),
        ("sources", "list"): bench.sources_list,
        ("rules", "list"): lambda: bench.rules(top=50),
        ("evaluate",): bench.evaluate,
        ("predict", *fact[:2], "?"): lambda: bench.predict(*fact[:2], "?"),
        ("score", triples): lambda: bench.score(triples),
        ("explain", *fact): lambda: bench.explain(*fact),
        ("export", "inferred_facts", exported, "--replace"): lambda: bench.export(
            "inferred_facts", exported, replace=True
        ),
        ("report", page): lambda: bench.report(page),
    }
    rows = []
    for arguments, twin in jobs.items():
        cost = sorted(command(bench, *arguments) for _ in range(3))[1]
        name = " ".join(arguments[:2]) if arguments[0] in ("sources", "rules") else arguments[0]
        rows.append({"job": name} | cost._asdict() | {"workbench": twin and median_seconds(twin)})
    for view in bench.sql(VIEWS).to_series():
        seconds = median_seconds(lambda view=view: bench.sql(f"FROM {view} LIMIT 1000"), 3)
        rows.append({"job": f"1,000 rows of {view}", "workbench": seconds})
    return rows


@click.command()
@click.argument("graphs", type=click.Path(exists=True, path_type=Path), nargs=-1, required=True)
def main(graphs):
    for graph in graphs:
        rows = []
        with workbench() as bench:
            if graph.is_dir():
                for job in (("load", graph), ("mine",), ("ground",), ("train",), ("infer",)):
                    rows.append({"job": job[0]} | command(bench, *job)._asdict())
            else:
                shutil.copy(graph, bench.database.path)
            click.echo(graph.name)
            show(rows + reading_rows(bench))


if __name__ == "__main__":
    main()
