"""The settings of one command: those that are stored, with its keywords."""

import dataclasses
from typing import Any

from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database
from kgsql.store.names import resolve_relation


def changed_settings(database: Database, changes: dict[str, Any]) -> Settings:
    """A target may be given by its label."""
    with database.read() as store:
        settings = stages.load_settings(store).changed(changes)
        targets = {resolve_relation(store, name) for name in settings.target}
    return dataclasses.replace(settings, target=tuple(sorted(targets)))
