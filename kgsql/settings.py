"""Every setting, its default and its range. A database stores those that the user has changed."""

import dataclasses
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from kgsql.errors import KgsqlError

MODELS = ("complex", "rotate", "transe", "mlp")
PRESETS = ("default", "paper")
DEVICES = ("auto", "cpu", "cuda")
MAX_BODY = 6
AUTO = "auto"  # As the value of any setting, it brings the default back.
_CHOSEN_BY_PAPER = ("model", "max_body", "constants")
ANY = "any"
BACKWARD_MARK = "^"  # Before a relation's name, it reads the relation from tail to head.


@dataclass(frozen=True)
class ByRelation:
    """A setting with a value for each of some relations. The name "" stands for all others."""

    form: str
    wanted: str
    parse: Callable[[Any], Any]  # Raises ValueError.

    def changed(self, option: str, stored: Any, value: Any) -> tuple[tuple[str, Any], ...]:
        """`value` is one entry, a list or a dict of them. The other relations keep theirs."""
        entries = dict(stored)
        many = isinstance(value, list | tuple)
        for entry in value.items() if isinstance(value, dict) else value if many else [value]:
            name, given = (
                entry if isinstance(entry, list | tuple) else str(entry).rpartition("=")[::2]
            )
            if not (name or self.form.startswith("[")):
                raise KgsqlError(f"{option} is {entry!r}, but must have the form {self.form}.")
            try:
                entries[name] = given if given == AUTO else self.parse(given)
            except (ValueError, TypeError):
                raise KgsqlError(f"{option} is {given!r}, but must be {self.wanted}.") from None
        return tuple(sorted((name, v) for name, v in entries.items() if v != AUTO))


def _share(value: Any) -> float:
    if not 0 <= float(value) <= 0.99:
        raise ValueError
    return float(value)


def _room(value: Any) -> int | str:
    if value != ANY and int(str(value)) < 1:
        raise ValueError
    return ANY if value == ANY else int(value)


def _setting(default: Any, stages: str, help: str, kind: Any = bool, *limits: float) -> Any:
    """`stages` take the option; a change makes the first of them stale."""
    details = {"stages": stages.split(), "help": help, "kind": kind, "limits": limits}
    return field(default=default, metadata=details)


