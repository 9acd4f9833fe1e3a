"""A query's result as Arrow batches on disk, which can be read with the database closed."""

import tempfile
import weakref
from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from kgsql.errors import KgsqlError
from kgsql.store.database import Store

ROWS_IN_A_BATCH = 500_000


class Spool:
    """Only one batch is in memory at a time."""

    def __init__(self, store: Store, sql: str) -> None:
        result = store.connection.sql(sql).to_arrow_reader(ROWS_IN_A_BATCH)
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - It lives as long as the spool.
        weakref.finalize(self, file.close)
        self.rows = 0
        try:
            with pa.ipc.new_file(file, result.schema) as writer:
                for batch in result:
                    writer.write_batch(batch)
                    self.rows += len(batch)
        except OSError as error:
            raise KgsqlError(
                f"Cannot spool a result to {tempfile.gettempdir()}: {error}\nThe previous results "
                "are kept. Make room on that disk, or name another folder in TMPDIR."
            ) from None
        self._reader = pa.ipc.open_file(file)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for number in range(self._reader.num_record_batches):
            yield pl.DataFrame(self._reader.get_batch(number))
