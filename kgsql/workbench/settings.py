"""The settings of one command: those that are stored, with its keywords."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kgsql.errors import KgsqlError
from kgsql.settings import Settings
from kgsql.store import stages
from kgsql.store.database import Database
from kgsql.store.facts import take_up_decisions
from kgsql.store.names import resolve_relation


def changed_settings(database: Database, changes: dict[str, Any]) -> Settings:
    """Every command that runs a stage starts here. A target may be given by its label."""
    take_up_decisions(database)
    with database.read() as store:
        settings = stages.load_settings(store).changed(changes)
        try:
            targets = {resolve_relation(store, name) for name in settings.target}
        except KgsqlError as error:
            if changes.get("target") is not None:
                raise KgsqlError(f"--target: {error}") from None
            raise KgsqlError(
                f"The stored --target no longer fits. {error}\n"
                "Name another, or complete every relation with `kgsql run --target auto`."
            ) from None
    return dataclasses.replace(settings, target=tuple(sorted(targets)))


@contextmanager
def kept_settings(database: Database, changes: dict[str, Any]) -> Iterator[Settings]:
    """For a command of several stages, each of which stores the settings as it ends.

    A refusal brings the earlier ones back. An interrupt does not, so that `run` goes on.
    """
    chosen = changed_settings(database, changes)
    before = _stored(database)
    try:
        yield chosen
    except KgsqlError:
        with suppress(KgsqlError):
            _store(database, before)
        raise
    _store(database, chosen)


def _stored(database: Database) -> Settings:
    with database.read() as store:
        return stages.load_settings(store)


def _store(database: Database, settings: Settings) -> None:
    if _stored(database) != settings:
        with database.write(patient=True) as store:
            stages.save_settings(store, settings)
