"""RDF, in each syntax that pyoxigraph reads. Named graphs are read as one graph.

An IRI's name is the IRI, and a literal's is its N-Triples spelling, such as `"chat"@fr`.
"""

from __future__ import annotations

import hashlib
import io
import itertools
import operator
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.logic.tree import MAX_NAME_LENGTH
from kgsql.sources.cells import RAGGED, REJECTS, Cells, append, scratch_table
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import line_blocks, open_bytes
from kgsql.store import locations
from kgsql.store.database import Store, read_sql
from kgsql.store.names import declare_prefixes

LONGEST_TERM = 16_000_000  # characters
_BATCH = 200_000
_ROLES = ("head", "relation", "tail")
_ANONYMOUS = r"^_:[0-9a-f]{20,32}$"  # The parser gives `[]` a random label of this form.
_INNER_TERM = r'"(?:[^"\\]|\\.)*"|<[^<>\s]*>|_:\S+'  # Inside a triple term: `<<( s p o )>>`.
_ONE_ON_EACH_LINE = ("nt", "nq")


def import_oxigraph() -> ModuleType:
    try:
        import pyoxigraph
    except ImportError:
        raise KgsqlError("RDF needs pyoxigraph. Run: pip install 'kgsql[rdf]'") from None
    return pyoxigraph


@contextmanager
def rdf_cells(
    store: Store, path: Path, place: str, input_format: str, options: ReadOptions
) -> Iterator[Cells]:
    if options.relation or options.key or options.labels:
        raise KgsqlError(f"{place} is RDF. Load it without --relation, --key and --labels.")
    # A blank node belongs to its file: `_:a` in another file is another node.
    owner = path.name if place == "stdin" else locations.before_any_move(store, str(path))
    scope = hashlib.sha256(os.fsencode(owner))
    anonymous = pl.Series(dtype=pl.String)
    definition = "(line BIGINT, c0 VARCHAR, c1 VARCHAR, c2 VARCHAR)"
    bad_lines: list[tuple[int, str, str]] = []
    prefixes: dict[str, str] = {}
    with (
        scratch_table(store, "kgsql_rdf", definition) as table,
        scratch_table(store, "kgsql_rejects", REJECTS) as rejects,
    ):
        first = 1
        for triples in _parse(path, place, input_format, options, bad_lines, prefixes):
            terms = _terms(triples).with_row_index("line", first)
            first += len(terms)
            anonymous = anonymous.append(_anonymous_nodes(terms)).unique(maintain_order=True)
            append(store, table, _names(terms, scope.hexdigest()[:10], anonymous))
        append(store, rejects, pl.DataFrame(bad_lines, orient="row"))
        declare_prefixes(store, prefixes)
        # Long descriptions are common in RDF, and no reason to refuse the file.
        too_long = f"c2 ^@ '\"' AND length(c2) > {MAX_NAME_LENGTH}"
        yield Cells(
            f"FROM {table} WHERE NOT ({too_long})",
            len(_ROLES),
            _ROLES,
            rejects_sql=(
                f"SELECT line, 'literal of over {MAX_NAME_LENGTH} characters' AS reason, "
                f"concat_ws(' ', c0, c1, c2) AS text FROM {table} WHERE {too_long} "
                f"UNION ALL FROM {rejects}"
            ),
            labels_sql=read_sql("sources/rdf_labels"),
        )


def _parse(
    path: Path,
    place: str,
    input_format: str,
    options: ReadOptions,
    bad_lines: list[tuple[int, str, str]],
    prefixes: dict[str, str],
) -> Iterator[bytes]:
    """Batches of triples as N-Triples. With --skip-ragged, lines that do not parse are listed."""
    oxigraph = import_oxigraph()
    syntax = oxigraph.RdfFormat.from_extension(input_format)

    def spelt(quads: Iterable[Any]) -> bytes:
        triples = map(operator.attrgetter("triple"), quads) if syntax.supports_datasets else quads
        return oxigraph.serialize(triples, format=oxigraph.RdfFormat.N_TRIPLES)

    def good_lines(lines: list[str], first: int) -> bytes:
        # After an open quote the parser cannot find the next line, so the lines are halved.
        try:
            return spelt(oxigraph.parse("\n".join(lines), syntax))
        except SyntaxError:
            if half := len(lines) // 2:
                return good_lines(lines[:half], first) + good_lines(lines[half:], first + half)
            bad_lines.append((first, RAGGED, lines[0].replace("\0", "")))
            return b""

    if options.skip_ragged and input_format in _ONE_ON_EACH_LINE:
        first = 1
        for block in line_blocks(path, place, "utf-8"):
            lines = block.split("\n")[:-1]
            yield good_lines(lines, first)
            first += len(lines)
        return
    base = options.base_iri or ("stdin:/" if place == "stdin" else path.as_uri())
    with open_bytes(path, place) as stream, _explained(place, input_format):
        # Line ends inside a long string are part of its value.
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        quads = oxigraph.parse(_Bounded(text), syntax, base_iri=base)
        while batch := spelt(itertools.islice(quads, _BATCH)):
            yield batch
        prefixes.update(quads.prefixes)


