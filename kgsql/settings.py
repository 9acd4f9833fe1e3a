"""Every setting, its default and its range. A database stores those that the user has changed."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any

from kgsql.errors import KgsqlError

MODELS = ("complex", "rotate", "transe", "mlp")
PRESETS = ("default", "paper")
DEVICES = ("auto", "cpu", "cuda")
MAX_BODY = 6
AUTO = "auto"  # As the value of any setting, it brings the default back.
_CHOSEN_BY_PAPER = ("model", "max_body", "constants")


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
    min_probability: float = _setting(
        0.1, "infer", "Keep facts that are at least so likely.", float, 0, 1
    )
    top: int = _setting(0, "infer", "Also keep so many answers to each question.", int, 0, 1000)
    missing: float = _setting(
        0.1, "infer", "Share of all true facts that the graph lacks.", float, 0.0001, 0.99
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
        return dataclasses.replace(self, **{n: _checked(fields[n], v) for n, v in given.items()})

    def of_stage(self, stage: str) -> dict[str, Any]:
        """The settings that the stage's results depend on."""
        return {
            entry.name: getattr(self, entry.name)
            for entry in dataclasses.fields(self)
            if entry.metadata["stages"][0] == stage and entry.name != "device"
        }


def _checked(setting: dataclasses.Field[Any], value: Any) -> Any:
    kind, limits = setting.metadata["kind"], setting.metadata["limits"]
    if isinstance(value, str | tuple | list) and value in (AUTO, (AUTO,), [AUTO]):
        return setting.default
    if kind is tuple:
        return tuple(sorted({value} - {""} if isinstance(value, str) else set(value) - {""}))
    if isinstance(kind, tuple):
        if value in kind:
            return value
        wanted = "one of " + ", ".join(kind)
    elif kind is bool:
        if isinstance(value, bool):
            return value
        wanted = "True or False"
    else:
        if isinstance(value, int | kind) and limits[0] <= value <= limits[1]:
            return kind(value)
        upper = "up" if limits[1] == math.inf else f"to {limits[1]:,}"
        wanted = f"a {'whole ' if kind is int else ''}number from {limits[0]} {upper}"
    raise KgsqlError(f"--{setting.name.replace('_', '-')} is {value!r}, but must be {wanted}.")
