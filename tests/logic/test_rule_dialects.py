import pytest

from kgsql.errors import KgsqlError
from kgsql.logic.dialects import DIALECTS, read_rules
from kgsql.logic.printer import print_rule

TRANSLATIONS = {
    "amie": {
        "?e  p  ?b  ?e  q  ?a   => ?a  r  ?b\t0.5\t-33.0\t?b": "r(A, B) :- p(E, B), q(E, A).",
        "?b  p  ?a   => ?a  r  7    0,5    -1    ?b": "r(A, 7) :- p(B, A).",
        "?a  p  ?f  ?f!=b  => ?a  p  b": "p(A, b) :- p(A, F), F != b.",
        "?b  p0:r  ?a   => ?a  r  ?b\t1.0\np0:http://e.org/": 'r(A, B) :- "http://e.org/r"(B, A).',
        "?b p ?a => ?a r ?b": "r(A, B) :- p(B, A).",
        "?a  <in>  <New York>   => ?a  <rdf:type>  <x>": '"rdf:type"(A, x) :- in(A, "New York").',
        "p(?h,?b) p(?a,?h)  => p(?a,?b)\t0.3\t?a": "p(A, B) :- p(H, B), p(A, H).",
        "r(?a,?b) <= p(?b,?a) 0.3 ?a": "r(A, B) :- p(B, A).",
        "p(?a,<Rome,_(NY)>) => r(?a,us)": 'r(A, us) :- p(A, "Rome,_(NY)").',
        "?a  p  ?A   => ?A  r  ?a": "r(A, A_) :- p(A_, A).",
    },
    "anyburl": {
        "9\t3\t0.3\tr(X,Y) <= p(X,A), q(A,Y)": (
            "r(X, Y) :- p(X, A), q(A, Y), X != Y, X != A, Y != A."
        ),
        "9\t3\t3.0E-4\tr(X,Q5) <= p(X,007)": 'r(X, "Q5") :- p(X, 007), X != "Q5", X != 007.',
        "Loading files...\nr(X,X) <= p(X,X)\n1 rules mined.": "r(X, X) :- p(X, X).",
        "r(c,Y) <= r(Y,c)": "r(c, Y) :- r(Y, c), Y != c.",
        "9\t3\t0.3\tr(X,c) <= ": "r(X, c) :- r(X, A).",
        "9 3 0.3 r(c,Y) <=": "r(c, Y) :- r(A, Y).",
        "r(X,me_myself_i) <= p(me_myself_i,X)": "r(X, X) :- p(X, X).",
        "r(me_myself_i,Y) <= ": "r(Y, Y) :- r(A, Y).",
        "/a/b.c(X,Rome,_(NY)) <= ": '"/a/b.c"(X, "Rome,_(NY)") :- "/a/b.c"(X, A).',
        "r(Sunn_O))),Y) <= ": 'r("Sunn_O)))", Y) :- r(A, Y).',
    },
    "psl": {
        "2: P(A, B) & (A != B) -> Q(B, A) ^2": "Q(B, A) :- P(A, B), A != B.",
        "2: K(A, B) && ~T(A, B) >> !T(B, A)": "T(A, B) :- K(A, B), T(B, A).",
        "2: Q(a, '1') | R(a) << P(a, \"it's\")": 'Q(A, 1) ; R(A) :- P(A, "it\'s").',
        "2: !P(A, B) ^2 // prior": ":- P(A, B).",
        "2: P(A, B) &\n /* why\n */ P(A, C)\n -> (B == C)": ":- P(A, B), P(A, C), B != C.",
        "2: !P(A, B)\n  | P(B, A)\n  ^2": "P(B, A) :- P(A, B).",
        "# note\n2: P(A, B) & (A - B) -> Q(A)": "Q(A) :- P(A, B), A != B.",
    },
    "mln": {
        "1.0 !son(y, x) v pa(x, y) v ma(x, y)": "pa(X, Y) ; ma(X, Y) :- son(Y, X).",
        "1.0 !male(x) v !female(x)": ":- male(X), female(X).",
        "1 p(x, v) ^ !q(v) ^ !(x = v) => r(x, Anna)": 'q(V) ; r(X, "Anna") :- p(X, V), X != V.',
        'p(person, t)\nt = {A,\n B}\n1 p(x, "a b") => q(x, 7)': 'q(X, 7) :- p(X, "a b").',
        "1 p(x, y), [x <> y] => p(y, x)": "p(Y, X) :- p(X, Y), X != Y.",
        "1 !/a/b.c(x, y) v r(y, x)": 'r(Y, X) :- "/a/b.c"(X, Y).',
    },
}


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [(dialect, *pair) for dialect, pairs in TRANSLATIONS.items() for pair in pairs.items()],
)
def test_a_foreign_rule_keeps_its_meaning(dialect, text, expected):
    for variant in (text, "\ufeff" + text.replace("\n", "\r\n") + "\r\n"):
        reading = read_rules(variant, dialect, "f")
        assert reading.unsupported == []
        assert [print_rule(each.rule) for each in reading.statements] == [expected]


