import polars as pl
import pytest

from kgsql import KgsqlError
from kgsql.sources.postgres import parse_address

PARTS = """
CREATE TABLE "Parts" (id uuid, maker_id numeric, name text);
INSERT INTO "Parts" VALUES
    ('00000000-0000-0000-0000-000000000001', 7, 'Bolt é'),
    ('00000000-0000-0000-0000-000000000002', NULL, 'Nut');
"""
WIDE = {"table": "Parts", "key": "id:part", "columns": ["maker_id"], "label_column": "name"}


@pytest.mark.parametrize(
    ("address", "public"),
    [
        ("postgresql://jo:hunter2@db:5432/shop", "postgresql://jo@db:5432/shop"),
        (
            "postgres://db/shop?password=hunter2&sslmode=require",
            "postgres://db/shop?sslmode=require",
        ),
        ("postgresql://db/shop?sslpassword=hunter2", "postgresql://db/shop"),
    ],
)
def test_an_address_is_shown_without_its_password(address, public):
    server = parse_address(address)
    assert server.public == public
    assert "hunter2" not in repr(server)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://jo:a/hunter2@db/x",
        "postgresql://jo:a@hunter2@db/x",
        "host=db password=hunter2",
    ],
)
def test_an_address_that_does_not_parse_is_not_repeated(address):
    with pytest.raises(KgsqlError) as refusal:
        parse_address(address)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
def test_tables_and_queries_load_with_the_servers_own_spelling_of_keys(graph, postgres):
    postgres.sql(PARTS)
    graph.load(postgres.address_with_password, **WIDE)
    query = "SELECT name AS head, 0.5 AS truth FROM \"Parts\" WHERE name LIKE 'N%';"
    graph.load(postgres.address_with_password, query=query, relation="cheap")
    assert graph.facts("head, tail, truth, head_label") == {
        ("part:00000000-0000-0000-0000-000000000001", "maker:7", 1, "Bolt é"),
        ("Nut", None, 0.5, None),
    }


@pytest.mark.slow
def test_a_query_cannot_write_to_the_server(graph, postgres):
    postgres.sql("CREATE SEQUENCE numbers")
    with pytest.raises(KgsqlError, match="read-only"):
        graph.load(postgres.address_with_password, query="SELECT nextval('numbers')", relation="r")


@pytest.mark.slow
def test_a_second_reading_takes_the_password_from_the_environment(graph, postgres, monkeypatch):
    postgres.sql(PARTS)
    graph.load(postgres.address_with_password, **WIDE)
    postgres.sql('UPDATE "Parts" SET maker_id = 8')
    monkeypatch.delenv("PGPASSWORD", raising=False)
    with pytest.raises(KgsqlError, match="PGPASSWORD"):
        graph.reread_sources()
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    assert graph.reread_sources().select("added", "removed").rows() == [(2, 1)]


@pytest.mark.slow
def test_no_password_is_stored_or_printed(postgres, shell, tmp_path):
    postgres.sql(PARTS)
    done = shell(
        """
        kgsql load "$IN_QUERY" --table Parts --key id:part --column name
        kgsql load "$ADDRESS" --table Parts --key id:part --column maker_id
        kgsql sources list
        kgsql export sources "$ADDRESS" --table copied
        kgsql export sources "$ADDRESS" --table copied || echo refused
        kgsql export sources "$ADDRESS" || echo refused
        kgsql load "$ADDRESS" || echo refused
        kgsql load "$ADDRESS" --table missing || echo refused
        kgsql load "${ADDRESS/@/wrong@}" --table Parts || echo refused
        kgsql sources drop "${ADDRESS}2" || echo refused
        """,
        ADDRESS=postgres.address_with_password,
        IN_QUERY=f"{postgres.address}?password={postgres.encoded_password}",
    )
    assert done.stdout.count("refused") == 6
    assert postgres.address in done.stdout
    assert "Traceback" not in done.stderr
    assert "s3cret" not in done.stdout + done.stderr + str(postgres.sql("TABLE copied"))
    assert not [path for path in tmp_path.iterdir() if b"s3cret" in path.read_bytes()]


@pytest.mark.slow
def test_an_export_replaces_a_table_whole_and_keeps_what_depends_on_it(graph, postgres):
    def export(query, **options):
        return graph.export(query, postgres.address_with_password, table="public.Out", **options)

    graph.load(pl.DataFrame({"head": ["=a", "O'B"], "tail": "é"}), relation="r")
    query = "SELECT head, truth, [{'tail': tail}] AS premises FROM triples"
    assert export(query) == 2
    postgres.sql("""
        CREATE VIEW report AS SELECT head, truth * 2, premises::json #>> '{0,tail}' t FROM "Out";
        CREATE UNIQUE INDEX ON "Out" (head);
    """)
    with pytest.raises(KgsqlError, match="--replace"):
        export(query)
    for failing in (f"{query} UNION ALL {query}", "SELECT 1 AS other_columns"):
        with pytest.raises(KgsqlError, match="Nothing was changed"):
            export(failing, replace=True)
    assert sorted(postgres.sql("TABLE report")) == [("=a", "2", "é"), ("O'B", "2", "é")]
    export(f"{query} WHERE head = '=a'", replace=True)
    assert postgres.sql("TABLE report") == [("=a", "2", "é")]
    assert postgres.sql("SELECT tablename FROM pg_tables WHERE tablename LIKE 'kgsql%'") == []


@pytest.mark.slow
def test_every_public_view_of_the_graph_fits_a_table(graph, postgres, write):
    graph.load(write("a.csv", "a,r,b\na,r,\n"))
    for view in ("triples", "entities", "relations", "sources", "skipped_rows"):
        rows = graph.export(view, postgres.address_with_password, table=view)
        assert postgres.sql(f"SELECT count(*) FROM {view}") == [(str(rows),)]
        assert rows
