import csv
import os
import re
import shutil
from pathlib import Path

import duckdb
import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
OFFICES = ("Lyon", "Osaka", "Lima", "Gdansk", "Nairobi")


def true_offices(employees):
    """Of the people whose office the examples leave out."""
    return {(i, OFFICES[(1 + i % 40) % 5]) for i in range(13, employees + 1, 13)}


@pytest.fixture
def examples(tmp_path):
    leftovers = shutil.ignore_patterns("*.duckdb", "target", "logs")
    return shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=leftovers)


def test_dbt_models_feed_kgsql_and_select_from_its_results(examples, shell):
    dbt = shutil.which(os.environ.get("DBT", "dbt"))
    if not dbt:
        pytest.skip("dbt is not on the path, and $DBT does not name it")

    def suggestions(script):
        shell(
            f'PATH="$PATH:$DBT_BIN" examples/dbt/{script}', DBT_BIN=str(Path(dbt).absolute().parent)
        )
        with duckdb.connect(examples / "dbt/warehouse.duckdb", read_only=True) as warehouse:
            return set(
                warehouse.sql("SELECT employee_id, office FROM suggested_offices").fetchall()
            )

    assert suggestions("setup.sh") == true_offices(400)
    assert suggestions("nightly.sh --vars 'employees: 430'") == true_offices(430)


def test_the_nightly_round_trip_follows_the_server(examples, shell, postgres):
    def suggestions():
        rows = postgres.sql("SELECT employee_id, office FROM suggested_offices")
        return {(int(employee), office) for employee, office in rows}

    server = {"WAREHOUSE": postgres.address, "PGPASSWORD": postgres.password}
    postgres.sql((examples / "postgres/staff.sql").read_text())
    shell("examples/postgres/setup.sh --epochs 5; examples/postgres/nightly.sh", **server)
    assert suggestions() == true_offices(400)

    postgres.sql("""
        INSERT INTO employees VALUES (403, 'Employee 403', 4, NULL);
        UPDATE employees SET office = 'Nairobi' WHERE employee_id = 13;
        UPDATE employees SET team_id = 5 WHERE employee_id = 26;
    """)
    shell("examples/postgres/nightly.sh", **server)
    expected = true_offices(403) - {(13, "Nairobi"), (26, "Lima")} | {(26, "Lyon")}
    assert suggestions() == expected

    postgres.sql("DELETE FROM employees WHERE employee_id > 100")
    assert "--force" in shell("examples/postgres/nightly.sh", status=1, **server).stderr
    assert suggestions() == expected


def test_the_documented_northwind_commands_recover_categories(shared, shell, tmp_path):
    (tmp_path / "northwind").symlink_to(shared / "data/northwind")
    page = (ROOT / "docs/warehouses.md").read_text()
    commands = re.search(r"### Northwind.*?```sh\n(.*?)\n```", page, re.DOTALL)[1]
    output = shell(f"{commands} --format csv").stdout
    guesses = list(csv.DictReader(output[output.rindex("productName,") :].splitlines()))

    def table(name):
        with open(tmp_path / f"northwind/{name}.csv", newline="") as file:
            return list(csv.reader(file))

    categories = {row[0]: row[1] for row in table("categories")}
    truth = {row[1]: categories.get(row[3]) for row in table("products")}
    right = sum(guess["inferred"] == truth[guess["productName"]] for guess in guesses)
    assert len(guesses) >= 10
    assert right >= len(guesses) / 3  # Among eight categories, chance gets an eighth.

    header, *suppliers = table("suppliers")
    ragged = [line for line, row in enumerate(suppliers, 2) if len(row) != len(header)]
    listed = shell("kgsql sql --format csv 'SELECT line FROM skipped_rows'").stdout.split()[1:]
    assert list(map(int, listed)) == ragged != []
