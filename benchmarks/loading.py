"""Time `kgsql load`, as a whole process, on generated triples.

python benchmarks/loading.py --triples 10000000
"""

import click
import duckdb
from harness import command, show, workbench

# Tails are skewed, as in a real graph: a few entities are in very many facts.
TRIPLES = """
SELECT
    'Q' || hash(i, 'head') % {entities} AS head,
    'P' || hash(i, 'relation') % 200 AS relation,
    'Q' || floor({entities} * (hash(i, 'tail') / 2 ** 64) ** 3)::BIGINT AS tail
FROM range({triples}) AS numbers(i)
"""
FORMATS = {
    "tsv": "FORMAT csv, DELIMITER '\t', HEADER false",
    "parquet": "FORMAT parquet",
    "csv": "FORMAT csv, FORCE_QUOTE *",
    "jsonl": "FORMAT json",
}
DIGEST = "SELECT count(*), sum(hash(head, relation, tail)) FROM ({})"


@click.command()
@click.option("--triples", default=10_000_000, show_default=True)
@click.option("--entities", type=int, help="[default: a tenth of the triples]")
@click.option(
    "--format", "formats", type=click.Choice(FORMATS), multiple=True, default=("tsv", "parquet")
)
def main(triples: int, entities: int | None, formats: tuple[str, ...]) -> None:
    generated = TRIPLES.format(triples=triples, entities=entities or max(1, triples // 10))
    expected = duckdb.sql(DIGEST.format(f"SELECT DISTINCT * FROM ({generated})")).fetchall()
    for name in formats:
        with workbench() as bench:
            source = bench.database.path.with_name(f"triples.{name}")
            duckdb.execute(f"COPY ({generated}) TO '{source}' ({FORMATS[name]})")
            cost = command(bench, "load", source)
            with bench.database.read() as store:
                if store.rows(DIGEST.format("FROM kgsql.triples")) != expected:
                    raise click.ClickException(f"The facts loaded from {source.name} are wrong.")
            show([{"format": name, "triples": triples} | cost._asdict()])


if __name__ == "__main__":
    main()
