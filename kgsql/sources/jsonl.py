"""JSON Lines: one object on each line, whose keys are the columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import Cells, append, scratch_table
from kgsql.sources.options import ReadOptions
from kgsql.sources.records import WHOLE_LINES, read_records, text_blocks
from kgsql.store.database import Store, quote_text, read_sql

_MOST_JSON_KEYS = 1000


@contextmanager
def json_cells(store: Store, path: Path, place: str, options: ReadOptions) -> Iterator[Cells]:
    """Values are taken as text, so that a name which looks like a date stays as it is."""
    blocks = text_blocks(path, place, options.encoding, options.skip_lines)
    with scratch_table(store, "kgsql_json", "(line BIGINT, text VARCHAR)") as lines:
        for block in read_records(blocks, WHOLE_LINES, options.skip_lines + 1):
            append(store, lines, block)
        is_object = "json_valid(text) AND ltrim(text) ^@ '{'"
        for line, text in store.rows(f"FROM {lines} WHERE NOT ({is_object}) ORDER BY line LIMIT 1"):
            raise KgsqlError(
                f"{place}:{line}: this line is not a JSON object.\n    {shorten(text)}\n"
                "Write one whole object on each line. For a JSON array, "
                "use --query \"FROM read_json('FILE')\"."
            )
        keys = store.rows(read_sql("sources/json_keys"))
        if len(keys) > _MOST_JSON_KEYS:
            raise KgsqlError(
                f"{place} has more than {_MOST_JSON_KEYS} different keys. "
                "Give every line the same keys, such as head, relation and tail."
            )
        header = [spellings[0] for spellings, _ in keys]
        values = "".join(
            f", {_json_value(spellings)} AS c{position}"
            for position, (spellings, _) in enumerate(keys)
        )
        nested = frozenset(position for position, (_, is_nested) in enumerate(keys) if is_nested)
        sql = f"SELECT line{values} FROM {lines}"
        yield Cells(sql, len(keys), header, nested=nested, counts_lines=True)


def _json_value(spellings: list[str]) -> str:
    pointers = ("/" + key.replace("~", "~0").replace("/", "~1") for key in spellings)
    values = ", ".join(f"text ->> {quote_text(pointer)}" for pointer in pointers)
    return f"nullif(trim(coalesce({values})), '')"
