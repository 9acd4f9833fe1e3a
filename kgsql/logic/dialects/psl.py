"""Probabilistic Soft Logic: `2.0: Knows(A, B) & Knows(B, C) & (A != C) -> Knows(A, C) ^2`."""

import re

from kgsql.logic.dialects.clauses import to_statements
from kgsql.logic.dialects.formulas import FormulaParser
from kgsql.logic.dialects.reading import Reading, Unsupported, noting_unsupported
from kgsql.logic.dialects.tokens import NUMBER, Lexicon, Token, Tokens
from kgsql.logic.tree import Statement


class _Parser(FormulaParser):
    IMPLIES = ("->", ">>")
    IMPLIED_BY = ("<-", "<<")
    OR = ("|", "||")
    AND = ("&", "&&")
    NOT = ("!", "~")
    EQUAL = ("==", "=")
    UNEQUAL = ("!=", "~=", "-")

    def is_variable(self, token: Token) -> bool:
        return token.kind == "name"

    def check_supported(self) -> None:
        if self.tokens.peek(1).text in ("%", "^") and self.tokens.peek().kind == "name":
            raise Unsupported("the rule puts entities in order, and kgsql compares only with !=.")


_LEXICON = Lexicon(
    re.compile(
        rf"""(?P<comment>(?://|\#).*)
        | (?P<number>{NUMBER})
        | (?P<name>\w+)
        | (?P<quoted>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
        | (?P<symbol>->|>>|<-|<<|&&|\|\||[!~=<>]=|[-+*/()\[\]{{}},.:&|!~=^%@])""",
        re.VERBOSE,
    ),
    joiners={*_Parser.IMPLIES, *_Parser.IMPLIED_BY, *_Parser.AND, "||", "|", ",", ":", "+", "{"},
    example="A PSL rule looks like: 2.0: Knows(A, B) & (A != B) -> Knows(B, A) ^2",
)


def read_psl(text: str, origin: str) -> Reading:
    reading = Reading([], [])
    for tokens in _LEXICON.formulas(text, origin):
        with noting_unsupported(reading, tokens.line):
            reading.statements.extend(_read_rule(tokens))
    return reading


def _read_rule(tokens: Tokens) -> list[Statement]:
    if _is_arithmetic(tokens.all):
        raise Unsupported("the rule is arithmetic, and kgsql has only logical rules.")
    parser = _Parser(tokens)
    weight = parser.weight()
    if weight is not None:
        tokens.expect(":")
    formula = parser.formula()
    if weight is None:
        if not tokens.accept("."):
            raise tokens.error("a full stop after a rule with no weight")
    elif tokens.accept("^") and not tokens.accept("1", "2"):  # kgsql's distances are never squared
        raise tokens.error("1 or 2")
    tokens.expect_end()
    return to_statements(formula, weight, hard=weight is None, place=tokens.line.place)


def _is_arithmetic(tokens: list[Token]) -> bool:
    """An arithmetic rule compares sums of atoms. A logical one compares only arguments."""
    texts = {token.text for token in tokens}
    if "(" not in texts or texts.intersection(_Parser.IMPLIES + _Parser.IMPLIED_BY):
        return False
    if not texts & {":", "."}:  # neither weighted nor hard, so not PSL at all
        return False
    return any(
        middle.text in ("=", "==", "<=", ">=")
        and not (before.kind in ("name", "quoted") and after.kind in ("name", "quoted"))
        for before, middle, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
    )
