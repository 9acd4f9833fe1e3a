import subprocess
import sys

import pytest

from kgsql.errors import KgsqlError
from kgsql.logic.parser import parse_rule, parse_rules
from kgsql.logic.printer import print_constant, print_relation, print_rule
from kgsql.logic.tree import Atom, Constant, Rule, Variable

X, Y, Z = Variable("X"), Variable("Y"), Variable("Z")


def error_of(text):
    with pytest.raises(KgsqlError) as caught:
        parse_rules(text, "family.rules")
    return str(caught.value)


def test_a_rule_parses_to_its_tree():
    rule = parse_rule('a(Y,X);b(X) :- c(X,Z), X!=Y, P27(Z,"Q30"), d(Y,007), Z != paris')
    assert rule == Rule(
        (Atom("a", Y, X), Atom("b", X, None)),
        (Atom("c", X, Z), Atom("P27", Z, Constant("Q30")), Atom("d", Y, Constant("007"))),
        ((X, Y), (Z, Constant("paris"))),
    )
    assert rule.variables == (Y, X, Z)
    assert [atom.relation for atom in rule.atoms] == ["a", "b", "c", "P27", "d"]


@pytest.mark.parametrize(
    "text",
    [
        "citizenOf(X, N) :- bornIn(X, C), locatedIn(C, N).",
        "2.5 :: spouse(Y, X) :- spouse(X, Y).",
        "sibling(X, Y) :- parent(P, X), parent(P, Y), X != Y.",
        "father(X, Y) ; mother(X, Y) :- son(Y, X).",
        ":- male(X), female(X).",
        "1e-05 :: :- male(X), female(X).",
        'P1412(X, "Q1860") :- P27(X, "Q30").',
        'parent(X) :- "has child"(X, _), likes(_, "100% \\"cotton\\"").',
        "a(X) :- b(X, A), not c(X, _), not d(A), A + 1.5 >= -X - 2020-01-31, X != A.",
        ':- name(X, N), N = "c1 {}", N <> "-2".',
        "é(Ä) :- 首都(Ä, 東京).",
    ],
)
def test_a_rule_prints_as_it_was_written(text):
    (statement,) = parse_rules(text)
    weight, _, rule = text.rpartition(" :: ")
    assert (statement.weight, print_rule(statement.rule)) == (
        float(weight) if weight else None,
        rule,
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_rules_need_no_full_stop_at_a_line_end_and_may_span_lines(newline):
    lines = [
        "\ufeff% family",
        "a(X) :- b(X)  % no full stop",
        ":- a(X), c(X)",
        "2 :: d(X)",
        "  :- a(X),",
        "     X != 1",
        "3 :: e(X) :- a(X). f(X) :- a(X).",
    ]
    statements = parse_rules(newline.join(lines), "f")
    assert [(each.place, each.weight, print_rule(each.rule)) for each in statements] == [
        ("f:2", None, "a(X) :- b(X)."),
        ("f:3", None, ":- a(X), c(X)."),
        ("f:4", 2.0, "d(X) :- a(X), X != 1."),
        ("f:7", 3.0, "e(X) :- a(X)."),
        ("f:7", None, "f(X) :- a(X)."),
    ]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("at most 2 p(X, _).", ":- p(X, A), p(X, B), p(X, C), A != B, A != C, B != C."),
        ("at most 1 p(_, A)", ":- p(B, A), p(C, A), B != C."),
        (
            "a(X) :- b(X), \\+ c(X), X =< 1, X + 1 != 3",
            "a(X) :- b(X), not c(X), X <= 1, X + 1 <> 3.",
        ),
        (
            "not(X) :- at(X, 1.5), most(X, 2020-01-01)",
            'not(X) :- at(X, "1.5"), most(X, "2020-01-01").',
        ),
        (
            "@prefix f: <http://e.org/f#> .\n@prefix : <urn:>\n"
            "f:a(X, :b) :- <http://e.org/%20>(X, g:c).",
            '"http://e.org/f#a"(X, "urn:b") :- "http://e.org/%20"(X, "g:c").',
        ),
    ],
)
def test_short_forms_mean_their_long_ones(text, meaning):
    assert print_rule(parse_rule(text)) == meaning


def test_only_a_written_weight_is_fixed():
    free, zero = parse_rules("a(X) :- b(X).\n0 :: a(X) :- b(X).")
    assert (free.weight, free.fixed, zero.weight, zero.fixed) == (None, False, 0.0, True)


def test_each_underscore_is_a_variable_of_its_own():
    assert len(parse_rule("a(X) :- b(X, _), c(_, X)").variables) == 3


def test_names_are_quoted_only_when_needed():
    assert [print_relation(name) for name in ("P27", "_hypernym", "rdf:type")] == [
        "P27",
        "_hypernym",
        '"rdf:type"',
    ]
    names = ("paris", "00260881", "Q30", "_", "a\nb", "a\u2028b", "1.5")
    printed = ["paris", "00260881", '"Q30"', '"_"', r'"a\nb"', r'"a\u2028b"', '"1.5"']
    assert [print_constant(name) for name in names] == printed


