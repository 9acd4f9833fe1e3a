"""The options of the stages, made from the one list of settings."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click

from kgsql.settings import Settings

from .shared import Command, options

_METAVARS = {int: "N", float: "NUMBER"}


def setting_options(*stages: str) -> Callable[[Command], Command]:
    """An option for each setting of these stages. One that is left out arrives as None."""
    taken = [s for s in dataclasses.fields(Settings) if set(stages) & set(s.metadata["stages"])]
    return options(*map(_option, taken))


def _option(setting: dataclasses.Field[Any]) -> Callable[[Command], Command]:
    name, kind = setting.name.replace("_", "-"), setting.metadata["kind"]
    text = setting.metadata["help"]
    if kind is tuple:
        return click.option(
            f"--{name}",
            multiple=True,
            metavar="RELATION",
            callback=lambda context, option, values: values or None,
            help=text,
        )
    if kind is bool:
        if setting.default is not None:
            text += f"  [default: {'' if setting.default else 'no-'}{name}]"
        return click.option(f"--{name}/--no-{name}", default=None, help=text)
    if setting.default is not None:
        text += f"  [default: {setting.default}]"
    if isinstance(kind, tuple):
        return click.option(f"--{name}", type=click.Choice(kind), help=text)
    return click.option(f"--{name}", type=kind, metavar=_METAVARS[kind], help=text)
