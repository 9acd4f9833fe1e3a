"""How names, facts and numbers are written for people."""

from kgsql.progress import printable


def one_line(text: str) -> str:
    """A user's text, which can neither steer a terminal nor start a line of its own."""
    if text.isprintable():
        return text
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def atom_text(head: str, relation: str, tail: str | None) -> str:
    return f"{relation}({head})" if tail is None else f"{relation}({head}, {tail})"


def number_text(number: float) -> str:
    """Three decimals, unless that would show a small number as 0 or a huge one in full."""
    return f"{number:.3f}" if number == 0 or 0.0005 <= abs(number) < 1e15 else f"{number:.1e}"
