import datetime

import pytest
import xlsxwriter

from kgsql import KgsqlError

HEADER = ["Head", "Relation", "Tail"]


@pytest.fixture
def workbook(tmp_path):
    def workbook(corner=(0, 0), **sheets):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "d/m/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(corner[0] + number, corner[1], row)
        return tmp_path / "a.xlsx"

    return workbook


def test_cells_are_spelt_as_in_other_formats_and_rows_keep_their_numbers(graph, workbook):
    values = [7, 2.5, "007", "NULL", datetime.date(2020, 1, 2), True, 123456789012345, None]
    rows = [["Our facts"], [], HEADER, *([" a ", "r", value] for value in values)]
    graph.load(workbook((1, 1), Notes=[["Saved in May"]], Facts=rows))
    tails = ("7", "2.5", "007", "NULL", "2020-01-02", "true", "123456789012345")
    assert graph.facts() == {("a", "r", tail) for tail in tails}
    assert graph.rows("SELECT line, reason FROM kgsql.skipped_rows") == [(12, "empty tail")]


def test_of_two_tables_one_must_be_named_and_each_is_a_source(graph, workbook):
    path = workbook(Old=[["a", "r", "b"]], New=[["b", "r", "c"]])
    with pytest.raises(KgsqlError, match=r"(?s)sheets are: Old, New.*--sheet Old"):
        graph.load(path)
    with pytest.raises(KgsqlError, match="no sheet Newer"):
        graph.load(path, sheet="Newer")
    graph.load(path, sheet="Old")
    graph.load(path, sheet="New")
    assert graph.facts("head, source") == {("a", "a.xlsx"), ("b", "a.xlsx#2")}


def test_an_empty_workbook_holds_no_rows(graph, workbook):
    assert graph.load(workbook(Empty=[]))["read"].item() == 0


@pytest.mark.parametrize(("column", "message"), [(1000, "stray cells"), (16_000, "2,000 columns")])
def test_a_cell_far_out_is_refused_before_the_sheet_is_read(graph, tmp_path, column, message):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write(100_000, column, "stray")
    with pytest.raises(KgsqlError, match=message):
        graph.load(tmp_path / "a.xlsx")


def test_a_damaged_workbook_is_refused(graph, workbook):
    path = workbook(Facts=[HEADER])
    path.write_bytes(path.read_bytes()[:60] + bytes(40) + path.read_bytes()[100:])
    with pytest.raises(KgsqlError, match="Cannot read"):
        graph.load(path)
