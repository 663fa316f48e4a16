"""Reads the words out of a message's content, which is a string or a list of blocks."""

import json
import re
from collections.abc import Iterable

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.formats.common import Fields, fields_of, string_at

_TEXT = frozenset(("text", "input_text", "output_text", "text-plain"))
_MEDIA = frozenset(
    "image image_url input_image audio input_audio video media file input_file computer_screenshot".split()
)
_CALL_WORD = re.compile(
    r"(tool|function)[-_ ]?(call|use|invocation|request|result|response)s?$", re.IGNORECASE
)
_CALL_TYPE = re.compile(r"_call$|^tool-(?!avail)|^dynamic-tool$")


def words_of(content: object) -> str:
    """What a person or a model said, without thinking or attachments."""
    if content is None or isinstance(content, str):
        return content or ""
    words = []
    for block in _blocks(content):
        kind, text = string_at(block, "type"), block.get("text")
        if isinstance(text, str) and "reasoning" not in kind:
            words.append(text)
        elif not kind:
            return as_json(content)
    return "\n".join(words)


def result_text(content: object) -> str:
    """What a tool returned. Its own data, as opposed to text and attachments, comes back as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    words = []
    for block in _blocks(content):
        kind, text = string_at(block, "type"), block.get("text")
        if isinstance(text, str) and kind in _TEXT:
            words.append(text)
        elif kind not in _MEDIA:
            return as_json(content)
    return "\n".join(words)


def refusal_in(content: object) -> str | None:
    """The text of a refusal block, if there is one."""
    for block in map(fields_of, content if isinstance(content, list) else ()):
        if block.get("type") == "refusal" or block.get("refusal") is True:  # The second is Inspect's way.
            return string_at(block, "refusal") or string_at(block, "text") or "refusal"
    return None


def refuse_unread_call(data: Fields, known: Iterable[str] = ()) -> None:
    """Raises for a message or block that seems to hold a call or a result, except under a `known` key."""
    kind = string_at(data, "type")
    keys = (
        key for key, value in data.items() if value and isinstance(value, dict | list) and key not in known
    )
    for name in (kind, *map(str, keys)):
        if _CALL_WORD.search(name[-40:]) or (name is kind and _CALL_TYPE.search(kind[:80])):
            raise InputError(f"{name[:40]!r} looks like a tool call, in a format that is not supported")


def refuse_calls_within(value: object) -> None:
    """Raises if data that was not understood seems to hold a call, at any depth."""
    waiting = [value]
    while waiting:
        if isinstance(inner := waiting.pop(), dict):
            refuse_unread_call(inner)
            waiting += inner.values()
        elif isinstance(inner, list):
            waiting += inner


def as_json(value: object) -> str:
    """Any data as JSON text."""
    try:
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    except (RecursionError, ValueError):
        raise InputError(f"content is nested deeper than the limit of {limits.NESTING}") from None


def _blocks(content: object) -> Iterable[Fields]:
    for raw in content if isinstance(content, list | tuple) else [content]:
        yield {"type": "text", "text": raw} if isinstance(raw, str) else fields_of(raw)
