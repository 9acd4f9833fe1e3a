"""Files in the layouts of other tools load rightly, or are refused with a remedy that works."""

import json
import re
import shlex

import polars as pl
import pytest
from kgsql.cli.data import load
from kgsql.cli.main import main

from kgsql import KgsqlError
from kgsql.sources.options import ReadOptions

FACTS = [
    *((f"person{i}", "bornIn", f"city{i % 12}") for i in range(30)),
    *((f"person{i}", "knows", f"person{i * 7 % 30 + 1}") for i in range(30)),
]
PAIRS = [(head, "r", tail) for head, _, tail in FACTS]
KEYWORDS = {"name", "replace", *vars(ReadOptions())}
TRUE_AND_FALSE = {("a", "r", "b", 1), ("b", "r", "c", 0)}
WITH_TRUTH = "head, relation, tail, truth"


def lines(row, header=None, facts=FACTS):
    rows = (row.format(h=h, r=r, t=t, i=i, odd=i % 2) for i, (h, r, t) in enumerate(facts))
    return "\n".join([header, *rows] if header else rows) + "\n"


def run(graph, arguments):
    """As the command line would read them."""
    options = load.make_context("load", shlex.split(arguments), **main.context_settings).params
    given = {name: value for name, value in options.items() if name in KEYWORDS}
    return graph.load(*options["source"], **given)


KNOWN_LAYOUTS = {
    "neo4j.csv": lines("{h},{t},{r},1990", ":START_ID,:END_ID,:TYPE,since:int"),
    "neptune.csv": lines("e{i},{h},{t},{r}", "~id,~from,~to,~label"),
    "apoc.csv": lines("{h},{t},{r}", "_start,_end,_type"),
    "kgtk.tsv": lines("{h}\t{r}\t{t}\te{i}", "node1\tlabel\tnode2\tid"),
    "hetionet.tsv": lines("{h}\t{r}\t{t}", "source\tmetaedge\ttarget"),
    "graphframes.csv": lines("{h},{t},{r}", "src,dst,relationship"),
    "gephi.csv": lines("{h},{t},Directed,{i},{r},2.0", "Source,Target,Type,Id,Label,Weight"),
    "sparql.tsv": lines("{t}\t{r}\t{h}", "?o\t?p\t?s"),
    "pykeen.csv": lines("{h},{t},{r}", "head_label,tail_label,relation_label"),
    "short.jsonl": lines('{{"t": "{t}", "h": "{h}", "r": "{r}"}}'),
    "dated.csv": lines("1990,1999,{h},{r},{t}", "from,to,subject,predicate,object"),
    "provenance.csv": lines("wiki,{h},{r},{t}", "source,subject,predicate,object"),
    "remarks.csv": lines("{h},{r},{t},seen", "source,relation,target,remarks"),
    "types.csv": lines("{h},thing,{r},{t},thing", "head,head_type,relation,tail,tail_type"),
    "dots.tsv": lines("{h}\t{r}\t{t} ."),
    "dots apart.tsv": lines("{h}\t{r}\t{t}\t."),
    "dots attached.tsv": lines("{h}\t{r}\t{t}."),
    "triples.pl": lines("triple({h}, {r}, '{t}')."),
    "evidence.db": lines("{r}({h}, {t})", "// Alchemy"),
    "tuples.txt": lines("('{h}', '{r}', '{t}'),"),
    "tuples.csv": lines("[{h}, {r}, {t}]"),
    "clauses.tsv": lines("{r}({h}, {t}).", "% Facts"),
    "remarks.pl": lines("{r}({h}, {t}).", "/* Two\n   lines */\n:- dynamic knows/2."),
    "semicolons.csv": lines("{h},{r},{t};"),
    "pandas.csv": lines("{i},{h},{r},{t}", ",head,relation,tail"),
    "R.tsv": lines('"{i}"\t"{h}"\t"{r}"\t"{t}"', '"head"\t"relation"\t"tail"'),
    "psql.txt": lines(" {h} | {r} | {t}", " head | relation | tail\n------+----------+-----"),
    "joined.csv": 2 * lines("{h},{r},{t}", "\ufeffhead,relation,tail"),
    "sssom.tsv": "#  prefix: x\n" * 300
    + lines("{h}\t{r}\t{t}", "subject_id\tpredicate_id\tobject_id"),
    "commented.tsv": lines("{h}\t{r}\t{t}\n# old{i}\t{r}\t{t}\n#note", "#head\trelation\ttail"),
}


@pytest.mark.parametrize("name", KNOWN_LAYOUTS)
def test_a_known_layout_loads_without_an_option(graph, write, name):
    graph.load(write(name, KNOWN_LAYOUTS[name]))
    assert graph.facts() == set(FACTS)


