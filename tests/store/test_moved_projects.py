import shutil
from pathlib import Path

import pytest

from kgsql import KgsqlError, Workbench

HEADER = "head,relation,tail\n"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def heads(bench):
    return sorted(bench.sql("SELECT head FROM triples")["head"])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("database", ["kg.duckdb", "db/kg.duckdb"])
@pytest.mark.parametrize(
    "source",
    [
        {"sources": "data/f.csv"},
        {"sources": "data/*.csv"},
        {"query": "FROM 'data/f.csv'"},
        {"table": "over_a_file"},
    ],
)
def test_a_copied_project_reads_its_own_files_from_any_folder(monkeypatch, database, source):
    write("old [1]/data/f.csv", HEADER + "a,r,b\n")
    write("elsewhere/data/f.csv", HEADER + "a,r,b\nwrong,r,b\n")
    Path("old [1]/db").mkdir()
    monkeypatch.chdir("old [1]")
    first, options = Workbench(database), dict(source)
    with first.database.write(create=True) as store:
        store.run("CREATE VIEW over_a_file AS FROM 'data/f.csv'")
    first.load(*filter(None, [options.pop("sources", None)]), **options)
    monkeypatch.chdir("../elsewhere")
    shutil.copytree("../old [1]", "../new")
    write("../new/data/f.csv", HEADER + "a,r,b\nnew,r,b\n")

    copy = Workbench(f"../new/{database}")
    copy.reread_sources()
    monkeypatch.chdir("../elsewhere/data")
    copy.reread_sources()
    assert heads(copy) == ["a", "new"]
    assert Path.cwd().name == "data"


def test_blank_nodes_keep_their_names_when_the_project_moves():
    write("old/f.nt", "_:a <urn:r> _:b .\n_:b <urn:r> _:c .\n")
    Workbench("old/kg.duckdb").load("old/f.nt")
    shutil.move("old", "new")
    assert Workbench("new/kg.duckdb").reread_sources().row(0) == ("f.nt", 2, 0, 2, 0, 0)


def test_refresh_refuses_what_load_would_and_its_remedy_works(bench):
    rows = "".join(f"e{n},knows,e{n + 1}\n" for n in range(20))
    write("f.csv", HEADER + rows)
    bench.load("f.csv")
    write("f.csv", "who,does,whom\n" + rows)
    with pytest.raises(KgsqlError, match=r"--replace --name f\.csv"):
        bench.reread_sources()
    columns = {"head_column": "who", "relation_column": "does", "tail_column": "whom"}
    bench.load("f.csv", replace=True, name="f.csv", **columns)
    bench.reread_sources()
    assert len(heads(bench)) == 20


def test_a_database_that_moved_alone_says_where_it_reads(warnings):
    write("old/f.csv", HEADER + "a,r,b\n")
    Workbench("old/kg.duckdb").load("old/f.csv")
    shutil.move("old/kg.duckdb", "kg.duckdb")
    bench = Workbench("kg.duckdb")
    bench.reread_sources()
    assert "has not moved with the database" in warnings()
    write("old/f.csv", HEADER + "a,r,b\nc,r,b\n")
    bench.reread_sources()
    assert heads(bench) == ["a", "c"]
    assert not warnings()


def test_a_file_of_the_same_name_beside_the_database_is_pointed_out(warnings):
    write("old/f.csv", HEADER + "a,r,b\n")
    write("new/f.csv", HEADER + "c,r,b\n")
    bench = Workbench("new/kg.duckdb")
    bench.load("old/f.csv")
    bench.reread_sources()
    assert "load it with --replace --name f.csv" in warnings()
    bench.load("new/f.csv", replace=True, name="f.csv")
    bench.reread_sources()
    assert (heads(bench), warnings()) == (["c"], "")


@pytest.mark.parametrize("rows", ["a,r,x\nb,r,x\nc,r,x\n", "a,r,b,0\nb,r,c,0\nc,r,d,1\n"])
def test_refresh_counts_lost_facts_and_not_rows(bench, rows):
    write("f.csv", "a,r,b\nb,r,c\nc,r,d\n")
    bench.load("f.csv", header=False)
    write("f.csv", rows)
    with pytest.raises(KgsqlError, match="of its 3 facts"):
        bench.reread_sources()
    write("f.csv", "a,r,b,0.9\nb,r,c,0.8\nc,r,d,0.7\n")
    assert bench.reread_sources()["added"].item() == 3


def test_refresh_guards_labels_too(bench):
    write("names.csv", "name,label\na,Ann\nb,Bob\nc,Cy\n")
    bench.load("names.csv", labels=True)
    write("names.csv", "name,label\na,Anna\n")
    with pytest.raises(KgsqlError, match="2 of its 3 labels"):
        bench.reread_sources()
