import datetime
import sqlite3

import duckdb
import polars as pl
import pytest

from kgsql import KgsqlError, Workbench

PETS = """id,name,species,legs,weight,born,zip,owner_id
1,Rex,dog,4,30.5,2020-01-02,01234,7
2,Tom,cat,4,4.25,2021-03-04,01235,7
3,Kit,cat,4,,2019-05-06,01236,8
4,Bo,,4,12,,01237,8
5,Max,dog,4,20,2018-07-08,01238,
"""
SHOP = """
CREATE TABLE maker (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE item (code TEXT PRIMARY KEY, made_by INTEGER REFERENCES maker (id), stock INTEGER);
CREATE TABLE tag (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE tagged (item TEXT REFERENCES item (code), tag_id INTEGER, PRIMARY KEY (item, tag_id));
CREATE TABLE batch (item TEXT, lot INTEGER, size REAL, PRIMARY KEY (item, lot));
CREATE TABLE recall (
    id INTEGER PRIMARY KEY, a TEXT, b INTEGER, FOREIGN KEY (a, b) REFERENCES batch (item, lot)
);
INSERT INTO maker VALUES (1, 'Acme'), (2, 'Bolt');
INSERT INTO item VALUES ('x', 1, 1), ('y', 2, 2), ('z,z', NULL, 1);
INSERT INTO tag VALUES (1, 'new'), (2, 'old');
INSERT INTO tagged VALUES ('x', 1), ('x', 2);
INSERT INTO batch VALUES ('x', 1, 0.5), ('z,z', 1, 2.0);
INSERT INTO recall VALUES (1, 'z,z', 1);
"""
SHOP_FACTS = {
    ("item:x", "item.made_by", "maker:1"),
    ("item:y", "item.made_by", "maker:2"),
    ("item:x", "tagged", "tag:1"),
    ("item:x", "tagged", "tag:2"),
    ("batch:x,1", "batch.item", "item:x"),
    ('batch:"z,z",1', "batch.item", "item:z,z"),
    ("recall:1", "recall.a,b", 'batch:"z,z",1'),
}


@pytest.fixture
def bench():
    return Workbench(":memory:")


def saved(folder, text, name="pets.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def facts(bench):
    return set(bench.sql("SELECT head, relation, tail FROM triples").rows())


def kinds(bench):
    return dict(bench.sql('SELECT "column", kind FROM columns').rows())


def values(bench, attribute, what):
    query = f"SELECT {what} FROM attributes WHERE attribute = '{attribute}' ORDER BY entity"
    return bench.sql(query).to_series().to_list()


def test_a_key_alone_reads_every_column_and_an_empty_cell_is_no_skipped_row(bench, tmp_path):
    report = bench.load(saved(tmp_path, PETS), key="id")
    assert report.select("read", "added", "skipped").row(0) == (31, 31, 0)
    assert kinds(bench) == {
        **{"id": "key", "name": "text", "species": "category", "legs": "category"},
        **{"weight": "number", "born": "date", "zip": "text", "owner_id": "link"},
    }
    assert {("pets:1", "species", "species:dog"), ("pets:3", "owner_id", "owner:8")} < facts(bench)
    assert values(bench, "weight", "number") == [30.5, 4.25, 12, 20]
    assert values(bench, "legs", "number") == [4] * 5
    assert values(bench, "born", "date")[0] == datetime.datetime(2020, 1, 2)
    assert set(bench.sql("SELECT type FROM entities")["type"]) == {
        "pets",
        "species",
        "legs",
        "owner",
    }


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2,25", "1.000,5"], [1.5, 2.25, 1000.5]),
        (["1,500", "$2", "1,000.5"], [1500, 2, 1000.5]),
        (["1 500", "2,5", "3"], [1500, 2.5, 3]),
        (["NA", "2.5", "5%"], [2.5, 5]),
    ],
)
def test_numbers_are_read_as_people_write_them(bench, tmp_path, cells, numbers):
    rows = "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))
    bench.load(saved(tmp_path, f"id;size\n{rows}"), key="id")
    assert values(bench, "size", "number") == numbers


def test_a_decimal_comma_in_one_column_settles_the_points_in_another(bench, tmp_path):
    bench.load(saved(tmp_path, "id;a;b\n1;1.500;2,5\n2;7;3,25\n"), key="id")
    assert values(bench, "a", "number") == [1500, 7]


def test_a_date_that_could_be_two_is_not_guessed(bench, tmp_path):
    bench.load(saved(tmp_path, "id,a,b\n1,1/2/2020,1/2/2020\n2,3/4/2020,13/4/2020\n"), key="id")
    assert kinds(bench) == {"id": "key", "a": "text", "b": "date"}
    assert values(bench, "b", "date")[0] == datetime.datetime(2020, 2, 1)


def test_na_is_empty_only_in_a_file_that_writes_it_among_numbers(bench, tmp_path):
    rows = "id,land,size\n1,NA,{}\n2,NA,2.5\n3,NA,3.5\n"
    bench.load(saved(tmp_path, rows.format("")), key="id")
    assert len(facts(bench)) == 3
    bench.load(saved(tmp_path, rows.format("NA")), key="id")
    assert facts(bench) == set()


def test_options_change_the_choice_and_loading_again_replaces_the_table(bench, tmp_path):
    path = saved(tmp_path, PETS)
    bench.load(path, key="id")
    bench.load(path, key="id:pet", kinds=["species=text"], ignore_columns=["zip"])
    assert bench.sources_list().height == 1
    assert (kinds(bench)["species"], kinds(bench)["zip"]) == ("text", "ignore")
    assert {head.split(":")[0] for head, _, _ in facts(bench)} == {"pet"}


