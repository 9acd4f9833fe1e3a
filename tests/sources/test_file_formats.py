import bz2
import csv
import functools
import gzip
import io
import json
import logging
import random
import re

import polars as pl
import pytest

from kgsql import KgsqlError
from kgsql.sources import records

# Without a time in the header, every worker collects the same test ids.
gzipped = functools.partial(gzip.compress, mtime=0)

ROWS = [("Ann Lee", "knows", "José", 0.5), ("José", "code", "007", 1), ("nan", "knows", "NULL", 0)]
CLEAN = "head,relation,tail,truth\nAnn Lee,knows,José,0.5\nJosé,code,007,1\nnan,knows,NULL,0\n"
BODY = CLEAN.partition("\n")[2]
WITH_TRUTH = "head, relation, tail, truth"
JSON_LINES = "".join(
    json.dumps({"Subject": f" {h} ", "predicate": r, "object": t, "confidence": truth}) + "\r\n"
    for h, r, t, truth in ROWS
)

SAVED_AS = {
    "clean.csv": CLEAN,
    "headerless.csv": BODY,
    "tabs.tsv": BODY.replace(",", "\t"),
    "tabs.csv": CLEAN.replace(",", "\t"),
    "tabs.txt": BODY.replace(",", "\t"),
    "decimal commas.csv": CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "headerless decimal commas.csv": BODY.replace(",", ";").replace("0.5", "0,5"),
    "quoted decimal comma.csv": CLEAN.replace("0.5", '"0,5"'),
    "percent.csv": CLEAN.replace("0.5", "50%").replace(",1\n", ",TRUE\n"),
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac.csv": CLEAN.replace("\n", "\r").rstrip(),
    "empty rows.csv": "\n" + CLEAN.replace("\n", "\n,,,\n  \n"),
    "title.csv": "People we know,,,\nExported in March\n\n" + CLEAN,
    "sep line.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces.csv": CLEAN.replace(",", " , ").replace("Ann Lee", ' "Ann Lee"'),
    "trailing delimiters.csv": CLEAN.replace("\n", ",,\n"),
    "all quoted.tsv": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", "\t"),
    "reordered.csv": "Confidence,TARGET,note,Source,Predicate\n"
    + "".join(f"{truth},{t},x,{h},{r}\n" for h, r, t, truth in ROWS),
    "two names for a role.csv": "source,confidence,head,relation,tail,truth\n"
    + "".join(f"wiki,0.3,{line}\n" for line in BODY.splitlines()),
    "odd [1]*.csv": CLEAN,
    "packed.csv.gz": gzipped(CLEAN.encode()),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "lines.jsonl": JSON_LINES,
    "lines.ndjson.gz": gzipped(JSON_LINES.encode()),
    "lines without a suffix": JSON_LINES,
    "array.json": json.dumps([json.loads(line) for line in JSON_LINES.splitlines()], indent=1),
    "objects.json": "".join(json.dumps(json.loads(x), indent=1) for x in JSON_LINES.splitlines()),
    "lists.json": "\ufeff" + json.dumps(ROWS),
    "lists.jsonl": "\n".join(map(json.dumps, [WITH_TRUTH.split(", "), *ROWS])),
    "decomposed accents.csv": CLEAN.replace("é", "e\u0301", 1),
    "decomposed accents.jsonl": JSON_LINES.replace("\\u00e9", "e\\u0301", 1),
    "opening comments.tsv": "# Exported today\n#\n" + BODY.replace(",", "\t"),
    "header as a comment.csv": "#version 2\n#" + CLEAN,
    "kept zeros.csv": CLEAN.replace("007", '="007"'),
    "margin.csv": "".join(f",{line}\n" for line in BODY.splitlines()),
    "single quotes.csv": re.sub(r"[^,\n]+", r"'\g<0>'", CLEAN),
    "table.md": re.sub(
        r"(?m)^(?=.)|(?<=.)$|,", "|", CLEAN.replace("\n", "\n---,:---,---,---\n", 1)
    ),
    "problog.pl": "%\n0.5::knows('Ann Lee', 'José').\ncode(José, 007). % ok\n!knows(nan,NULL)",
    "yes and no.csv": CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",-1\n"),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_loads_as_the_clean_one(graph, write, name):
    report = graph.load(write(name, SAVED_AS[name]))
    assert graph.facts(WITH_TRUTH) == set(ROWS)
    assert report.rows() == [(name, 3, 3, 0, 0, 0)]


