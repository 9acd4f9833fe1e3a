import lzma
from pathlib import Path

import duckdb
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.store.schema import FORMAT_VERSION

# What a user reads. Columns may be added to these, and none may change.
KEPT = [
    *("triples", "entities", "skipped_rows", "inferred_facts", "evidence", "suspect_facts"),
    *("derived_facts", "formulas", "violations", "entity_embeddings", "relation_embeddings"),
    *("rules", "relations", "metrics", "epochs", "rule_weights", "runs", "sources", "my_relations"),
]
CATALOG = {
    "columns": "SELECT schema_name, table_name, column_name, data_type, is_nullable, comment, "
    "column_index, column_default FROM duckdb_columns() WHERE schema_name LIKE 'kgsql%' "
    "AND table_name <> 'my_relations' AND table_name NOT LIKE '%_embeddings'",
    "views": "SELECT sql, comment FROM duckdb_views() "
    "WHERE schema_name LIKE 'kgsql%' AND view_name <> 'my_relations'",
    "macros": "SELECT function_name, parameters, macro_definition FROM duckdb_functions() "
    "WHERE schema_name LIKE 'kgsql%'",
}


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.duckdb"
    path.write_bytes(lzma.decompress(Path(__file__).with_name("format_1.duckdb.xz").read_bytes()))
    return path


def rows(path, query):
    with duckdb.connect(path, read_only=True) as connection:
        return sorted(connection.execute(query).fetchall(), key=repr)


def format_of(path):
    return int(rows(path, "SELECT value FROM kgsql_store.meta WHERE key = 'format_version'")[0][0])


def test_a_migrated_schema_equals_a_fresh_one(old, bench):
    Workbench(old).status()
    bench.add_rules("p(X, Y) :- q(X, Y).")
    assert format_of(old) == format_of(bench.database.path) == FORMAT_VERSION
    for query in CATALOG.values():
        assert rows(old, query) == rows(bench.database.path, query)


def test_a_reading_command_migrates_and_nothing_is_lost(old):
    queries = [
        "FROM likely",
        "FROM partners('Ann')",
        "FROM notes",
        *(f"FROM kgsql.{v}" for v in KEPT),
    ]
    for number, query in enumerate(queries):
        columns = [name for name, *_ in rows(old, f"DESCRIBE {query}") if name != "location"]
        queries[number] = f"SELECT {', '.join(columns)} {query}"
    before = {query: rows(old, query) for query in queries}
    assert format_of(old) == 1
    assert [query for query in queries if not before[query]] == []

    assert Workbench(old).sql("SELECT count(*) FROM likely").item() > 0

    assert format_of(old) == FORMAT_VERSION
    for query in queries:
        assert rows(old, query) == before[query], query


def test_the_old_model_is_stale_and_run_renews_it_with_the_old_settings(old):
    bench = Workbench(old)
    status = bench.status()
    assert status["state"].to_list()[-2:] == ["stale", "stale"]
    for setting in ("seed=7", "dim=4", "target=spouse", "0.2"):
        assert setting in " ".join(status["settings"])
    with pytest.raises(KgsqlError, match=r"earlier kgsql.*`kgsql run`"):
        bench.predict("b8", "spouse")

    assert set(bench.run()["state"]) == {"current"}
    assert bench.predict("b8", "spouse")["tail"][0] == "a8"
    assert bench.sql("FROM inferred_facts WHERE head = 'b4' AND tail = 'a4'").is_empty()


def test_a_file_that_cannot_be_written_is_read_through_a_copy(old, another_reader):
    before = old.read_bytes()
    with another_reader(old):
        assert Workbench(old).status()["state"][-1] == "stale"
        assert Workbench(old).sql("FROM notes").item() == "mine"
    assert old.read_bytes() == before


def test_a_users_star_views_learn_the_new_columns_and_keep_their_comments(old, tmp_path):
    (tmp_path / "gone.csv").write_text("name\nspouse\n")
    with duckdb.connect(old) as connection:
        connection.execute(f"""
            CREATE VIEW outer_view AS FROM kgsql.my_relations;
            CREATE VIEW broken AS FROM kgsql.relations JOIN '{tmp_path}/gone.csv' USING (name);
            COMMENT ON VIEW outer_view IS 'Mine'; COMMENT ON COLUMN outer_view.name IS 'It''s so'
        """)
    (tmp_path / "gone.csv").unlink()
    Workbench(old).status()
    stored = "SELECT view_name, comment, column_count FROM duckdb_views() WHERE NOT internal"
    views = {name: rest for name, *rest in rows(old, stored)}
    assert views["outer_view"] == ["Mine", views["relations"][1]]
    assert views["broken"] == [None, 4]
    assert rows(old, "SELECT table_name FROM duckdb_columns() WHERE comment = 'It''s so'")


def test_a_database_that_is_only_a_source_is_not_migrated(old, bench):
    before = old.read_bytes()
    bench.load(old, query="SELECT head, relation, tail FROM kgsql.triples WHERE truth > 0")
    assert old.read_bytes() == before


def test_a_failed_migration_changes_nothing(old, monkeypatch):
    def fail(connection):
        raise duckdb.CatalogException('View with name "all_facts" already exists!')

    monkeypatch.setattr("kgsql.store.schema._finish", fail)
    before = [rows(old, query) for query in CATALOG.values()]
    with pytest.raises(KgsqlError, match=r"(?s)unchanged.*all_facts.*Rename"):
        Workbench(old).status()
    assert format_of(old) == 1
    assert [rows(old, query) for query in CATALOG.values()] == before


def test_a_callers_connection_is_migrated_unless_it_only_reads(old):
    with (
        duckdb.connect(old, read_only=True) as connection,
        pytest.raises(KgsqlError, match="Open it once for writing"),
    ):
        Workbench(connection).status()
    with duckdb.connect(old) as connection:
        assert Workbench(connection).sources_list().height == 4
    assert format_of(old) == FORMAT_VERSION
