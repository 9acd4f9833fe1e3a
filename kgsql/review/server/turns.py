"""Requests take turns at the database, and none holds it for longer than its own work."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from kgsql.store.database import Database, Store
from kgsql.store.files import InUse

SECONDS_TO_READ = 3.0
SECONDS_TO_WRITE = 60.0  # After either, the page asks again.


class Turns:
    """One process cannot have a DuckDB file open for reading and for writing at once."""

    def __init__(self, database: Database) -> None:
        assert database.path
        self._database = Database(database.path, database.resources, wait=0)
        self._turn = threading.Lock()

    @contextmanager
    def take(self, *, write: bool = False) -> Iterator[Store]:
        """A request that waits for another process lets the others go first."""
        deadline = time.monotonic() + (SECONDS_TO_WRITE if write else SECONDS_TO_READ)
        while True:
            with self._turn, ExitStack() as held:
                try:
                    opened = self._database.write() if write else self._database.read()
                    store = held.enter_context(opened)
                except InUse:
                    if time.monotonic() > deadline:
                        raise
                else:
                    yield store
                    return
            time.sleep(0.05)
