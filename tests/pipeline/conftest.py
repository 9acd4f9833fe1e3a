import shutil

import pytest

from kgsql import Workbench
from kgsql.demo import generate


@pytest.fixture(scope="session")
def families():
    """Known and hidden facts."""
    return generate(families=16)


@pytest.fixture(scope="session")
def quick():
    return {"epochs": 5, "dim": 16, "max_body": 2}


@pytest.fixture(scope="session")
def trained(tmp_path_factory, families, quick):
    """After every stage, on the known facts alone."""
    folder = tmp_path_factory.mktemp("trained")
    families[0].write_csv(folder / "facts.tsv", separator="\t")
    bench = Workbench(folder / "kg.duckdb", threads=1)
    bench.run(folder / "facts.tsv", **quick)
    return bench


@pytest.fixture
def copy(trained, tmp_path):
    return Workbench(shutil.copy(trained.database.path, tmp_path / "copy.duckdb"), threads=1)