def test_parquet_names_of_any_type_become_text(graph, tmp_path):
    rows = {"tail": [7.0, None, 2.5], "relation": ["r"] * 3, "head": [1, 2, 3]}
    pl.DataFrame(rows).write_parquet(tmp_path / "a[1].parquet")
    graph.load(tmp_path / "a[1].parquet")
    assert graph.facts() == {("1", "r", "7"), ("3", "r", "2.5")}
    assert graph.rows("SELECT line, reason FROM kgsql.skipped_rows") == [(2, "empty tail")]


def test_a_glob_is_one_source_of_several_formats(graph, write):
    write("parts/1.csv", "head,relation,tail\na,r,b\nb,r,\n")
    write("parts/deep/2.tsv", "b\tr\tc\na\tr\tb\n")
    assert graph.load("parts/**/*.?sv").rows() == [("parts/**/*.?sv", 4, 2, 1, 1, 0)]
    assert graph.rows("SELECT file, line FROM kgsql.skipped_rows") == [("parts/1.csv", 3)]


@pytest.mark.parametrize("content", [CLEAN.encode(), gzipped(JSON_LINES.encode())])
def test_standard_input_is_recognised_by_its_content(graph, monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    graph.load("-")
    assert graph.facts(WITH_TRUTH) == set(ROWS)
    assert graph.rows("SELECT name, snapshot FROM kgsql.sources") == [("stdin", True)]


def test_a_folder_loads_as_its_splits(graph, write, warnings):
    for name in ("train.txt", "dev.tsv", "test.tsv", "test_negatives.tsv", "notes.tsv"):
        write(f"kg/{name}", f"a\tr\t{name}\n")
    graph.load("kg")
    assert graph.facts("tail, split, truth") == {
        ("train.txt", "train", 1),
        ("dev.tsv", "valid", 1),
        ("test.tsv", "test", 1),
        ("test_negatives.tsv", "test", 0),
    }
    assert "being no split: notes.tsv" in warnings(logging.INFO)


def test_quotes_in_tsv_are_part_of_the_name(graph, write):
    graph.load(write("a.tsv", '"Weird Al"\tsang\t12" single\n"a\tr\tb"\n'))
    assert graph.facts() == {('"Weird Al"', "sang", '12" single'), ('"a', "r", 'b"')}


def columns(head, relation, tail):
    return {"head_column": head, "relation_column": relation, "tail_column": tail}


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x,Who,y,how\n1,a,b,r\n", columns("who", "how", "3"), {("a", "r", "b")}),
        ("b,r,a,note\n", columns("3", "2", "1"), {("a", "r", "b")}),
        ("é,r,b\n".encode("cp1252"), {"encoding": "cp1252"}, {("é", "r", "b")}),
        ("é\tr\tb\n".encode("utf-16"), {"encoding": "utf-16"}, {("é", "r", "b")}),
        ("a r b\n", {"delimiter": " "}, {("a", "r", "b")}),
        ("Title\na,r,b\n", {"skip_lines": 1}, {("a", "r", "b")}),
        ("head,relation,tail\n", {"header": False}, {("head", "relation", "tail")}),
        ("a,r,b\nb,r,NA\n", {"null": "NA"}, {("a", "r", "b")}),
        ("a\tb\nb\tc\n", {"relation": "r"}, {("a", "r", "b"), ("b", "r", "c")}),
        ("a;b\nb;c\n", {"relation": "r"}, {("a", "r", "b"), ("b", "r", "c")}),
        ("a,b\nb,c\n", {"relation": "r"}, {("a", "r", "b"), ("b", "r", "c")}),
        ("a\nLee, Ann\n", {"relation": "r"}, {("a", "r", None), ("Lee, Ann", "r", None)}),
    ],
)
def test_options_say_how_to_read_a_file(graph, write, content, options, expected):
    graph.load(write("a.tsv", content), **options)
    assert graph.facts() == expected


def test_a_first_row_that_cannot_be_told_from_a_header_is_a_fact(graph, write, warnings):
    graph.load(write("a.csv", "he,she\nAl,Bo\nCy,Di\n"), relation="r")
    assert re.search("a.csv:1 was read as data.*--header", warnings())
    graph.load("a.csv", relation="r", header=True)
    assert graph.facts() == {("Al", "r", "Bo"), ("Cy", "r", "Di")}


