import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

ROOT = Path(__file__).parents[2]
TRIPLE = ["head", "relation", "tail"]
COLUMNS = (
    "SELECT table_name, column_name, comment FROM duckdb_columns() WHERE schema_name = 'kgsql'"
)

# Prints each view's and macro's row count, opened directly and attached under another name.
READ_EVERYTHING = """
import duckdb, json, sys
def count(connection, prefix):
    views = connection.sql("SELECT view_name FROM duckdb_views() WHERE schema_name = 'kgsql'")
    return {v: len(connection.sql(f"FROM {prefix}.{v}").fetchall()) for (v,) in views.fetchall()}
with duckdb.connect(sys.argv[1], read_only=True) as connection:
    direct = count(connection, "kgsql")
    macros = ["answers('Lima', 'locatedIn')", "reasons('a', 'b', 'c')", "similar_entities('Lima')"]
    macros = [len(connection.sql(f"FROM kgsql.{call}").fetchall()) for call in macros]
with duckdb.connect() as connection:
    connection.execute(f"ATTACH '{sys.argv[1]}' AS other (READ_ONLY)")
    print(json.dumps([duckdb.__version__, direct, count(connection, "other.kgsql"), macros]))
"""


def read_everything(python, bench):
    command = [python, "-c", READ_EVERYTHING, bench.database.path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_views_read_the_same_directly_and_attached(finished):
    _, direct, attached, macros = read_everything(sys.executable, finished)
    assert direct == attached
    assert all(direct.values())
    assert macros == [1, 0, 10]


@pytest.mark.slow
def test_duckdb_1_4_reads_every_view(finished):
    python = os.environ.get("KGSQL_OLD_DUCKDB_PYTHON")
    if not python:
        pytest.skip("KGSQL_OLD_DUCKDB_PYTHON does not name a Python with duckdb 1.4")
    version, *counts = read_everything(python, finished)
    assert version.startswith("1.4.")
    assert counts == read_everything(sys.executable, finished)[1:]


def test_every_view_and_column_is_commented_and_every_view_documented(finished):
    views = finished.sql(
        "SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'kgsql'"
    )
    assert views["comment"].null_count() == 0
    assert finished.sql(COLUMNS).filter(pl.col("comment").is_null()).rows() == []
    manual = (ROOT / "docs" / "tables.md").read_text()
    assert [view for view in views["view_name"] if f"`{view}`" not in manual] == []


def test_evidence_is_true_and_the_check_would_notice_otherwise(editable):
    wrong_evidence = runpy.run_path(str(ROOT / "benchmarks" / "review.py"))["wrong_evidence"]
    rows = editable.sql("FROM evidence").height
    with duckdb.connect(editable.database.path) as connection:
        assert rows > 50
        assert wrong_evidence(connection) == (0, 0)
        connection.execute(
            "UPDATE kgsql_store.evidence SET premises = list_transform(premises, "
            "lambda p: {'head': 'nobody', 'relation': p.relation, 'tail': 'nobody'})"
        )
        assert wrong_evidence(connection) == (rows, rows)


def test_distance_is_that_of_the_spelled_out_atoms(finished):
    truths = finished.sql("""
        SELECT h.name, r.name, t.name, truth FROM kgsql_store.derived_truths
        JOIN kgsql_store.entities h ON h.id = head JOIN kgsql_store.entities t ON t.id = tail
        JOIN kgsql_store.relations r ON r.id = relation
        UNION ALL SELECT head, relation, tail, truth FROM triples
    """)
    truth = {row[:3]: row[3] for row in truths.rows()}
    formulas = finished.sql(
        "SELECT premises, conclusions, distance FROM formulas USING SAMPLE 2000"
    )
    for premises, conclusions, distance in formulas.rows():
        held = sum(truth[tuple(atom.values())] for atom in conclusions)
        doubted = sum(1 - truth[tuple(atom.values())] for atom in premises)
        assert distance == pytest.approx(max(0, 1 - held - doubted), abs=1e-5)
    assert formulas["distance"].max() > 0


def test_a_symmetric_violation_shows_once_and_goes_when_a_fact_is_rejected(editable):
    (premises,) = editable.sql("SELECT premises FROM violations").row()
    assert {tuple(atom.values()) for atom in premises} == {
        ("Lyon", "locatedIn", "[red]"),
        ("Lyon", "locatedIn", 'a"b'),
    }
    editable.load(
        query="SELECT head, relation, tail FROM kgsql.triples WHERE source = 'extra'", false=True
    )
    assert editable.sql("FROM violations").is_empty()


def test_a_review_takes_effect_at_once(editable):
    best = (
        "SELECT head, relation, tail FROM kgsql.inferred_facts ORDER BY probability DESC, 1, 2, 3"
    )
    accepted, rejected, *others = editable.sql(best).rows()
    editable.load(query=f"{best} LIMIT 1", name="accepted")
    editable.load(query=f"{best} LIMIT 1", name="rejected", false=True)
    assert editable.sql(best).rows() == others
    assert not {accepted, rejected} & set(editable.sql("FROM evidence").select(TRIPLE).rows())
    suspicion = {row[:3]: row[3] for row in editable.sql("FROM suspect_facts").rows()}
    assert suspicion[accepted] == 0
    assert rejected not in suspicion


def test_answers_and_reasons_take_labels(finished):
    head, tail = finished.sql(
        "SELECT head, tail FROM evidence WHERE relation = 'livesIn' ORDER BY ALL LIMIT 1"
    ).row()
    assert (tail, "inferred") in finished.sql(
        f"SELECT tail, status FROM answers('{head}', 'lives in')"
    ).rows()
    expected = finished.sql("FROM evidence").filter(head=head, relation="livesIn", tail=tail)
    reasons = finished.sql(f"FROM reasons('{head}', 'lives in', '{tail}')")
    assert sorted(reasons["rule_id"]) == sorted(expected["rule_id"])


def test_similar_entities_are_the_nearest_by_cosine(finished):
    rows = finished.sql("FROM entity_embeddings")
    vectors, names = rows["vector"].to_numpy(), rows["name"].to_list()
    cosines = vectors @ vectors[names.index("Lima")] / np.linalg.norm(vectors, axis=1)
    nearest = [names[n] for n in np.argsort(-cosines)[1:4]]
    assert finished.sql("FROM similar_entities('Lima', top := 3)")["name"].to_list() == nearest
