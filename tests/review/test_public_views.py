import json
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

ROOT = Path(__file__).parents[2]
COLUMNS = (
    "SELECT table_name, column_name, comment FROM duckdb_columns() WHERE schema_name = 'kgsql'"
)

# Prints the number and a digest of each view's rows, opened directly and under another name.
READ_EVERYTHING = """
import duckdb, json, sys, zlib
def summary(connection, table):
    rows = connection.sql(f"FROM {table}").fetchall()
    rounded = [[round(v, 3) if isinstance(v, float) else v for v in row] for row in rows]
    return len(rows), zlib.crc32(ascii(sorted(map(ascii, rounded))).encode())
def read(connection, prefix):
    views = connection.sql("SELECT view_name FROM duckdb_views() WHERE schema_name = 'kgsql'")
    return {view: summary(connection, f"{prefix}.{view}") for (view,) in views.fetchall()}
with duckdb.connect(sys.argv[1], read_only=True) as connection:
    direct = read(connection, "kgsql")
with duckdb.connect() as connection:
    connection.execute(f"ATTACH '{sys.argv[1]}' AS other (READ_ONLY)")
    attached = read(connection, "other.kgsql")
    connection.execute("USE other")
    macros = ["answers('Lima', 'locatedIn')", "reasons('a', 'b', 'c')", "similar_entities('Lima')"]
    macros = [summary(connection, f"kgsql.{call}")[0] for call in macros]
print(json.dumps([duckdb.__version__, direct, attached, macros]))
"""
EMPTY = {
    "possible_duplicates",
    "unused_axioms",
    "decisions",
    "skipped_rows",
    "attributes",
    "columns",
    "filled_cells",
    "suspect_cells",
    "dependencies",
}
PROMISED = {
    "triples": "head relation tail truth split source",
    "entities": "name label type key",
    "rules": "rule_id rule origin grounded support body_size pca_body_size confidence "
    "pca_confidence head_coverage weight",
    "formulas": "rule_id round premises conclusions distance",
    "derived_facts": "head relation tail round",
    "inferred_facts": "head relation tail probability calibrated embedding_score rule_score "
    "best_rule_id",
    "evidence": "head relation tail rule_id premises",
    "suspect_facts": "head relation tail suspicion suggested_tail source",
    "violations": "rule_id premises",
    "rule_weights": "run_id step rule_id weight",
    "metrics": "run_id split scorer relation metric value queries",
}


def read_everything(bench, *flags, **options):
    command = [sys.executable, *flags, "-c", READ_EVERYTHING, bench.database.path]
    return json.loads(subprocess.check_output(command, **options))


def test_views_have_rows_and_their_promised_columns_also_when_attached(finished):
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{finished.database.path}' AS other (READ_ONLY)")
        for view in finished.sql(COLUMNS)["table_name"].unique():
            rows = connection.sql(f"FROM other.kgsql.{view} LIMIT 1")
            assert set(PROMISED.get(view, "").split()) <= set(rows.columns)
            assert bool(rows.fetchall()) == (view not in EMPTY)


@pytest.mark.slow
def test_duckdb_1_4_reads_the_same_rows_without_kgsql(finished, cache):
    folder = cache.mkdir("duckdb-1.4")
    if not (folder / "duckdb").exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
        subprocess.run([*pip, "duckdb==1.4.*"], check=True)
    # -S hides the installed packages, so only the folder's are found.
    version, direct, attached, macros = read_everything(finished, "-S", cwd=folder)
    assert version.startswith("1.4.")
    assert direct == attached
    assert [direct, attached, macros] == read_everything(finished)[1:]
    assert macros[-1] == 10


def test_every_view_and_column_is_commented_and_every_view_documented(finished):
    views = finished.sql(
        "SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'kgsql'"
    )
    assert views["comment"].null_count() == 0
    assert finished.sql(COLUMNS).filter(pl.col("comment").is_null()).rows() == []
    manual = (ROOT / "docs" / "tables.md").read_text()
    assert [view for view in views["view_name"] if f"`{view}`" not in manual] == []


def test_evidence_is_true_and_the_check_would_notice_otherwise(editable, measuring):
    wrong_evidence = measuring["wrong_evidence"]
    rows = editable.sql("FROM evidence").height
    with duckdb.connect(editable.database.path) as connection:
        assert rows > 50
        assert wrong_evidence(connection) == (0, 0)
        connection.execute(
            "UPDATE kgsql_store.evidence SET premises = list_transform(premises, "
            "lambda p: {'head': 'nobody', 'relation': p.relation, 'tail': 'nobody'})"
        )
        assert wrong_evidence(connection) == (rows, rows)


def test_evidence_with_unary_and_derived_premises_is_true(family, measuring):
    assert measuring["wrong_evidence"](family.database.borrowed) == (0, 0)
    assert family.sql("SELECT count(DISTINCT relation) FROM evidence").item() == 3


def test_the_check_notices_true_facts_that_do_not_fit_the_rule(family, measuring):
    connection = family.database.borrowed
    pairs = family.sql("FROM evidence WHERE len(premises) = 2").height
    connection.execute("BEGIN; UPDATE kgsql_store.evidence SET premises = list_reverse(premises)")
    try:
        assert measuring["wrong_evidence"](connection) == (pairs, 0) != (0, 0)
    finally:
        connection.rollback()


def test_a_fact_has_evidence_by_its_best_rule(finished):
    cited = set(finished.sql("SELECT head, relation, tail, rule_id FROM evidence").rows())
    best = finished.sql("SELECT head, relation, tail, best_rule_id FROM inferred_facts")
    assert set(best.drop_nulls("best_rule_id").rows()) - cited == set()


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
