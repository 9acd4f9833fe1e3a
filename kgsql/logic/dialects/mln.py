"""Markov logic networks, as Alchemy writes them: `1.0 !son(y, x) v father(x, y) v mother(x, y)`."""

from kgsql.logic.dialects.formulas import Dialect

# Tuffy writes a comma for "and", and its tests in square brackets. Between atoms, v is "or".
_GRAMMAR = r"""
start: weight? formula | formula "." -> hard
?formula: implication | implication "<=>" implication -> iff
?implication: disjunction
    | disjunction "=>" disjunction -> implies
    | disjunction "=>" disjunction ("=>" disjunction)+ -> chain
?literal: atom | negation | comparison | "(" formula ")" | "[" comparison "]"
_and: "^" | _COMMA
term: NAME | QUOTED
?argument: term | NUMBER -> term | NAME "(" argument (_COMMA argument)* ")" -> function

_OR.2: /v(?![\w'.\/-])(?![ \t]*(?:[,)\]]|!?=|<>))/
_NOT: /!(?!=)/
EQUAL: /=(?!>)/
UNEQUAL: "!=" | "<>"
QUANTIFIER.2: /(?i:EXIST|FORALL)(?=[ \t]+(?!v\b)\w)/
INCLUDE: /#include\b/
NAME: /(?:\w|\/(?![\/*]))(?:[\w'-]|\/(?![\/*])|\.(?=[\w\/]))*/
QUOTED: /"(?:[^"\\\n]|\\.)*"/
COMMENT.3: /\/\/.*|\/\*(?s:.*?)\*\//
"""
# A predicate `father(person, person)`, a function `person motherOf(person)`, a type `t = {A, B}`.
_DECLARATION = r"(?:\* )?(?:w )?w \( w(?: , w)*+ \)|w = \{[wnq,. ]*+\}"

read_mln = Dialect(
    _GRAMMAR,
    is_variable=lambda token: token[0].islower(),
    joiners={"<=>", "=>", "v", "^", ",", "{"},
    skipped=_DECLARATION,
    unsupported={
        r"^#include": "the line includes another file. Add that file's rules by themselves.",
        r"(?i)EXIST|FORALL": "the formula uses EXIST or FORALL, and kgsql has no quantifiers.",
        r"^(?:\* )?w \( [w, ]*w ! [w,! ]*\)$": (
            "the declaration's ! asks for exactly one value. Write it as `at most 1`."
        ),
        r"[(,] \+ w|(?:^n|[v^(>!]) \* w": "the formula is a template, which stands for many rules.",
        r"[wq] (?:[<>]=?|[-+*%]) [wn]": (
            "the formula is arithmetic. Write it in kgsql's dialect, which compares values."
        ),
    },
    example="An MLN formula looks like: 1.5 !husband(x, y) v wife(y, x)",
).read
