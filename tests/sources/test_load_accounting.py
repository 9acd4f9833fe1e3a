import io
import random

import polars as pl
import pytest

from kgsql import KgsqlError
from kgsql.sources.rows import read_triples


def frame(*rows):
    return pl.DataFrame(
        list(rows), ["head", "relation", "tail", "truth"][: len(rows[0])], orient="row"
    )


def contents(graph):
    tables = graph.rows("SELECT schema_name, table_name FROM duckdb_tables()")
    return {name: graph.rows(f"FROM {schema}.{name} ORDER BY ALL") for schema, name in tables}


def test_every_row_is_counted_and_the_skipped_ones_can_be_queried(graph, write):
    graph.load(frame(("a", "r", "b")))
    text = "head,relation,tail\na,r,b\nb,r,c\nb,r,c\n,r,c\nc,r, \nc,r\nhead,relation,tail\n"
    report = graph.load(write("a.csv", text), skip_ragged=True)
    assert report.select("read", "added", "known", "skipped").rows() == [(7, 1, 2, 4)]
    assert graph.rows("SELECT line, reason, head, text FROM kgsql.skipped_rows") == [
        (5, "empty head", None, None),
        (6, "empty tail", "c", None),
        (7, "ragged row", None, "c,r"),
        (8, "repeated header", None, "head,relation,tail"),
    ]


def test_facts_in_both_train_and_a_held_out_split_are_reported(graph, warnings):
    graph.load(frame(("a", "r", "b"), ("b", "r", "c")))
    graph.load(frame(("b", "r", "c"), ("c", "r", "d")), split="test")
    assert "1 of the test facts is also in train, such as b r c" in warnings()


def test_a_failed_load_changes_nothing(graph, write):
    graph.load(write("first.tsv", "a\tr\tb\n"))
    before = contents(graph)
    with pytest.raises(KgsqlError, match=r"bad\.tsv:2"):
        graph.load(write("good.tsv", "x\ts\ty\n"), write("bad.tsv", "c\tr\td\nd\tr\n"))
    assert contents(graph) == before


def test_a_failed_first_load_leaves_no_file(bench, write, tmp_path):
    with pytest.raises(KgsqlError):
        bench.load(write("bad.tsv", "c\tr\td\nd\tr\n"))
    assert [path.name for path in tmp_path.iterdir()] == ["bad.tsv"]


def test_a_repeated_load_adds_nothing(graph, write, monkeypatch):
    write("a.csv", "a,r,b\nb,r,\n")
    for added in (1, 0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"c\tr\td\n")))
        assert graph.load("a.csv", frame(("b", "r", "c")), "-")["added"].to_list() == [added] * 3
    assert graph.sources_list().select("name", "facts", "rows_skipped").rows() == [
        ("a.csv", 1, 1),
        ("frame", 1, 0),
        ("stdin", 1, 0),
    ]
    assert len(graph.rows("FROM kgsql.skipped_rows")) == 1


def test_snapshots_under_one_name_add_up_even_when_one_is_repeated(graph):
    for row in (("a", "r", "b"), ("b", "r", "c"), ("b", "r", "c")):
        graph.load(frame(row), name="decisions")
    graph.load(frame(("b", "r", "c")))
    assert graph.facts("head, source") == {("a", "decisions"), ("b", "decisions")}


def test_a_load_only_adds_and_replace_replaces_one_source(graph, write, warnings):
    graph.load(write("a.tsv", "a\tr\tb\nb\tr\tc\n"), write("b.tsv", "x\tr\ty\n"))
    graph.load(write("a.tsv", "a\tr\tb\nc\tr\td\n"))
    assert "no longer holds 1" in warnings()
    assert graph.facts("head") == {("a",), ("b",), ("c",), ("x",)}
    assert graph.load("a.tsv", replace=True)["removed"].item() == 1
    assert graph.facts("head") == {("a",), ("c",), ("x",)}


def test_a_namesake_from_another_folder_replaces_nothing_unless_named(graph, write, warnings):
    graph.load(write("old/a.tsv", "a\tr\tb\n"))
    graph.load(write("new/a.tsv", "b\tr\tc\n"), replace=True)
    assert "Nothing was replaced" in warnings()
    with pytest.raises(KgsqlError, match="two sources one name"):
        graph.load("old/a.tsv", "new/a.tsv", name="both", replace=True)
    with pytest.raises(KgsqlError, match="--replace"):
        graph.load("new/a.tsv", name="a.tsv")
    graph.load("new/a.tsv", name="a.tsv", replace=True)
    assert graph.facts() == {("b", "r", "c")}


