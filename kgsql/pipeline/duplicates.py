"""Finding and storing the possible duplicates."""

import time

from kgsql.duplicates.search import likeliest_pairs
from kgsql.errors import KgsqlError
from kgsql.logic.prefixes import SAME_AS
from kgsql.progress import log
from kgsql.store.database import Database, read_sql
from kgsql.store.digests import digest_of

PAIRS_STORED = 1000
MOST_WORDS = 12  # Of a text. Names and titles are short, and the rest is prose.


def find_duplicates(database: Database, top: int) -> None:
    started = time.monotonic()
    with database.read() as store:
        digest = digest_of(store, "train")
        if store.meta("digest:duplicates") == digest and top <= PAIRS_STORED:
            return
        traits = read_sql("duplicates/traits").format(same_as=SAME_AS, most_words=MOST_WORDS)
        traits_read = store.frame(traits)
    pairs = likeliest_pairs(traits_read, max(top, PAIRS_STORED))
    if pairs is None:
        raise KgsqlError(
            "Too few entities share a neighbour or a value to learn what duplicates look like. "
            "Load more of the graph first."
        )
    with database.write(patient=True) as store, store.using(kgsql_pairs=pairs):
        store.clear("duplicates")
        store.run(read_sql("duplicates/record"))
        store.set_meta("digest:duplicates", digest)
    log.info(f"Compared the entities in {time.monotonic() - started:.1f} s.")
