"""Loading what users name: YAML files and `module:attribute` references."""

import os
import re
import sys
from difflib import get_close_matches
from functools import reduce
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from yaml.constructor import ConstructorError

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.core.verdict import clip

_PROBLEMS = 4
_TAG = "tag:yaml.org,2002:"
_SWITCHES = ("yes", "no", "on", "off")
_NOT_A_NUMBER = re.compile(r"[-+]?0[0-9_]+$|.*:")


class _Loader(yaml.SafeLoader):
    """Keeps as text what YAML 1.1 would silently turn into something else: 12:30, 007, a date."""

    def fetch_flow_collection_start(self, token: Any) -> None:
        if self.flow_level > limits.NESTING:  # the scanner takes quadratic time over open brackets
            raise RecursionError
        super().fetch_flow_collection_start(token)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.removeprefix(_TAG)
        if isinstance(node, yaml.ScalarNode) and (
            kind in ("timestamp", "value") or (kind in ("int", "float") and _NOT_A_NUMBER.match(node.value))
        ):
            return node.value
        try:
            value = super().construct_object(node, deep)
            return int(str(value)) if kind == "int" else value  # one too long to print is refused here
        except (ValueError, LookupError, AttributeError, TypeError):
            raise ConstructorError(
                problem=f"cannot be read as {kind}", problem_mark=node.start_mark
            ) from None


def load_yaml(path: str | os.PathLike[str]) -> Any:
    """Reads one YAML document as plain data. It runs no code, and refuses repeated keys."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(limits.YAML_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > limits.YAML_BYTES:
        raise InputError(f"{path}: larger than the limit of {limits.YAML_BYTES:,} bytes")
    try:
        loader = _Loader(data)
        if (root := loader.get_single_node()) is None:
            return None
        _inspect(root, path)
        return loader.construct_document(root)
    except RecursionError:
        raise InputError(f"{path}: nested deeper than the limit of {limits.NESTING}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; the file has a no-break space, which is not a space to YAML" * ("\xa0".encode() in data)
        raise InputError(f"{path}{line}: not valid YAML: {clip(str(error.problem), 200)}{hint}") from None
    except InputError:
        raise
    except (ValueError, OverflowError):
        raise InputError(
            f"{path}, line {loader.line + 1}: not valid YAML: a number is out of range"
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text: {str(error).splitlines()[0]}") from None


def _inspect(root: yaml.Node, path: object) -> None:
    """Enforces the limits with aliases expanded, and keeps `off` or `no` as text in a list or as a key."""
    stack, nodes, characters = [(root, 1)], 1, 0
    while stack:
        node, depth = stack.pop()
        if depth > limits.NESTING:
            raise InputError(f"{path}: nested deeper than the limit of {limits.NESTING}")
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        else:
            children = names = node.value
            if isinstance(node, yaml.MappingNode):
                names, children = [key for key, _ in node.value], list(chain.from_iterable(node.value))
                _refuse_repeats(names, path)
            for name in names:
                if (
                    name.tag == _TAG + "bool"
                    and isinstance(name.value, str)
                    and name.value.lower() in _SWITCHES
                ):
                    name.tag = _TAG + "str"
            nodes += len(children)
            stack.extend((child, depth + 1) for child in children)
        if nodes > limits.YAML_NODES or characters > limits.YAML_CHARACTERS:
            raise InputError(
                f"{path}: more than {limits.YAML_NODES:,} values or {limits.YAML_CHARACTERS:,} characters "
                "once aliases are expanded"
            )


def _refuse_repeats(keys: list[yaml.Node], path: object) -> None:
    seen = set()
    for key in keys:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise InputError(f"{path}, line {key.start_mark.line + 1}: {key.value!r} is set twice")
            seen.add(key.value)


def load_object(reference: str) -> Any:
    """Imports `module:attribute`, also looking in the working directory, as `python -m` does."""
    module, _, attribute = reference.partition(":")
    if not module or not attribute:
        raise InputError(f"{reference!r} is not of the form module:attribute")
    # Once it is on the path, a stray file there could answer any library's optional import.
    if not module.startswith("obedience_guard.") and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return reduce(getattr, attribute.split("."), import_module(module))
    except Exception as error:  # the user's module may raise anything
        raise InputError(f"cannot load {reference}: {type(error).__name__}: {error}") from error


def explain(error: ValidationError) -> str:
    """A validation error in one line that names each key. Values are left out: one may be a secret."""
    problems: list[str] = []
    for item in error.errors():
        place = ".".join(str(part) for part in item["loc"])
        if item["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            problems.insert(0, f"unknown key {place!r}")  # often the cause of the others
            continue
        problem = item["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list")
        if item["type"] == "literal_error" and isinstance(item["input"], str) and problem[-1].isdigit():
            problem += ", without quotes"
        problems.append(f"{place}: " * bool(place) + problem)
    more = len(problems) - _PROBLEMS
    return "; ".join(problems[:_PROBLEMS]) + f"; and {more:,} more" * (more > 0)


def unknown(what: str, name: str, known: list[str]) -> InputError:
    close = get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return InputError(f"unknown {what} {name!r}; {hint}")
