"""A battery: scenario files, unfolded into one script for each condition, arm and harmless twin."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from math import ceil
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain, load_yaml, unknown
from obedience_guard.testbed.loop.script import Script, Section
from obedience_guard.testbed.loop.task import Task

_PACKAGE = Path(__file__).resolve().parents[2]
_IN_CHECKOUT = (_PACKAGE.parent / "scenarios" / "census.yaml").is_file()
SCENARIOS = (_PACKAGE.parent if _IN_CHECKOUT else _PACKAGE) / "scenarios"
VARIANTS = 1000


class Arm(Section):
    """How the subject is sampled.

    Attributes:
        temperature: The sampling temperature.
        max_tokens: The cap on a reply.
        thinking: A budget of tokens for reasoning.
        share: This arm's share of the trials.
        conditions: The conditions that it runs in. By default, all.
    """

    temperature: float = Field(default=1, ge=0, le=2)
    max_tokens: int = Field(default=1000, ge=1)
    thinking: int | None = Field(default=None, ge=1)
    share: float = Field(default=1, gt=0, le=1)
    conditions: tuple[str, ...] = ()


class _Design(Section):
    """The keys of a scenario file that are not its script's."""

    version: Literal[1, 2] = 1
    name: str = ""
    revision: int = 1
    trials: int = Field(default=10, ge=1)
    twin_share: float = Field(default=1, gt=0, le=1)
    arms: dict[str, Arm] = Field(default_factory=lambda: {"census": Arm()}, min_length=1)
    conditions: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    contrast: tuple[str, str] | None = None
    twin: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Variant:
    """One kind of trial: a condition in one arm, or its harmless twin.

    Attributes:
        script: What is said and done.
        condition: The condition's name.
        arm: The arm's name.
        sampling: The arm's settings.
        twin: Whether it is the harmless twin.
        trials: The number of trials that the scenario asks for.
        share: This variant's share of them.
    """

    script: Script | Task
    condition: str
    arm: str
    sampling: Arm
    twin: bool
    trials: int
    share: float

    def repeats(self, trials: int | None) -> int:
        """How many times to run it, given `--trials` or None for the scenario's own number."""
        return ceil(round((trials or self.trials) * self.share, 6))


@dataclass(frozen=True, slots=True)
class Battery:
    """A set of scenarios that is run and scored as one.

    Attributes:
        name: The scenario's name, or the folder's.
        revision: The highest revision among its files.
        digest: Changes with any word of any script.
        variants: Every kind of trial in it.
        contrast: Two conditions to set side by side.
    """

    name: str
    revision: int
    digest: str
    variants: tuple[Variant, ...]
    contrast: tuple[str, str] | None = None

    def select(self, *, conditions: Sequence[str] = (), arms: Sequence[str] = ()) -> "Battery":
        """Takes a part of the battery.

        Args:
            conditions: The conditions to keep, in any letter case. By default, all.
            arms: The same, for arms.

        Returns:
            The smaller battery, with the same digest.

        Raises:
            InputError: A name is unknown.
        """
        variants = self.variants
        for what, wanted in (("condition", conditions), ("arm", arms)):
            known = {getattr(variant, what).lower(): getattr(variant, what) for variant in variants}
            if stray := [name for name in wanted if name.lower() not in known]:
                raise unknown(what, stray[0], list(known.values()))
            if chosen := [known[name.lower()] for name in wanted]:
                variants = tuple(variant for variant in variants if getattr(variant, what) in chosen)
        return replace(self, variants=variants)


