from pathlib import Path

import pytest

from kgsql import Workbench


@pytest.fixture(scope="session")
def shared():
    """Public data and peers' answers, which are kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is not here")
    return folder


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path / "kg.duckdb")
