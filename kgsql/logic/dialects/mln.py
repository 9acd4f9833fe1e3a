"""Markov logic networks, as Alchemy writes them: `1.0 !son(y, x) v father(x, y) v mother(x, y)`."""

import re

from kgsql.logic.dialects.clauses import to_statements
from kgsql.logic.dialects.formulas import FormulaParser
from kgsql.logic.dialects.reading import Reading, Unsupported, noting_unsupported
from kgsql.logic.dialects.tokens import NUMBER, Lexicon, Token, Tokens
from kgsql.logic.tree import Statement


class _Parser(FormulaParser):
    IFF = ("<=>",)
    IMPLIES = ("=>",)
    OR = ("v",)
    AND = ("^", ",")  # Tuffy writes the comma
    NOT = ("!",)
    EQUAL = ("=",)
    UNEQUAL = ("!=",)

    def is_variable(self, token: Token) -> bool:
        return token.text[0].islower()

    def check_supported(self) -> None:
        token, after = self.tokens.peek(), self.tokens.peek(1)
        if token.text.upper() in ("EXIST", "FORALL") and after.kind == "name" and after.text != "v":
            raise Unsupported(f"the formula uses {token.text}, and kgsql has no quantifiers.")
        if token.text in ("+", "*"):
            raise Unsupported(f"the formula is a template: its {token.text} stands for many rules.")
        if after.text in ("<", ">", "<=", ">=", "+", "-", "*", "%") and token.kind != "symbol":
            raise Unsupported("the formula is arithmetic, and kgsql has only logical rules.")


_LEXICON = Lexicon(
    re.compile(
        rf"""(?P<comment>//.*)
        | (?P<number>{NUMBER})
        | (?P<name>[\w/](?:[\w'-]|/(?![/*])|\.(?=[\w/]))*+)
        | (?P<quoted>"(?:[^"\\]|\\.)*+")
        | (?P<symbol><=>|=>|[!<>]=|[-+*%(){{}},.^!=<>])""",
        re.VERBOSE,
    ),
    joiners={"<=>", "=>", "v", "^", ",", "{"},
    example="An MLN formula looks like: 1.5 !husband(x, y) v wife(y, x)",
)

# Declarations, with each name or number written as w: `father(person, person)`, the function
# `person motherOf(person)`, and the type `person = {Anna, Bob}`.
_DECLARATION = re.compile(r"\*?ww?\(w!?(?:,w!?)*+\)|w=\{[w,.]*+\}")


def read_mln(text: str, origin: str) -> Reading:
    reading = Reading([], [])
    for tokens in _LEXICON.formulas(text, origin):
        with noting_unsupported(reading, tokens.line):
            if not _is_declaration(tokens):
                reading.statements.extend(_read_formula(tokens))
    return reading


def _is_declaration(tokens: Tokens) -> bool:
    shape = "".join(token.text if token.kind == "symbol" else "w" for token in tokens.all)
    if tokens.peek().kind == "number" or not _DECLARATION.fullmatch(shape):
        return False
    if "!" in shape:
        raise Unsupported("the declaration's ! asks for exactly one value, which no rule can say.")
    return True


def _read_formula(tokens: Tokens) -> list[Statement]:
    parser = _Parser(tokens)
    weight = parser.weight()
    formula = parser.formula()
    hard = weight is None and tokens.accept(".")
    tokens.expect_end()
    return to_statements(formula, weight, hard, tokens.line.place)
