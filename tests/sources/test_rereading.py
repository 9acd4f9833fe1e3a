import os
from pathlib import Path

import polars as pl
import pytest

from kgsql import KgsqlError


def chain(first, last):
    return "".join(f"e{i}\tr\te{i + 1}\n" for i in range(first, last))


def stored(graph):
    """Row ids change when the facts are written again, even with the same values."""
    return graph.rows("SELECT rowid, * FROM kgsql_store.facts"), graph.rows("FROM kgsql_store.meta")


def test_files_globs_and_tables_gain_and_lose_facts(graph, write):
    graph.connection.execute("CREATE TABLE own.links AS SELECT 'a' head, 's' relation, 'b' tail")
    write("parts/1.tsv", "p\tq\tr\n")
    graph.load(write("a.tsv", chain(0, 4)), "parts/*.tsv")
    graph.load(table="own.links")
    write("a.tsv", chain(1, 6))
    write("parts/2.tsv", "r\tq\tp\n")
    graph.connection.execute("UPDATE own.links SET tail = 'c'")
    assert graph.reread_sources().select("source", "added", "removed").rows() == [
        ("a.tsv", 2, 1),
        ("parts/*.tsv", 1, 0),
        ("own.links", 1, 1),
    ]
    others = {("p", "q", "r"), ("r", "q", "p"), ("a", "s", "c")}
    assert graph.facts() == others | {(f"e{i}", "r", f"e{i + 1}") for i in range(1, 6)}


def test_without_a_change_the_facts_are_not_touched(graph, write):
    graph.connection.execute("CREATE TABLE own.links AS SELECT 'a' head, 's' relation, 'b' tail")
    graph.load(write("same.tsv", chain(0, 3)), write("shuffled.tsv", chain(3, 6)))
    graph.load(table="own.links")
    before = stored(graph)
    write("shuffled.tsv", chain(5, 6) + chain(3, 5))
    report = graph.reread_sources()
    assert report["read"].to_list() == [0, 3, 1]
    assert report["added"].sum() == report["removed"].sum() == 0
    assert stored(graph) == before


def test_a_change_that_keeps_the_size_and_the_time_is_seen_from_any_folder(graph, write):
    graph.load(write("a.tsv", "a\tr\tb\t0.5\n"))
    times = os.stat("a.tsv")
    write("a.tsv", "a\tr\tb\t1.0\n")
    os.utime("a.tsv", ns=(times.st_atime_ns, times.st_mtime_ns))
    os.chdir("..")
    graph.reread_sources()
    assert graph.facts("truth") == {(1,)}


def test_losing_over_half_the_facts_stops_it_unless_forced(graph, write):
    graph.load(write("grows.tsv", chain(20, 21)), write("a.tsv", chain(0, 10)))
    write("grows.tsv", chain(20, 22))
    before = stored(graph)
    write("a.tsv", chain(0, 4) + "x\tr\t\n" * 6)
    with pytest.raises(KgsqlError, match=r"a\.tsv no longer holds 6 of its 10 facts.*--force"):
        graph.reread_sources()
    assert stored(graph) == before
    graph.load("a.tsv")  # A plain load must not reset the count that the check compares with.
    with pytest.raises(KgsqlError, match="6 of its 10"):
        graph.reread_sources()
    graph.reread_sources(force=True)
    assert len(graph.facts()) == 6
    write("a.tsv", chain(0, 2))
    assert graph.reread_sources()["removed"].sum() == 2


def test_a_missing_file_stops_it_even_when_forced(graph, write):
    graph.load(write("a.tsv", chain(0, 2)))
    Path("a.tsv").unlink()
    with pytest.raises(KgsqlError, match=r"a\.tsv. Restore it"):
        graph.reread_sources(force=True)
    assert len(graph.facts()) == 2


def test_options_and_labels_hold_on_a_second_reading(graph, write):
    options = {"key": "id:item", "columns": ["city"], "label_column": "name", "encoding": "cp1252"}
    graph.load(write("a.csv", "id;name;city\n1;Thé;Köln\n".encode("cp1252")), **options)
    write("a.csv", "id;name;city\n1;Café;Köln\n".encode("cp1252"))
    graph.reread_sources()
    assert graph.facts("head, tail, head_label") == {("item:1", "city:Köln", "Café")}


def test_review_decisions_are_snapshots_and_outlast_their_rows(graph, write):
    graph.load(write("a.tsv", chain(0, 4)))
    graph.connection.execute("CREATE VIEW own.doubts AS FROM kgsql.triples WHERE head = 'e1'")
    graph.load(query="FROM triples WHERE head = 'e0';", name="accepted")
    graph.load(table="own.doubts", false=True, name="rejected")
    graph.load(pl.DataFrame({"head": ["x"], "relation": ["r"], "tail": ["y"]}))
    write("a.tsv", chain(1, 4))
    assert graph.reread_sources()["source"].to_list() == ["a.tsv"]
    assert graph.facts("head, truth") == {("e0", 1), ("e1", 0), ("e2", 1), ("e3", 1), ("x", 1)}
    reviewed = graph.rows("SELECT truth FROM kgsql_store.facts WHERE reviewed ORDER BY 1")
    assert reviewed == [(0,), (1,)]


def test_a_view_that_starts_to_read_the_results_is_refused(graph):
    graph.connection.execute("CREATE VIEW own.links AS SELECT 'a' head, 'r' relation, 'b' tail")
    graph.load(table="own.links")
    graph.connection.execute("CREATE OR REPLACE VIEW own.links AS FROM kgsql.triples")
    with pytest.raises(KgsqlError, match="confirm themselves"):
        graph.reread_sources()
