"""What a load says about how it understood a source."""

from kgsql.logic.text import shorten
from kgsql.progress import log
from kgsql.sources.options import ReadOptions
from kgsql.sources.rows import Rows
from kgsql.store.database import Store, quote_text

_SPELLINGS_OF_NULL = ("NULL", "null", "NA", "N/A", "\\N")


def advise(store: Store, rows: Rows, options: ReadOptions) -> None:
    """Call before the rows' names get their ids."""
    if rows.cells.header is None and options.header is None:
        _doubt_first_row(store, rows)
    if rows.unused and not rows.cells.reviewed:
        log.info("%s: columns not used: %s.", rows.place, shorten(", ".join(rows.unused)))
    for column in rows.typed[1:]:
        log.info("%s: %s(%s, %s)", rows.place, column.relation, rows.typed[0].type, column.type)
        null = store.value(
            f"SELECT c{column.position} FROM ({rows.cells.sql}) "
            f"WHERE c{column.position} IN ({', '.join(map(quote_text, _SPELLINGS_OF_NULL))}) LIMIT 1"
        )
        if null:
            log.warning(
                f"{rows.place}: {column.type}:{null} is now an entity. "
                f"If {null} means an empty cell, load again with --null '{null}'."
            )


def _doubt_first_row(store: Store, rows: Rows) -> None:
    cells = f"({rows.cells.sql})"
    for line, *row in store.rows(f"FROM {cells} ORDER BY line LIMIT 1"):
        names = ", ".join(quote_text(name) for name in row[:3] if name is not None) or "NULL"
        in_row = " OR ".join(f"c{position} IN ({names})" for position in range(len(row[:3])))
        recurs = (
            f"SELECT 1 FROM {cells} WHERE line > {line} AND ({in_row})",
            f"SELECT 1 FROM kgsql_store.entities WHERE name IN ({names})",
            f"SELECT 1 FROM kgsql_store.relations WHERE name IN ({names})",
        )
        if not any(store.rows(f"{query} LIMIT 1") for query in recurs):
            log.warning(
                f"{rows.at(line)} was read as data, but it may be a header: none of its names "
                f"({shorten(', '.join(filter(None, row)))}) occurs again. "
                "Load it again with --header if it is one; --no-header says that it is not."
            )
