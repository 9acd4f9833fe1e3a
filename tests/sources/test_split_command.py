import random
import time

import polars as pl
import pytest

from kgsql import KgsqlError


def frame(rows):
    return pl.DataFrame(list(rows), ["head", "relation", "tail"], orient="row")


def held_out(graph):
    return {fact[:3] for fact in graph.facts("head, relation, tail, split") if fact[3] == "test"}


@pytest.fixture
def facts():
    rng = random.Random(0)
    pairs = [(f"e{rng.randrange(3000)}", f"e{rng.randrange(3000)}") for _ in range(1000)]
    mirrored = [(x, "spouse", y) for a, b in pairs for x, y in ((a, b), (b, a))]
    return mirrored + [(a, f"r{i % 50}", b) for i, (a, b) in enumerate(pairs)]


def test_about_the_share_is_held_out_and_mirrors_stay_together(graph, facts):
    graph.load(frame(facts))
    started = time.process_time()
    counts = dict(graph.split(0.2).rows())
    assert time.process_time() - started < 5  # Hashing each pair of entities takes minutes.
    test = held_out(graph)
    assert counts == {"train": len(set(facts)) - len(test), "test": len(test)}
    assert len(test) == pytest.approx(600, abs=100)
    assert all((t, r, h) in test for h, r, t in test if r == "spouse")
    graph.split(0)
    assert not held_out(graph)


def test_the_choice_depends_on_the_names_alone_and_covers_later_loads(graph, facts):
    graph.load(frame(facts), name="all")
    graph.split(0.2)
    test = held_out(graph)
    graph.sources_drop("all")
    graph.load(frame(facts[1::2]), frame(facts[::2]))
    assert held_out(graph) == test


def test_only_true_unreviewed_facts_of_the_targets_are_held_out(graph, facts):
    graph.load(frame(facts))
    graph.load(frame([(f"x{i}", "spouse", "y") for i in range(20)]), false=True)
    graph.split(0.5, targets=["spouse"])
    assert graph.rows(
        "SELECT DISTINCT relation, truth FROM kgsql.triples WHERE split = 'test'"
    ) == [("spouse", 1)]
    graph.load(query="SELECT head, relation, tail FROM triples WHERE head <= tail AND truth > 0")
    assert not held_out(graph)
    with pytest.raises(KgsqlError, match="Did you mean 'spouse'"):
        graph.split(0.1, targets=["spuse"])
