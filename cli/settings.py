"""The options of the stages, made from the one list of settings."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click

from kgsql.settings import AUTO, ByRelation, Settings

from .shared import Command, options

_METAVARS = {int: "N", float: "NUMBER", str: "NAME|FOLDER"}
_FLAGS = [
    s.name.replace("_", "-") for s in dataclasses.fields(Settings) if s.metadata["kind"] is bool
]


def setting_options(*stages: str) -> Callable[[Command], Command]:
    """An option for each setting of these stages. One that is left out arrives as None."""
    taken = [s for s in dataclasses.fields(Settings) if set(stages) & set(s.metadata["stages"])]
    return options(*map(_option, taken))


def with_auto_flags(arguments: list[str]) -> list[str]:
    """Click's flags take no value, so `--constants auto` becomes a hidden flag of its own."""
    spelt: list[str] = []
    for argument in arguments:
        name, _, value = argument.partition("=")
        if argument == AUTO and spelt:
            name, value = spelt[-1], AUTO
        if value == AUTO and name.startswith("--") and name[2:] in _FLAGS:
            if argument == AUTO:
                spelt.pop()
            argument = f"{name}-{AUTO}"
        spelt.append(argument)
    return spelt


class _OrAuto(click.ParamType):  # type: ignore[type-arg]  # Older clicks take no parameters.
    def __init__(self, kind: Any) -> None:
        self.kind = click.types.convert_type(kind)
        self.name = self.kind.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if value == AUTO else self.kind.convert(value, param, ctx)


def _flag(name: str, text: str) -> Callable[[Command], Command]:
    def note(context: click.Context, option: click.Parameter, given: bool) -> None:
        context.meta[f"kgsql.{name}"] = AUTO if given else None

    def value(context: click.Context, option: click.Parameter, given: bool | None) -> Any:
        return context.meta[f"kgsql.{name}"] or given

    hidden: dict[str, Any] = {"hidden": True, "is_eager": True, "expose_value": False}
    return options(
        click.option(f"--{name}/--no-{name}", default=None, callback=value, help=text),
        click.option(f"--{name}-{AUTO}", is_flag=True, callback=note, **hidden),
    )


def _option(setting: dataclasses.Field[Any]) -> Callable[[Command], Command]:
    name, kind = setting.name.replace("_", "-"), setting.metadata["kind"]
    text = setting.metadata["help"]
    if kind is tuple or isinstance(kind, ByRelation):
        return click.option(
            f"--{name}",
            multiple=True,
            metavar=kind.form if isinstance(kind, ByRelation) else "RELATION",
            callback=lambda context, option, values: values or None,
            help=text,
        )
    if kind is bool:
        if setting.default is not None:
            text += f"  [default: {'' if setting.default else 'no-'}{name}]"
        return _flag(name, text)
    if setting.default is not None:
        text += f"  [default: {setting.default}]"
    if isinstance(kind, tuple):
        return click.option(f"--{name}", type=click.Choice(dict.fromkeys((*kind, AUTO))), help=text)
    return click.option(f"--{name}", type=_OrAuto(kind), metavar=_METAVARS[kind], help=text)
