"""Programs written against a release keep working: each line of the pinned surface must still be there.

To pin additions: python -m tests.test_public_surface > tests/samples/public-surface.txt
"""

import dataclasses
import inspect
from pathlib import Path

from pydantic import BaseModel
from typer.main import get_command

import obedience_guard
from obedience_guard.cli import app

PINNED = Path(__file__).parent / "samples" / "public-surface.txt"


def parameters(label, function):
    yield label
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else f"at {place}"
        yield f"{label}({parameter.name}) {where}" + (
            " optional" if parameter.default is not parameter.empty else ""
        )


def surface():
    for name in obedience_guard.__all__:
        value = getattr(obedience_guard, name)
        yield from parameters(name, value) if inspect.isfunction(value) else [name]
        if not inspect.isclass(value):
            continue
        if dataclasses.is_dataclass(value) or issubclass(value, BaseModel):
            yield from (f"{name}.{field}" for field in value.__annotations__ if not field.startswith("_"))
        for member, found in vars(value).items():
            if isinstance(found, property) and not member.startswith("_"):
                yield f"{name}.{member}"
            elif inspect.isroutine(found) and (member == "__init__" or not member.startswith("_")):
                yield from parameters(f"{name}.{member}", getattr(value, member))
    yield from flags("obedience-guard", get_command(app))


def flags(label, group):
    for name, command in group.commands.items():
        yield from (f"{label} {name} {flag}" for option in command.params for flag in option.opts)
        if hasattr(command, "commands"):
            yield from flags(f"{label} {name}", command)


def test_nothing_pinned_has_changed():
    assert set(PINNED.read_text("utf-8").splitlines()) - set(surface()) == set()


def test_every_public_name_is_pinned():
    assert set(obedience_guard.__all__) <= set(PINNED.read_text("utf-8").splitlines())


if __name__ == "__main__":
    print(*sorted(set(surface())), sep="\n")
