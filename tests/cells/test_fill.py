import duckdb
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from kgsql.cli.main import main

from kgsql import KgsqlError, Workbench

HIDDEN = pl.col("id") % 5 == 0


@pytest.fixture
def bench():
    return Workbench(":memory:")


def products(rows=300):
    """The shelf follows the code's first letters, and nothing else."""
    rng = np.random.default_rng(0)
    shelf = rng.integers(3, size=rows)
    return pl.DataFrame(
        {
            "id": range(rows),
            "code": [f"{['AB', 'CD', 'EF'][s]}{rng.integers(10**6)}" for s in shelf],
            "price": rng.random(rows).round(3),
            "shelf": [["tools", "toys", "food"][s] for s in shelf],
        }
    )


def hidden(table, column="shelf"):
    return table.with_columns(pl.when(~HIDDEN).then(column))


def accuracy(cells, table, column="shelf"):
    assert cells["key"].cast(int).to_list() == table.filter(HIDDEN)["id"].to_list()
    return (cells["value"] == table.filter(HIDDEN)[column].cast(pl.String)).mean()


def test_each_empty_cell_gets_a_value_and_a_reason_that_is_true(bench):
    table = products()
    cells = bench.fill(hidden(table), column="shelf")
    assert cells.columns == ["table", "key", "column", "value", "probability", "reason"]
    assert accuracy(cells, table) == 1
    toys = table.filter(~HIDDEN, shelf="toys").height
    reason = cells.filter(value="toys")["reason"][0]
    assert reason.startswith(f'code starts with "CD" ({toys} of {toys} such rows)')


@pytest.mark.parametrize("signal", [0, 1.5])
def test_probabilities_are_near_the_true_ones_and_the_printed_accuracy_is_honest(
    bench, warnings, signal
):
    rng = np.random.default_rng(1)
    x = rng.normal(size=1500)
    chance = 1 / (1 + np.exp(-signal * x))
    shelf = np.where(rng.random(1500) < chance, "a", "b")
    noise = [f"g{i}" for i in rng.integers(200, size=1500)]
    table = pl.DataFrame({"id": range(1500), "x": x, "noise": noise, "shelf": shelf})
    cells = bench.fill(hidden(table), column="shelf")
    stated = np.where(cells["value"] == "a", cells["probability"], 1 - cells["probability"])
    assert np.abs(stated - chance[::5]).mean() < 0.07
    printed = float(warnings(0).split("filled cells: ")[1].split("%")[0]) / 100
    assert printed == pytest.approx(np.maximum(chance, 1 - chance).mean(), abs=0.04)


def test_a_column_that_is_empty_with_the_asked_one_does_not_raise_the_probabilities(bench):
    table = products().with_columns(aisle=pl.col("shelf") + " aisle").drop("code")
    cells = bench.fill(hidden(hidden(table), "aisle"), column="shelf")
    assert cells["probability"].mean() < 0.5


def test_a_joined_table_helps_and_a_link_may_lead_to_a_row_that_nothing_links_to_yet():
    connection = duckdb.connect()
    connection.execute(
        "CREATE TABLE maker AS SELECT i AS id, 'Firm' || hash(i) % 100000 AS name, "
        "['Oslo', 'Lima'][1 + i // 3 % 2] AS city FROM range(100) AS t(i)"
    )
    connection.execute(
        "CREATE TABLE item AS SELECT id, id AS maker_id, id AS brand_maker_id, "
        "'Lamp by ' || name AS title, city || ' dock' AS dock FROM maker"
    )
    table = connection.sql("FROM item ORDER BY id").pl()
    connection.execute("UPDATE item SET dock = NULL, brand_maker_id = NULL WHERE id % 5 = 0")
    bench = Workbench(connection)
    bench.load(all_tables=True)
    for column in ("dock", "brand_maker_id"):
        assert accuracy(bench.fill(column=f"item.{column}"), table, column) == 1


def test_nobody_becomes_their_own_boss(bench):
    table = pl.DataFrame({"id": range(9), "boss": [None, *[0] * 7, 1]})
    assert (
        bench.fill(table, column="boss", key="id:p", kinds=["boss=link:p"])["value"].item() != "0"
    )