@pytest.mark.parametrize(
    ("dialect", "text", "weight", "fixed"),
    [
        ("kgsql", "2 :: q(X) :- p(X)", 2.0, True),
        ("psl", "0025: P(A) -> Q(A) ^2", 25.0, False),
        ("psl", "P(A) -> Q(A) .", None, True),
        ("mln", "1.5e-1 p(x) => q(x)", 0.15, False),
        ("mln", "p(x) => q(x).", None, True),
        ("mln", "p(x) => q(x)", None, False),
        ("amie", "?b  p  ?a   => ?a  p  ?b\t0.9", None, False),
        ("anyburl", "9\t3\t0.3\tr(X,Y) <= r(Y,X)", None, False),
    ],
)
def test_weights_follow_the_dialect(dialect, text, weight, fixed):
    (statement,) = read_rules("\n" + text, dialect, "f").statements
    assert (statement.weight, statement.fixed, statement.place) == (weight, fixed, "f:2")


def test_the_clauses_of_a_formula_share_its_weight():
    reading = read_rules("3 friends(x, y) => (smokes(x) <=> smokes(y))", "mln", "f")
    assert [(each.weight, print_rule(each.rule)) for each in reading.statements] == [
        (1.5, "smokes(Y) :- friends(X, Y), smokes(X)."),
        (1.5, "smokes(X) :- friends(X, Y), smokes(Y)."),
    ]


ORDINARY = {
    "amie": "?b p ?a => ?a p ?b",
    "anyburl": "p(X,Y) <= p(Y,X)",
    "psl": "1: P(A) -> Q(A)",
    "mln": "1 p(x) => q(x)",
}


