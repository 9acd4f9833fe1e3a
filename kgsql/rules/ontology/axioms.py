"""Each kind of axiom as rules."""

import dataclasses
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise, permutations

from kgsql.logic.checks import rule_flaw
from kgsql.logic.counting import at_most
from kgsql.logic.prefixes import OWL, SAME_AS, abbreviated
from kgsql.logic.tree import MAX_ATOMS, Atom, Constant, Rule, Term, Variable
from kgsql.rules.ontology.terms import (
    STANDARD,
    TYPE,
    Body,
    Definition,
    Inexpressible,
    Ontology,
    combined,
)

DIFFERENT_FROM = f"{OWL}differentFrom"
X, Y, Z = map(Variable, "XYZ")

Parts = Iterator[tuple[Body, Rule]]  # Premises, and the rest of their rule.


def translate(ontology: Ontology, head: str, relation: str, tail: str) -> tuple[list[Rule], str]:
    """The rules of the axiom that this triple states, and what they leave out, if anything."""
    ontology.left_out.clear()
    rules = []
    for parts in _statements(ontology, head, relation, tail):
        try:
            rules += [rule for body, rest in parts if (rule := _finished(body, rest))]
        except Inexpressible as cause:
            ontology.left_out.append(str(cause))
    return rules, "; ".join(dict.fromkeys(ontology.left_out))


def equality_rules(relations: Iterable[str], unary: Iterable[str]) -> Iterator[Rule]:
    """What holds of an entity holds under each of its names."""
    same = Atom(SAME_AS, X, Y)
    yield Rule((Atom(SAME_AS, Y, X),), (same,))
    yield Rule((Atom(SAME_AS, X, Z),), (same, Atom(SAME_AS, Y, Z)), ((X, Z),))
    for relation in sorted(unary):
        yield Rule((Atom(relation, Y, None),), (same, Atom(relation, X, None)))
    for relation in sorted(set(relations) - {SAME_AS}):
        yield Rule((Atom(relation, Y, Z),), (same, Atom(relation, X, Z)))
        yield Rule((Atom(relation, Z, Y),), (same, Atom(relation, Z, X)))
        if relation == DIFFERENT_FROM:
            yield Rule((), (same, Atom(DIFFERENT_FROM, X, Y)))


def sparing_synonyms(rule: Rule) -> Rule:
    """A limit on answers is not broken by two names of one answer."""
    if rule.conclusions or len(rule.atoms) + len(rule.unequal) > MAX_ATOMS:
        return rule
    return dataclasses.replace(rule, negated=tuple(Atom(SAME_AS, *pair) for pair in rule.unequal))


def _statements(ontology: Ontology, head: str, relation: str, tail: str) -> list[Parts]:
    """Each direction of an axiom apart, since rules may be able to say only one."""
    kind = abbreviated(tail if relation == TYPE else relation, STANDARD)
    if kind in ("owl:equivalentClass", "owl:equivalentProperty"):
        one_way = _subclass if kind == "owl:equivalentClass" else _subproperty
        return [one_way(ontology, head, tail), one_way(ontology, tail, head)]
    if kind in ("owl:intersectionOf", "owl:unionOf", "owl:complementOf", "owl:oneOf"):
        if head.startswith("_:") or ontology.is_datatype(head):
            return []  # It is read with the axiom that uses it.
        defined = kind.removeprefix("owl:"), tail
        return [_subclass(ontology, head, head, *each) for each in permutations((defined, None))]
    return [_class_axiom(ontology, kind, head, tail), _property_axiom(ontology, kind, head, tail)]


def _subclass(
    ontology: Ontology,
    narrow: str,
    wide: str,
    narrow_is: Definition | None = None,
    wide_is: Definition | None = None,
) -> Parts:
    if not ontology.is_datatype(narrow):
        for body in ontology.members(narrow, X, defined=narrow_is):
            yield from ontology.consequences(body, wide, X, defined=wide_is)


def _disjoint(ontology: Ontology, classes: Iterable[str]) -> Parts:
    for pair in combinations(classes, 2):
        for body in combined(ontology.members(each, X) for each in pair):
            yield body, Rule((), ())


