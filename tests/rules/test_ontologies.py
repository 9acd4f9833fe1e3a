import random

import pytest

from kgsql import KgsqlError, Workbench

PREFIXES = """@prefix : <http://e.org/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
FAMILY = """
:hasParent a owl:ObjectProperty, owl:AsymmetricProperty ; owl:inverseOf :hasChild ;
    rdfs:range :Parent ; rdfs:label "has parent" .
:hasFather a owl:FunctionalProperty ; rdfs:subPropertyOf :hasParent .
:Parent rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :hasChild ; owl:someValuesFrom :Kid ] .
"""
PEOPLE = ":cy a owl:NamedIndividual ; :hasFather :al, :bo . :al :hasChild :di ."


def loaded(folder, **texts):
    bench = Workbench(folder / "kg.duckdb")
    for name, text in texts.items():
        (folder / f"{name}.ttl").write_text(PREFIXES + text)
        bench.load(folder / f"{name}.ttl")
    return bench


def random_ontology(chance):
    def pick(letter, count):
        return f":{letter}{chance.randrange(count)}"

    def text(template):
        counts = {"p": 5, "C": 6, "e": 7}
        return " ".join(pick(w, counts[w]) if w in counts else w for w in template.split())

    restriction = "[ a owl:Restriction ; owl:onProperty p ; "
    axioms = [
        "p owl:inverseOf p", "p a owl:SymmetricProperty", "p a owl:TransitiveProperty",
        "p rdfs:subPropertyOf p", "p owl:equivalentProperty p", "p rdfs:domain C", "p rdfs:range C",
        "p owl:propertyChainAxiom ( p p )", "p owl:propertyChainAxiom ( p [ owl:inverseOf p ] p )",
        "C rdfs:subClassOf C", "C owl:equivalentClass C", "C owl:unionOf ( C C )",
        "C owl:intersectionOf ( C C )",
        f"C owl:equivalentClass {restriction} owl:hasValue e ]",
        f"C rdfs:subClassOf {restriction} owl:allValuesFrom C ]",
        f"C owl:equivalentClass [ owl:intersectionOf ( C {restriction} owl:someValuesFrom C ] ) ]",
        "e owl:sameAs e",
    ]  # fmt: skip
    statements = chance.sample(axioms, 8) + ["e p e"] * 10 + ["e a C"] * 5
    return "".join(f"{text(statement)} .\n" for statement in statements)


def entailed_by_owlrl(path, is_individual):
    owlrl, rdflib = pytest.importorskip("owlrl"), pytest.importorskip("rdflib")
    graph = rdflib.Graph().parse(path)
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
    named = {tuple(map(str, t)) for t in graph if all(isinstance(n, rdflib.URIRef) for n in t)}
    return {
        (head, relation, tail)
        for head, relation, tail in named
        if is_individual(head) and "w3.org" not in tail and (head != tail or "same" not in relation)
    }


def sure_facts(bench, is_individual):
    bench.ground(mine=False)
    facts = bench.sql(
        "SELECT head, relation, tail FROM triples WHERE split = 'train' "
        "UNION SELECT head, relation, tail FROM derived_facts WHERE round = 0"
    )
    return {f for f in facts.rows() if is_individual(f[0]) and (f[0] != f[2] or "same" not in f[1])}


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 60))]
)
def test_a_random_ontology_entails_what_owlrl_finds(tmp_path, seed):
    def is_individual(name):
        return name.startswith("http://e.org/e")

    bench = loaded(tmp_path, world=random_ontology(random.Random(seed)))
    expected = entailed_by_owlrl(tmp_path / "world.ttl", is_individual)
    assert sure_facts(bench, is_individual) == expected


@pytest.mark.slow
def test_schema_org_with_instances_entails_what_owlrl_finds(shared, tmp_path):
    (schema,) = (shared / "data/rdf").glob("schema*.ttl")
    bench = Workbench(tmp_path / "kg.duckdb")
    bench.load(schema)
    axioms = "SELECT head FROM triples WHERE relation LIKE '%#{}' ORDER BY head"
    classes, props = (bench.sql(axioms.format(r))["head"] for r in ("subClassOf", "subPropertyOf"))
    chance = random.Random(0)
    lines = [f"<urn:e{n}> a <{chance.choice(classes)}> ." for n in range(300)]
    lines += [f"<urn:e{n}> <{chance.choice(props)}> <urn:e{n // 2}> ." for n in range(1, 300)]
    (tmp_path / "things.ttl").write_text("\n".join(lines))
    (tmp_path / "both.ttl").write_text(schema.read_text() + "\n".join(lines))
    bench.load(tmp_path / "things.ttl")

    def is_individual(name):
        return name.startswith("urn:e")

    ours = {fact for fact in sure_facts(bench, is_individual) if "w3.org" not in fact[2]}
    assert ours == entailed_by_owlrl(tmp_path / "both.ttl", is_individual)


def test_axioms_are_rules_and_no_facts_and_broken_ones_stop_nothing(tmp_path, warnings):
    bench = loaded(tmp_path, family=FAMILY, people=PEOPLE)
    said = warnings(level=0)
    assert "4 rules and 2 constraints, from 5 axioms" in said
    assert ":Parent rdfs:subClassOf [...]: owl:someValuesFrom would need an entity" in said
    assert bench.sql("FROM unused_axioms").height == 1
    assert bench.sql("FROM triples WHERE split = 'train'").height == 3
    assert bench.sql("FROM entities").height == 4
    bench.ground()
    (fathers,) = bench.sql("SELECT premises FROM violations")["premises"]
    assert [atom["tail"] for atom in fathers] == ["http://e.org/al", "http://e.org/bo"]


def test_two_names_of_one_answer_break_no_limit(tmp_path):
    bench = loaded(tmp_path, family=FAMILY, people=PEOPLE + " :bo owl:sameAs :al .")
    bench.ground()
    assert bench.sql("FROM violations").is_empty()
    assert bench.sql("FROM derived_facts WHERE head LIKE '%bo' AND tail LIKE '%di'").height == 1


def test_the_rules_follow_the_sources_and_the_users_choices(tmp_path):
    bench = loaded(tmp_path, people=PEOPLE, family=FAMILY)
    first, *kept = bench.rules(origin="ontology")["rule_id"]
    bench.drop_rules(first)
    (tmp_path / "family.ttl").write_text(f"{PREFIXES}{FAMILY} :Parent rdfs:subClassOf :Person .")
    bench.reread_sources()
    assert bench.rules()["rule_id"].to_list() == [*kept, 7]
    bench.load(tmp_path / "people.ttl", ontology=False)
    assert bench.rules().is_empty()
    assert bench.sql("FROM triples WHERE split = 'axiom'").is_empty()
    bench.load(tmp_path / "people.ttl", ontology=True)
    assert len(bench.rules()) == 6
    bench.sources_drop("family.ttl")
    assert bench.rules().is_empty()


def test_rules_and_commands_take_prefixed_and_local_names(tmp_path):
    bench = loaded(tmp_path, people=PEOPLE + " :di a :Kid ; <http://other.org/hasChild> :ed .")
    added = bench.add_rules('rdf:type(X, :Dad) :- hasFather(_, X), not rdf:type(X, "Kid").')
    assert added["rule", "body_size"].row(0) == (
        f'"{TYPE}"(X, "http://e.org/Dad") :- "http://e.org/hasFather"(_, X), '
        f'not "{TYPE}"(X, "http://e.org/Kid").',
        2,
    )
    assert len(bench.rules(relation="rdf:type")) == len(bench.rules(relation="type")) == 1
    with pytest.raises(KgsqlError, match=r"2 names: :hasChild, http://other.org/hasChild"):
        bench.add_rules("a(X) :- hasChild(X, _).")
    with pytest.raises(KgsqlError, match=r"no relation ':hasFater'. Did you mean ':hasFather'"):
        bench.rules(relation=":hasFater")


def test_suggestions_show_where_long_names_differ(tmp_path):
    start = "http://example.org/" + "a-long-path/" * 8
    bench = loaded(tmp_path, people=f":a <{start}knows> :b ; <{start}known> :c .")
    with pytest.raises(KgsqlError, match=r"Did you mean '\.\.\..*/known' or '\.\.\..*/knows'"):
        bench.rules(relation=f"{start}knowz")


@pytest.mark.parametrize(
    ("relation", "dialect", "rule"),
    [
        ("<knows>", "amie", "?b  <knows>  ?a   => ?a  <knows>  ?b"),
        ("isKnownBy", "amie", "isknownby(?b,?a)  => isknownby(?a,?b)"),
        ("Knows", "psl", "1: knows(A, B) -> KNOWS(B, A)"),
    ],
)
def test_other_tools_rules_find_the_graphs_own_spelling(bench, tmp_path, relation, dialect, rule):
    (tmp_path / "facts.tsv").write_text(f"a\t{relation}\tb\nb\t{relation}\ta\n")
    bench.load(tmp_path / "facts.tsv")
    assert bench.add_rules(rule, dialect)["support"].item() == 2