@pytest.mark.parametrize(
    ("dialect", "text", "words"),
    [
        ("psl", "1: R(A, B, C) -> Q(A)", "R has 3 arguments"),
        ("psl", "Knows(A,B) = Knows(B,A) .", "arithmetic"),
        ("psl", "1: 0.5 * P(A, +B) <= 1\n{B: Q(B)}", "arithmetic"),
        ("psl", "|B| P(A, +B) = 1 .", "arithmetic"),
        ("psl", "1: P(A) & !Q(A, B) -> R(A)", "B is in the conclusion but in no premise"),
        ("psl", "1: P(A, B) & (A % B) -> Q(A)", "order"),
        ("psl", "1: P(A, B) & (A == B) -> Q(A)", "equal"),
        ("mln", '#include "a.mln"', "another file"),
        ("mln", "1 p(x) => q(x) => r(x)", "brackets"),
        ("mln", "1 smokes(x)", "no premise"),
        ("mln", "-1 p(x) => q(x)", "at least 0"),
        ("mln", "1 p(x) => EXIST y q(x, y)", "quantifiers"),
        ("mln", "1 p(x, +c) => q(x)", "template"),
        ("mln", "1 p(x) => q(motherOf(x))", "function"),
        ("mln", "1 age(x, n) ^ n > 17 => adult(x)", "arithmetic"),
        ("mln", "category(paper, topic!)", "exactly one"),
        ("mln", "1 " + "(" * 5000 + "p(x)", "nested"),
        ("mln", "1 " + " v ".join(["(!p(x) ^ !q(x))"] * 5), "more than 16 rules"),
        ("mln", "1 " + " v ".join(["!p(x)"] * 17), "more than 16 atoms"),
        ("anyburl", "r(X,Y) <= p(X,Y,A)", "3 arguments"),
        ("anyburl", "r(X,Y) <= p(X,A)", "Y is in the conclusion"),
        ("amie", "?a  p  ?c   => ?a  r  ?b", "B is in the conclusion"),
    ],
    ids=lambda value: value[:40],
)
def test_what_kgsql_cannot_express_is_named_and_the_rest_is_read(dialect, text, words):
    reading = read_rules(f"{ORDINARY[dialect]}\n{text}\n{ORDINARY[dialect]}", dialect, "f")
    (message,) = reading.unsupported
    assert message.startswith("f:2: ")
    assert words in message
    assert len(reading.statements) == 2


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("amie", "?a  p  ?b  ?b   => ?a  r  ?b"),
        ("amie", "?a  p  ?b"),
        ("amie", "?a  p  ?b   => ?a  r"),
        ("anyburl", "9\t3\t0.3\tr(X,Y) <= p(X,"),
        ("anyburl", "9\t3\t0.3\tr(X,Y) <= p(X,Y),"),
        ("anyburl", "9\t3\t0.3"),
        ("psl", "P(A) -> Q(A)"),
        ("psl", "1: P(A) Q(A)"),
        ("psl", "1: P(A, \u2018x\u2019) -> Q(A)"),
        ("psl", "/* 1: P(A) -> Q(A)"),
        ("mln", "1 !p(x) v"),
        ("mln", "1 !p(x v q(x)"),
    ],
)
def test_malformed_text_is_an_error_with_its_line(dialect, text):
    with pytest.raises(KgsqlError, match=r"^f:2:\d+: "):
        read_rules(f"{ORDINARY[dialect]}\n{text}", dialect, "f")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_in_another_dialect_is_an_error(dialect):
    for other, text in {**ORDINARY, "kgsql": "q(X) :- p(X)."}.items():
        if other != dialect:
            with pytest.raises(KgsqlError):
                read_rules(text, dialect, "f")


def test_an_amie_run_that_found_nothing_has_no_rules():
    assert read_rules("Loading files...\n0 rules mined.\n", "amie", "f").statements == []


def test_an_unknown_dialect_lists_the_known_ones():
    with pytest.raises(KgsqlError, match="kgsql, amie, anyburl, psl, mln"):
        read_rules("", "swrl", "f")


# AMIE's counts are the ones in its own logs. The others are counts of lines.
@pytest.mark.parametrize(
    ("path", "dialect", "rules", "unsupported"),
    [
        ("data/rule-files/amie/amie3-yago3-10-console-datalog.txt", "amie", 238, 0),
        ("data/rule-files/amie/amieplus-wn18-console.txt", "amie", 140, 0),
        ("data/rule-files/amie/amieplus-yago3-10-console.txt", "amie", 235, 0),
        ("data/rule-files/anyburl/wn18rr.txt", "anyburl", 24018, 0),
        ("data/rule-files/prolog/countries.pl", "kgsql", 3, 0),
        ("data/rule-files/prolog/wn18.pl", "kgsql", 14, 0),
        ("data/rule-files/psl/citeseer.psl", "psl", 10, 1),
        ("data/rule-files/psl/knowledge-graph-identification.psl", "psl", 12, 14),
        ("data/rule-files/psl/simple-acquaintances.psl", "psl", 5, 1),
        ("data/rule-files/psl/trust-prediction.psl", "psl", 20, 0),
        ("data/kinship/S1/rules", "mln", 22, 0),
        ("reference/amie-codex-m.txt", "amie", 317, 0),
        ("reference/amie-codex-s.txt", "amie", 214, 0),
        ("reference/amie-codex-s-exhaustive.txt", "amie", 572, 0),
        ("reference/amie-wn18rr.txt", "amie", 36, 0),
        ("reference/codex-m.rules", "kgsql", 56, 0),
        ("reference/codex-s-wide.rules", "kgsql", 167, 0),
        ("reference/wn18rr.rules", "kgsql", 3, 0),
    ],
)
def test_real_files_are_read_as_they_are(shared, path, dialect, rules, unsupported):
    reading = read_rules((shared / path).read_text(encoding="utf-8"), dialect, path)
    assert (len(reading.statements), len(reading.unsupported)) == (rules, unsupported)