def test_a_first_row_whose_names_recur_is_not_doubted(graph, write, warnings):
    graph.load(write("a.csv", "a,r,b\nc,r,d\n"))
    assert not warnings()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'a,r,b\n\n"b\nb",r,c\nc,r\nd,r,e\n', r"a.csv:5: a ragged row: it has 2 cells"),
        ("a.csv", "head,relation,tail\nLee, Ann,r,b\n", r"(?s)a.csv:2: .*double quotes"),
        ("a.csv", 'a,r,b\nb,r,"c\nc,r,d\n', r"a.csv:2: a cell starts with a quote"),
        ("a.tsv", 'a\tr\tb\nb\tr\t"c\td"\nc\tr\td\n', r"(?s)a.tsv:2: .*--quotes"),
        ("a.tsv", "Title\n\na\tr\tb\nb\tr\tc\n", r"(?s)a.tsv:1: .*--skip-lines 2"),
        ("a.csv", "a,r,b\nhead,relation,tail\n", r"a.csv:2: this line looks like a header"),
        ("a.csv", "a,r,b,1\nb,r,c,1.5\n", r"a.csv:2: the truth is not a number from 0 to 1"),
        ("a.csv", "a,r,b,1\nb,r,c,NaN\n", r"(?s)a.csv:2: the truth.*--null"),
        ("a.csv", "head,relation,tail,split\na,r,b,later\n", r"a.csv:2: the split is not"),
        ("a.csv", "h,r,t\na,r,b\nt,r,h\nb,r,a\n", r"a.csv:1: this line could be a header"),
        ("a.csv", "src,rel,dst\na,r,b\ndst,rel,src\n", r"a.csv:3: a second header"),
        ("a.sql", "INSERT INTO t VALUES ('a','r','b');", r"a bracket opens in the first cell"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\n", r"git lfs pull"),
        ("a.csv", gzipped(CLEAN.encode()), r"End its name in .gz"),
        ("a.json", "{}", r"cannot find the head"),
        ("a.csv", "a,b\n", r"--relation NAME"),
        ("a.csv", "é,r,b\n".encode("cp1252"), r"not utf-8 text.*--encoding"),
        ("a.csv", "a,r,b\n".encode("utf-16-le"), r"NUL bytes.*--encoding utf-16"),
        ("a.csv.gz", gzipped(CLEAN.encode())[:-12], r"Cannot read a.csv.gz"),
        ("a.parquet", b"PAR1 cut short", r"Cannot read a.parquet"),
        ("a.xlsx", b"PK", r"save the sheet as CSV"),
        ("a.jsonl", '{"head": "a"}\n{"head"\n', r"a.jsonl:2: this line is not a JSON object"),
        ("a.json", '[{"head": "a"}, {"head"', r"Cannot read a.json: .*a.json"),
        ("a.csv", 'a,r,"Al" Lee\nb,r,c\n', r"a.csv:1: a cell starts with a quote"),
        ("a.pl", "r(a, b).\nborn(a, b, 1990).\n", r"a.pl:2: a relation takes one or two"),
        ("a.jsonl", '{"head": "a", "relation": "r", "tail": ["b"]}', r"tail holds lists"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(graph, write, name, content, message):
    with pytest.raises(KgsqlError, match=message):
        graph.load(write(name, content))


@pytest.mark.parametrize("seed", range(4))
def test_what_pythons_csv_module_writes_is_read_back_across_blocks(graph, write, monkeypatch, seed):
    monkeypatch.setattr(records, "LONGEST_LINE", 1500)
    rng = random.Random(seed)

    def name():
        return "x" + "".join(rng.choices('ab,;"\n\t é😀\\', k=rng.randrange(6))) + "x"

    rows = [(name(), name(), name()) for _ in range(200)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=",;"[seed % 2], quoting=seed // 2)
    writer.writerows([("head", "relation", "tail"), *rows])
    last_line = text.getvalue().count("\n") + 1
    writer.writerow(("a", "r", ""))
    graph.load(write("a.csv", text.getvalue()))
    assert graph.facts() == set(rows)
    assert graph.rows("SELECT line FROM kgsql.skipped_rows") == [(last_line,)]


def test_known_names_may_be_entities_and_a_lost_column_is_refused(graph, write):
    graph.load(write("b.csv", "head,oppositeOf,tail\n"))
    assert graph.facts() == {("head", "oppositeOf", "tail")}
    with pytest.raises(KgsqlError, match="cannot find the head"):
        graph.load(write("c.csv", "relation,tail,truth\nr,b,1\n"))


@pytest.mark.parametrize("twin", ["Zo\xeb\xa0Ng", "zo\xeb ng.", "\uff3ao\xeb Ng"])
def test_names_that_only_look_alike_stay_apart_with_a_warning(graph, write, warnings, twin):
    graph.load(write("a.tsv", f"{twin}\tr\tK\xf6ln\n"), header=False)
    assert not warnings()
    graph.load(write("b.tsv", "Zo\xeb Ng\tr\tK\xf6ln\n"))
    assert f"{twin!a} and 'Zo\\xeb Ng' look the same" in warnings()
    assert len(graph.facts()) == 2
    graph.load(write("a.tsv", "Zo\xeb Ng\tr\tBonn\n"), replace=True)
    assert not warnings()
