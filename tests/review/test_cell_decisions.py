import json
import random
import re
import shutil
from html import unescape

import polars as pl
import pytest

from kgsql import KgsqlError, Workbench
from kgsql.demo import COUNTRY_OF
from kgsql.review.server.app import create_app

TOKEN = {"Authorization": "Bearer secret"}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """Shops 0 to 2 have no country, shop 3 a wrong one, and shop 4 a wrong rent."""
    cities = ["Lyon", "Lyon", "Lima", "Kobe", *random.Random(0).choices([*COUNTRY_OF], k=176)]
    countries = [None] * 3 + ["Peru"] + [COUNTRY_OF[city] for city in cities[4:]]
    rents = [1000.5 + 100 * (n // 6) + 7 * (n == 4) for n in range(180)]
    shops = pl.DataFrame({"id": range(180), "city": cities, "country": countries, "rent": rents})
    folder = tmp_path_factory.mktemp("cells")
    shops.with_columns(mall=pl.format("mall{}", pl.col("id") // 6)).write_csv(folder / "shops.csv")
    bench = Workbench(folder / "kg.duckdb", threads=1)
    bench.fill(folder / "shops.csv", column="country")
    bench.check()
    return bench


@pytest.fixture
def bench(checked, tmp_path):
    return Workbench(shutil.copy(checked.database.path, tmp_path / "copy.duckdb"), threads=1)


def keys(bench, view, column):
    return sorted(bench.sql(f"FROM {view} WHERE value IS NOT NULL").filter(column=column)["key"])


def decided(bench):
    rows = bench.sql("FROM decisions WHERE status = 'standing'")
    return {(h[6:], re.sub(".*:", "", t), d) for h, t, d in rows["head", "tail", "decision"].rows()}


def test_a_filled_cell_is_accepted_by_its_key_and_undone(bench):
    stated = bench.sql("FROM filled_cells WHERE key = '0'")["probability"].item()
    assert bench.accept(0, cell="country")["probability"].item() == stated
    assert decided(bench) == {("0", "France", "accepted")}
    assert keys(bench, "filled_cells", "country") == ["1", "2"]
    bench.undo(0, cell="shops.country")
    assert keys(bench, "filled_cells", "country") == ["0", "1", "2"]


def test_another_value_rejects_the_one_in_the_cell(bench):
    assert (keys(bench, "suspect_cells", "country"), keys(bench, "suspect_cells", "rent")) == (
        ["3"],
        ["4"],
    )
    bench.accept(3, "Japan", cell="country")
    bench.accept(4, 1000.5, cell="rent")
    assert decided(bench) == {
        ("3", "Japan", "accepted"),
        ("3", "Peru", "rejected"),
        ("4", '"1000.5"', "accepted"),
        ("4", '"1007.5"', "rejected"),
    }
    assert keys(bench, "suspect_cells", "rent") == []
    bench.refresh()
    assert keys(bench, "suspect_cells", "rent") == keys(bench, "suspect_cells", "country") == []


@pytest.mark.parametrize(
    ("what", "message"), [((999,), "no row with the key '999'"), ((3, "Jpaan"), "Did you mean")]
)
def test_a_cell_or_a_category_that_the_table_lacks_is_refused(bench, what, message):
    with pytest.raises(KgsqlError, match=message):
        bench.accept(*what, cell="country")


def test_cells_come_from_a_query_a_file_or_a_sheet(bench, tmp_path):
    wrong = {("3", "Peru", "rejected"), ("4", '"1007.5"', "rejected")}
    query = "FROM suspect_cells WHERE value IS NOT NULL"
    bench.export(query, tmp_path / "sheet.csv", for_review=True)
    bench.reject(query=query)
    assert decided(bench) == wrong
    bench.undo()
    sheet = pl.read_csv(tmp_path / "sheet.csv", infer_schema=False)
    assert "shops 3 has country Peru" in sheet["statement"]
    sheet.with_columns(decision=pl.lit("no")).write_csv(tmp_path / "sheet.csv")
    bench.load(tmp_path / "sheet.csv", reviewed=True)
    (tmp_path / "cells.csv").write_text("table,key,column,value\nshops,1,country,Japan\n")
    bench.accept(tmp_path / "cells.csv")
    assert decided(bench) == wrong | {("1", "Japan", "accepted")}


def test_the_page_has_queues_of_cells_and_corrects_a_value(bench):
    client = create_app(bench.database, "secret").test_client()

    def call(path, **body):
        method = "POST" if body else "GET"
        response = client.open(f"/api/{path}", method=method, json=body, headers=TOKEN)
        assert response.status_code == 200, response.text
        return response.json

    assert [q["name"] for q in call("queues")["queues"]] == [
        "filled_cells",
        "suspect_cells",
        "decided",
    ]
    assert call("queues/filled_cells")["count"] == 3
    html = call("queues/suspect_cells")["html"]
    facts = [json.loads(unescape(fact)) for fact in re.findall("data-fact='(.*?)'", html)]
    (rent,) = (fact for fact in facts if "rent" in fact[1])
    (typed,) = call("tails", fact=rent, text="990")["tails"]
    call("decisions", fact=rent, accept=False, correction=typed["name"], new=True)
    assert decided(bench) == {("4", '"990"', "accepted"), ("4", '"1007.5"', "rejected")}
    seen = call("queues/suspect_cells")
    call("queues/suspect_cells/decisions", accept=True, checksum=seen["checksum"])
    assert bench.sql("FROM suspect_cells").is_empty()
    assert len(decided(bench)) == 2 + seen["count"]