class _Bounded(io.TextIOBase):
    """Text that stops at a very long word: the parsers of XML and JSON would hold it all."""

    def __init__(self, text: io.TextIOBase) -> None:
        self.text, self.unbroken = text, 0

    def read(self, size: int | None = -1, /) -> str:
        block = self.text.read(size)
        self.unbroken = 0 if re.search('[<"\n]', block) else self.unbroken + len(block)
        if self.unbroken > LONGEST_TERM:
            raise MemoryError
        return block


@contextmanager
def _explained(place: str, input_format: str) -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        where, cause, remedy = f"{place}:{error.lineno}", error.msg, "Mend the line."
        if input_format in _ONE_ON_EACH_LINE:
            remedy = "Mend it, or pass --skip-ragged to list such lines in kgsql.skipped_rows."
        elif "remote contexts" in cause:
            cause = "its @context is an address, and kgsql downloads nothing."
            remedy = "Put the context itself into the file."
        elif input_format == "rdf":
            remedy = "Mend it, or save it as RDF/XML in UTF-8 or as Turtle. OWL/XML is not RDF."
        raise KgsqlError(f"{where if error.lineno else place}: {cause}\n{remedy}") from None
    except MemoryError:
        raise KgsqlError(
            f"{place} has a term of more than {LONGEST_TERM:,} characters. Shorten or remove it."
        ) from None
    except UnicodeError:
        raise KgsqlError(f"{place} is not UTF-8, which RDF always is. Convert it.") from None
    except ValueError as error:
        raise KgsqlError(f"{place}: {error}\nGive --base-iri an absolute IRI.") from None


def _terms(triples: bytes) -> pl.DataFrame:
    lines = pl.Series([triples.decode()]).str.split(" .\n").explode().head(-1)
    return lines.str.splitn(" ", 3).struct.rename_fields(_ROLES).struct.unnest()


def _anonymous_nodes(terms: pl.DataFrame) -> pl.Series:
    ends = terms.select(pl.concat_list("head", "tail").explode()).to_series()
    inner = ends.filter(ends.str.starts_with("<<(")).str.extract_all(_INNER_TERM).explode()
    ends = pl.concat([ends, inner])
    return ends.filter(ends.str.contains(_ANONYMOUS))


def _names(terms: pl.DataFrame, scope: str, anonymous: pl.Series) -> pl.DataFrame:
    nested = terms["tail"].filter(terms["tail"].str.starts_with("<<(")).unique()
    if len(nested):
        inner = nested.str.extract_all(_INNER_TERM).explode().unique()
        blank = inner.filter(inner.str.starts_with("_:")).to_frame()
        names = dict(
            zip(blank["tail"], blank.select(_name("tail", scope, anonymous))["tail"], strict=True)
        )
        renamed = [re.sub(_INNER_TERM, lambda m: names.get(m[0], m[0]), term) for term in nested]
        terms = terms.with_columns(pl.col("tail").replace(nested, renamed))
    return terms.select("line", *(_name(role, scope, anonymous) for role in _ROLES))


def _name(role: str, scope: str, anonymous: pl.Series) -> pl.Expr:
    """Anonymous nodes are numbered as they appear, so that a second load gives the same names."""
    term = pl.col(role)
    numbers = pl.int_range(len(anonymous), eager=True).cast(pl.String)
    number = term.replace_strict(anonymous, numbers, default=None, return_dtype=pl.String)
    return (
        pl.when(term.str.starts_with("_:"))
        .then(f"_:b{scope}" + pl.coalesce("-" + number, "_" + term.str.strip_prefix("_:")))
        .otherwise(term.str.replace(r"^<([^<].*)>$", "${1}"))
        .alias(role)
    )
