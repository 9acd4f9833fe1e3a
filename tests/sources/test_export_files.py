import bz2
import csv
import json
import os
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pyoxigraph
import pytest

from kgsql import KgsqlError

NAMES = ["=1+1", "+x", "-5", "@me", "'=already", 'a"b', "O'Brien, Jo", "two\nlines", "007", "NULL"]
FACTS = {(name, "r", "é") for name in NAMES}


@pytest.fixture
def awkward(graph, write):
    graph.load(pl.DataFrame({"head": NAMES, "tail": "é"}), relation="r", name="first")
    return graph


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.csv.gz", "a.jsonl", "a.jsonl.zst"])
def test_an_export_loads_back_as_it_was(awkward, name):
    assert awkward.export("triples", name) == len(NAMES)
    awkward.sources_drop("first")
    awkward.load(name)
    assert awkward.facts() == FACTS


def test_tsv_has_no_quotes_unless_a_cell_needs_them(awkward):
    awkward.export("""SELECT head, -1 AS n FROM triples WHERE head LIKE '%"%'""", "a.tsv")
    assert Path("a.tsv").read_text() == 'head\tn\na"b\t-1\n'
    awkward.export("triples", "all.tsv")
    with open("all.tsv", newline="") as file:
        assert "two\nlines" in [row[0] for row in csv.reader(file, delimiter="\t")]
    awkward.export("FROM triples WHERE head NOT LIKE 'two%'", "quoted.tsv")
    awkward.sources_drop("first")
    awkward.load("quoted.tsv")
    assert awkward.facts() == FACTS - {("two\nlines", "r", "é")}


def test_turtle_holds_the_same_triples_as_ntriples(awkward):
    def parsed(name):
        awkward.export("triples", name, base_iri="https://example.org/")
        return set(pyoxigraph.parse(path=name))

    assert len(parsed("a.nt") & parsed("a.ttl")) == len(NAMES)
    assert ":NULL :r " in Path("a.ttl").read_text()
    with pytest.raises(KgsqlError, match="known to be false"):
        awkward.export("SELECT * REPLACE (0 AS truth) FROM triples", "false.ttl")


def test_the_name_of_a_row_is_not_taken_for_an_iri(graph, write):
    graph.load(write("w.csv", "id,city\n1,Paris\n"), key="id:order", columns=["city"])
    graph.export("triples", "w.nt", base_iri="urn:x:")
    assert Path("w.nt").read_text() == "<urn:x:order%3A1> <urn:x:city> <urn:x:city%3AParis> .\n"


def test_a_spreadsheet_sees_no_formula(awkward):
    awkward.export("""SELECT head, -1 AS "=n" FROM triples""", "a.csv")
    with open("a.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["head", "'=n"]
    guarded = ["'=1+1", "'+x", "-5", "'@me", "''=already"]
    assert sorted(rows) == sorted([name, "-1"] for name in guarded + NAMES[5:])


def test_lists_and_structs_reach_each_format(awkward):
    query, premises = "SELECT [{'head': 'a'}] AS premises, 0.5::DOUBLE AS p", [{"head": "a"}]
    for name in ("a.parquet", "a.jsonl.bz2", "a.csv"):
        awkward.export(query, name)
    assert pq.read_table("a.parquet").to_pylist() == [{"premises": premises, "p": 0.5}]
    assert json.loads(bz2.decompress(Path("a.jsonl.bz2").read_bytes())) == {
        "premises": premises,
        "p": 0.5,
    }
    assert json.loads(pl.read_csv("a.csv")["premises"].item()) == premises


def test_a_result_without_rows_keeps_its_header(awkward):
    assert awkward.export("SELECT head, tail FROM triples LIMIT 0", "a.csv") == 0
    assert Path("a.csv").read_text() == "head,tail\n"


def test_a_target_is_replaced_only_when_told_and_only_whole(awkward, write):
    write("a.nt", "last night")
    os.chmod("a.nt", 0o640)
    with pytest.raises(KgsqlError, match="--replace"):
        awkward.export("triples", "a.nt")
    for failing in ("SELECT head::INT FROM triples", "SELECT head FROM triples", "inferred_facts"):
        with pytest.raises(KgsqlError):
            awkward.export(failing, "a.nt", replace=True)
    assert (os.listdir(), Path("a.nt").read_text()) == (["a.nt"], "last night")
    awkward.export("triples", "a.nt", replace=True)
    assert len(Path("a.nt").read_text().splitlines()) == len(NAMES)
    assert os.stat("a.nt").st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("what", "target", "message"),
    [
        ("triples", "a.docx", "--output-format"),
        ("triples", "nowhere/a.csv", "folder exists"),
        ("tripels", "a.csv", "Did you mean"),
        ("DELETE FROM kgsql_store.facts", "a.csv", "one SELECT"),
        ("WITH d AS (DELETE FROM kgsql_store.facts RETURNING *) FROM d", "a.csv", "data-modifying"),
    ],
)
def test_a_mistaken_export_is_refused(awkward, what, target, message):
    with pytest.raises(KgsqlError, match=message):
        awkward.export(what, target)
    assert awkward.facts() == FACTS
    assert not os.listdir()


def test_the_database_is_never_the_target(bench, write):
    bench.load(write("a.tsv", "a\tr\tb\n"))
    with pytest.raises(KgsqlError, match="the database itself"):
        bench.export("triples", "kg.duckdb", replace=True, output_format="csv")


def test_one_command_can_pipe_its_rows_into_another(shell, write):
    write("a.tsv", "=a\tr\tb\n")
    done = shell("""
        kgsql load a.tsv > /dev/null
        kgsql export triples - | kgsql load - --false --format csv
    """)
    assert done.stdout == "source,read,added,known,skipped\nstdin,1,1,0,0\n"
    assert "Wrote 1 row." in done.stderr