def test_a_repeated_key_is_refused_and_the_remedy_works(bench, tmp_path):
    path = saved(tmp_path, "order,line,what\n1,1,a\n1,2,a\n2,1,a\n", "sales.csv")
    with pytest.raises(KgsqlError, match=r"sales.csv:3: the key 1 .*\n.*--key order,OTHER"):
        bench.load(path, key="order")
    bench.load(path, key="order,line")
    assert ("sales:1,2", "what", "what:a") in facts(bench)


def test_rereading_follows_values_and_guards_against_their_loss(bench, tmp_path):
    bench.load(saved(tmp_path, "id,size\n1,1.5\n2,2.5\n3,3.5\n"), key="id")
    saved(tmp_path, "id,size\n1,1.5\n2,9.5\n3,3.5\n4,\n")
    assert bench.reread_sources().select("added", "removed").row(0) == (1, 1)
    assert values(bench, "size", "number") == [1.5, 9.5, 3.5]
    assert bench.sql("FROM entities").height == 4
    saved(tmp_path, "id,size\n1,1.5\n2,\n3,\n4,\n")
    with pytest.raises(KgsqlError, match="2 of its 3 values"):
        bench.reread_sources()
    bench.sources_drop("pets.csv")
    assert bench.sql("FROM attributes").height == bench.sql("FROM entities").height == 0


@pytest.mark.parametrize("engine", [sqlite3, duckdb])
def test_a_database_gives_its_declared_and_undeclared_links(bench, tmp_path, engine):
    connection = engine.connect(tmp_path / "shop.db")
    (connection.executescript if engine is sqlite3 else connection.execute)(SHOP)
    connection.close()
    bench.load(tmp_path / "shop.db", all_tables=True)
    assert facts(bench) == SHOP_FACTS
    connection = engine.connect(tmp_path / "shop.db")
    connection.execute("INSERT INTO item VALUES ('w', 2, 5)")
    connection.commit()
    connection.close()
    bench.reread_sources()
    assert facts(bench) - SHOP_FACTS == {("item:w", "item.made_by", "maker:2")}


@pytest.mark.slow
def test_postgres_gives_the_same_links(bench, postgres):
    postgres.sql(SHOP)
    bench.load(postgres.address_with_password, all_tables=True)
    assert facts(bench) == SHOP_FACTS


def test_a_sqlite_file_alone_is_refused_and_the_remedy_works(bench, tmp_path):
    sqlite3.connect(tmp_path / "shop.db").executescript(SHOP).connection.close()
    with pytest.raises(KgsqlError, match=r"is a SQLite database.*--table"):
        bench.load(tmp_path / "shop.db", key="id")
    assert bench.load(tmp_path / "shop.db", table="maker", key="id")["added"].item() == 2


def test_all_tables_reads_the_database_itself_but_not_the_store():
    connection = duckdb.connect()
    connection.execute(SHOP)
    bench = Workbench(connection)
    for _ in range(2):
        bench.load(all_tables=True, kinds=["item.stock=ignore"])
    assert (facts(bench), bench.sources_list().height) == (SHOP_FACTS, 6)


def test_a_folder_is_linked_by_names_and_by_containment(bench, tmp_path):
    saved(tmp_path, "code,name\nDE,Germany\nFR,France\nIT,Italy\n", "lands.csv")
    saved(tmp_path, "id,home,boss,rank\n1,DE,,1\n2,FR,1,2\n3,IT,1,3\n", "people.csv")
    pl.DataFrame({"id": [5], "peopleId": [2]}).write_parquet(tmp_path / "cars.parquet")
    bench.load(tmp_path, all_tables=True)
    links = bench.sql("SELECT relation, type FROM columns WHERE kind = 'link' ORDER BY 1").rows()
    assert links == [
        ("cars.peopleId", "people"),
        ("people.boss", "people"),
        ("people.home", "lands"),
    ]


@pytest.mark.parametrize("header", ["", "entity\tattribute\tvalue\n"])
def test_attributes_are_typed_values_and_make_no_entities(bench, tmp_path, header):
    rows = "Ann\tborn\t1990-05-01\nAnn\theight\t1.7\nBo\tmotto\tCarpe diem\nBo\theight\t\n"
    report = bench.load(saved(tmp_path, header + rows, "values.tsv"), attributes=True)
    assert report.select("read", "added", "skipped").row(0) == (4, 3, 1)
    assert bench.sql("FROM attributes ORDER BY ALL").rows() == [
        ("Ann", "born", "1990-05-01", None, datetime.datetime(1990, 5, 1)),
        ("Ann", "height", "1.7", 1.7, None),
        ("Bo", "motto", "Carpe diem", None, None),
    ]
    assert sorted(bench.sql("FROM entities")["name"]) == ["Ann", "Bo"]


def test_rdf_literals_are_values(bench, tmp_path):
    turtle = '<a:a> <a:p> 3.5, "x\\"y"@en, "2001-02-03T10:00:00+02:00", <a:b> .'
    bench.load(saved(tmp_path, turtle, "a.ttl"))
    assert bench.sql("SELECT value, number, date FROM attributes ORDER BY 1").rows() == [
        ("2001-02-03T10:00:00+02:00", None, datetime.datetime(2001, 2, 3, 8)),
        ("3.5", 3.5, None),
        ('x"y', None, None),
    ]
