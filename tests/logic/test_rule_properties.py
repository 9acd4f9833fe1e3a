import random

import pytest

from kgsql.errors import KgsqlError
from kgsql.logic.dialects import DIALECTS, read_rules
from kgsql.logic.parser import parse_rule, parse_rules
from kgsql.logic.printer import print_rule
from kgsql.logic.tree import Atom, Constant, Rule, Statement, Variable

PIECES = [
    *"aXv_07.,;:()%\"'\\ \t\n\r\0?!=<>^&|~+-*/{}#",
    *"\x7f\x85\xa0\xe9\xc9\xdf\u01c5\u0149\u0301\u201c\u2028\ufeff\u6771\u0663\U0001f600\U000e0001",
    *[":-", "::", "!=", "=>", "<=", "<=>", "->", "//", "/*", "*/", "1e999", "me_myself_i", "?a"],
]
SAMPLES = {
    "kgsql": '2.5 :: a(X, Y) ; b(X) :- c(X, _), "d e"(Y, "Q\\n"), X != Y.\n:- m(X), f(X) % no'
    "\n@prefix p: <a:b> .\nat most 1 p:q(X, _).\na(X) :- b(X, Y), not c(Y, _), Y - 1 < 2020-01-02",
    "amie": "?e  <p>  ?b  ?e  q  ?a   => ?a  r  ?b\t0.5\t?a\np(?a,c) q(?b,?a)  => r(?a,?b) 0.1",
    "anyburl": "9\t3\t0.3\tr(X,Y) <= p(X,A), q(A,Y)\n9\t3\t0.3\tr(X,c_(d)) <= ",
    "psl": "1.0: P(A, B) & !Q(B, 'c') & (A != B) -> R(A) ^2\nP(A, B) >> R(B) . // hard",
    "mln": 'p(t, t)\n1.0 !p(x, y) v q(y, C) v x = y\np(x, "y") => (r(x) <=> s(x)).',
}


def noise(rng, most):
    return "".join(rng.choices(PIECES, k=rng.randint(1, most)))


def random_statement(rng):
    variables = [Variable(name) for name in ("X", "Y2", "\xc9t\xe9", "Q30")]
    constants = [Constant(noise(rng, 4)) for _ in range(3)]
    unary = {noise(rng, 4): rng.random() < 0.3 for _ in range(3)}

    def atoms(terms, count):
        return tuple(
            Atom(name, rng.choice(terms), None if unary[name] else rng.choice(terms))
            for name in rng.choices(list(unary), k=count)
        )

    premises = atoms(variables + constants, rng.randint(1, 4))
    bound = list(Rule((), premises).variables)
    unequal = [(left, rng.choice(bound + constants)) for left in bound if rng.random() < 0.4]
    rule = Rule(
        atoms(bound + constants, rng.randint(0, 2)),
        premises,
        tuple((left, right) for left, right in unequal if left != right),
    )
    weight = rng.choice([None, 0.0, rng.random() * 10 ** rng.randint(-20, 20)])
    return Statement(rule, weight, weight is not None, "<text>:1")


def mutate(rng, text):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 6])
        text = text[:start] + rng.choice(["", noise(rng, 2), text[start:end] * 2]) + text[end:]
    return text


def test_rules_with_hostile_names_print_on_one_line_and_parse_back():
    rng = random.Random(0)
    for _ in range(500):
        statement = random_statement(rng)
        weight = f"{statement.weight!r} :: " if statement.fixed else ""
        text = weight + print_rule(statement.rule)
        assert text.isprintable()
        assert parse_rules(text) == [statement]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_any_text_gives_a_clear_error_or_rules_that_parse_back(dialect):
    rng = random.Random(dialect)
    read = 0
    for _ in range(800):
        text = noise(rng, 20) if rng.random() < 0.2 else mutate(rng, SAMPLES[dialect])
        try:
            reading = read_rules(text, dialect, "f")
        except KgsqlError as error:
            lines = str(error).splitlines()
        else:
            assert all(note.startswith("f:") and note.isprintable() for note in reading.unsupported)
            for statement in reading.statements:
                assert parse_rule(print_rule(statement.rule)) == statement.rule, text
            read += bool(reading.statements)
            continue
        assert len(lines) == 3, text
        assert lines[0].startswith("f:"), text
    assert read > 40


@pytest.mark.parametrize("dialect", DIALECTS)
def test_long_runs_of_one_piece_do_not_hang(dialect):
    sample = SAMPLES[dialect]
    for piece in ["(", ")", "1", " ", "!", '"', "a,", "\\"]:
        for cut in (0, sample.index("(") + 1):
            try:
                read_rules(sample[:cut] + piece * 3000 + sample[cut:], dialect, "f")
            except KgsqlError as error:
                message = str(error)
            else:
                message = ""
            assert len(message) < 1000
