"""Time `kgsql load`, as a whole process, on generated triples.

python benchmarks/loading.py --triples 10000000
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import duckdb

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


def timed_load(source: Path, db: Path) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and peak memory in GB."""
    command = [Path(sys.executable).with_name("kgsql"), "load", source, "--db", db]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"Loading {source.name} failed.")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


@click.command()
@click.option("--triples", default=10_000_000, show_default=True)
@click.option("--entities", type=int, help="[default: a tenth of the triples]")
@click.option(
    "--format", "formats", type=click.Choice(FORMATS), multiple=True, default=("tsv", "parquet")
)
def main(triples: int, entities: int | None, formats: tuple[str, ...]) -> None:
    generated = TRIPLES.format(triples=triples, entities=entities or max(1, triples // 10))
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"triples.{name}" for name in formats]
        with duckdb.connect() as plain:
            for name, path in zip(formats, files, strict=True):
                plain.execute(f"COPY ({generated}) TO '{path}' ({FORMATS[name]})")
        # All loads come before the checks: a child's peak memory starts at its parent's.
        figures = [timed_load(path, Path(f"{path}.duckdb")) for path in files]
        expected = duckdb.sql(DIGEST.format(f"SELECT DISTINCT * FROM ({generated})")).fetchall()
        for name, path, (seconds, cpu, memory) in zip(formats, files, figures, strict=True):
            with duckdb.connect(f"{path}.duckdb", read_only=True) as loaded:
                if loaded.sql(DIGEST.format("FROM kgsql.triples")).fetchall() != expected:
                    raise click.ClickException(f"The facts loaded from {path.name} are wrong.")
            click.echo(
                f"{name:8} {triples:,} triples  {seconds:.1f} s  "
                f"({cpu:.1f} s of CPU)  peak memory {memory:.2f} GB"
            )


if __name__ == "__main__":
    main()
