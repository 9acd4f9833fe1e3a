"""The memory that learning and inference need, which cannot spill as DuckDB's does."""

import copy
import dataclasses

from kgsql.learning.hyperparameters import Hyperparameters
from kgsql.settings import Settings
from kgsql.store.database import Database

# In bytes, fitted to the peaks of runs from thirty thousand to ten million facts.
LIBRARIES = 1.1e9
FOR_A_FACT = 300
EXAMPLES_FOR_A_FACT, MOST_FOR_EXAMPLES = 12_000, 1.6e9  # What the joint score is fitted on.
FOR_A_NUMBER = 8  # Of an entity's vector: it is held twice, as it moves and as it is averaged.
HELD_BESIDE_SQL = 0.7  # The peak comes while the database is closed.


def with_room_to_learn(database: Database, settings: Settings) -> Database:
    """The database, with DuckDB held to what the model leaves of the limit. Refuses if none is."""
    if not database.resources.memory_limit:
        return database
    with database.read() as store:
        ((facts, derived, entities),) = store.rows(
            "SELECT (SELECT count(*) FROM kgsql_store.known), "
            "(SELECT count(*) FROM kgsql_store.derived_facts), count(*) FROM kgsql_store.entities"
        )
    needed = (
        LIBRARIES
        + FOR_A_FACT * (facts + derived)
        + min(EXAMPLES_FOR_A_FACT * facts, MOST_FOR_EXAMPLES)
        + FOR_A_NUMBER * entities * Hyperparameters.choose(settings, facts, entities).width
    )
    remedy = ", or lower --dim" if settings.dim else ""
    database.resources.require(f"Learning from {facts:,} facts", needed, remedy)
    smaller = copy.copy(database)
    smaller.resources = dataclasses.replace(database.resources, reserved=HELD_BESIDE_SQL * needed)
    return smaller
