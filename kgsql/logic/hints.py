"""Causes and remedies for syntax errors in kgsql's own dialect."""

import re
from collections.abc import Collection

from kgsql.logic.checks import Flaw
from kgsql.logic.text import shorten

_SHAPE = "A rule looks like: citizenOf(X, N) :- bornIn(X, C), locatedIn(C, N)."
_QUOTE = "Put double quotes around a name that holds more than letters, digits and underscores."
_WEIGHT = (
    "A weight is a number, or the word certain, and '::' before the rule: "
    "2.5 :: spouse(Y, X) :- spouse(X, Y)."
)
_NEGATION = "Write a negation as `not p(X)`, among the premises."
_DIALECT = "For another tool's rules, choose its dialect: amie, anyburl, psl or mln."

# The first pattern that matches at a stray character gives the remedy.
_REMEDIES = (
    (r'"', "Close the quotes on the same line."),
    ("['`\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb]", 'Use straight double quotes: "Q30".'),
    (r"\\=|\u2260", "Write != to say that two arguments differ."),
    (r"[!~\u00ac]", f"{_NEGATION} {_DIALECT}"),
    (r"[?&|^]|:\s", f"{_SHAPE} {_DIALECT}"),
    (r"#|//|/\*", "Start a comment with %."),
    (r"[*/]", f"Values take only + and -. {_QUOTE}"),
    (r"@", "Declare a prefix as: @prefix fam: <https://example.org/family#> ."),
    (r":[\u2010-\u2015\u2212]", "Write ':-' with a plain hyphen."),
)
_TOKENS = {
    "NAME": "a name",
    "IRI": "an <iri>",
    "_OPEN": "'('",
    "_AND": "','",
    "CLOSE": "')'",
    "OPERATOR": "a comparison",
    "_OR": "';'",
    "IF": "':-'",
    "STOP": "'.'",
}


def explain_character(text: str, position: int) -> Flaw:
    """For a character that starts no token."""
    ahead = text[position : position + 2]
    remedy = next((remedy for pattern, remedy in _REMEDIES if re.match(pattern, ahead)), _QUOTE)
    if ahead[0] == '"':
        return Flaw("a quoted name has no end.", remedy)
    return Flaw(f"unexpected character {ahead[0]!r}.", remedy)


def explain_token(found: str | None, expected: Collection[str]) -> Flaw:
    """For a token out of place. `found` is None at the end of the text."""
    wanted = " or ".join(shown for token, shown in _TOKENS.items() if token in expected)
    if "$END" in expected:
        wanted = "',' or '.'" if "STOP" in expected else "the start of a rule"
    wanted = wanted.replace("a name or an <iri>", "a name")
    seen = "the end of the text" if found is None else f"'{shorten(found)}'"
    return Flaw(f"expected {wanted}, but found {seen}.", _token_remedy(found, expected))


def _token_remedy(found: str | None, expected: Collection[str]) -> str:
    if found == "::":
        return _WEIGHT
    if found in ("<=", "<", ">", "=", "-") and "CLOSE" not in expected:  # the start of an arrow
        return f"{_SHAPE} {_DIALECT}"
    if found == "(" and "CLOSE" in expected:
        return f"An atom holds no other atom. {_NEGATION}"
    if "_OR" in expected:  # after a conclusion, or after a premise that lacks its comma
        comma = "If this atom is a premise, put a comma before it."
        if found == ",":
            return f"Write one rule for each conclusion, or ';' between alternatives. {comma}"
        return f"Every rule needs ':-' and a premise; add facts with `kgsql load`. {comma}"
    if "STOP" in expected and found == ";":
        return "Only conclusions take ';'. Write one rule for each alternative premise."
    if "CLOSE" in expected:
        return f"Close the atom with ')'. {_QUOTE}"
    if "_OPEN" in expected and "OPERATOR" not in expected and found in (".", ","):
        return f"{_WEIGHT} {_DIALECT}"  # the start of `1.0 ...` or `0,5 :: ...`
    if "_OPEN" in expected:
        return f"{_SHAPE} {_DIALECT}"
    return _SHAPE
