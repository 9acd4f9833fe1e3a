import csv
import re

import polars as pl
import pytest

from kgsql import KgsqlError, Workbench

TRIPLE = ["head", "relation", "tail"]
BEST = "FROM inferred_facts ORDER BY probability DESC, head, relation, tail LIMIT 30"
FRAGILE = ["00260881", "1-2", "SEPT2", "true", "1E5", "-5", "'71", "=1+1", "'=x", "{=1}", "Müller"]


def decided(bench):
    rows = bench.sql("FROM decisions")
    return dict(zip(rows.select(TRIPLE).rows(), rows["decision"], strict=True))


def saved_by_a_spreadsheet(path, decisions):
    """Reversed, with semicolons and a column of notes, and with numbers and dates rewritten."""

    def rewritten(cell):
        if re.fullmatch(r"-?\d+(\.\d+)?(E\d+)?", cell):
            return f"{float(cell):g}".replace(".", ",")
        return {"1-2": "02-Jan", "SEPT2": "02-Sep", "true": "TRUE"}.get(cell, cell)

    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row, decision in zip(rows, decisions, strict=False):
        row[header.index("decision")] = decision
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        rows = [[*map(rewritten, row), "asked Bob"] for row in reversed(rows)]
        csv.writer(file, delimiter=";").writerows([[*header, "notes"], *rows])


def test_a_sheet_says_each_fact_and_reason_and_comes_back_as_decisions(editable, tmp_path):
    facts, path = editable.sql(BEST).select(TRIPLE).rows(), tmp_path / "sheet.csv"
    assert editable.export(BEST, path, for_review=True) == 30
    sheet = pl.read_csv(path)
    assert sheet.columns[:4] == ["statement", "decision", "reason", "head"]
    assert sheet["decision"].is_null().all()
    assert all(row["statement"].startswith(row["head"]) for row in sheet.to_dicts())
    assert sheet["reason"].str.contains(r"^Because .* in \d+ of \d+ cases\.$").mean() > 0.9

    saved_by_a_spreadsheet(path, ["Yes", "no ", ""])
    with pytest.raises(KgsqlError, match="load --reviewed"):
        editable.accept(path)
    editable.load(path, reviewed=True, by="Ann")
    assert set(editable.sql("FROM decisions")["reviewer"]) == {"Ann"}
    assert decided(editable) == {facts[0]: "accepted", facts[1]: "rejected"}
    assert editable.sql("FROM decisions")["probability"].min() > 0.5


def test_the_reason_of_a_known_fact_speaks_against_it(finished, tmp_path):
    finished.export(
        "FROM suspect_facts WHERE source = 'extra'", tmp_path / "s.csv", for_review=True
    )
    assert pl.read_csv(tmp_path / "s.csv")["reason"].item().startswith("It cannot be that Lyon")


@pytest.fixture
def fragile():
    bench = Workbench(":memory:", threads=1)
    bench.load(pl.DataFrame({"head": FRAGILE, "relation": "r", "tail": FRAGILE[::-1]}))
    return bench


def test_names_that_a_spreadsheet_would_rewrite_come_back_whole(fragile, tmp_path):
    facts = fragile.sql("FROM triples").select(TRIPLE).rows()
    fragile.export("triples", tmp_path / "sheet.csv", for_review=True)
    saved_by_a_spreadsheet(tmp_path / "sheet.csv", ["no"] * len(facts))
    fragile.load(tmp_path / "sheet.csv", reviewed=True)
    assert decided(fragile) == dict.fromkeys(facts, "rejected")


def test_a_workbook_keeps_names_as_text(fragile, tmp_path):
    import xlsxwriter

    facts, path = fragile.sql("FROM triples").select(TRIPLE).rows(), tmp_path / "sheet.xlsx"
    fragile.export("triples", path, for_review=True)
    sheet = pl.read_excel(path, drop_empty_cols=False).with_columns(decision=pl.lit("yes"))
    assert {"00260881", "=1+1", "{=1}"} <= set(sheet["head"])
    with xlsxwriter.Workbook(path) as book:
        saved = book.add_worksheet()
        for line, row in enumerate([sheet.columns, *sheet.cast(pl.String).fill_null("").rows()]):
            for position, cell in enumerate(row):
                saved.write_string(line, position, cell)
    fragile.load(path, reviewed=True)
    assert decided(fragile) == dict.fromkeys(facts, "accepted")


def test_without_a_statement_an_apostrophe_stays_where_the_graph_has_it(fragile, tmp_path):
    (tmp_path / "own.csv").write_text("head,relation,tail,Decision\n'71,r,'1-2,yes\n")
    fragile.load(tmp_path / "own.csv", reviewed=True)
    assert decided(fragile) == {("'71", "r", "1-2"): "accepted"}


@pytest.mark.parametrize(
    ("what", "name", "message"),
    [("entities", "s.csv", "lack head and relation and tail"), ("triples", "s.nt", r"\.xlsx")],
)
def test_what_cannot_be_a_sheet_is_refused(fragile, tmp_path, what, name, message):
    with pytest.raises(KgsqlError, match=message):
        fragile.export(what, tmp_path / name, for_review=True)
    assert not (tmp_path / name).exists()
