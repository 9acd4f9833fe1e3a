import shutil

import pytest

from kgsql import KgsqlError

GUESSES = "SELECT head, relation, tail FROM inferred_facts"


def known(bench):
    return bench.sql("SELECT count(*) FROM triples").item()


@pytest.fixture
def folder(project, monkeypatch):
    monkeypatch.chdir(project.database.path.parent)
    assert project.sql(GUESSES).height > 0
    return project.database.path.parent


def test_a_glob_leaves_out_an_export_even_when_edited_or_renamed(project, folder):
    project.export(GUESSES, "guesses.csv")
    shutil.copy("guesses.csv", "yesterday.csv")
    with open("guesses.csv", "a") as file:
        file.write("x,spouse,y\n")
    (folder / "part2.csv").write_text("head,relation,tail\nc,spouse,d\n")
    project.reread_sources()
    assert known(project) == 71


def test_a_later_glob_and_the_shells_list_leave_it_out_but_its_name_loads_it(project, folder):
    project.sources_drop(*project.sources_list()["name"])
    project.load("part1.csv")
    guesses = project.export(GUESSES, "guesses.csv")
    project.load("*")
    project.load("guesses.csv", "part1.csv")
    assert known(project) == 70
    project.load("guesses.csv")
    assert known(project) == 70 + guesses


def test_a_glob_of_reviews_reads_the_exports_that_were_checked(project, folder):
    guesses = project.export(GUESSES, "checked.tsv")
    project.load("check*.tsv", reviewed=True)
    assert known(project) == 70 + guesses


def test_an_export_never_takes_the_place_of_what_a_source_reads(project, folder):
    (folder / "in").mkdir()
    for name in ("extra.tsv", "in/1.tsv"):
        (folder / name).write_text("head\trelation\ttail\nc\tspouse\td\n")
    project.load("extra.tsv")
    project.load(query="FROM 'in/*.tsv'")
    for target in ("extra.tsv", "in/2.tsv"):
        with pytest.raises(KgsqlError, match="would take the export for known facts"):
            project.export(GUESSES, target, replace=True)
    assert project.export(GUESSES, "other.tsv") > 0


def test_an_export_works_beside_a_reader(project, folder, another_reader):
    with another_reader(project.database.path):
        assert project.export(GUESSES, "guesses.parquet") > 0
