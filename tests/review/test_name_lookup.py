import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import KgsqlError, Workbench
from kgsql.store.names import resolve_entity, resolve_relation


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    (folder / "facts.tsv").write_text("Q1\tP27\tQ2\nQ3\tP27\tQ4\nO'Brien\tP27\tQ2\n")
    (folder / "labels.tsv").write_text(
        "Q1\tMahatma Gandhi\nQ2\tGeorgia\nQ4\tGeorgia\nQ3\tQ1\nP27\tcitizen of\nQ9\tUnused\n"
    )
    bench = Workbench(":memory:")
    bench.load(folder / "facts.tsv")
    bench.load(folder / "labels.tsv", labels=True)
    with bench.database.read() as store:
        yield store


def test_a_name_comes_before_a_label(store):
    assert [resolve_entity(store, text) for text in ("Q1", "Mahatma Gandhi", "O'Brien")] == [
        "Q1",
        "Q1",
        "O'Brien",
    ]
    assert resolve_relation(store, "citizen of") == "P27"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Georgia", "label of 2 names: Q2, Q4"),
        ("Mahatma Ghandi", r"Did you mean 'Q1' \(Mahatma Gandhi\)"),
        ("gandhi", "Did you mean 'Q1'"),
        ("Ghandi", "Did you mean 'Q1'"),
        ("obrien", "Did you mean 'O'Brien'"),
        ("Unused", "kgsql.entities lists them"),
        ("'; --\0\udcff", "has no entity"),
    ],
)
def test_any_other_text_is_refused_with_help(store, text, message):
    with pytest.raises(KgsqlError, match=message):
        resolve_entity(store, text)


def test_a_file_of_queries_takes_the_options_that_its_errors_name(finished, tmp_path):
    (tmp_path / "asked.csv").write_text("Questions;;\n?;livesIn;Lima\n", "utf-16")
    command = ["predict", "--db", str(finished.database.path), "--format", "csv"]
    command += ["--queries", str(tmp_path / "asked.csv")]
    assert "--encoding" in CliRunner().invoke(main, command).stderr
    command += ["--encoding", "utf-16"]
    assert "    Questions" in CliRunner().invoke(main, command).stderr
    answers = CliRunner().invoke(main, [*command, "--skip-lines", "1"]).stdout
    assert answers == finished.predict("?", "livesIn", "Lima").write_csv()


def test_score_reads_a_query_of_the_database_itself(finished):
    command = ["score", "--db", str(finished.database.path), "--format", "csv"]
    scored = CliRunner().invoke(main, [*command, "--query", "FROM triples LIMIT 2"]).stdout
    assert scored.count(",known") == 2
    assert "Nothing to read" in CliRunner().invoke(main, command).stderr
