"""The settings of one command: those that are stored, with its keywords."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kgsql.errors import KgsqlError
from kgsql.settings import BACKWARD_MARK, Settings
from kgsql.store import stages
from kgsql.store.database import Database, Store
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
        return _by_names(store, dataclasses.replace(settings, target=tuple(sorted(targets))))


def _by_names(store: Store, settings: Settings) -> Settings:
    """The settings that speak of single relations, with any that are new checked and by name."""
    stored = stages.load_settings(store)
    old = {"", *dict(stored.missing), *dict(stored.room), *stored.any_kind}

    def name(text: str) -> str:
        if text in old:
            return text
        mark = BACKWARD_MARK * text.startswith(BACKWARD_MARK)
        return mark + resolve_relation(store, text.removeprefix(mark))

    def entries(given: Any) -> Any:
        newest_last = sorted(given, key=lambda entry: entry[0] not in old)
        return tuple(sorted({name(text): value for text, value in newest_last}.items()))

    return dataclasses.replace(
        settings,
        missing=entries(settings.missing),
        room=entries(settings.room),
        any_kind=tuple(sorted(map(name, settings.any_kind))),
    )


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
        with database.write() as store:
            stages.save_settings(store, settings)
