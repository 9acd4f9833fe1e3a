"""What the benchmarks share: a database to throw away, a timed process, and the printed table."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import polars as pl
from kgsql.cli.output import print_rows
from processes import Cost, measure

from kgsql import Workbench

TRIPLE = ["head", "relation", "tail"]
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@contextmanager
def workbench(keep: Path | None = None) -> Iterator[Workbench]:
    """On a new file. With `keep`, that file stays, in place of any earlier one."""
    with tempfile.TemporaryDirectory() as folder:
        path = keep or Path(folder) / "kg.duckdb"
        path.unlink(missing_ok=True)
        yield Workbench(path)


def program(bench: Workbench, *arguments: object) -> list[str]:
    """A `kgsql` command on the bench's database."""
    executable = Path(sys.executable).with_name("kgsql")
    return ["env", f"KGSQL_DB={bench.database.path}", *map(str, (executable, *arguments))]


def command(bench: Workbench, *arguments: object) -> Cost:
    """Run it as a whole process."""
    code, cost = measure(program(bench, *arguments))
    if code:
        raise click.ClickException(f"kgsql {arguments[0]} failed")
    return cost


def seconds_of(work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def read_split(folder: Path, split: str) -> pl.DataFrame:
    (path,) = folder.glob(f"{split}.tsv*")
    schema = dict.fromkeys(TRIPLE, pl.String)
    return pl.read_csv(path, separator="\t", has_header=False, quote_char=None, schema=schema)


def held_out_figures(bench: Workbench) -> dict[str, float]:
    """MRR by scorer, and the joint score's other figures, on `test`."""
    rows = bench.evaluate().filter(split="test").select("scorer", "metric", "value").rows()
    figures = {f"{scorer}_mrr": value for scorer, metric, value in rows if metric == "mrr"}
    return figures | {m: value for scorer, m, value in rows if scorer == "joint" and m != "mrr"}


def show(rows: list[dict] | pl.DataFrame) -> None:
    print_rows(pl.DataFrame(rows).with_columns(pl.col(pl.Float64).round(4).cast(pl.String)))
    sys.stdout.flush()
