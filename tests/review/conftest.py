import runpy
import shutil
from pathlib import Path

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
    bench.run(epochs=5, dim=16)
    return bench


@pytest.fixture
def editable(finished, tmp_path):
    return Workbench(shutil.copy(finished.database.path, tmp_path / "copy.duckdb"), threads=1)


@pytest.fixture(scope="session")
def family():
    """Five facts and some rules: too few to hold out, calibrate or audit."""
    bench = Workbench(":memory:", threads=1)
    pairs = [pair.split() for pair in ("ann bob", "bob cat", "cat dan", "eve fay", "fay gus")]
    bench.load(
        pl.DataFrame(pairs, ["head", "tail"], orient="row"), relation="parent", name="census"
    )
    bench.add_rules("""
        2 :: ancestor(X, Y) :- parent(X, Y).
        2 :: ancestor(X, Z) :- parent(X, Y), ancestor(Y, Z).
        2 :: grandparent(X, Z) :- parent(X, Y), parent(Y, Z).
        2 :: elder(X) :- grandparent(X, Y).
        :- parent(X, Y), parent(Y, X).
    """)
    bench.run(mine=False, epochs=2, dim=4)
    return bench


@pytest.fixture(scope="session")
def measuring():
    """The functions of benchmarks/review.py."""
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "review.py"))
