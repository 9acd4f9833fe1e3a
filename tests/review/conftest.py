import shutil

import polars as pl
import pytest

from kgsql import Workbench
from kgsql.demo import generate

AWKWARD_NAMES = {
    "Kenya": "<script>document.title='broken'</script>",
    "Peru": "O'Brien",
    "Japan": "[red]",
    "France": 'a"b',
    "Poland": "\x1b[2J$facts",
    "citizenOf": "<img src=x>$\\frac$",
}


@pytest.fixture(scope="session")
def awkward():
    """What some names of the demo graph are in `finished`."""
    return AWKWARD_NAMES


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small demo graph with awkward names, labels and a violation, after every stage."""
    folder = tmp_path_factory.mktemp("finished")
    known, _ = generate(families=14)
    bench = Workbench(folder / "kg.duckdb", threads=1)
    bench.load(known.select(pl.all().replace(AWKWARD_NAMES)), name="families")
    (folder / "extra.tsv").write_text("Lyon\tlocatedIn\t[red]\n")
    bench.load(folder / "extra.tsv", name="extra")
    (folder / "labels.tsv").write_text("Lima\tCity of <b>Kings</b>\nlivesIn\tlives in\n")
    bench.load(folder / "labels.tsv", labels=True)
    bench.add_rules(":- locatedIn(C, A), locatedIn(C, B), A != B.")
    bench.run(epochs=10, dim=16)
    return bench


@pytest.fixture
def editable(finished, tmp_path):
    return Workbench(shutil.copy(finished.database.path, tmp_path / "copy.duckdb"), threads=1)
