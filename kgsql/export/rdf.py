"""Rows as RDF. A name that came from RDF goes back as it came; others become IRIs."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import quote

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.sources.rdf import import_oxigraph

_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
_ROLES = ("head", "relation", "tail")


def ntriples_blocks(
    batches: Iterator[pl.DataFrame], base_iri: str, typed: pl.Series
) -> Iterator[str]:
    """A unary fact says that its head has the relation as its `rdf:type`.

    The names of `typed` entities, such as `order:1`, only look like IRIs.
    """
    _check_base(base_iri)
    for batch in batches:
        _check(batch)
        head, relation, tail = (
            _terms(batch[role].cast(pl.String), base_iri, typed) for role in _ROLES
        )
        predicate = pl.when(tail.is_null()).then(pl.lit(_TYPE)).otherwise(relation)
        lines = pl.format("{} {} {} .\n", head, predicate, pl.coalesce(tail, relation))
        yield pl.select(lines.str.join()).item()


def write_turtle(
    batches: Iterator[pl.DataFrame], base_iri: str, typed: pl.Series, stream: BinaryIO
) -> None:
    """The same triples, with prefixes, and with the head once for rows that share it."""
    oxigraph = import_oxigraph()
    blocks = ntriples_blocks(batches, base_iri, typed)
    triples = (t for b in blocks for t in oxigraph.parse(b, oxigraph.RdfFormat.N_TRIPLES))
    _check_base(base_iri)
    oxigraph.serialize(triples, stream, oxigraph.RdfFormat.TURTLE, prefixes={"": base_iri})


def _check_base(base_iri: str) -> None:
    if not _parses("relation", f"<{base_iri}x>"):
        raise KgsqlError(
            f"--base-iri {base_iri} is not an absolute IRI, like https://example.org/."
        )


def _check(batch: pl.DataFrame) -> None:
    if not set(_ROLES) <= set(batch.columns):
        raise KgsqlError("RDF needs the columns head, relation and tail. Select those.")
    if batch["head"].has_nulls() or batch["relation"].has_nulls():
        raise KgsqlError("A row has no head or no relation. Leave such rows out with WHERE.")
    if "truth" in batch.columns and (batch["truth"].cast(pl.Float64, strict=False) == 0).any():
        raise KgsqlError(
            "Some rows are known to be false, and in RDF they would read as true. "
            "Export a query with WHERE truth > 0."
        )


def _terms(names: pl.Series, base_iri: str, typed: pl.Series) -> pl.Series:
    distinct = names.drop_nulls().unique()
    pairs = zip(distinct, distinct.is_in(typed.implode()), strict=True)
    terms = pl.Series([_term(names.name, *pair, base_iri) for pair in pairs], dtype=pl.String)
    return names.replace_strict(distinct, terms, default=None, return_dtype=pl.String)


@functools.lru_cache(maxsize=1 << 20)
def _term(role: str, name: str, is_typed: bool, base_iri: str) -> str:
    term = name if name.startswith(('"', "_:", "<<(")) else f"<{name}>"
    if not is_typed and re.search(r'[:"]', name) and _parses(role, term):
        return term
    return f"<{base_iri}{quote(name, safe='')}>"


def _parses(role: str, term: str) -> bool:
    """Whether the text is exactly one term, of a kind that RDF allows in this place."""
    oxigraph = import_oxigraph()
    line = " ".join(term if place == role else "<a:b>" for place in _ROLES)
    try:
        parsed = list(oxigraph.parse(f"{line} .", oxigraph.RdfFormat.N_TRIPLES))
    except SyntaxError:
        return False
    return [str(triple) for triple in parsed] == [line]
