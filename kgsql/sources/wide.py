"""An ordinary table as facts: one for each row and named column, between typed keys."""

from __future__ import annotations

from dataclasses import dataclass

from kgsql.errors import KgsqlError
from kgsql.sources.cells import Cells
from kgsql.sources.columns import require_column
from kgsql.sources.headers import split_column_option
from kgsql.sources.keys import KEY_SUFFIX, whole_number_sql
from kgsql.sources.options import ReadOptions
from kgsql.store.database import quote_text


@dataclass(frozen=True)
class TypedColumn:
    key_sql: str
    relation: str
    type: str

    @property
    def name_sql(self) -> str:
        return f"{quote_text(self.type + ':')} || {self.key_sql}"


def typed_columns(
    cells: Cells, place: str, options: ReadOptions
) -> tuple[TypedColumn, list[TypedColumn]]:
    """The key and the other columns. Without a type, `supplierID` holds keys of `supplier`."""
    key = _typed_column(options.key or "", cells, place, is_key=True)
    return key, [_typed_column(text, cells, place, is_key=False) for text in options.columns]


def _typed_column(text: str, cells: Cells, place: str, *, is_key: bool) -> TypedColumn:
    relation, name, given_type = split_column_option(text)
    position = require_column(name, cells, place)
    header = cells.header[position] if cells.header else ""
    # The user's spelling comes first, so that a restyled header changes no name.
    title = header if name.isdecimal() else name
    keyed = next((spelt for spelt in (title, header) if KEY_SUFFIX.search(spelt)), None)
    if not (given_type or keyed) and (is_key or not title):
        # Two tables may both call their key `id`, and their rows must stay apart.
        option = "--key" if is_key else "--column"
        raise KgsqlError(
            f"{place}: say what kind of thing the column {name} names, "
            f"as in {option} {text}:customer."
        )
    if not (is_key or relation or title):
        raise KgsqlError(f"{place} has no header. Name the relation: --column RELATION={text}.")
    key = whole_number_sql(f"c{position}") if cells.counts_lines else f"c{position}"
    kind = given_type or KEY_SUFFIX.sub("", keyed or title).lower()
    return TypedColumn(key, relation or title, kind)
