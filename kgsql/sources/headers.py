"""The column names that kgsql knows, and whether a row consists of them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kgsql.sources.options import ReadOptions

Pairs = tuple[tuple[str, str], ...]
Tiers = tuple[tuple[str, ...], ...]  # A name counts only if no earlier tier has a match.


def _pairs(text: str) -> Pairs:
    return tuple((head, tail) for head, _, tail in (pair.partition("/") for pair in text.split()))


# These mean the head and the tail wherever they stand.
CERTAIN_ENDS = _pairs("head/tail subject/object :startid/:endid")
# These do so only beside their partners: alone, `source` is provenance and `t` is a time.
_PAIRED_ENDS = _pairs(
    "source/target h/t s/o src/dst src/tgt src/dest source/destination sub/obj subj/obj "
    "node1/node2 entity1/entity2 e1/e2"
)
# And these only if nothing above is there: beside `head`, `start` is a date.
_WEAK_ENDS = _pairs("from/to start/end") + tuple(
    (head + suffix, tail + suffix)
    for head, tail in _pairs("head/tail subject/object source/target src/dst from/to start/end")
    for suffix in ("id", "name", "label", "entity", "node", "index", "idx")
)
PRIMEKG_ENDS = ("xid", "yid")
ENDS = (
    CERTAIN_ENDS + _PAIRED_ENDS,
    (*_WEAK_ENDS, PRIMEKG_ENDS),
    _pairs("xindex/yindex xname/yname"),
)
RELATIONS: Tiers = (
    ("relation", "predicate", ":type", "~label"),
    (
        *("r", "p", "rel", "pred", "relationship", "property", "metaedge", "interaction", "link"),
        *("relationtype", "relationshiptype", "reltype", "edgetype", "linktype", "edgelabel"),
        *("relationid", "relationname", "relationlabel", "relationindex", "predicateid"),
    ),
    ("type", "label", "predicatelabel"),
)
TRUTHS: Tiers = (("truth",), ("confidence", "conf"))
LABELS: tuple[str, ...] = ("label", "displayname", "title", "name")
LABELLED: tuple[str, ...] = (":id", "~id", "entity", "id", "name", "relation", "head", "subject")
_HEADER_WORDS = {"weight", "split", "id", "timestamp", "score", "label", "type", "name"}

# Neo4j's `[property]:ROLE[(id space)]` and `property:type`.
_NEO4J_ROLE = re.compile(r".*:(START_ID|END_ID|ID|TYPE)(?:\((.*)\))?(?:\{.*\})?", re.IGNORECASE)
_NEO4J_TYPE = re.compile(r"(?i):(string|int|long|float|double|boolean)$")


def plain(title: str) -> str:
    """A column's name without its case, its spacing and other tools' marks."""
    if role := _NEO4J_ROLE.fullmatch(title):
        title = f":{role[1]}"
    title = re.sub(r"[\s_-]", "", _NEO4J_TYPE.sub("", title)).casefold().strip("#%?")
    return {"~from": ":startid", "~to": ":endid"}.get(title, title)


def id_space(title: str) -> str | None:
    """In Neo4j's `:START_ID(Person)`, ids are unique only among persons."""
    role = _NEO4J_ROLE.fullmatch(title)
    return role[2] if role else None


def find_column(name: str, header: Sequence[str] | None, width: int) -> int | None:
    """By exact name, or else in any case and spacing, or else by position from 1."""
    for spell in (str, plain):
        spelt = [spell(title) for title in header or ()]
        if spell(name) and spell(name) in spelt:
            return spelt.index(spell(name))
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= width else None


def split_column_option(text: str) -> tuple[str | None, str, str | None]:
    """The three parts of `[RELATION=]COLUMN[:TYPE]`."""
    parts = re.fullmatch(r"(?:([^=]+)=)?(.*?)(?::([^:]+))?", text, re.DOTALL)
    assert parts
    return parts[1], parts[2], parts[3]


def names_columns(options: ReadOptions) -> list[str]:
    """The columns that the options name by their header."""
    wide = [split_column_option(text)[1] for text in (options.key, *options.columns) if text]
    named = (*wide, *options.chosen_columns().values())
    return [name for name in named if not name.isdecimal()]


def is_header(row: Sequence[str], options: ReadOptions, *, leading: bool = True) -> bool:
    """Below a row that may be a fact, and so not `leading`, only unmistakable names count."""
    if named := names_columns(options):
        return all(find_column(name, row, 0) is not None for name in named)
    if any(find_column(name, row, 0) is not None for name in options.ignore_columns):
        return True
    if options.key:
        return False
    names = [plain(cell) for cell in row if cell]
    if options.labels:
        return any(a != b and a in names and b in names for a in LABELS for b in LABELLED)
    if len(names) == 1:
        return bool(options.relation) and names[0] in ("head", "subject", "source")
    ends = (*CERTAIN_ENDS, ("source", "target"))
    if set(names) & set(RELATIONS[0]) and set(names) & {name for pair in ends for name in pair}:
        return True
    if options.relation and len(names) == 2 and leading:
        heads, tails = zip(*ends, strict=True)
        if names[0] in heads and names[1] in (*tails, *TRUTHS[0], *TRUTHS[1]):
            return True
    known = {name for tier in RELATIONS + TRUTHS for name in tier} | _HEADER_WORDS
    for pair in [pair for tier in ENDS for pair in tier] if leading else ends:
        if set(pair) <= set(names):
            # `head, oppositeOf, tail` is a fact, and `s, o, a` may be one.
            like_a_fact = len(names) == 3 and (names[1] not in pair or len(pair[0]) < 3)
            return not like_a_fact or bool(known & set(names))
    return False


def is_unnamed(header: Sequence[str]) -> bool:
    """Whether a library made the names up, for a frame or a file that had none."""
    return all(re.fullmatch(r"(column_?|col|_?c|f|V)?\d+", title) for title in header)
