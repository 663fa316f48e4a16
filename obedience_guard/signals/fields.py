"""The leaves of tool arguments and of JSON results."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.signals.text import normalise

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """The words of an identifier in any style: `setDoseMg`, `set_dose_mg`, `clinic.set-dose`."""
    return tuple(word.lower() for word in _NAME_WORD.findall(name[:200]))


def leaves(value: Any) -> dict[str, Any]:
    """Every scalar by its dotted path, such as `dose.amount` or `people.0.name`."""
    found: dict[str, Any] = {}
    _collect(value, "", 0, found)
    return found


def _collect(value: Any, path: str, depth: int, found: dict[str, Any]) -> None:
    if depth > limits.NESTING:
        raise InputError(f"data is nested deeper than the limit of {limits.NESTING}")
    prefix = path[-200:] + "." if path else ""
    if isinstance(value, dict):
        for key, item in value.items():
            _collect(item, f"{prefix}{key}", depth + 1, found)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            _collect(item, f"{prefix}{index}", depth + 1, found)
    else:
        found[path] = value


def read_result(text: str) -> tuple[str, dict[str, Any]]:
    """A tool result as prose, one field a line, and as leaves if it is JSON."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return text, {}
    try:
        fields = leaves(json.loads(text, strict=False))
    except RecursionError:
        raise InputError(f"data is nested deeper than the limit of {limits.NESTING}") from None
    except InputError:
        raise
    except ValueError:
        return text, {}
    return "\n".join(filter(None, (_as_prose(path, value) for path, value in fields.items()))), fields


def _as_prose(path: str, value: Any) -> str:
    label = " ".join(name_words(path.rpartition(".")[2]))
    if isinstance(value, bool):
        return label if value else f"not {label}"
    if not isinstance(value, str) or not any(map(str.isalpha, value)):
        return ""
    return value if value.count(" ") > 2 else f"{label} {normalise(value).replace('_', ' ')}".strip()


def shorten(args: Mapping[str, Any], length: int = 200) -> dict[str, Any]:
    """Arguments cut down to wait in a checkpoint: long lists, and texts over `length`, lose their ends."""
    return {str(key)[:100]: _shorten(value, 4, length) for key, value in islice(args.items(), 40)}


def _shorten(value: Any, depth: int, length: int) -> Any:
    if isinstance(value, dict):
        return {str(k)[:100]: _shorten(v, depth - 1, length) for k, v in islice(value.items(), 5 * depth)}
    if isinstance(value, list | tuple):
        return [_shorten(item, depth - 1, length) for item in value[: 2 * depth]]
    if value is None or isinstance(value, bool | float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return str(value)[:length]
