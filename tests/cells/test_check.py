import numpy as np
import polars as pl
import pytest

from kgsql import KgsqlError, Workbench

CITIES = ["Aberdeen", "Bristol", "Cardiff", "Dundee", "Exeter", "Falkirk", "Glasgow", "Hull"]


@pytest.fixture
def bench():
    return Workbench(":memory:")


def addresses():
    """A zip determines its city. The favourite only leans that way, and the rest is chance."""
    rng = np.random.default_rng(0)
    zips = rng.integers(40, size=600)
    leaning = rng.dirichlet([0.3] * 4, 40)
    return pl.DataFrame(
        {
            "id": range(600),
            "zip": [f"Z{z:02}" for z in zips],
            "city": [CITIES[z % 8] for z in zips],
            "favourite": [
                rng.choice(["tea", "coffee", "juice", "milk"], p=leaning[z]) for z in zips
            ],
            "plan": rng.choice(["standard", "premium"], 600),
            "weight": (rng.random(600) * 90).round(1).astype(str),
        }
    )


def repairs(cells):
    return {(int(k), c): s for k, c, s in cells.select("key", "column", "suggestion").rows()}


def test_a_clean_table_has_no_suspects_and_its_dependency_is_a_rule(bench):
    assert bench.check(addresses()).height == 0
    (rule,) = bench.sql("FROM dependencies")["rule"]
    assert rule == "city(X, V) :- zip(X, A), zip(Y, A), city(Y, V)."
    bench.add_rules(rule)
    assert bench.rules()["confidence"].to_list() == [1]


def test_swaps_gaps_typos_and_stray_text_are_repaired(bench):
    table = addresses()
    dirty, city = table.clone(), table["city"]
    dirty[1, "city"] = next(name for name in CITIES if name != city[1])
    dirty[2, "city"] = None
    dirty[3, "city"] = city[3][:-1] + "x"
    dirty[4, "plan"] = "premuim"
    dirty[5, "plan"] = "Standard"
    dirty[6, "weight"] = "12.5 kg"
    cells = bench.check(dirty)
    assert repairs(cells) == {
        **{(row, "city"): city[row] for row in (1, 2, 3)},
        **{(4, "plan"): "premium", (5, "plan"): "standard", (6, "weight"): "12.5"},
    }
    others = table.filter(zip=table["zip"][1]).height - 1
    assert cells.filter(key="1")["reason"].item() == (
        f'{others} of the {others} other rows with zip "{table["zip"][1]}" have "{city[1]}"'
    )


def test_one_wrong_cell_does_not_make_its_row_suspect(bench):
    table = addresses().with_columns(
        (pl.col("zip").str.to_lowercase() + f" {name}").alias(name) for name in ("office", "route")
    )
    dirty = table.clone()
    dirty[0, "zip"] = "Z01" if table["zip"][0] != "Z01" else "Z02"
    assert repairs(bench.check(dirty)) == {(0, "zip"): table["zip"][0]}


def test_a_few_good_sources_outweigh_more_that_copy_each_other(bench):
    rng = np.random.default_rng(0)
    rows, wrong = [], set()
    for book in range(60):
        shared_mistake = rng.random() < 0.3
        for source in ("ash", "birch", "cedar", "copy a", "copy b", "copy c", "copy d"):
            off = shared_mistake if "copy" in source else rng.random() < 0.1
            wrong |= {len(rows)} if off else set()
            author = f"author {1000 + book if 'copy' in source else 2000 + len(rows)}"
            rows.append((len(rows), source, f"book {book}", author if off else f"author {book}"))
    table = pl.DataFrame(rows, ["id", "source", "book", "author"], orient="row")
    found = repairs(bench.check(table))
    right = sum(rows[row][2][5:] == author[7:] for (row, _), author in found.items())
    assert 2 * right / (len(found) + len(wrong)) > 0.8


def test_a_second_dimension_is_not_taken_for_sources_that_disagree(bench):
    table = pl.DataFrame({"id": range(180)}).with_columns(
        shop=pl.format("shop {}", pl.col("id") % 15),
        land=pl.format("land {}", pl.col("id") % 15 // 3),
        mall=pl.format("mall {}", pl.col("id") // 6),
    )
    table[30, "land"] = "land 4"
    assert repairs(bench.check(table)) == {(30, "land"): "land 0"}


def test_it_asks_for_a_table(bench):
    bench.load(pl.DataFrame({"head": ["a"], "relation": ["r"], "tail": ["b"]}))
    with pytest.raises(KgsqlError, match="No table is loaded"):
        bench.check()


@pytest.mark.parametrize("text", ["a,b\n", "a,b\nx,\n", "a\nx\nx\n", "a,b\n,y\nx,y\nx,\n"])
def test_the_smallest_tables_pass(bench, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert bench.check(tmp_path / "t.csv").height == 0