REFUSED = {
    # The file, the first options, and the options that settle it, which the message must offer.
    "relation last": (lines("{h}\t{t}\t{r}"), "", "--relation-column 3"),
    "relation first": (lines("{r}\t{h}\t{t}"), "", "--relation-column 1"),
    "few rows": (lines("{h}\t{t}\t{r}", facts=FACTS[:4]), "", "--relation-column 3"),
    "unmarked header": (
        lines("{h},{r},{t}", "who,how,what"),
        "",
        "--head-column who --relation-column how --tail-column what",
    ),
    "status": (
        lines("{h},{r},{t},open", "head,relation,tail,status").replace("open", "refuted", 1),
        "",
        "--ignore-column status",
    ),
    "unknown header": (
        lines("{t},{r},{h}", "what,how,who"),
        "--header",
        "--head-column who --relation-column how --tail-column what",
    ),
    "one unknown name": (lines("{r},{t},{h}", "predicate,object,who"), "", "--head-column who"),
    "wide unknown header": (
        lines("{i},{t},{r},{h},x", "n,what,how,who,z"),
        "",
        "--head-column who --relation-column how --tail-column what",
    ),
    "two heads": (
        lines("x,{h},{r},{t}", "head,subject,relation,tail"),
        "",
        "--head-column subject",
    ),
    "two relations": (
        lines("{h},x,{r},{t}", "head,relation,predicate,tail"),
        "",
        "--relation-column predicate",
    ),
    "ids and names": (
        lines("{i},{h},{r},{i},{t}", "head_id,head_name,relation,tail_id,tail_name"),
        "",
        "--head-column head_name --tail-column tail_name",
    ),
    "provenance": (
        lines("{h},{r},{t},db{odd}", "who,relation,target,source"),
        "",
        "--head-column who",
    ),
    "weights": (lines("{h},{t},{i}", "Source,Target,Weight"), "", "--relation r"),
    "weights without a header": (
        lines("{h},{t},0.{i}1"),
        "",
        "--relation r --head-column 1 --tail-column 2 --ignore-column 3",
    ),
    "aligned": (lines("{h:12} {r:9}{t} "), "", "--delimiter ' '"),
    "count line": (lines("{h} {r} {t}", "60"), "--delimiter ' '", "--skip-lines 1"),
    "edge list": (lines("{h} {t}"), "--relation r", "--delimiter ' '"),
    "pairs or names": (lines("{h}, {t}"), "--relation r", "--delimiter ','"),
    "row put aside": (lines("{h},{r},{t}") + "#old,knows,person1\n", "", "--comment '#'"),
    "row put aside below a header": (
        lines("{h},{r},{t}", "head,relation,tail\n# old,knows,#new"),
        "",
        "--comment '#'",
    ),
    "years": (lines("{h},{r},{t},1990"), "", "--ignore-column 4"),
    "flag": (
        lines("{h},{r},{t},{odd}", "head,relation,tail,is valid"),
        "",
        "--ignore-column 'is valid'",
    ),
    "probability": (
        lines("{h},{r},{t},0.1", "head,relation,tail,probability"),
        "",
        "--reviewed",
    ),
    "broken JSON": (lines('{{"h": "{h}", "r": "{r}", "t": "{t}"}}') + '{"h"', "", "--skip-ragged"),
    "rule among facts": (lines("{r}({h}, {t}).") + "a(X) :- b(X).\n", "", "--skip-ragged"),
    "open quote": (lines("{h},{r},{t}", 'head,relation,tail\nx,y,"z'), "", "--skip-ragged"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_following_a_refusals_remedy_gives_the_facts(graph, write, case):
    content, first, remedy = REFUSED[case]
    write("facts.txt", content)
    with pytest.raises(KgsqlError) as refusal:
        run(graph, f"facts.txt {first}")
    # Of two competing pairs of columns, the message asks for the head first.
    assert shlex.split(remedy)[0] in str(refusal.value)
    if not re.search(r"column [a-z]|--relation r", remedy):
        assert remedy in str(refusal.value)
    run(graph, f"facts.txt {first} {remedy}")
    expected = PAIRS if "--relation r" in first + remedy else FACTS
    assert graph.facts() == set(expected[: 4 if case == "few rows" else None])


def test_an_unknown_header_is_not_loaded_as_a_fact(graph, write):
    write("a.csv", lines("{h},{t}", "who,what"))
    with pytest.raises(KgsqlError, match=r"(?s)a.csv:1 may be a header.*--header.*--no-header"):
        graph.load("a.csv", relation="r")
    graph.load("a.csv", relation="r", header=False)
    assert graph.facts() == {("who", "r", "what"), *PAIRS}
    graph.load("a.csv", relation="r", header=True)
    assert graph.facts() == set(PAIRS)


def test_a_fact_whose_names_could_be_short_headers_is_kept(graph, write):
    graph.load(write("a.tsv", "e1\tr\te2\ne3\tr\te4\n"))
    with pytest.raises(KgsqlError, match="--no-header"):
        graph.load(write("b.tsv", "s\tp\to\no\tp\tq\n"))
    graph.load("b.tsv", header=False)
    assert graph.facts("head") == {("e1",), ("e3",), ("s",), ("o",)}


def test_numbered_triples_are_told_from_head_tail_relation(graph, write):
    numbered = [(str(i % 40), str(i % 3), str(i * 7 % 41)) for i in range(90)]
    with pytest.raises(KgsqlError, match="--relation-column 3"):
        graph.load(write("a.txt", lines("{h} {t} {r}", facts=numbered)), delimiter=" ")
    graph.load(write("b.txt", lines("{h} {r} {t}", facts=numbered)), delimiter=" ")
    assert graph.facts() == set(numbered)


def test_a_graph_with_more_relations_than_entities_loads(graph, write):
    nations = [(f"land{i % 7}", f"r{i % 50}", f"land{i * 3 % 8}") for i in range(300)]
    graph.load(write("a.tsv", lines("{h}\t{r}\t{t}", facts=nations)))
    assert graph.facts() == set(nations)


def test_names_that_start_with_a_hash_stay_names(graph, write):
    graph.load(write("tags.csv", "ann,likes,#cats\n#cats,likes,#dogs\nbo,likes,ann\n"))
    graph.load(write("songs.csv", "ann,likes,bo\n#1 Crush,likes,bo\ncy,likes,bo\n"))
    assert {("#cats",), ("#1 Crush",)} < graph.facts("head")


def test_a_list_loses_no_name_that_starts_with_a_hash(graph, write):
    write("tags.txt", "#cats\n#dogs\nfish\nbirds\nmice\n")
    with pytest.raises(KgsqlError, match="--comment ''"):
        graph.load("tags.txt", relation="tag")
    assert graph.load("tags.txt", relation="tag", comment="")["added"].item() == 5


def test_facts_above_a_wider_header_are_no_title(graph, write):
    with pytest.raises(KgsqlError, match="line 1 above it looks like a fact"):
        graph.load(write("a.csv", "a,r,b,\nhead,relation,tail,note\nb,r,c,x\n"))


def test_a_list_keeps_the_names_above_one_that_could_be_a_header(graph, write):
    write("parts.txt", "arm\nleg\nhead\nfoot\n")
    with pytest.raises(KgsqlError, match="--no-header"):
        graph.load("parts.txt", relation="part")
    graph.load("parts.txt", relation="part", header=False)
    assert graph.facts("head") == {("arm",), ("leg",), ("head",), ("foot",)}


def test_columns_of_tables_are_not_taken_by_position(graph):
    frame = pl.DataFrame(FACTS, ["who", "how", "what"], orient="row")
    with pytest.raises(KgsqlError, match="Its columns are: who, how, what"):
        graph.load(frame)
    with pytest.raises(KgsqlError, match="cannot find the"):
        graph.load(frame.select("who", source="what"), relation="listedIn")
    graph.load(pl.DataFrame(FACTS, orient="row"))
    graph.load(query="SELECT a, 'cites', b FROM (VALUES (1, 2)) AS citations(a, b)")
    assert graph.facts() == {*FACTS, ("1", "cites", "2")}


@pytest.mark.parametrize(
    "links", [FACTS, [{"source": h, "target": t, "type": r} for h, r, t in FACTS]]
)
def test_the_query_for_a_list_inside_a_json_object_works(graph, write, links):
    write("graph.json", json.dumps({"nodes": [{"id": "x"}], "links": links}))
    with pytest.raises(KgsqlError) as refusal:
        graph.load("graph.json")
    run(graph, re.search(r"--query .*(?=\.$)", str(refusal.value))[0])
    assert graph.facts() == set(FACTS)


@pytest.mark.parametrize(
    ("column", "true", "false", "options"),
    [
        ("negated", "False", "True", {}),
        ("Is Negated", "", "1", {}),
        ("qualifier", "enables", "NOT|enables", {}),
        ("predicate_modifier", "", "Not", {}),
        ("decision", "Yes ", "no.", {"reviewed": True}),
        ("verdict", "accept", "REJECT", {}),
        ("label", "1", "-1", {"truth_column": "label"}),
        ("Entscheidung", "ja", "nein", {"truth_column": "Entscheidung"}),
        ("ok?", "y", "n", {"truth_column": "ok?"}),
    ],
)
def test_a_column_that_says_a_row_is_false_is_honoured(graph, write, column, true, false, options):
    write("a.csv", f"head,relation,tail,{column}\na,r,b,{true}\nb,r,c,{false}\n")
    if "truth_column" in options:
        with pytest.raises(KgsqlError, match="--truth-column"):
            graph.load("a.csv")
    graph.load("a.csv", **options)
    assert graph.facts(WITH_TRUTH) == TRUE_AND_FALSE


def test_a_sheet_of_decisions_leaves_out_the_undecided(graph, write):
    sheet = "head,relation,tail,truth,decision\na,r,b,0.2,yes\nb,r,c,1,no\nc,r,d,1,\n"
    graph.load(write("a.csv", sheet), reviewed=True)
    assert graph.facts(WITH_TRUTH) == TRUE_AND_FALSE
    assert graph.rows("SELECT line, reason FROM kgsql.skipped_rows") == [(4, "no decision")]
    with pytest.raises(KgsqlError, match="without --false"):
        graph.load("a.csv", false=True)
    with pytest.raises(KgsqlError, match=r"(?s)b.csv:5: .* holds maybe.*--null maybe"):
        graph.load(write("b.csv", sheet + "d,r,e,1,maybe\n"), reviewed=True)
    graph.load("b.csv", reviewed=True, null="maybe")
    assert graph.facts(WITH_TRUTH) == TRUE_AND_FALSE


def test_kgx_takes_biolinks_predicate(graph, write):
    graph.load(write("a.csv", "subject,predicate,object,relation\nA:1,biolink:treats,B:1,RO:2\n"))
    assert graph.facts() == {("A:1", "biolink:treats", "B:1")}


@pytest.mark.parametrize(
    "content",
    [
        "head_type,head,relation,tail_type,tail\ndrug,0,treats,disease,0\n",
        "src,src_type,dst,dst_type,rel\n0,drug,0,disease,treats\n",
        "h,r,t,type1,type2\n0,treats,0,drug,disease\n",
        ":START_ID(drug),:END_ID(disease),:TYPE\n0,0,treats\n",
        "relation,x_index,x_id,x_type,y_index,y_id,y_type\ntreats,5,0,drug,6,0,disease\n",
    ],
)
def test_ids_of_different_types_stay_apart(graph, write, content):
    graph.load(write("a.csv", content))
    assert graph.facts() == {("drug:0", "treats", "disease:0")}
    assert set(graph.rows("SELECT type, key FROM kgsql.entities")) == {
        ("drug", "0"),
        ("disease", "0"),
    }


def test_primekg_and_neo4j_name_their_typed_ids(graph, write):
    header = "relation,x_id,x_type,x_name,y_id,y_type,y_name"
    graph.load(write("kg.csv", f"{header}\ntreats,DB1,drug,Aspirin,7,disease,Pain\n"))
    graph.load(write("nodes.csv", "n:ID(disease),name,:LABEL\n7,Ache,Thing\n"), labels=True)
    assert graph.facts("head, head_label, tail_label") == {("drug:DB1", "Aspirin", "Ache")}


def test_a_name_with_two_types_is_asked_about(graph, write):
    write("a.csv", "head,head_type,relation,tail,tail_type\nParis,person,visits,Paris,city\n")
    with pytest.raises(KgsqlError) as refusal:
        graph.load("a.csv")
    apart, together = re.findall(r"pass (.*?)\.", str(refusal.value))
    run(graph, f"a.csv {apart}")
    assert graph.facts() == {("person:Paris", "visits", "city:Paris")}
    run(graph, f"a.csv {together} --replace")
    assert graph.facts() == {("Paris", "visits", "Paris")}


def test_a_column_of_splits_is_honoured_under_any_name(graph, write):
    graph.load(write("a.csv", "head,relation,tail,set\na,r,b,train\nb,r,c,dev\nc,r,d,Test\n"))
    assert graph.facts("head, split") == {("a", "train"), ("b", "valid"), ("c", "test")}


def test_a_fourth_column_of_signs_is_not_lost_when_the_others_are_named(graph, write):
    named = "a.tsv --head-column 1 --relation-column 3 --tail-column 2"
    write("a.tsv", "a\tb\tr\t1\nb\tc\tr\t-1\n")
    with pytest.raises(KgsqlError, match="--truth-column 4"):
        run(graph, named)
    run(graph, f"{named} --truth-column 4")
    assert graph.facts(WITH_TRUTH) == TRUE_AND_FALSE


def test_the_query_for_nested_values_works(graph, write):
    write("facts.json", '[{"head": {"id": "a"}, "relation": "r", "tail": ["b", "c"]}]')
    with pytest.raises(KgsqlError) as refusal:
        graph.load("facts.json")
    graph.load(query=re.search('"(SELECT .*)"', str(refusal.value))[1])
    assert graph.facts() == {("a", "r", "b"), ("a", "r", "c")}


def test_a_flat_json_list_is_a_list_of_names(graph, write):
    graph.load(write("a.json", '["Ann", "Bo"]'), relation="person")
    assert graph.facts() == {("Ann", "person", None), ("Bo", "person", None)}
