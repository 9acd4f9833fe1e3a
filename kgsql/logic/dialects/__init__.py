"""Rules as other tools write them."""

from collections.abc import Callable

from kgsql.errors import KgsqlError
from kgsql.logic.dialects.amie import read_amie
from kgsql.logic.dialects.anyburl import read_anyburl
from kgsql.logic.dialects.mln import read_mln
from kgsql.logic.dialects.psl import read_psl
from kgsql.logic.dialects.reading import Reading
from kgsql.logic.parser import parse_text
from kgsql.logic.text import normalise

__all__ = ["DIALECTS", "Reading", "read_rules"]


def _read_kgsql(text: str, origin: str) -> Reading:
    statements, prefixes = parse_text(text, origin)
    return Reading(statements, [], prefixes)


_READERS: dict[str, Callable[[str, str], Reading]] = {
    "kgsql": _read_kgsql,
    "amie": read_amie,
    "anyburl": read_anyburl,
    "psl": read_psl,
    "mln": read_mln,
}
DIALECTS = tuple(_READERS)


def read_rules(text: str, dialect: str = "kgsql", origin: str = "<text>") -> Reading:
    """Read a text in one of `DIALECTS`. Malformed text raises `KgsqlError`."""
    if dialect not in _READERS:
        raise KgsqlError(f"There is no rule dialect {dialect!r}. Use one of {', '.join(DIALECTS)}.")
    return _READERS[dialect](normalise(text, origin), origin)
