import pytest

from kgsql import KgsqlError

pytestmark = pytest.mark.slow


def couples(numbers):
    return "".join(f"a{i}\tspouse\tb{i}\n" for i in numbers)


def test_results_follow_the_sources_and_review_decisions_last(bench, write, shell, warnings):
    def inferred():
        query = "SELECT head FROM inferred_facts WHERE probability >= 0.5"
        return set(bench.sql(query)["head"])

    bench.load(write("a.tsv", couples(range(6))))
    bench.add_rules("2.0 :: spouse(Y, X) :- spouse(X, Y).")
    bench.run(mine=False, epochs=2, dim=8)
    assert inferred() == {f"b{i}" for i in range(6)}
    shell("kgsql status --check")

    bench.load(query="FROM inferred_facts WHERE head = 'b0' AND tail = 'a0'", name="accepted")
    bench.load(query="FROM inferred_facts WHERE head = 'b1'", name="rejected", false=True)
    shell("kgsql status --check", status=1)
    warnings()
    bench.export("inferred_facts", "stale.csv")
    assert "stale" in warnings()

    write("a.tsv", couples([1, 2, 3, 4, 6]))
    assert bench.refresh().select("added", "removed").rows() == [(1, 2)]
    assert inferred() == {"a0", "b2", "b3", "b4", "b6"}
    premises = bench.sql("SELECT unnest(premises).head AS head FROM evidence")["head"]
    assert "a5" not in premises
    assert "a6" in premises
    assert bench.sql("SELECT suspicion FROM suspect_facts WHERE head = 'b0'").item() == 0

    write("a.tsv", couples([1]))
    with pytest.raises(KgsqlError, match="--force"):
        bench.refresh()
    shell("kgsql status --check")
