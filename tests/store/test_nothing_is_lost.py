import os
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import duckdb
import polars as pl
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.sources import loading

LIMITS = "SELECT current_setting('threads'), current_setting('memory_limit')"


def fact(head):
    return pl.DataFrame({"head": [head], "relation": ["r"], "tail": ["z"]})


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("fails", [False, True])
def test_a_first_load_that_another_overtakes_loses_neither(bench, monkeypatch, fails):
    load = loading.load

    def overtaken(*arguments):
        monkeypatch.setattr(loading, "load", load)
        Workbench("kg.duckdb").load(fact("quick"))
        if fails:
            raise KgsqlError("A ragged row.")
        return load(*arguments)

    monkeypatch.setattr(loading, "load", overtaken)
    if fails:
        with pytest.raises(KgsqlError, match="ragged"):
            bench.load(fact("slow"))
    else:
        bench.load(fact("slow"))
    assert set(bench.sql("FROM triples")["head"]) == {"quick"} | (set() if fails else {"slow"})
    assert os.listdir() == ["kg.duckdb"]


@pytest.mark.parametrize("name", ["f.csv", "f.parquet", "f.json", "f.tsv.gz", "f.txt"])
def test_a_data_file_is_no_database(name):
    duckdb.connect().execute(f"COPY (SELECT 'a' head, 'r' relation, 'b' tail) TO '{name}'")
    before = Path(name).read_bytes()
    with pytest.raises(KgsqlError, match="--db"):
        Workbench(name).load(fact("a"))
    assert (os.listdir(), Path(name).read_bytes()) == ([name], before)


def test_neither_sqlite_nor_an_unset_variable_is_a_database():
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.execute("CREATE TABLE t (n)")
    for name, message in (("shop.db", "no DuckDB database"), ("", "--db is empty")):
        with pytest.raises(KgsqlError, match=message):
            Workbench(name).load(fact("a"))
    assert os.listdir() == ["shop.db"]


def test_an_address_given_as_the_database_is_not_repeated():
    for address in ("postgresql://jo:S3CRET@127.0.0.1/shop", "host=127.0.0.1 password=S3CRET"):
        with pytest.raises(KgsqlError, match="not an address") as refusal:
            Workbench(address).load(fact("a"))
        assert "S3CRET" not in str(refusal.value)


def test_a_tilde_is_the_home_folder_for_every_command(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Workbench("~/kg.duckdb").load(fact("a"))
    assert Workbench("~/kg.duckdb").sources_list().height == 1
    assert os.listdir() == ["kg.duckdb"]


def test_a_source_is_dropped_only_by_its_exact_name(bench):
    Path("data").mkdir()
    for name in ("a.tsv", "data/b.tsv"):
        Path(name).write_text("head\trelation\ttail\na\tr\tb\n")
    bench.load("a.tsv", "data/*.tsv", Path.cwd() / "*.tsv")
    bench.load("a.tsv", false=True, reviewed=True, name="team/rejected")
    for name in ("", " ", ".", "/", "data", "data/", "team", str(Path.cwd()), "./a.tsv"):
        with pytest.raises(KgsqlError):
            bench.sources_drop(name)
    assert bench.sources_list().height == 4


@pytest.mark.parametrize(
    "command",
    [
        lambda bench: bench.load(fact("b")),
        lambda bench: bench.sql("FROM triples"),
        lambda bench: bench.add_rules("s(X, Y) :- r(X, Y)."),
        lambda bench: bench.export("SELECT head::INT FROM triples", "a.csv"),
        lambda bench: bench.export("no_such_view", "a.csv"),
        lambda bench: bench.mine(),
        lambda bench: bench.run(),
    ],
)
def test_a_callers_transaction_outlives_a_refusal(command):
    connection = duckdb.connect()
    bench = Workbench(connection)
    bench.load(fact("a"))
    connection.execute("CREATE TABLE mine (n INT); BEGIN; INSERT INTO mine VALUES (1)")
    with pytest.raises(KgsqlError):
        command(bench)
    assert bench.status().height
    connection.execute("COMMIT")
    assert connection.sql("FROM mine").fetchall() == [(1,)]


@pytest.mark.parametrize("by_name", [False, True])
def test_a_callers_connection_keeps_its_settings(by_name):
    connection = duckdb.connect("own.duckdb")
    settings = "SELECT name, value FROM duckdb_settings()"
    before = connection.sql(settings).fetchall()
    bench = Workbench("own.duckdb" if by_name else connection, threads=1, memory_limit="3GB")
    bench.load(fact("a"))
    bench.sql("FROM inferred_facts")
    bench.mine()
    assert connection.sql(settings).fetchall() == before


@pytest.mark.parametrize("target", [":memory:", "kg.duckdb"])
def test_limits_reach_a_database_of_kgsqls_own(target):
    bench = Workbench(target, threads=1, memory_limit="1000MiB")
    bench.load(fact("a"))
    assert bench.sql(LIMITS).row(0) == (1, "650.0 MiB")


@pytest.mark.parametrize("target", [":memory:", "kg.duckdb", duckdb.connect])
def test_duckdb_downloads_no_extension(target):
    bench = Workbench(target() if callable(target) else target)
    bench.load(fact("a"))
    assert bench.sql("SELECT current_setting('autoinstall_known_extensions')").item() is False


def test_a_users_own_schema_named_kgsql_is_joined_and_never_replaced():
    with duckdb.connect("own.duckdb") as connection:
        connection.execute("CREATE SCHEMA kgsql; CREATE VIEW kgsql.entity_embeddings AS SELECT 1")
    bench = Workbench("own.duckdb")
    with pytest.raises(KgsqlError, match=r"(?s)entity_embeddings.*Rename"):
        bench.load(fact("a"))
    bench.sql("ALTER VIEW kgsql.entity_embeddings RENAME TO mine", write=True)
    bench.load(fact("a"))
    assert bench.sql("FROM kgsql.mine").item() == 1


def test_finished_work_waits_for_a_reader_and_says_so(bench, another_reader, monkeypatch, warnings):
    def publish():
        with bench.database.write(patient=True) as store:
            store.set_meta("work", "saved")

    bench.load(fact("a"))
    monkeypatch.setattr("kgsql.store.files.LOCK_WAIT_SECONDS", 0.05)
    writer = threading.Thread(target=publish)
    with another_reader(bench.database.path):
        with pytest.raises(KgsqlError, match=r"in use by .*PID.*--wait"):
            bench.load(fact("b"))
        writer.start()
        while writer.is_alive() and "Waiting for" not in warnings(0):
            time.sleep(0.02)
        assert writer.is_alive()
    writer.join()
    with bench.database.read() as store:
        assert store.meta("work") == "saved"
