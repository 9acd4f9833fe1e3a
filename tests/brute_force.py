"""Random graphs and rules, and their meaning worked out by trying every assignment."""

import itertools
from collections import Counter

import polars as pl

from kgsql import Workbench
from kgsql.logic.checks import rule_flaw
from kgsql.logic.parser import parse_rule
from kgsql.logic.printer import print_rule
from kgsql.logic.tree import Atom, Constant, Rule, Variable

ENTITIES = [f"e{n}" for n in range(6)]
BINARY, UNARY = ["p", "q", "r"], ["u", "v"]
WITHOUT_FACTS = {"s": 2, "w": 1}


def random_graph(random, density=0.2):
    """Each stated triple with its truth: mostly 1, sometimes partial, sometimes false."""
    triples = [*itertools.product(ENTITIES, BINARY, ENTITIES)]
    triples += 2 * [*itertools.product(ENTITIES, UNARY, [None])]
    return {t: random.choice([1, 1, 1, 0.5, 0]) for t in triples if random.random() < density}


def random_rule(random):
    arities = dict.fromkeys(BINARY, 2) | dict.fromkeys(UNARY, 1)

    def term():
        if random.random() < 0.12:
            return Constant(random.choice([*ENTITIES[:3], "stranger"]))
        return Variable(random.choice("XXYYZW"))

    def atom(relations):
        relation = random.choice(list(relations))
        return Atom(relation, term(), term() if relations[relation] == 2 else None)

    while True:
        readable = arities | (WITHOUT_FACTS if random.random() < 0.3 else {})
        rule = Rule(
            tuple(atom(arities | WITHOUT_FACTS) for _ in range(random.choice([0, 1, 1, 1, 2]))),
            tuple(atom(readable) for _ in range(random.choice([1, 2, 2, 3, 4]))),
            tuple((term(), term()) for _ in range(random.choice([0, 0, 1, 2]))),
        )
        if not rule_flaw(rule):
            return print_rule(rule)


def loaded(graph, db=":memory:"):
    bench = Workbench(db, threads=1)
    rows = [(*triple, float(truth)) for triple, truth in graph.items()]
    columns = {"head": pl.String, "relation": pl.String, "tail": pl.String, "truth": pl.Float64}
    facts = pl.DataFrame(rows, columns, orient="row")
    bench.load(facts.drop_nulls("tail"), name="pairs")
    for (relation,), unary in facts.filter(pl.col("tail").is_null()).group_by("relation"):
        bench.load(unary.select("head", "truth"), relation=relation, name=relation)
    return bench


def known_of(graph):
    return {triple for triple, truth in graph.items() if truth > 0}


def matches(rule, facts):
    """The premises and the conclusions, under each assignment that makes the premises hold."""
    entities = sorted({end for head, _, tail in facts for end in (head, tail) if end})
    for values in itertools.product(entities, repeat=len(rule.variables)):
        named = dict(zip(rule.variables, values, strict=True))

        def value(term, named=named):
            return term.name if isinstance(term, Constant) else named.get(term)

        def triples(atoms):
            return tuple((value(atom.head), atom.relation, value(atom.tail)) for atom in atoms)

        if all(value(left) != value(right) for left, right in rule.unequal) and facts.issuperset(
            triples(rule.premises)
        ):
            yield triples(rule.premises), triples(rule.conclusions)


def ground(graph, rules, rounds, barred=()):
    """The formulas, and the derived facts, each with its round. `rules` are texts by id."""
    active, formulas, derived = known_of(graph), {}, {}
    for round in range(1, rounds + 1):
        for rule_id, text in rules.items():
            for premises, conclusions in matches(parse_rule(text), active):
                formulas.setdefault((rule_id, premises, conclusions), round)
                for triple in conclusions:
                    if triple not in graph and triple not in barred:
                        derived.setdefault(triple, round)
        active |= derived.keys()
    return Counter((*formula, round) for formula, round in formulas.items()), derived


def closure(graph, rules):
    """What certain rules of one conclusion derive from the facts of truth 1, known or not."""
    sure = {triple for triple, truth in graph.items() if truth == 1}
    definite = [rule for rule in map(parse_rule, rules) if len(rule.conclusions) == 1]
    while True:
        concluded = {triple for rule in definite for _, (triple,) in matches(rule, sure)}
        if not (new := {triple for triple in concluded - sure if graph.get(triple) != 0}):
            return sure
        sure |= new


def stored(bench):
    """What kgsql holds, in the form that `ground` returns."""

    def triples(atoms):
        return tuple(tuple(atom.values()) for atom in atoms)

    formulas = bench.sql("SELECT rule_id, premises, conclusions, round FROM formulas").rows()
    derived = bench.sql("SELECT head, relation, tail, round FROM derived_facts").rows()
    assert len(set(derived)) == len(derived)
    return (
        Counter((id, triples(p), triples(c), round) for id, p, c, round in formulas),
        {row[:3]: row[3] for row in derived},
    )


def figures(text, graph):
    """Support, body size and PCA body size of a rule with conclusions."""
    rule, known = parse_rule(text), known_of(graph)
    body = {conclusions for _, conclusions in matches(rule, known)}
    first = rule.conclusions[0]
    heads, tails = ({t[end] for t in known if t[1] == first.relation} for end in (0, 2))
    end = 2 if len(tails) > len(heads) else 0
    if first.tail and isinstance(first.head, Constant) != isinstance(first.tail, Constant):
        end = 2 if isinstance(first.head, Constant) else 0
    having = {(triple[end], triple[1]) for triple in known}
    return (
        sum(bool(known.intersection(conclusions)) for conclusions in body),
        len(body),
        sum(any((t[end], t[1]) in having for t in conclusions) for conclusions in body),
    )
