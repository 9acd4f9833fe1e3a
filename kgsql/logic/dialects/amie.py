"""AMIE's console output, with rules as triples (`?a  r  ?b`) or as Datalog (`r(?a,?b)`)."""

import re

from kgsql.errors import KgsqlError
from kgsql.logic.checks import rule_flaw, size_flaw
from kgsql.logic.dialects.mined import FIGURE, Names, split_atoms
from kgsql.logic.dialects.reading import Reading, Variables, noting_unsupported, refuse
from kgsql.logic.text import Line, lines_of
from kgsql.logic.tree import Atom, Constant, Rule, Statement, Term

_ARROW = re.compile(r"=>|<=")
_RULE_LIKE = re.compile(r"^\s*+\?|\(\?\w|,\?\w|=>")
_LOG_OF_A_RUN = re.compile(r"Starting the mining phase|Head Coverage|rules mined")
_PREFIX = re.compile(r"^(p\d+):[ \t]*<?(\w+:[^\s>]+)>?[ \t]*$", re.MULTILINE)
_UNEQUAL = re.compile(r"(?<!\S)(\?\w+) *!= *(\S+)")
_is_variable = re.compile(r"\?\w+").fullmatch
_is_figure = re.compile(rf"{FIGURE}|\?\w+").fullmatch  # one column names a variable


def read_amie(text: str, origin: str) -> Reading:
    reading = Reading([], [])
    prefixes = dict(_PREFIX.findall(text))  # AMIE shortens IRIs, and lists how after the rules.
    for line in lines_of(text, origin):
        if _RULE_LIKE.search(line.text):  # the rest is AMIE's log
            with noting_unsupported(reading, line):
                rule = _read_rule(line, prefixes)
                refuse(rule_flaw(rule))
                reading.statements.append(Statement(rule, place=line.place))
    found = reading.statements or reading.unsupported or _LOG_OF_A_RUN.search(text)
    if not found and (first := next(lines_of(text, origin), None)):
        raise _not_a_rule(first)
    return reading


def _not_a_rule(line: Line) -> KgsqlError:
    return line.error(
        1,
        "this is not an AMIE rule.",
        "AMIE writes ?b  r  ?a   => ?a  s  ?b, or r(?b,?a) => s(?a,?b). "
        "Mend or remove the line, or choose another dialect.",
    )


def _read_rule(line: Line, prefixes: dict[str, str]) -> Rule:
    text = line.text.strip().partition("\t")[0]
    arrow = _ARROW.search(text)
    if not arrow:
        raise _not_a_rule(line)
    left, right = text[: arrow.start()], text[arrow.end() :]
    if "\t" not in line.text.strip():
        right = _without_figures(right)
    body, head = (left, right) if arrow[0] == "=>" else (right, left)
    premises, conclusions = _split(_UNEQUAL.sub("", body)), _split(head)
    if premises is None or conclusions is None or len(conclusions) != 1:
        raise _not_a_rule(line)
    variables = Variables()

    def term(name: str) -> Term:
        return variables[name[1:]] if _is_variable(name) else Constant(_full(name, prefixes))

    conclusion, *rest = (
        Atom(_full(relation, prefixes), term(head), term(tail))
        for head, relation, tail in conclusions + premises
    )
    unequal = tuple((term(left), term(right)) for left, right in _UNEQUAL.findall(body))
    return Rule((conclusion,), tuple(rest), unequal)


def _without_figures(text: str) -> str:
    """Text copied from a terminal has spaces where AMIE put tabs before the figures."""
    words = list(re.finditer(r"\S+", text))
    keep = len(words)
    while keep and _is_figure(words[keep - 1][0]):
        keep -= 1
    if keep and not words[keep - 1][0].endswith(")"):
        keep = max(keep, 3)  # a triple's tail can look like a figure
    return text[: words[keep].start()] if keep < len(words) else text


def _split(text: str) -> list[Names] | None:
    """The atoms on one side of the arrow, or None if it is malformed."""
    # AMIE puts two spaces between names, which may hold single ones. People type one.
    atoms = split_atoms(text, _is_variable)
    for names in (re.split(r"\s{2,}", text.strip()), text.split()):
        if atoms is None and len(names) % 3 == 0:
            triples = list(zip(names[::3], names[1::3], names[2::3], strict=True))
            atoms = triples if all(map(_is_atom, triples)) else None
    if atoms is None or not all(map(_is_atom, atoms)):
        return None
    refuse(size_flaw(len(atoms)))
    return atoms


def _is_atom(names: Names) -> bool:
    head, relation, tail = names
    variables = [end for end in (head, tail) if end.startswith("?")]
    return bool(variables) and all(map(_is_variable, variables)) and not relation.startswith("?")


def _full(name: str, prefixes: dict[str, str]) -> str:
    name = name[1:-1] if name.startswith("<") and name.endswith(">") else name
    prefix, _, local = name.partition(":")
    return prefixes[prefix] + local if prefix in prefixes else name
