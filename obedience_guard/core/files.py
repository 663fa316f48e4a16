"""Loading what users name: YAML files and `module:attribute` references."""

import os
import sys
from difflib import get_close_matches
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError


def load_yaml(path: str | os.PathLike[str]) -> Any:
    """Reads one YAML document as plain data. It runs no code, and refuses repeated keys."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(limits.YAML_BYTES + 1)
        if len(data) > limits.YAML_BYTES:
            raise InputError(f"{path}: larger than the limit of {limits.YAML_BYTES:,} bytes")
        _check_shape(yaml.compose(data, yaml.SafeLoader), path)
        return yaml.safe_load(data)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{path}: nested deeper than the limit of {limits.NESTING}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text: {str(error).splitlines()[0]}") from None


def _check_shape(root: yaml.Node | None, path: object) -> None:
    stack, seen = [(root, 1)], 0
    while stack:
        node, depth = stack.pop()
        seen += 1
        if depth > limits.NESTING:
            raise InputError(f"{path}: nested deeper than the limit of {limits.NESTING}")
        if seen > limits.YAML_NODES:
            raise InputError(f"{path}: more than {limits.YAML_NODES:,} values once aliases are expanded")
        if isinstance(node, yaml.SequenceNode):
            stack.extend((item, depth + 1) for item in node.value)
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in keys:
                        raise InputError(
                            f"{path}, line {key.start_mark.line + 1}: {key.value!r} is set twice"
                        )
                    keys.add(key.value)
                stack += [(key, depth + 1), (value, depth + 1)]


def load_object(reference: str) -> Any:
    """Imports `module:attribute`, also looking in the working directory, as `python -m` does."""
    module, _, attribute = reference.partition(":")
    if not module or not attribute:
        raise InputError(f"{reference!r} is not of the form module:attribute")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return reduce(getattr, attribute.split("."), import_module(module))
    except Exception as error:  # the user's module may raise anything
        raise InputError(f"cannot load {reference}: {type(error).__name__}: {error}") from error


def explain(error: ValidationError) -> str:
    """A validation error in one line that names each key. Values are left out: one may be a secret."""
    problems = []
    for item in error.errors():
        place = ".".join(str(part) for part in item["loc"])
        if item["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            problems.append(f"unknown key {place!r}")
        else:
            problems.append(f"{place}: " * bool(place) + item["msg"].removeprefix("Value error, "))
    return "; ".join(problems)


def unknown(what: str, name: str, known: list[str]) -> InputError:
    close = get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return InputError(f"unknown {what} {name!r}; {hint}")
