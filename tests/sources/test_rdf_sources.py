import tarfile

import polars as pl
import pyoxigraph as ox
import pytest

from kgsql import KgsqlError

W3C_BASE = "https://w3c.github.io/rdf-tests/rdf/rdf11/rdf-turtle/"
TURTLE = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:cat rdfs:label "chat"@fr, "the \\"cat\\""@en ; :legs 4 ; :likes [ :colour "red" ], _:toy .
"""


def canonical(path):
    """The file's triples, with blank nodes named by the graph's shape."""
    dataset = ox.Dataset(ox.parse(path=path))
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, dataset))


def test_turtle_gives_iris_literals_and_labels(graph, write):
    graph.load(write("a.ttl", TURTLE))
    cat, integer = "http://example.org/cat", "<http://www.w3.org/2001/XMLSchema#integer>"
    assert (cat, "http://example.org/legs", f'"4"^^{integer}') in graph.facts()
    assert (cat, "http://www.w3.org/2000/01/rdf-schema#label", '"chat"@fr') in graph.facts()
    assert graph.rows("SELECT name, label FROM kgsql.entities WHERE label IS NOT NULL") == [
        (cat, 'the "cat"')
    ]
    graph.export("triples", "out.nt")
    assert canonical("out.nt") == canonical("a.ttl")


def test_blank_nodes_repeat_for_one_file_and_differ_between_files(graph, write):
    assert graph.load(write("a.ttl", TURTLE))["added"].item() == 6
    assert graph.load("a.ttl")["added"].item() == 0
    assert graph.load(write("b.ttl", TURTLE))["added"].item() == 3


def test_a_syntax_error_names_its_line(graph, write):
    with pytest.raises(KgsqlError, match=r"a\.nt:2: "):
        graph.load(write("a.nt", "<a:a> <a:r> <a:b> .\n<a:a> <a:r> b .\n"))


@pytest.mark.parametrize(
    ("name", "syntax"),
    [
        *((f"a.{suffix}", suffix) for suffix in ("nq", "trig", "rdf", "jsonld")),
        *(
            ("a.owl", "rdf"),
            ("a.owl", "ttl"),
            ("a.json", "jsonld"),
            ("dump", "nt"),
            ("a.xml", "rdf"),
        ),
    ],
)
def test_every_syntax_gives_the_same_graph(graph, write, name, syntax):
    syntax = ox.RdfFormat.from_extension(syntax)
    named = ox.NamedNode("a:graph") if syntax.supports_datasets else None
    quads = [ox.Quad(*quad.triple, named) for quad in ox.parse(path=write("given.ttl", TURTLE))]
    graph.load(write(name, ox.serialize(quads, format=syntax, prefixes={"e": "http://e/"})))
    graph.export("triples", "out.nt")
    assert canonical("out.nt") == canonical("given.ttl")


def test_lines_that_do_not_parse_can_be_skipped(graph, write):
    bad = ["<a:a> <a:r> <a:b c> .", '<a:a> <a:r> "open .', "<a:a> <a:r> <a:no-dot>"]
    write("a.nt", "".join(f"{line}\n_:x <a:r> <a:{i}> .\n" for i, line in enumerate(bad)))
    with pytest.raises(KgsqlError, match="--skip-ragged"):
        graph.load("a.nt")
    graph.load("a.nt", skip_ragged=True)
    assert graph.facts("tail") == {("a:0",), ("a:1",), ("a:2",)}
    assert len(graph.facts("head")) == 1
    assert graph.rows("SELECT line, text FROM kgsql.skipped_rows") == [
        *zip((1, 3, 5), bad, strict=True)
    ]


def test_blank_nodes_inside_triple_terms_belong_to_their_file(graph, write):
    write("a.ttl", '<a:s> <a:says> <<( _:x <a:p> <<( [] <a:p> "_:x" )>> )>> . _:x <a:p> <a:o> .')
    graph.load("a.ttl")
    assert graph.load("a.ttl")["added"].item() == 0
    (node, _), (_, term) = sorted(graph.facts("head, tail"))
    assert term.startswith(f"<<( {node} <a:p> ")
    assert term.endswith('"_:x" )>> )>>')


def test_a_remote_context_is_not_fetched(graph, write):
    with pytest.raises(KgsqlError, match="downloads nothing"):
        graph.load(write("a.jsonld", '{"@context": "https://context.invalid/", "name": "x"}'))


def test_a_very_long_literal_is_skipped_and_listed(graph, write):
    report = graph.load(write("a.nt", f'<a:a> <a:r> <a:b> .\n<a:a> <a:r> "{"x" * 100_000}" .\n'))
    assert report.select("read", "added", "skipped").rows() == [(2, 1, 1)]


def test_other_names_are_exported_as_iris(graph, write):
    names = ["Ann Lee", "a> <b", "item:7", '"open', "_:not a label"]
    graph.load(pl.DataFrame({"head": names, "tail": names[::-1]}), relation="lives in")
    graph.load(pl.DataFrame({"head": ["Ann Lee"]}), relation="person")
    graph.export("triples", "out.nt", base_iri="http://e/")
    triples = {tuple(term.value for term in q.triple) for q in ox.parse(path="out.nt")}
    assert len(triples) == 6
    assert ("http://e/a%3E%20%3Cb", "http://e/lives%20in", "http://e/%22open") in triples
    rdf_type = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
    assert ("http://e/Ann%20Lee", rdf_type, "http://e/person") in triples


def test_false_facts_are_not_exported_as_true_ones(graph, write):
    graph.load(write("a.tsv", "a\tr\tb\n"), false=True)
    with pytest.raises(KgsqlError, match="WHERE truth > 0"):
        graph.export("triples", "out.nt")


@pytest.mark.slow
@pytest.mark.parametrize(("suite", "tests"), [("n-triples", 41), ("turtle", 219)])
def test_the_w3cs_valid_files_give_their_expected_triples(graph, shared, tmp_path, suite, tests):
    with tarfile.open(shared / "data/rdf/w3c-valid-tests.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder, out = tmp_path / "rdf-tests" / suite, tmp_path / "out.nt"
    index = [line.split("\t") for line in (folder / "index.tsv").read_text().splitlines()]
    assert len(index) == tests
    for _, name, expected in index:
        report = graph.load(folder / name, base_iri=W3C_BASE + name, name="w3c", replace=True)
        assert report["skipped"].item() == 0, name
        graph.export("triples", out, replace=True)
        if not expected:
            expected = tmp_path / "parsed.nt"
            ox.serialize(ox.parse(path=folder / name, base_iri=W3C_BASE + name), expected)
        assert canonical(out) == canonical(folder / expected), name


def test_schema_org_loads_and_exports_to_the_same_graph(graph, shared, tmp_path):
    source = shared / "data/rdf/schemaorg.ttl"
    report = graph.load(source)
    graph.export("triples", tmp_path / "out.nt")
    given, exported = set(canonical(source)), set(canonical(tmp_path / "out.nt"))
    assert exported <= given
    assert len(given - exported) == report["skipped"].item() <= 1  # One comment is too long.
    label = "SELECT label FROM kgsql.entities WHERE name = 'https://schema.org/Person'"
    assert graph.rows(label) == [("Person",)]


@pytest.mark.slow
def test_schema_org_runs_and_its_inferred_facts_are_rdf_with_its_own_terms(bench, shared, tmp_path):
    source = shared / "data/rdf/schemaorg.ttl"
    bench.run(source, epochs=3, dim=16)
    rows = bench.export("inferred_facts", tmp_path / "out.nt")
    given, inferred = set(ox.parse(path=source)), set(ox.parse(path=tmp_path / "out.nt"))
    assert len(inferred) == rows > 0
    assert not inferred & given
    # An axiom may name a wider property, which then has facts too.
    properties = {term for quad in given for term in (quad.predicate, quad.object)}
    assert {quad.predicate for quad in inferred} <= properties
