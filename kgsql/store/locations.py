"""Paths that follow the database when its folder is moved or copied."""

import os
from contextlib import suppress
from pathlib import PurePath

from kgsql.store.database import Store


def database_file(store: Store) -> str | None:
    """With links resolved. None for a database in memory."""
    path = store.path or store.value(
        "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"
    )
    return os.path.realpath(path) if path else None


def database_folder(store: Store) -> str | None:
    file = database_file(store)
    return file and os.path.dirname(file)


def remember_first_folder(store: Store) -> None:
    if not store.meta("first_folder") and (folder := database_folder(store)):
        store.set_meta("first_folder", folder)


def before_any_move(store: Store, path: str) -> str:
    """For names that are made from a path, and must not change when the project moves."""
    folder = database_folder(store)
    inside = folder and PurePath(path).is_relative_to(folder)
    return moved(path, folder, store.meta("first_folder")) if inside else path


def relative(path: str, folder: str | None) -> str:
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        return os.path.relpath(path, folder) if folder else path
    return path


def moved(path: str, old_folder: str | None, new_folder: str | None) -> str:
    """Where the path is if it has moved with the folder."""
    if not (old_folder and new_folder):
        return path
    return os.path.normpath(os.path.join(new_folder, relative(path, old_folder)))
