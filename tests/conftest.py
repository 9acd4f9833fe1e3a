import logging
from logging.handlers import BufferingHandler
from pathlib import Path

import pytest

from kgsql import Workbench
from kgsql.progress import log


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


@pytest.fixture
def warnings():
    """A function that gives the text of what was logged since its last call."""
    handler = BufferingHandler(capacity=10**6)

    def taken(level=logging.WARNING):
        text = "\n".join(r.getMessage() for r in handler.buffer if r.levelno >= level)
        handler.flush()
        return text

    log.addHandler(handler)
    yield taken
    log.removeHandler(handler)