def _class_axiom(ontology: Ontology, kind: str, head: str, tail: str) -> Parts:
    match kind:
        case "rdfs:subClassOf":
            yield from _subclass(ontology, head, tail)
        case "rdfs:domain" | "rdfs:range":
            link = Body((ontology.link(head, X, Y),))
            yield from ontology.consequences(link, tail, X if kind == "rdfs:domain" else Y)
        case "owl:disjointWith":
            yield from _disjoint(ontology, (head, tail))
        case "owl:AllDisjointClasses":
            yield from _disjoint(ontology, ontology.items(ontology.need(head, "owl:members")))
        case "owl:disjointUnionOf":
            ontology.left_out.append("the union leaves open which member holds")
            yield from _disjoint(ontology, ontology.items(tail))
            for part in ontology.items(tail):
                yield from _subclass(ontology, part, head)
        case "owl:hasKey":
            keys = [(prop, ontology.variable()) for prop in ontology.items(tail)]
            links = Body(tuple(ontology.link(prop, x, key) for x in (X, Y) for prop, key in keys))
            for body in combined(ontology.members(head, x) for x in (X, Y)):
                yield links + body, Rule((), (), ((X, Y),))
        case "owl:imports":
            raise Inexpressible("kgsql downloads nothing, so load that file too")
        case _ if kind == tail and tail.startswith("_:"):  # An individual of an unnamed class.
            yield from ontology.consequences(Body((Atom(TYPE, X, Constant(tail)),)), tail, X)


def _subproperty(ontology: Ontology, narrow: str, wide: str) -> Parts:
    if not wide.startswith(f"{OWL}top"):
        yield Body(), Rule((ontology.link(wide, X, Y),), (ontology.link(narrow, X, Y),))


def _property_axiom(ontology: Ontology, kind: str, head: str, tail: str) -> Parts:
    if kind == "rdfs:subPropertyOf":
        yield from _subproperty(ontology, head, tail)
    else:
        yield from ((Body(), rule) for rule in _property_rules(ontology, kind, head, tail))


def _property_rules(ontology: Ontology, kind: str, head: str, tail: str) -> Iterator[Rule]:
    link = ontology.link
    match kind:
        case "owl:inverseOf" if not head.startswith("_:"):
            yield Rule((link(tail, X, Y),), (link(head, Y, X),))
            yield Rule((link(head, X, Y),), (link(tail, Y, X),))
        case "owl:SymmetricProperty":
            yield Rule((link(head, X, Y),), (link(head, Y, X),))
        case "owl:TransitiveProperty":
            yield Rule((link(head, X, Z),), (link(head, X, Y), link(head, Y, Z)))
        case "owl:propertyChainAxiom" if steps := ontology.items(tail):
            stops = [X, *(ontology.variable() for _ in steps[1:]), Y]
            chain = (link(step, *ends) for step, ends in zip(steps, pairwise(stops), strict=True))
            yield Rule((link(head, X, Y),), tuple(chain))
        case "owl:FunctionalProperty":
            yield at_most(1, link(head, X, Y), Y)
        case "owl:InverseFunctionalProperty":
            yield at_most(1, link(head, Y, X), Y)
        case "owl:AsymmetricProperty":
            yield Rule((), (link(head, X, Y), link(head, Y, X)))
        case "owl:IrreflexiveProperty":
            yield Rule((), (link(head, X, X),))
        case "owl:propertyDisjointWith":
            yield Rule((), (link(head, X, Y), link(tail, X, Y)))
        case "owl:AllDisjointProperties":
            for one, other in combinations(ontology.items(ontology.need(head, "owl:members")), 2):
                yield Rule((), (link(one, X, Y), link(other, X, Y)))
        case "owl:assertionProperty":
            target = ontology.get(head, "owl:targetValue")
            target = target or ontology.need(head, "owl:targetIndividual")
            source = ontology.need(head, "owl:sourceIndividual")
            yield Rule((), (link(tail, Constant(source), Constant(target)),))
        case "owl:ReflexiveProperty":
            raise Inexpressible("it would relate every entity to itself")


def _finished(body: Body, rest: Rule) -> Rule | None:
    """One rule with short names for its variables, or None if it says nothing."""
    individuals = dict(body.individuals)
    if len(set(body.individuals)) > len(individuals):
        return None  # A variable would be two individuals at once.
    rule = dataclasses.replace(rest, premises=tuple(dict.fromkeys(body.atoms + rest.premises)))
    relations = [atom.relation for atom in rule.all_atoms]
    rule = rule.renamed(relations, individuals)
    if set(rule.conclusions) & set(rule.premises):
        return None
    names: dict[Term, Term] = dict(
        zip(rule.variables, map(Variable, "XYZABCDEFGHIJKLMN"), strict=False)
    )
    rule = rule.renamed(relations, names)
    if flaw := rule_flaw(rule):
        without_facts = "no premise" in flaw.cause
        raise Inexpressible(
            "it holds of entities without any fact" if without_facts else flaw.cause
        )
    return rule
