import random

import polars as pl
import pytest

from kgsql import KgsqlError, Workbench

TRIPLE = ["head", "relation", "tail"]


def families(count=60):
    """Two parents and three children each, with every link stored both ways."""
    for n in range(count):
        yield from ((f"p{n}_{a}", "spouse", f"p{n}_{1 - a}") for a in (0, 1))
        for parent, child in ((f"p{n}_{a}", f"c{n}_{b}") for a in (0, 1) for b in range(3)):
            yield from ((parent, "child", child), (child, "parent", parent))


def test_the_halves_of_a_person_come_before_siblings_and_can_be_joined(monkeypatch, warnings):
    monkeypatch.setattr("kgsql.duplicates.search.MOST_SPLITS", 4)
    chance, split = random.Random(0), {f"p{n}_0" for n in range(5)}

    def dealt(name):
        return name + "'" * chance.randrange(2) if name in split else name

    bench = Workbench(":memory:")
    bench.load(
        pl.DataFrame([(dealt(h), r, dealt(t)) for h, r, t in families()], TRIPLE, orient="row")
    )
    assert bench.sql("FROM possible_duplicates").is_empty()
    assert "kgsql duplicates" in warnings()
    found = bench.duplicates(top=5)
    assert sum(head + "'" == tail for head, tail in found["head", "tail"].rows()) >= 4

    one, other = found["head", "tail"].row(0)
    bench.accept(one, "sameAs", other)
    assert one not in bench.sql("FROM possible_duplicates LIMIT 4")["head"]
    bench.ground()
    assert len(bench.query(f'child("{one}", C)')) == len(bench.query(f'child("{other}", C)')) == 3
    bench.undo()
    assert bench.rules().is_empty()
    assert bench.duplicates(top=5).equals(found)


def test_values_find_a_row_that_was_entered_twice(monkeypatch):
    monkeypatch.setattr("kgsql.duplicates.search.MOST_SPLITS", 4)
    chance = random.Random(0)
    rows = [
        (
            f"c{n}",
            f"first{chance.randrange(30)} last{chance.randrange(60)}",
            f"555 {7919 * n}",
            f"town{n % 7}",
        )
        for n in range(300)
    ]
    rows.append(("again", rows[7][1].upper() + " jr", *rows[7][2:]))
    table = pl.DataFrame(rows, ["entity", "name", "phone", "town"], orient="row")
    bench = Workbench(":memory:")
    bench.load(table.unpivot(index="entity", variable_name="attribute"), attributes=True)
    bench.load(table.select(head="entity", relation=pl.lit("in"), tail="town"), name="towns")
    assert bench.duplicates(top=1)["head", "tail"].row(0) == ("again", "c7")


def test_a_tiny_graph_is_refused(bench):
    bench.load(pl.DataFrame([("a", "r", "b")], TRIPLE, orient="row"))
    with pytest.raises(KgsqlError, match="Too few entities"):
        bench.duplicates()
