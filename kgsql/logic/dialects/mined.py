"""Atoms as rule miners print them: `relation(head,tail)`, with no quotes around any name."""

import re
from collections.abc import Callable

from kgsql.logic.checks import size_flaw
from kgsql.logic.dialects.reading import Unsupported, refuse
from kgsql.logic.text import shorten

Names = tuple[str, str, str]  # head, relation, tail

FIGURE = r"(?:[-+]?[0-9][0-9.,]*+(?:[eE][-+]?[0-9]+)?|NaN|-?Infinity)"

# A name may hold brackets: in pairs, as in Paris_(band), or closing ones, as in Sunn_O))).
_ATOM = re.compile(
    r"\s*+([^\s(),]++)\(((?:[^()]++|\([^()]*+\))*+|[^\s(]*)\)(?:\s*+,|\s++|$)",
)


def split_atoms(text: str, is_variable: Callable[[str], object]) -> list[Names] | None:
    """The atoms in a list of them, or None if the text is not such a list."""
    atoms: list[Names] = []
    text = text.strip()
    position = 0
    while position < len(text):
        match = _ATOM.match(text, position)
        ends = match and _split_arguments(match[1], match[2], is_variable)
        if not match or not ends:
            return None
        atoms.append((ends[0], match[1], ends[1]))
        refuse(size_flaw(len(atoms)))
        position = match.end()
    return None if text.endswith(",") else atoms


def _split_arguments(
    relation: str, text: str, is_variable: Callable[[str], object]
) -> tuple[str, str] | None:
    """A constant may hold commas, as in Washington,_D.C., so the variable marks the split."""
    pieces = text.split(",")
    if len(pieces) < 2:
        return None
    variables = [index for index, piece in enumerate(pieces) if is_variable(piece.strip())]
    if len(pieces) == 2 or variables == [0]:
        head, _, tail = text.partition(",")
    elif variables == [len(pieces) - 1]:
        head, _, tail = text.rpartition(",")
    else:
        raise Unsupported(
            f"{shorten(relation)} has {len(pieces)} arguments, and kgsql allows one or two."
        )
    return (head.strip(), tail.strip()) if head.strip() and tail.strip() else None
