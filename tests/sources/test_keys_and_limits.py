"""One key is one entity however it is stored, and input past a limit is refused."""

import datetime
import decimal
import gzip
import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kgsql import KgsqlError
from kgsql.sources.cells import MOST_COLUMNS
from kgsql.sources.records import LONGEST_LINE

SPELLINGS = {
    "7": ["7::TINYINT", "7.00::DECIMAL(10, 2)", "7::DOUBLE", "'7'::BLOB", "'7'::JSON", "'7'"],
    "700": ["700::DECIMAL(10, 0)", "700.0::DECIMAL(10, 1)"],
    "0.5": ["0.50::DECIMAL(2, 2)", "0.5::FLOAT"],
    "José": ["encode('José')", "'Jose\u0301'", """'"José"'::JSON""", "'José'::ENUM ('José')"],
    "2020-01-02": ["DATE '2020-01-02'", "TIMESTAMP '2020-01-02'", "TIMESTAMP_NS '2020-01-02'"],
    "2020-01-02 00:00:00+00": ["TIMESTAMPTZ '2020-01-02 09:00+09'"],
    "\\xFF\\x00": ["'\\xFF\\x00'::BLOB"],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_key_has_one_name_in_every_sql_type_and_time_zone(graph, name):
    graph.connection.execute("SET TimeZone = 'Asia/Tokyo'")
    try:
        for key in SPELLINGS[name]:
            graph.load(query=f"SELECT {key} AS head", relation="r")
    finally:
        graph.connection.execute("RESET TimeZone")
    assert graph.facts("head") == {(name,)}


@pytest.mark.slow
def test_postgres_spells_keys_as_the_others_do(graph, postgres, monkeypatch):
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    monkeypatch.setenv("PGDATESTYLE", "German")
    keys = ["7.00::numeric(9, 2)", "7::float8", "700::numeric", "0.50", "'José'::bytea"]
    keys += ["'2020-01-02'::timestamp", "'2020-01-02'::date", "'2020-01-02 00:00Z'::timestamptz"]
    for key in keys:
        graph.load(postgres.address_with_password, query=f"SELECT {key}", relation="r")
    assert graph.facts("head") == {(name,) for name in list(SPELLINGS)[:-1]}


@pytest.mark.slow
def test_postgres_is_read_and_written_in_any_encoding(graph, postgres):
    postgres.sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    address = postgres.address_with_password.removesuffix("postgres") + "latin"
    graph.export("SELECT 'José' AS who", address, table="people")
    graph.load(address, query="SELECT who, 'letters', length(who) FROM people")
    graph.load(address, table="People", relation="person")
    assert graph.facts() == {("José", "letters", "4"), ("José", "person", None)}


def test_ids_that_pandas_wrote_as_floats_meet_the_others(graph, write):
    graph.load(write("a.csv", "head,relation,tail\n1,r,2.0\n2,r,\n"))
    graph.load(write("a.jsonl", '{"h": 2, "r": "r", "t": 3.0}\n{"h": 3, "r": "v", "t": "1.0"}'))
    assert graph.facts() == {("1", "r", "2"), ("2", "r", "3"), ("3", "v", "1.0")}


def test_a_folders_name_adds_no_column_to_parquet(graph, tmp_path):
    (tmp_path / "relation=x").mkdir()
    rows = {"head": [datetime.date(2020, 1, 2)], "tail": [decimal.Decimal("7.0")]}
    pq.write_table(pa.table(rows), tmp_path / "relation=x/a.parquet")
    graph.load(tmp_path / "relation=x/a.parquet", relation="r")
    assert graph.facts() == {("2020-01-02", "r", "7")}


def test_exported_unary_facts_load_again(graph, write):
    graph.load(write("a.txt", "ann\n"), relation="person")
    graph.export("triples", "out.parquet")
    graph.sources_drop("a.txt")
    graph.connection.execute("DELETE FROM kgsql_store.relations")
    graph.load("out.parquet")
    assert graph.facts() == {("ann", "person", None)}


@pytest.mark.parametrize("facts_first", [True, False])
def test_numbered_entities_and_relations_keep_their_own_labels(graph, write, facts_first):
    files = [write("entity2id.txt", "Ann\t0\nBo\t1\n"), write("relation2id.txt", "knows\t0\n")]
    if facts_first:
        graph.load(write("train.tsv", "0\t0\t1\n"))
    for file in files:
        graph.load(file, labels=True, head_column=2, header=False)
    graph.load(write("train.tsv", "0\t0\t1\n"))
    assert graph.facts("head_label, relation_label, tail_label") == {("Ann", "knows", "Bo")}


def test_labels_that_fit_entities_and_relations_alike_are_asked_about(graph, write):
    graph.load(write("train.tsv", "0\t0\t1\n1\t1\t0\n"))
    with pytest.raises(KgsqlError, match="--labels-for relations"):
        graph.load(write("names.tsv", "0\tknows\n1\tlikes\n"), labels=True)
    graph.load("names.tsv", labels=True, labels_for="relations")
    assert graph.facts("head_label, relation_label") == {(None, "knows"), (None, "likes")}


def test_numbered_labels_replace_none_unasked_before_there_are_facts(graph, write):
    graph.load(write("e.tsv", "0\tAnn\n1\tBo\n"), labels=True)
    with pytest.raises(KgsqlError, match="--labels-for relations"):
        graph.load(write("r.tsv", "0\tknows\n"), labels=True)
    graph.load("r.tsv", labels=True, labels_for="relations")
    graph.load(write("train.tsv", "0\t0\t1\n"))
    assert graph.facts("head_label, relation_label") == {("Ann", "knows")}


def test_relations_that_differ_only_in_spelling_get_a_warning(graph, write, warnings):
    graph.load(write("a.csv", "a,born in,b\nb,Born_In,c\n"))
    assert "are different relations" in warnings()


def test_a_row_with_a_very_long_name_is_skipped_and_listed(graph, write):
    rows = [("a", "r", "é" * 4096), ("a", "r", "b" * 200_000), ("a", "r" * 4097, "b")]
    graph.load(write("a.csv", "".join(f'{h},{r},"{t}"\n' for h, r, t in rows)))
    assert graph.facts() == {rows[0]}
    assert graph.rows("SELECT line, reason FROM kgsql.skipped_rows") == [
        (line, "name of over 4,096 characters") for line in (2, 3)
    ]


@pytest.mark.parametrize(
    ("name", "start", "options", "message"),
    [
        ("a.csv", "head,relation,tail\na,r,", {}, "a.csv.gz:2: this line has more than"),
        ("a.csv", "", {"skip_lines": 1}, "a.csv.gz:1: this line has more than"),
        ("a.jsonl", '{"head": "', {}, "this line has more than"),
        ("a.json", '[{"head": "', {}, "this line has more than"),
        ("a.pl", "r(a, ", {}, "this line has more than"),
        ("a.nt", '<a:a> <a:r> "', {"skip_ragged": True}, "this line has more than"),
        ("a.ttl", '<a:a> <a:r> "', {}, "a term of more than"),
        ("a.jsonld", '{"@id": "', {}, "a term of more than"),
        ("a.rdf", '<a:a xmlns:a="a:"><a:b>', {}, "a term of more than"),
    ],
)
def test_an_endless_line_is_refused(graph, write, name, start, options, message):
    write(f"{name}.gz", gzip.compress(start.encode() + b"x" * 9 * LONGEST_LINE, 1))
    with pytest.raises(KgsqlError, match=message):
        graph.load(f"{name}.gz", **options)


def test_too_many_columns_are_refused_in_every_format(graph, write):
    names = [f"n{number}" for number in range(MOST_COLUMNS + 1)]
    frame = pl.DataFrame([names], names, orient="row")
    frame.write_parquet(write("a.parquet", ""))
    files = (write("a.csv", frame.write_csv()), write("a.jsonl", frame.write_ndjson()), "a.parquet")
    for source in (*files, write("a.json", json.dumps([names])), frame):
        with pytest.raises(KgsqlError, match="more than 2,000 columns"):
            graph.load(source)


def test_an_id_that_a_spreadsheet_rounded_gets_a_warning(graph, write, warnings):
    graph.load(write("a.csv", "head,relation,tail\na,r,1.23457E+15\n"))
    assert "a spreadsheet has rounded" in warnings()
