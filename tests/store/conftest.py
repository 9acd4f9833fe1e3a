import shutil
import subprocess
import sys
from contextlib import contextmanager

import polars as pl
import pytest

from kgsql import Workbench


@pytest.fixture(scope="session")
def couples(tmp_path_factory):
    """Forty couples, of which ten are stated from one side only, after every stage."""
    folder = tmp_path_factory.mktemp("couples")
    facts = [(f"a{n}", "spouse", f"b{n}") for n in range(40)]
    facts += [(f"b{n}", "spouse", f"a{n}") for n in range(40) if n % 4]
    pl.DataFrame(facts, ["head", "relation", "tail"], orient="row").write_csv(folder / "part1.csv")
    bench = Workbench(folder / "kg.duckdb", threads=1)
    bench.run(folder / "*.csv", epochs=3, dim=8, max_body=1)
    return folder


@pytest.fixture
def project(couples, tmp_path):
    """A copy of that folder."""
    return Workbench(shutil.copytree(couples, tmp_path / "project") / "kg.duckdb", threads=1)


@pytest.fixture
def another_reader():
    """Holds a database read-only in another process, for the length of a block."""

    @contextmanager
    def holding(path):
        hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1], True); print(); input()"
        command = [sys.executable, "-u", "-c", hold, path]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
            reader.stdout.readline()
            try:
                yield
            finally:
                reader.communicate(b"\n")

    return holding
