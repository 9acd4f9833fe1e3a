"""`fill` and `check`: accuracy, probabilities and the time of the whole process."""

import shutil
import sqlite3
import tempfile
from pathlib import Path

import click
import numpy as np
import polars as pl
from harness import FOLDER, command, read_split, show, workbench

FLAT = {"penguins": "species", "beers": "style", "airports": "country"}
HIDDEN = pl.col("id").cast(pl.Int64) % 5 == 0


def figures(job, bench, truth: pl.DataFrame, *costs) -> dict:
    cells = truth.cast(pl.String).join(bench.sql("FROM filled_cells"), "key", how="left")
    right = (cells["truth"] == cells["value"]).fill_null(False)
    sure = cells["probability"].fill_null(0) > 0.9
    return {
        "job": job,
        "accuracy": right.mean(),
        "mean_probability": cells["probability"].mean(),
        "above_0.9": sure.mean(),
        "right_above_0.9": right.filter(sure).mean(),
        "seconds": sum(cost.seconds for cost in costs),
        "gb": max(cost.peak_mb / 1000 for cost in costs),
    }


def flat(job: str, table: pl.DataFrame, column: str, scratch: Path) -> dict:
    path = scratch / f"{job}.csv"
    table.with_columns(pl.when(~HIDDEN).then(column)).write_csv(path)
    with workbench() as bench:
        cost = command(
            bench, "fill", path, "--column", column, "--output", scratch / f"{job}-2.csv"
        )
        return figures(job, bench, table.filter(HIDDEN).select(key="id", truth=column), cost)


def chinook(data: Path, scratch: Path) -> dict:
    path = shutil.copyfile(data / "tables/chinook.sqlite", scratch / "chinook.sqlite")
    with sqlite3.connect(path) as shop:
        rows = shop.execute("SELECT TrackId, GenreId FROM Track WHERE TrackId % 5 = 0").fetchall()
        shop.execute("UPDATE Track SET GenreId = NULL WHERE TrackId % 5 = 0")
    with workbench() as bench:
        loaded = command(bench, "load", path, "--all-tables")
        filled = command(bench, "fill", "--column", "Track.GenreId")
        truth = pl.DataFrame(rows, ["key", "truth"], orient="row")
        return figures("chinook", bench, truth, loaded, filled)


def cora(data: Path) -> dict:
    folder = data / "cora"
    with workbench() as bench:
        costs = [
            command(
                bench, "load", *(folder / f"{name}.tsv" for name in ("links", "words", "train"))
            ),
            command(bench, "load", folder / "valid.tsv", "--split", "valid"),
            command(bench, "fill", "--column", "category"),
        ]
        truth = read_split(folder, "test").select(key="head", truth="tail")
        return figures("cora", bench, truth, *costs)


def repairs(folder: Path, name: str) -> dict:
    given, clean = (pl.read_csv(folder / f"{n}.csv", infer_schema=False) for n in (name, "clean"))
    clean.columns, key = given.columns, given.columns[0]
    cells = given.unpivot(index=key, variable_name="column", value_name="given")
    cells = cells.with_columns(truth=clean.unpivot(index=key)["value"]).rename({key: "key"})
    with workbench() as bench:
        cost = command(bench, "check", folder / f"{name}.csv")
        changes = cells.join(bench.sql("FROM suspect_cells"), ["key", "column"])
    wrong = cells["given"].ne_missing(cells["truth"]).sum()
    right = (changes["suggestion"] == changes["truth"]).sum()
    return {
        "job": f"{folder.name}/{name}",
        "flagged": len(changes) / len(cells),
        "f1": 2 * right / (len(changes) + wrong) if wrong else None,
        "seconds": cost.seconds,
    }


def customers(rows: int) -> pl.DataFrame:
    """Ten columns. The segment follows the shop, a word, the income and the age, with noise."""
    rng = np.random.default_rng(0)
    shop, word = rng.integers(rows // 50, size=rows), rng.zipf(1.3, rows) % 3000
    income, age = rng.lognormal(10, 0.6, rows), rng.integers(18, 90, rows)
    leaning = rng.normal(size=(rows // 50, 12))[shop] + rng.normal(size=(3000, 12))[word]
    leaning += (
        np.outer(np.log(income) - 10, rng.normal(size=12)) * 2 + rng.gumbel(size=(rows, 12)) / 2
    )
    leaning[:, 0] += 3 * (age > 65)
    numbers = {"id": np.arange(rows), "shop": shop, "word": word, "segment": leaning.argmax(1)}
    numbers |= {"other": rng.integers(20_000, size=rows), "day": rng.integers(18e3, 20e3, rows)}
    return pl.DataFrame(numbers).select(
        "id",
        name=pl.format("W{} Item{}", "word", "other"),
        code=pl.format("C{}-{}", pl.col("shop") % 97, "id"),
        shop=pl.format("shop {}", "shop"),
        region=pl.format("region {}", pl.col("shop") % 40),
        channel=pl.format("channel {}", pl.col("other") % 4),
        joined=pl.col("day").cast(pl.Date),
        income=income.round(2),
        age=age,
        segment=pl.format("segment {}", "segment"),
    )


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--rows", type=int, help="Fill only a generated table of so many rows.")
def main(data: Path, rows: int | None) -> None:
    """DATA holds tables/ and cora/. The cells of rows whose key is divisible by 5 are hidden."""
    with tempfile.TemporaryDirectory() as folder:
        scratch, tables = Path(folder), data / "tables"
        if rows:
            show([flat("customers", customers(rows), "segment", scratch)])
            return
        filled = [
            flat(job, pl.read_csv(tables / f"{job}.csv", infer_schema=False), column, scratch)
            for job, column in FLAT.items()
        ]
        show([*filled, chinook(data, scratch), cora(data)])
    checked = (("hospital", "dirty"), ("flights", "dirty"), ("hospital", "clean"))
    show([repairs(tables / job, name) for job, name in checked])


if __name__ == "__main__":
    main()
