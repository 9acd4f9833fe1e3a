import re
import shlex

import polars as pl
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import KgsqlError
from kgsql.demo import generate


def test_a_seed_repeats_and_a_tenth_is_hidden():
    known, hidden = generate(seed=3)
    assert known.equals(generate(seed=3)[0])
    assert not known.equals(generate(seed=4)[0])
    assert pl.concat([known, hidden]).is_unique().all()
    assert hidden.height / (known.height + hidden.height) == pytest.approx(0.1, abs=0.005)


def test_people_stay_distinct_when_surnames_run_out():
    births = pl.concat(generate(families=100)).filter(relation="bornIn")
    assert births["head"].is_unique().all()


def test_demo_refuses_a_file_with_other_facts(bench, tmp_path):
    (tmp_path / "mine.tsv").write_text("a\tr\tb\n")
    bench.load(tmp_path / "mine.tsv", name="demo")
    with pytest.raises(KgsqlError, match="not the demo's"):
        bench.demo()
    assert bench.sql("SELECT head FROM triples").rows() == [("a",)]


@pytest.mark.slow
def test_demo_recovers_most_hidden_facts_twice_and_its_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KGSQL_DB", raising=False)
    first, second = (CliRunner().invoke(main, ["demo"], catch_exceptions=False) for _ in range(2))
    assert first.stdout == second.stdout
    recovered, hidden = map(int, re.search(r"Recovered (\d+) of the (\d+)", first.stdout).groups())
    assert recovered > 0.6 * hidden
    commands = re.findall(r"kgsql (\w+ --db demo.duckdb.*)", first.stdout)
    assert len(commands) == 5
    for command in commands:
        assert CliRunner().invoke(main, shlex.split(command)).exit_code == 0