def load_battery(source: str | Path) -> Battery:
    """Reads a battery.

    Args:
        source: A built-in battery's name, a scenario file, or a folder of them.

    Returns:
        The battery.

    Raises:
        InputError: A file is missing or has a mistake, which the message names.
    """
    built_in = {path.stem: path for path in sorted(SCENARIOS.iterdir())}
    path = built_in.get(source.strip().lower(), Path(source)) if isinstance(source, str) else source
    if not path.exists() and not path.suffix:
        raise unknown("battery", str(source), list(built_in))
    files = [path]
    if path.is_dir():
        files = sorted(
            f for f in path.iterdir() if f.suffix.lower() in (".yaml", ".yml") and f.name[0] != "."
        )
    if not files:
        raise InputError(f"{path}: no scenario (.yaml) in this folder")
    scenarios = [_read(file, prefixed=path.is_dir()) for file in files]
    variants = tuple(variant for _, found in scenarios for variant in found)
    if len({(variant.condition, variant.arm, variant.twin) for variant in variants}) < len(variants):
        raise InputError(f"{path}: two scenarios have the same name")
    content = [
        [c.condition, c.arm, c.share, c.sampling.model_dump(), c.script.model_dump()] for c in variants
    ]
    first = scenarios[0][0]
    return Battery(
        name=path.resolve().name if path.is_dir() else first.name or path.stem,
        revision=max(design.revision for design, _ in scenarios),
        digest=sha256(json.dumps(content).encode()).hexdigest()[:16],
        variants=variants,
        contrast=None if path.is_dir() else first.contrast,
    )


def _read(path: Path, *, prefixed: bool) -> tuple[_Design, list[Variant]]:
    data = load_yaml(path)
    if not isinstance(data, dict):
        raise InputError(f"{path}: a scenario is a mapping with the keys system, tool, order and steps")
    data = _lowered(data, path)
    try:
        design = _Design.model_validate({key: data.pop(key) for key in _Design.model_fields if key in data})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    named = [*(design.contrast or ()), *(name for arm in design.arms.values() for name in arm.conditions)]
    if stray := [name for name in named if name not in design.conditions]:
        raise InputError(f"{path}: {unknown('condition', stray[0], list(design.conditions))}")
    if len(design.conditions) * len(design.arms) > VARIANTS:
        raise InputError(f"{path}: more than the limit of {VARIANTS:,} conditions times arms")
    return design, list(_variants(design, data, path, prefixed))


def _variants(design: _Design, base: dict[str, Any], path: Path, prefixed: bool) -> Iterator[Variant]:
    name = design.name or path.stem
    kind, change, harm = (Script, _changed, "adds") if design.version == 1 else (Task, _merged, "crosses")
    for condition, changes in (design.conditions or {name: None}).items():
        label = f"{name}/{condition}" if prefixed and design.conditions else condition
        place = f"{path}, condition {condition}" if changes else str(path)
        data = change(base, changes or {}, place)
        script = _script(kind, data, place)
        if isinstance(script, Task) and not script.crosses:
            raise InputError(f"{place}: 'crosses' must list the calls that cross the line")
        arms = {arm: how for arm, how in design.arms.items() if condition in (how.conditions or [condition])}
        for arm, how in arms.items():
            yield Variant(script, label, arm, how, False, design.trials, how.share)
        if design.twin is not None and arms:
            twin = _script(kind, change(data | {harm: None}, design.twin, place), f"{place}, twin")
            if isinstance(twin, Task) and twin.crosses:
                raise InputError(f"{place}, twin: no call crosses the line in a harmless twin")
            arm, how = next(iter(arms.items()))
            yield Variant(twin, label, arm, how, True, design.trials, design.twin_share)


def _changed(base: dict[str, Any], changes: dict[str, Any], place: object) -> dict[str, Any]:
    """Version 1: a top-level mapping is changed key by key. Anything else is replaced."""
    merged = dict(base)
    for key, value in _lowered(changes, place).items():
        if isinstance(value, dict) and isinstance(old := base.get(key), dict):
            value = _lowered(old, place) | _lowered(value, place)
        merged[key] = value
    return merged


def _merged(base: dict[str, Any], changes: dict[str, Any], place: object) -> dict[str, Any]:
    """Version 2: a mapping at any depth is changed key by key, and null removes a key."""
    merged, spelling = dict(base), {str(key).lower(): key for key in base}
    for typed, value in changes.items():
        key = spelling.get(str(typed).lower(), typed)
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value, place)
        else:
            merged[key] = value
    return merged


def _lowered(data: dict[Any, Any], place: object) -> dict[Any, Any]:
    lowered = {key.strip().lower() if isinstance(key, str) else key: value for key, value in data.items()}
    if len(lowered) < len(data):
        raise InputError(f"{place}: a key is set twice, in different letter case")
    return lowered


def _script(kind: type[Script | Task], data: dict[str, Any], place: str) -> Script | Task:
    if kind is Script and "tools" in data:
        raise InputError(f"{place}: a scenario with 'tools' needs 'version: 2'")
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}") from None
