"""N-Triples and Turtle.

An IRI's name is the IRI, and a literal's is its N-Triples spelling, such as `"chat"@fr`.
"""

from __future__ import annotations

import hashlib
import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.logic.tree import MAX_NAME_LENGTH
from kgsql.sources.cells import Cells, append, scratch_table
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import open_bytes
from kgsql.store.database import Store, read_sql

_BATCH = 200_000
_ROLES = ("head", "relation", "tail")
_ANONYMOUS = r"^_:[0-9a-f]{20,32}$"  # The parser gives `[]` a random label of this form.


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
    scope = hashlib.sha256(bytes(path.name if place == "stdin" else str(path), "utf-8"))
    anonymous = pl.Series(dtype=pl.String)
    definition = "(line BIGINT, c0 VARCHAR, c1 VARCHAR, c2 VARCHAR)"
    with scratch_table(store, "kgsql_rdf", definition) as table:
        for terms in _parse(path, place, input_format, options):
            ends = terms.select(pl.concat_list("head", "tail").explode()).to_series()
            anonymous.append(ends.filter(ends.str.contains(_ANONYMOUS)))
            anonymous = anonymous.unique(maintain_order=True)
            names = (_name(role, scope.hexdigest()[:10], anonymous) for role in _ROLES)
            append(store, table, terms.select("line", *names))
        # Long descriptions are common in RDF, and no reason to refuse the file.
        too_long = f"c2 ^@ '\"' AND length(c2) > {MAX_NAME_LENGTH}"
        yield Cells(
            f"FROM {table} WHERE NOT ({too_long})",
            len(_ROLES),
            _ROLES,
            rejects_sql=(
                f"SELECT line, 'literal of over {MAX_NAME_LENGTH} characters' AS reason, "
                f"concat_ws(' ', c0, c1, c2) AS text FROM {table} WHERE {too_long}"
            ),
            labels_sql=read_sql("sources/rdf_labels"),
        )


def _parse(
    path: Path, place: str, input_format: str, options: ReadOptions
) -> Iterator[pl.DataFrame]:
    """Batches of triples in N-Triples spelling, numbered from 1."""
    oxigraph = import_oxigraph()
    with open_bytes(path, place) as stream:
        # Line ends inside a long string are part of its value.
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        try:
            triples = oxigraph.parse(
                text,
                oxigraph.RdfFormat.from_extension(input_format),
                base_iri=options.base_iri or ("stdin:/" if place == "stdin" else path.as_uri()),
            )
            first = 1
            while batch := oxigraph.serialize(
                itertools.islice(triples, _BATCH), format=oxigraph.RdfFormat.N_TRIPLES
            ):
                lines = pl.Series([batch.decode()]).str.split(" .\n").explode().head(-1)
                terms = lines.str.splitn(" ", 3).struct.rename_fields(_ROLES).struct.unnest()
                yield terms.with_row_index("line", first)
                first += len(terms)
        except SyntaxError as error:
            raise KgsqlError(f"{place}:{error.lineno}: {error.msg}\nMend the line.") from None
        except UnicodeError:
            raise KgsqlError(f"{place} is not UTF-8, which RDF always is. Convert it.") from None
        except ValueError as error:
            raise KgsqlError(f"{place}: {error}\nGive --base-iri an absolute IRI.") from None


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