def test_a_relation_of_a_graph_is_filled_from_its_neighbours(bench):
    rng = np.random.default_rng(0)
    pairs = [(a, b) for a, b in rng.integers(120, size=(1200, 2)) if a % 2 == b % 2 and a != b]
    facts = [(f"p{a}", "knows", f"p{b}") for a, b in pairs]
    facts += [(f"p{a}", "club", f"c{a % 2}") for a in range(20)]
    bench.load(pl.DataFrame(facts, ["head", "relation", "tail"], orient="row"))
    cells = bench.fill(column="club")
    assert dict(cells.select("key", "value").rows()) == {
        f"p{a}": f"c{a % 2}" for a in range(20, 120)
    }
    with pytest.raises(KgsqlError, match="knows is not like a column"):
        bench.fill(column="knows")


def test_rules_and_constraints_hold_and_are_named(bench):
    table = products().with_columns(
        flag=pl.when(pl.col("id") < 40).then(pl.lit("sale")).otherwise(pl.lit("plain"))
    )
    bench.load(hidden(table), key="id:item", name="items")
    bench.add_rules('certain :: :- shelf(X, "shelf:toys"), flag(X, "flag:sale").')
    bench.add_rules(
        'certain :: shelf(X, "shelf:safe") :- price(X, P), P > 0.9, flag(X, "flag:plain").'
    )
    cells = bench.fill(column="shelf").hstack(table.filter(HIDDEN))
    barred = cells.filter(shelf="toys", flag="sale")
    assert len(barred) > 0
    assert "toys" not in barred["value"]
    assert barred["probability"].min() > 0.2
    assert barred["reason"].str.contains("would break rule 1").all()
    dear = cells.filter(pl.col("price") > 0.9, flag="plain")
    assert set(dear.select("value", "probability").rows()) == {("safe", 1)}
    assert dear["reason"].str.starts_with("rule 2: ").all()
    rest = cells.join(pl.concat([barred, dear]), "id", "anti")
    assert (rest["value"] == rest["shelf"]).all()


def test_other_columns_are_refused_and_the_remedy_works(bench):
    table = hidden(products().with_columns(size=pl.col("id") % 31 * 10), "size")
    with pytest.raises(KgsqlError, match=r"holds numbers.*\n.*--as size=category"):
        bench.fill(table, column="size")
    assert bench.fill(table, column="size", kinds=["size=category"]).height == 60
    with pytest.raises(KgsqlError, match=r"No column is named shelv\. Choose among: .*shelf"):
        bench.fill(column="shelv")


def test_the_output_keeps_all_else_and_never_replaces_the_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = products().with_columns(
        day=pl.col("id").cast(pl.Date), bin=pl.col("shelf").rank("dense")
    )
    table = table.drop("shelf")
    hidden(table, "bin").write_parquet("in.parquet")
    hidden(table, "bin").write_csv("in.csv")

    def fill(*arguments):
        return CliRunner().invoke(main, ["fill", *arguments, "--column", "bin"])

    assert fill("in.parquet", "--output", "out.parquet").exit_code == 0
    assert pl.read_parquet("out.parquet").equals(table)
    assert fill("in.csv", "--output", "out.csv", "--db", "other.duckdb").exit_code == 0
    assert (tmp_path / "out.csv").read_text() == table.write_csv()
    assert "is the source" in fill("in.csv", "--output", "in.csv", "--replace").output
    assert "--replace" in fill("in.csv", "--output", "out.csv").output
    assert fill("--output", "sure.parquet", "--min-probability", "1").exit_code == 0
    assert pl.read_parquet("sure.parquet").equals(hidden(table, "bin"))


def test_refresh_fills_again_and_a_rejected_value_gives_way(bench, tmp_path, warnings):
    path, table = tmp_path / "products.csv", products()
    hidden(table[:200]).write_csv(path)
    first = bench.fill(path, column="shelf")["value"][0]
    bench.reject("products:0", "shelf", f"shelf:{first}")
    assert bench.sql("FROM filled_cells").height == 39
    hidden(table).write_csv(path)
    bench.reread_sources()
    bench.sql("FROM filled_cells")
    assert "`fill` are stale" in warnings()
    bench.refresh()
    cells = bench.sql("FROM filled_cells")
    assert (cells.height, warnings()) == (60, "")
    assert cells.filter(key="0")["value"].item() != first
    assert set(bench.status()["state"]) == {"missing"}


@pytest.mark.parametrize("shelves", [["a", None], ["a", "a", "b", None], ["a", "a", "b"]])
def test_the_smallest_tables_get_no_false_certainty(bench, shelves):
    table = pl.DataFrame({"id": range(len(shelves)), "shelf": shelves})
    cells = bench.fill(table, column="shelf", kinds=["shelf=category"])
    assert cells["value"].to_list() == ["a"] * shelves.count(None)
    assert (cells["probability"] < 0.9).all()