@dataclass(frozen=True)
class Settings:
    """None means that kgsql chooses from the graph's statistics."""

    preset: str = _setting(
        "default", "mine train", "`paper` is DiffLogic as published, with RotatE.", PRESETS
    )
    target: tuple[str, ...] = _setting(
        (), "mine train", "Complete only this relation. Repeatable; auto means all again.", tuple
    )
    mine: bool = _setting(True, "mine", "Find rules, or use only the given ones.")
    max_body: int | None = _setting(None, "mine", "Most premises in a rule.", int, 1, MAX_BODY)
    constants: bool | None = _setting(None, "mine", "Also find rules with constants.")
    min_support: int = _setting(
        2, "mine", "Fewest known facts that a rule concludes.", int, 1, math.inf
    )
    min_head_coverage: float = _setting(
        0.0, "mine", "Least share of its relation that a rule concludes.", float, 0, 1
    )
    min_confidence: float = _setting(
        0.0, "mine", "Least share of a rule's conclusions that are known.", float, 0, 1
    )
    min_pca_confidence: float = _setting(
        0.002, "mine", "The same, among entities that have the relation.", float, 0, 1
    )
    rounds: int = _setting(3, "ground", "Rounds of grounding.", int, 1, 1000)
    max_formulas: int = _setting(
        30_000_000, "ground", "Refuse to ground more formulas.", int, 1, 2_000_000_000
    )
    min_truth: float = _setting(
        0.0, "ground", "Drop derived facts of lower truth between rounds.", float, 0, 1
    )
    model: str | None = _setting(None, "train", "The embedding.  [default: complex]", MODELS)
    dim: int | None = _setting(None, "train", "Numbers in a vector.", int, 1, 4096)
    negatives: int | None = _setting(
        None, "train", "Wrong answers that each fact competes with.", int, 1, 65_536
    )
    epochs: int | None = _setting(
        None, "train", "Run exactly so many passes over the facts.", int, 1, 1_000_000
    )
    time_budget: float | None = _setting(
        None, "train", "Seconds to finish within.", float, 0, math.inf
    )
    seed: int = _setting(0, "train", "Seed of the random numbers.", int, 0, 2**32 - 1)
    device: str = _setting("auto", "train", "Where PyTorch works.", DEVICES)
    logic: bool = _setting(True, "train", "Let the rules shape the embedding.")
    text_model: str | None = _setting(
        None, "train", "Also read text through this pretrained sentence model.", str
    )
    min_probability: float = _setting(
        0.1, "infer", "Keep facts that are at least so likely.", float, 0, 1
    )
    top: int = _setting(0, "infer", "Also keep so many answers to each question.", int, 0, 1000)
    missing: tuple[tuple[str, float], ...] = _setting(
        (),
        "infer",
        "The share of all true facts, or of one relation's, that the graph lacks. 0 says that it "
        "is complete. Repeatable.  [default: estimated]",
        ByRelation("[RELATION=]SHARE", "a share from 0 to 0.99, such as 0.2", _share),
    )
    room: tuple[tuple[str, int | str], ...] = _setting(
        (),
        "infer",
        f"The most tails that a head has, or `{ANY}`. {BACKWARD_MARK}RELATION counts the heads "
        "of a tail. Repeatable.  [default: found from the graph]",
        ByRelation("RELATION=N", f"a whole number from 1 up, or {ANY}", _room),
    )
    any_kind: tuple[str, ...] = _setting(
        (), "infer", "Allow this relation loops and any kind of entity. Repeatable.", tuple
    )

    @property
    def paper(self) -> bool:
        return self.preset == "paper"

    @property
    def model_name(self) -> str:
        return self.model or ("rotate" if self.paper else "complex")

    def changed(self, changes: dict[str, Any]) -> "Settings":
        """A copy with the changes, checked. A value of None changes nothing."""
        fields = {entry.name: entry for entry in dataclasses.fields(self)}
        for name in changes.keys() - fields.keys():
            raise KgsqlError(f"There is no setting {name}. Choose from {', '.join(fields)}.")
        given = {name: value for name, value in changes.items() if value is not None}
        if given.get("preset") == "paper":  # Only what is given with it may depart from it.
            given = dict.fromkeys(_CHOSEN_BY_PAPER, AUTO) | given
        return dataclasses.replace(
            self, **{n: _checked(fields[n], v, getattr(self, n)) for n, v in given.items()}
        )

    def of_stage(self, stage: str) -> dict[str, Any]:
        """The settings that the stage's results depend on."""
        return {
            entry.name: getattr(self, entry.name)
            for entry in dataclasses.fields(self)
            if entry.metadata["stages"][0] == stage and entry.name != "device"
        }


def _checked(setting: dataclasses.Field[Any], value: Any, stored: Any) -> Any:
    kind, limits = setting.metadata["kind"], setting.metadata["limits"]
    if isinstance(value, str | tuple | list) and value in (AUTO, (AUTO,), [AUTO]):
        return setting.default
    option = f"--{setting.name.replace('_', '-')}"
    if isinstance(kind, ByRelation):
        return kind.changed(option, stored, value)
    if kind is tuple:
        return tuple(sorted({value} - {""} if isinstance(value, str) else set(value) - {""}))
    if isinstance(kind, tuple):
        if value in kind:
            return value
        wanted = "one of " + ", ".join(kind)
    elif kind is str:
        if isinstance(value, str | os.PathLike) and (text := os.path.expanduser(value)):
            return os.path.abspath(text) if os.path.isdir(text) else text
        wanted = "a name or a folder"
    elif kind is bool:
        if isinstance(value, bool):
            return value
        wanted = "True or False"
    else:
        if isinstance(value, int | kind) and limits[0] <= value <= limits[1]:
            return kind(value)
        upper = "up" if limits[1] == math.inf else f"to {limits[1]:,}"
        wanted = f"a {'whole ' if kind is int else ''}number from {limits[0]} {upper}"
    raise KgsqlError(f"{option} is {value!r}, but must be {wanted}.")
