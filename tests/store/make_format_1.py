"""Writes `format_1.duckdb.xz`. Run it with kgsql 0.1.0, the release that has format 1."""

import lzma
import os
import tempfile
from pathlib import Path

import polars as pl

from kgsql import Workbench

target = Path(__file__).resolve().with_name("format_1.duckdb.xz")
os.chdir(tempfile.mkdtemp(prefix="graph-"))
facts = [(f"a{n}", "spouse", f"b{n}") for n in range(40)]
facts += [(f"b{n}", "spouse", f"a{n}") for n in range(40) if n % 4]
facts += [(f"{side}{n}", "livesIn", f"city{n % 5}") for side in "ab" for n in range(38)]
facts += [("a1", "livesIn", "city0"), ("a2", "livesIn", "")]
columns = ["head", "relation", "tail"]
pl.DataFrame(facts, columns, orient="row").write_csv("facts.csv")

bench = Workbench("kg.duckdb", threads=1)
bench.load("facts.csv")
bench.load(pl.DataFrame([("b0", "spouse", "a0")], columns, orient="row"), split="test", name="test")
bench.load(pl.DataFrame({"name": ["a1", "spouse"], "label": ["Ann", "married to"]}), labels=True)
rejected = pl.DataFrame([("b4", "spouse", "a4")], columns, orient="row")
bench.load(rejected, false=True, reviewed=True, name="rejected")
bench.add_rules("spouse(X, Y) :- spouse(Y, X).\n:- livesIn(X, A), livesIn(X, B), A != B.")
bench.run(dim=4, epochs=5, seed=7, max_body=2, constants=False, missing=0.2, target="spouse")
bench.sql(
    "CREATE VIEW likely AS FROM kgsql.inferred_facts WHERE probability > 0.5; "
    "CREATE VIEW kgsql.my_relations AS FROM kgsql.relations; "
    "CREATE MACRO partners(who) AS TABLE FROM kgsql.answers(who, 'spouse'); "
    "CREATE TABLE notes AS SELECT 'mine' AS note",
    write=True,
)
target.write_bytes(lzma.compress(Path("kg.duckdb").read_bytes()))
