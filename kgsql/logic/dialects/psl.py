"""Probabilistic Soft Logic: `2.0: Knows(A, B) & Knows(B, C) & (A != C) -> Knows(A, C) ^2`."""

from kgsql.logic.dialects.formulas import Dialect

# kgsql's distances are never squared, so the exponent is dropped.
_GRAMMAR = r"""
start: weight ":" formula _EXPONENT? | formula "." -> hard
?formula: disjunction
    | disjunction _IMPLIES disjunction -> implies
    | disjunction _IMPLIED_BY disjunction -> implied_by
?literal: atom | negation | comparison | "(" formula ")" | term MINUS term -> comparison
term: NAME | NUMBER | QUOTED
?argument: term
_and: _AND

_IMPLIES: "->" | ">>"
_IMPLIED_BY: "<-" | "<<"
_OR: "||" | "|"
_AND: "&&" | "&"
_NOT: /[!~](?!=)/
EQUAL: "==" | "="
UNEQUAL: "!=" | "~="
_EXPONENT: /\^ *[12](?![\w.])/
ORDER: /\^(?= *[^\W\d])/
NAME: /\w+/
QUOTED: /'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"/
COMMENT.3: /(?:\/\/|#).*|\/\*(?s:.*?)\*\//
"""
# A weighted or hard rule with no arrow, which compares more than two arguments.
_ARITHMETIC = (
    r"^(?=.*[:.])(?=.*\()(?!.*(?:->|>>|<-|<<)).*(?:[^wq] [=<>]?= | [=<>]?= (?:[^wq]|w \())"
)

read_psl = Dialect(
    _GRAMMAR,
    is_variable=lambda token: token.type == "NAME",
    joiners={"->", ">>", "<-", "<<", "&", "&&", "||", "|", ",", ":", "+", "{"},
    unsupported={
        _ARITHMETIC: "the rule is arithmetic, and only logical rules are read.",
        r"w [%^] [wq]": "the rule puts entities in order. Write it in kgsql's dialect, with <.",
    },
    example="A PSL rule looks like: 2.0: Knows(A, B) & (A != B) -> Knows(B, A) ^2",
).read