def test_false_overrides_true_and_the_user_is_told(graph, warnings):
    graph.load(frame(("a", "r", "b")), false=True, name="rejected")
    graph.load(frame(("a", "r", "b")), name="accepted")
    assert "rejected gives 1 of these facts as false" in warnings()
    assert graph.facts("truth, source") == {(0, "rejected")}


def test_drop_takes_names_and_folders_and_suggests_a_spelling(graph, write):
    write("data/kg/test.tsv", "a\tr\tc\n")
    write("data/kg/train.tsv", "a\tr\tb\n")
    graph.load("data/kg", write("more.tsv", "a\tr\tb\n"))
    with pytest.raises(KgsqlError, match=r"Did you mean more\.tsv"):
        graph.sources_drop("mor.tsv")
    assert graph.sources_drop("data/kg")["name"].to_list() == ["kg/train.tsv", "kg/test.tsv"]
    assert graph.facts("tail, source") == {("b", "more.tsv")}


def test_a_relation_has_one_arity_until_its_source_is_dropped(graph, write):
    graph.load(write("pairs.tsv", "a\tb\n"), relation="male")
    with pytest.raises(KgsqlError, match="one argument and with two"):
        graph.load(write("names.tsv", "a\nc\n"), relation="male")
    graph.sources_drop("pairs.tsv")
    with pytest.raises(KgsqlError, match="one argument and with two"):
        graph.load("*.tsv", relation="male")
    graph.load("names.tsv", relation="male")
    assert graph.rows("SELECT name, arity, facts FROM kgsql.relations") == [("male", 1, 2)]


@pytest.mark.parametrize("seed", range(2))
def test_random_loads_and_drops_resolve_as_a_plain_model_does(graph, seed):
    rng, sources = random.Random(seed), {}
    for _ in range(10):
        name = rng.choice("wxyz")
        if name in sources and rng.random() < 0.4:
            graph.sources_drop(name)
            del sources[name]
        else:
            rows = [
                (rng.choice("abc"), "r", rng.choice("abcd"), rng.choice([0.0, 0.25, 0.5, 1.0]))
                for _ in range(5)
            ]
            split = rng.choice(["train", "train", "valid"])
            graph.load(frame(*rows), name=name, replace=True, split=split)
            sources[name] = [((h, t, split), truth) for h, _, t, truth in rows]
        stated = {}
        for source, rows in sources.items():
            for fact, truth in rows:
                stated.setdefault(fact, []).append((truth, source))
        assert sorted(graph.rows("SELECT head, tail, split, truth, source FROM kgsql.triples")) == [
            (*fact, *max(claims, key=lambda claim: claim[0] or 2))
            for fact, claims in sorted(stated.items())
        ]


def test_labels_name_entities_and_relations_and_the_latest_source_wins(graph, write, warnings):
    graph.load(frame(("Q1", "P1", "Q2")))
    report = graph.load(write("a.tsv", "Q1\tGandhi\nP1\tborn in\nQ2\t\n"), labels=True)
    assert report.select("read", "added", "skipped").rows() == [(3, 2, 1)]
    graph.load(write("b.csv", "Label,ID\nMahatma Gandhi,Q1\n"), labels=True)
    labels = "head_label, relation_label, tail_label"
    assert graph.facts(labels) == {("Mahatma Gandhi", "born in", None)}
    graph.sources_drop("b.csv")
    assert graph.facts(labels) == {("Gandhi", "born in", None)}
    assert "none of the labels" not in warnings()
    with pytest.raises(KgsqlError, match="--head-column 2"):
        graph.load(write("swapped.tsv", "Porbandar\tQ2\n"), labels=True)
    graph.load("swapped.tsv", labels=True, head_column=2)
    assert graph.facts("tail_label") == {("Porbandar",)}
    graph.load(write("other.tsv", "Q9\tDelhi\n"), labels=True)
    assert "none of the labels" in warnings()


def test_read_triples_gives_one_row_for_each_row_in_order_and_stores_nothing(bench, write):
    bench.load(frame(("a", "r", "b")))
    write("asked.csv", "z,r,?\nz,r,?\n,r,b\nragged\na,new,b\n")
    with bench.database.read() as store:
        assert read_triples(store, "asked.csv", skip_ragged=True).rows() == [
            ("z", "r", "?"),
            ("z", "r", "?"),
            (None, "r", "b"),
            (None, None, None),
            ("a", "new", "b"),
        ]
        names = pl.DataFrame({"who": ["b", "a"]})
        assert read_triples(store, names, relation="m").rows() == [
            ("b", "m", None),
            ("a", "m", None),
        ]