def test_an_error_says_where_what_and_what_to_do():
    assert error_of("\n" * 6 + "ancestor(X, Z) :- parent(X, Y).") == (
        "family.rules:7:13: Z is in the conclusion but in no premise.\n"
        "    ancestor(X, Z) :- parent(X, Y).\n"
        "Use Z in a premise, or replace it with X or Y."
    )


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("a(X) :- b(X), X != Y", "1:20", "Y is in a != test but in no premise"),
        ("a(X, Paris) :- b(X)", "1:6", 'quote it: "Paris"'),
        ("a(_) :- b(_)", "1:3", "Each _ is a variable of its own"),
        ("a(X) :- b(X, _Y)", "1:14", "variable in Prolog"),
        (":- x != y", "1:1", "no premise"),
        ("a(X) :- b(X), X != X", "1:15", "never holds"),
        ("a(X) :- b(X), x != y", "1:15", "always holds"),
        ("a(X) :-\n a(X, Y)", "2:2", "one argument in one atom and two in another"),
        ("a(X) :- b(X, Y, Z)", "1:17", "b has 3 arguments"),
        ("-1 :: a(X) :- b(X)", "1:1", "at least 0"),
        ("1e999 :: a(X) :- b(X)", "1:1", "finite"),
        ("nan :: a(X) :- b(X)", "1:5", "A weight is a number"),
        ("2,5 :: a(X) :- b(X)", "1:2", "A weight is a number"),
        ("parent(ann, bob).", "1:17", "kgsql load"),
        ("a(X) :- b(X)\n c(X).", "2:6", "put a comma before it"),
        ("a(X) :- b(X),\nc(X) :- d(X)", "2:6", "expected ',' or '.'"),
        ("a(X) :- b(X) ; c(X)", "1:14", "Only conclusions take ';'"),
        ("a(X) :- b(X, \u201cQ30\u201d)", "1:14", "straight double quotes"),
        ('a(X) :- b(X, "Q30)', "1:14", "no end"),
        ('a(X) :- b(X, "C:\\data")', "1:14", "backslash"),
        ('a(X) :- b(X, "")', "1:14", "empty"),
        ('a(X) :- b(X, "\\ud800")', "1:14", "not valid Unicode"),
        ("a(X) :- b$c(X)", "1:10", "double quotes"),
        ("a(X) :- b(X), !c(X)", "1:15", "not p(X)"),
        ("a(X) :- b(X), not(c(X))", "1:20", "not p(X)"),
        ("a(X) :- b(X), not c(X, Y)", "1:24", "Write _ for 'any entity'"),
        ("a(X) :- not c(X)", "1:1", "without `not`"),
        ("a(X) :- b(X), Y < 3", "1:15", "Y is in a comparison but in no premise"),
        ("a(X) :- b(X), X < 2023-02-30", "1:1", "neither a number nor a date"),
        ("a(X) :- b(X), X * 2 < 3", "1:17", "only + and -"),
        ("at most 2 parent(X, Y)", "1:1", "exactly one _"),
        ("at most 70 parent(X, _)", "1:1", "goes up to 6"),
        ("a(X,Y) <= b(Y,X)", "1:8", "dialect"),
        ("a(X) :- b(X", "1:11", "the end of the text"),
    ],
)
def test_a_mistake_is_named_at_its_place(text, place, words):
    message = error_of(text)
    assert message.startswith(f"family.rules:{place}: ")
    assert words in message


def test_sixteen_atoms_are_the_limit():
    assert len(parse_rule("a(X) :- " + ", ".join(["b(X)"] * 15)).atoms) == 16
    assert "more than 16 atoms" in error_of("a(X) :- " + ", ".join(["b(X)"] * 16))
    assert "more than 16 atoms" in error_of("a(X) :- " + "b(X), " * 1_000_000)


def test_a_name_past_the_limit_is_refused_in_a_short_message():
    assert print_rule(parse_rule(f"a(X) :- b(X, {'n' * 4096})"))
    message = error_of(f"a(X) :- b(X, {'n' * 4097})")
    assert "4,097 characters" in message
    assert len(message) < 400


def test_a_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("kgsql.logic.text.MAX_TEXT_LENGTH", 10)
    assert "the limit is 10" in error_of("a(X) :- b(X).")


@pytest.mark.parametrize("text", ["% nothing", "a(X) :- b(X). c(X) :- b(X)."])
def test_parse_rule_wants_exactly_one(text):
    with pytest.raises(KgsqlError, match="expected one rule"):
        parse_rule(text)


def test_printing_does_not_load_the_parser():
    code = "import sys, kgsql.logic.printer; sys.exit('lark' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
