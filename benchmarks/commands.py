"""Time every command and function, with peak memory, beside the release.

\b
python benchmarks/commands.py GRAPH_FOLDER... --table penguins.csv --column sex
python benchmarks/commands.py GRAPH_FOLDER --only run --only predict --through cli

`cli` is a whole process. `workbench` and `sql` are calls in a process that has made the same call
before, unless one takes over 10 s; their peak is that process's. Files of triples and of queries
hold 1,000 test facts, and views give 1,000 rows. serving.py times `serve`; Spark is left out.
"""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import click
import duckdb
import polars as pl
from harness import FOLDER, read_split, show
from jobs import EMPTY, PATIENCE, TRAINED, Inputs, Job, start_from, view_job
from processes import Cost, measure

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "979414d"
INTERFACES = ("cli", "workbench", "sql")
VIEWS = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'kgsql' ORDER BY 1"


def installed(release: str) -> Path:
    """A commit of this repository, or a checkout, in build/. It uses this Python's libraries."""
    site = ROOT / "build" / f"released-{Path(release).name}"
    if not site.exists():
        with tempfile.TemporaryDirectory() as folder:
            is_checkout = Path(release).is_dir()
            git = ["git", "-C", release if is_checkout else ROOT, "archive", "--output"]
            if subprocess.call([*git, f"{folder}/kgsql.tar", "HEAD" if is_checkout else release]):
                raise click.ClickException(
                    f"Git cannot read {release}. Run `git fetch --unshallow`, or give --release a "
                    "checkout, or '' for none."
                )
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
            subprocess.run([*pip, f"{folder}/kgsql.tar"], check=True)
    return site


@dataclass(frozen=True)
class Version:
    """This checkout, or what is installed in `site`. Its databases are in `folder`."""

    site: Path | None
    folder: Path
    inputs: Inputs
    repeats: int

    def state(self, job: str) -> Path:
        """The database as that job leaves it."""
        path = self.folder / f"after {job}.duckdb"
        if job != EMPTY and not path.exists():
            self.through_cli(next(each for each in self.inputs.jobs() if each.name == job))
        return path

    def views(self) -> list[str]:
        with duckdb.connect(self.state(TRAINED), read_only=True) as connection:
            return [view for (view,) in connection.sql(VIEWS).fetchall()]

    def through_cli(self, job: Job) -> Cost:
        database, state, costs = self.folder / "kg.duckdb", self.state(job.after), []
        program = Path(sys.executable).with_name("kgsql")
        while len(costs) < self.repeats and sum(cost.seconds for cost in costs) < PATIENCE:
            start_from(state, database)
            costs.append(self._measured(job, f"KGSQL_DB={database}", program, *job.arguments))
        if any(job.name == other.after for other in self.inputs.jobs()):
            shutil.copy(database, self.folder / f"after {job.name}.duckdb")
        return sorted(costs)[(len(costs) - 1) // 2]

    def through_python(self, job: Job) -> Cost:
        inputs, script = self.inputs, Path(__file__).with_name("jobs.py")
        places = (inputs.folder, inputs.graph, inputs.table or "", inputs.column)
        program = (sys.executable, script, job.name, self.state(job.after), self.repeats, *places)
        cost = self._measured(job, *program)
        return cost._replace(seconds=float((inputs.folder / "seconds").read_text()))

    def _measured(self, job: Job, *program: object) -> Cost:
        with tempfile.TemporaryFile("w+") as messages:
            code, cost = measure(["env", f"PYTHONPATH={self.site or ''}", *program], messages)
            messages.seek(0)
            if code:
                whose = "of the release " if self.site else ""
                raise click.ClickException(f"`{job.name}` {whose}failed:\n{messages.read()}")
        return cost


def rows_of(job: Job, versions: list[Version], through: tuple[str, ...]) -> list[dict]:
    rows = []
    for interface, offered in zip(INTERFACES, (job.arguments, job.call, job.query), strict=True):
        if offered and interface in through:
            timer = Version.through_cli if interface == "cli" else Version.through_python
            now, *before = (timer(version, job) for version in versions[: 1 if job.new else 2])
            row = {"job": job.name, "through": interface} | now._asdict()
            for cost in before:
                row |= {"release_seconds": cost.seconds, "release_mb": round(cost.peak_mb)}
                row["times_as_fast"] = round(cost.seconds / now.seconds, 2)
            rows.append(row | {"peak_mb": round(now.peak_mb)})
            click.echo(f"  {job.name} ({interface}): {now.seconds:.3f} s", err=True)
    return rows


def write_questions(inputs: Inputs) -> None:
    tested = read_split(inputs.graph, "test").head(1000)
    queries = tested.with_columns(tail=pl.lit("?"))
    for name, rows in (("triples.tsv", tested), ("queries.tsv", queries)):
        rows.write_csv(
            inputs.folder / name, include_header=False, separator="\t", quote_style="never"
        )


@click.command(help=__doc__)
@click.argument("graphs", type=FOLDER, nargs=-1, required=True)
@click.option("--table", type=click.Path(exists=True, path_type=Path), help="For fill and check.")
@click.option("--column", default="", help="The table's column to fill.")
@click.option("--release", default=RELEASE, show_default=True, help="A commit, a checkout, or ''.")
@click.option("--only", multiple=True, metavar="JOB", help="Such as `run`, or `views`. Repeatable.")
@click.option("--through", type=click.Choice(INTERFACES), multiple=True, default=INTERFACES)
@click.option("--repeats", default=3, show_default=True, help="The median is reported.")
@click.option("--warm-up/--no-warm-up", default=True, help="Compile the kernels by a demo first.")
def main(graphs, table, column, release, only, through, repeats, warm_up):
    if table and not column:
        raise click.UsageError("--table needs --column.")
    sites = [None, *([installed(release)] if release else [])]
    for graph in graphs:
        first = graph == graphs[0]  # The demo and the table are the same for every graph.
        with tempfile.TemporaryDirectory() as name:
            inputs = Inputs(Path(name), graph.resolve(), table if first else None, column)
            write_questions(inputs)
            demo, *jobs = inputs.jobs()
            if unknown := set(only) - {"views", "fill", "check", *(j.name for j in (demo, *jobs))}:
                raise click.UsageError(f"There is no job {unknown.pop()}. See benchmarks/jobs.py.")
            versions = [
                Version(s, Path(tempfile.mkdtemp(dir=name)), inputs, repeats) for s in sites
            ]
            for version in versions if first and warm_up else []:
                replace(version, repeats=1).through_cli(demo)
            jobs = [job for job in [demo] * first + jobs if not only or job.name in only]
            rows = [row for job in jobs for row in rows_of(job, versions, through)]
            if "sql" in through and (not only or "views" in only):
                older = versions[-1].views()
                for view in versions[0].views():
                    rows += rows_of(
                        replace(view_job(view), new=view not in older), versions, through
                    )
        click.echo(graph.name)
        show(pl.DataFrame(rows, infer_schema_length=None))


if __name__ == "__main__":
    main()
