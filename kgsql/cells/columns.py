"""From the name that the user gives to the column or relation that is to be filled."""

from __future__ import annotations

import difflib
import shlex
from dataclasses import dataclass

from kgsql.errors import KgsqlError
from kgsql.sources.headers import plain
from kgsql.sources.whole import FACT_KINDS
from kgsql.store.database import Store, quote_text, read_sql
from kgsql.store.names import resolve_relation

_KINDS = {"number": "numbers", "date": "dates", "text": "free text"}
_MOST_WITH_SEVERAL = 0.1  # Of a relation's subjects, for it to pass as a column.


@dataclass(frozen=True)
class Column:
    table: str | None  # None for a relation of the graph.
    name: str
    relation: int
    kind: str = "link"
    tail_type: str | None = None
    source_id: int | None = None

    def __str__(self) -> str:
        return f"{self.table}.{self.name}" if self.table else self.name

    def rows_sql(self) -> str:
        """Selects `entity`. Another table may have a column of this name, and mean other things."""
        if not self.table:
            return read_sql("cells/like_subjects").format(relation=self.relation)
        return (
            "SELECT DISTINCT entity FROM kgsql_store.table_rows SEMI JOIN ("
            f"FROM kgsql_store.table_columns WHERE table_name = {quote_text(self.table)} "
            f"AND relation = {self.relation}) USING (source_id)"
        )

    def empty_rows_sql(self) -> str:
        return (
            f"SELECT entity FROM ({self.rows_sql()}) ANTI JOIN "
            f"(FROM kgsql_store.known WHERE relation = {self.relation}) ON head = entity"
        )


def loaded_columns(store: Store) -> list[Column]:
    """Sources that hold tables of one name, such as a file for each month, share their columns."""
    found = store.rows(
        "SELECT DISTINCT ON (table_name, name) "
        "table_name, name, relation, kind, tail_type, source_id "
        "FROM kgsql_store.table_columns ORDER BY source_id DESC, position"
    )
    return [Column(*row) for row in found]


def find_column(store: Store, text: str, table: str | None = None) -> Column:
    """`COLUMN`, `TABLE.COLUMN` or a relation, in any case."""
    columns = [c for c in loaded_columns(store) if table in (None, c.table)]
    for spell in (str, plain):
        found = [c for c in columns if spell(text) in (spell(c.name), spell(str(c)))]
        if len(found) == 1:
            return found[0]
        if found:
            raise KgsqlError(
                f"Several tables have a column {text}. Write one of: {', '.join(map(str, found))}."
            )
    try:
        if table is None:
            return _as_column(store, resolve_relation(store, text))
    except _SeveralAnswers:
        raise
    except KgsqlError:
        if not columns:
            raise
    names = [str(c) if len({c.table for c in columns}) > 1 else c.name for c in columns]
    shown = names if len(names) <= 30 else difflib.get_close_matches(text, names, 10, 0)
    raise KgsqlError(f"No column is named {text}. Choose among: {', '.join(shown)}.")


class _SeveralAnswers(KgsqlError):
    pass


def _as_column(store: Store, name: str) -> Column:
    ((relation, arity),) = store.rows(
        "SELECT id, arity FROM kgsql_store.relations WHERE name = $name", name=name
    )
    several = store.value(
        "SELECT avg((answers > 1)::INTEGER) FROM (SELECT count(*) AS answers "
        f"FROM kgsql_store.known WHERE relation = {relation} GROUP BY head)"
    )
    if arity == 1 or (several or 0) > _MOST_WITH_SEVERAL:
        raise _SeveralAnswers(
            f"{name} is not like a column, in which each entity has one answer. "
            f"Use `kgsql run --target {shlex.quote(name)}`, and read `inferred_facts`."
        )
    return Column(None, name, relation)


def require_fillable(column: Column) -> None:
    if column.kind == "key":
        raise KgsqlError(f"{column} is the key, which tells the rows apart. Name another --column.")
    if column.kind not in FACT_KINDS:
        remedy = f"--as {shlex.quote(f'{column.name}=category')}"
        what = _KINDS.get(column.kind)
        raise KgsqlError(
            f"{column} {f'holds {what}' if what else 'is ignored'}, and `fill` fills categories "
            f"and links.\nIf its values are categories, load the table with {remedy}."
        )
