"""The entities that `predict --among` may answer with."""

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.logic.prefixes import RDF
from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.records import line_blocks
from kgsql.store.database import Store, read_sql
from kgsql.store.names import full_names


def entities_among(store: Store, among: str | os.PathLike[str] | Iterable[object]) -> pl.Series:
    """The ids of a type's entities, or of those that a list or the lines of a file name."""
    if not isinstance(among, str | os.PathLike):
        return _named(store, [str(name) for name in among], "The list")
    text = os.fspath(among)
    if isinstance(among, str) and len(members := _members(store, text)):
        return members
    if not (path := Path(text).expanduser()).is_file():
        raise KgsqlError(
            f"'{shorten(text)}' is neither a file nor a type that has entities. Name a table's "
            "type, an RDF class, a unary relation, or a file with a name on each line."
        )
    return _named(store, "".join(line_blocks(path, text, "utf-8")).split("\n"), text)


def _members(store: Store, text: str) -> pl.Series:
    def members(name: str) -> pl.Series:
        return store.frame(read_sql("review/members"), name=name, type=f"{RDF}type")["id"]

    found = members(text)
    return found if len(found) else members(full_names(store, "entities", [text]).get(text, text))


def _named(store: Store, lines: list[str], place: str) -> pl.Series:
    texts = pl.DataFrame({"text": lines}, {"text": pl.String}).select(pl.all().str.strip_chars())
    texts = texts.filter(pl.col("text") != "").unique(maintain_order=True)
    entities = store.frame("SELECT id, name, label FROM kgsql_store.named_entities")
    spelt = pl.concat(entities.select("id", text=column) for column in ("name", "label"))
    short = full_names(store, "entities", texts.join(spelt, "text", "anti")["text"].to_list())
    found = texts.select(pl.all().replace(short)).join(spelt, "text", "left", maintain_order="left")
    unknown = found.filter(pl.col("id").is_null())["text"]
    if len(unknown) == len(found):
        raise KgsqlError(f"{place} names no entity of the graph. Give one name on each line.")
    if len(unknown):
        log.warning(
            f"{place}: the graph lacks {len(unknown):,} of the names, "
            f"such as '{shorten(unknown[0])}'."
        )
    return found["id"].drop_nulls()
