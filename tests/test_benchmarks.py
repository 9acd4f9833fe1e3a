import click
from jobs import Inputs
from kgsql.cli.main import main

TIMED_ELSEWHERE = {"serve", "fetch"}  # serving.py times the first. The second needs Spark.


def test_make_bench_times_every_command(tmp_path):
    (tmp_path / "triples.tsv").write_text("a\tr\tb\n")
    jobs = Inputs(tmp_path, tmp_path, tmp_path / "table.csv", "column").jobs()
    commands = {
        f"{name} {part}".strip()
        for name, command in main.commands.items()
        for part in (command.commands if isinstance(command, click.Group) else [""])
    }
    assert commands - {job.name for job in jobs} == TIMED_ELSEWHERE
