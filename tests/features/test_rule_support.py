"""The kernel that applies rules to questions, against matching each rule by brute force."""

import itertools

import numpy as np
import polars as pl
import pytest

from kgsql.features import rule_kernel
from kgsql.features.rule_index import RuleIndex
from kgsql.features.rules import RuleSupport
from kgsql.fitting.snapshot import Snapshot
from kgsql.graph.vocabulary import Vocabulary
from kgsql.logic.parser import parse_rule
from kgsql.logic.tree import Constant
from kgsql.store import spool


def conclusions_of(rule, facts):
    def value(term, world):
        return term.name if isinstance(term, Constant) else world.get(term)

    worlds = [{}]
    for atom in rule.premises:
        worlds = [
            world | {atom.head: h, atom.tail: t}
            for world, (h, r, t) in itertools.product(worlds, facts)
            if r == atom.relation and value(atom.head, world) in (None, h)
            if value(atom.tail, world) in (None, t)
        ]
    (atom,) = rule.conclusions
    return {
        (value(atom.head, world), atom.relation, value(atom.tail, world))
        for world in worlds
        if all(value(a, world) != value(b, world) for a, b in rule.unequal)
    }


def test_each_triple_gets_the_confidence_of_its_best_rule_from_either_end(bench):
    random = np.random.default_rng(0)
    draws = random.integers(0, [12, 2, 12], (50, 3))
    facts = {(f"e{h}", f"r{r}", f"e{t}") for h, r, t in draws}
    bench.load(pl.DataFrame(sorted(facts), ["head", "relation", "tail"], orient="row"))
    rules = bench.mine(max_body=3, constants=True)
    bench.ground()
    expected = {}
    for text, hits, size in rules.select("rule", "support", "body_size").rows():
        for fact in conclusions_of(parse_rule(text), facts):
            expected[fact] = max(expected.get(fact, 0), hits / (size + 5))
    with bench.database.read() as store:
        snapshot = Snapshot.of(store, Vocabulary.of(store, derived=True))
    weights = snapshot.problem.rules.start_weights
    book = RuleIndex(snapshot.graph, snapshot.evidence_rules, snapshot.conclusions(weights))
    names = [None, *sorted({f"e{n}" for n in range(12)})]
    everyone = np.arange(1, 13, dtype=np.int32)
    plain = ["paths_best", "asked_traits_best", "answer_traits_best", "confidence"]
    assert len(expected) > 100
    for directed in range(4):
        questions = rule_kernel.Asked(everyone, np.arange(13) * 12, np.tile(everyone, 12))
        support = RuleSupport(*rule_kernel.apply_rules(book, directed, questions, 1, 0))
        best = np.max([support[name] for name in plain], 0)
        for pair, confidence in zip(itertools.product(everyone, everyone), best, strict=True):
            head, tail = pair[:: -1 if directed % 2 else 1]
            fact = names[head], f"r{directed // 2}", names[tail]
            if fact not in facts:
                assert confidence == pytest.approx(expected.get(fact, 0)), fact


def test_facts_and_formulas_reach_pytorch_without_a_copy(bench, monkeypatch):
    chain = [(f"n{n}", "next", f"n{n + 1}") for n in range(3000)]
    bench.load(pl.DataFrame(chain, ["head", "relation", "tail"], orient="row"))
    bench.add_rules("skip(X, Z) :- next(X, Y), next(Y, Z).")
    bench.ground()
    fetched, read = [], spool.Spool.__iter__

    def spy(formulas):
        fetched.extend(read(formulas))
        return iter(fetched)

    monkeypatch.setattr(spool, "ROWS_IN_A_BATCH", 2048)
    monkeypatch.setattr(spool.Spool, "__iter__", spy)
    with bench.database.read() as store:
        snapshot = Snapshot.of(store, Vocabulary.of(store, derived=True))
    batches, facts = list(snapshot.problem.formulas.batches()), snapshot.graph.facts
    assert [batch.premises.shape for batch in batches] == [(2048, 2), (951, 2)]
    for batch, frame in zip(batches, fetched, strict=True):
        assert batch.rules.data_ptr() == frame["rule"].to_arrow().buffers()[1].address
        assert batch.premises.data_ptr() == frame["premises"].to_arrow().values.buffers()[1].address
    triples = snapshot.graph.triples.to_arrow().values
    assert snapshot.problem.facts.data_ptr() == triples.buffers()[1].address
    assert snapshot.problem.truths.data_ptr() == facts["truth"].to_arrow().buffers()[1].address
