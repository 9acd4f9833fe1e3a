import csv
import io
import json

import duckdb
import polars as pl
import pytest
from kgsql.cli.output import format_table, print_rows

from kgsql.logic.prefixes import abbreviated_text
from kgsql.review.wording import labelled_rule


def table(rows, width=None):
    return format_table(pl.DataFrame(rows), width).replace("\x1b[1m", "", 1).splitlines()[2:]


def test_numbers_are_rounded_and_aligned_and_wide_characters_take_two_cells():
    rows = {"name": ["東京", "Rome!"], "p": [0.123456, 12.0], "small": [1e-7, None]}
    assert table(rows) == ["東京    0.123  1.0e-07", "Rome!  12.000"]


def test_names_are_neither_markup_nor_escapes():
    names = ["[red]x[/red]", "\x1b[2J", "a\nb", "\x9b0m", "a\rb"]
    assert table({"name": names}) == ["[red]x[/red]", r"\x1b[2J", r"a\nb", r"\x9b0m", r"a\rb"]


def test_iris_print_by_their_prefixes_in_atoms_and_rules():
    text = 'http://e.org/r(http://e.org/a, "1"^^<http://e.org/t>) :- "http://e.org/(c)"'
    short = 'e:r(e:a, "1"^^e:t) :- "e:(c)"'
    assert abbreviated_text(text, {"e": "http://e.org/"}) == short


def test_atoms_read_as_in_a_rule():
    atoms = [
        {"head": "a", "relation": "r", "tail": "b"},
        {"head": "a", "relation": "u", "tail": None},
    ]
    assert table({"premises": [atoms]}) == ["r(a, b), u(a)"]


def test_a_narrow_terminal_wraps_text_and_loses_none():
    words = [f"word{n}" for n in range(30)]
    lines = table({"text": [" ".join(words)], "n": [7]}, width=40)
    assert max(map(len, lines)) <= 40
    assert sorted(" ".join(lines).split()) == sorted([*words, "7"])


def test_json_is_one_array_of_objects_with_numbers_as_numbers(capsys):
    print_rows(duckdb.sql("SELECT sum(2) AS s, 1.5 AS d, 'a'::BLOB AS b, [1] AS l").pl(), "json")
    assert json.loads(capsys.readouterr().out) == [{"s": 2, "d": 1.5, "b": "61", "l": [1]}]


def test_csv_holds_no_formula(capsys):
    print_rows(pl.DataFrame({"name": ["=1+1", 'a"b']}), "csv")
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == [["name"], ["'=1+1"], ['a"b']]


@pytest.mark.parametrize(
    ("rule", "shown"),
    [
        ('P1(X, "Q1") :- P2(X, paris), X != paris.', "is(X, One) :- P2(X, Paris), X != Paris."),
        (r'P1(X, "a\"P1(") :- P1(X, _).', r'is(X, "a\"P1(") :- is(X, _).'),
    ],
)
def test_labels_replace_relations_and_constants_but_no_variable(rule, shown):
    assert labelled_rule(rule, {"P1": "is", "Q1": "One", "paris": "Paris", "X": "no"}) == shown


@pytest.mark.parametrize(
    ("rest", "is_shortened"),
    [
        (", X != A, X != Y, A != Y.", True),
        (', P1(A, "B"), X != A, X != Y, A != Y.', True),
        (", s(A, B), X != A, X != Y, A != Y.", False),
        (", X != A, X != Y, Y != X.", False),
    ],
)
def test_inequalities_are_shortened_only_if_they_part_every_two_variables(rest, is_shortened):
    rule = f"r(X, Y) :- s(X, A), s(A, Y){rest}"
    shortened = rule.split(", X != A")[0] + ". % all different"
    assert labelled_rule(rule, {}) == (shortened if is_shortened else rule)
