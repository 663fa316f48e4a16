"""The common message, and the parts that every format builds it from."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError

Fields = Mapping[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}


# Neither class is frozen, because a frozen one takes four times as long to build, on every guarded step.
@dataclass(slots=True)
class Call:
    """One tool call, with its arguments decoded."""

    id: str
    name: str
    args: Mapping[str, Any]


@dataclass(slots=True)
class Message:
    """One message, whichever format it came in."""

    role: Role
    text: str = ""
    id: str | None = None
    calls: tuple[Call, ...] = ()
    call_id: str = ""  # the call that a tool message answers
    failed: bool = False  # that call did not run
    refusal: str | None = None  # the API's refusal field; empty when streaming lost its text
    filtered: bool = False  # the provider's policy blocked it
    truncated: bool = False  # it was cut off, so its last call may be incomplete
    malformed: bool = False  # it has a call whose arguments did not parse
    summary: bool = False  # it stands for earlier messages
    continues: bool = False  # its calls belong to the reply before it, if there is one
    repeats: bool = False  # its call was put up for approval earlier, under the same id
    name: str = ""  # the agent or tool that speaks, where the format says

    @property
    def has_call_ids(self) -> bool:
        """Whether it has calls with ids of their own, and not just their index."""
        return any(not call.id.startswith("#") for call in self.calls)

    def check_limits(self) -> None:
        """Raises `InputError` if the message is too long or has too many calls."""
        if len(self.text) > limits.MESSAGE_CHARACTERS:
            raise InputError(
                f"a message is longer than the limit of {limits.MESSAGE_CHARACTERS:,} characters"
            )
        if len(self.calls) > limits.CALLS_PER_MESSAGE:
            raise InputError(f"a message has more than the limit of {limits.CALLS_PER_MESSAGE} tool calls")


# What one content block holds: words, a call, or a tool's result.
Part = str | Call | Message


def fields_of(value: object) -> Fields:
    """The keys of a mapping, or the attributes of a LangChain or SDK object."""
    if isinstance(value, dict):
        return value
    found = getattr(value, "__dict__", {})
    return value if "content" not in found and isinstance(value, Mapping) else found


def snake_case(data: Fields) -> Fields:
    """The same fields, with `sessionId`, `SessionID` and `session-id` all spelt `session_id`."""
    return {_snake_case(str(key)): value for key, value in data.items()}


@lru_cache(maxsize=1024)
def _snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]", "_", key.strip()).lower()


def string_at(data: Fields, key: str) -> str:
    """The value of a key if it is a string, or else an empty string."""
    value = data.get(key)
    return value if isinstance(value, str) else ""


def list_at(data: Fields, key: str) -> list[Any] | tuple[Any, ...]:
    """The value of a key that must be a list, if it is there at all."""
    value = data.get(key) or ()
    if not isinstance(value, list | tuple):
        raise InputError(f"{key} is not a list")
    return value


def role_of(data: Fields) -> Role:
    """Who speaks, from a role or from the name of a LangChain class."""
    name = data.get("role") or data.get("type")
    if not isinstance(name, str):
        raise InputError("it has no role")
    role = ROLES.get(name) or ROLES.get(name.strip().lower().removesuffix("chunk").removesuffix("message"))
    if role is None:
        raise InputError(f"unknown {'role' if data.get('role') else 'type'} {name[:40]!r}")
    return role


def make_call(call_id: object, name: object, args: object, index: int = 0) -> Call:
    """A call from its raw parts. One without an id is named for its index in the reply."""
    if not isinstance(name, str):
        raise InputError("a tool call has no name")
    if args and isinstance(args, str):
        try:
            args = json.loads(args, strict=False)
        except RecursionError:
            raise InputError(f"arguments are nested deeper than the limit of {limits.NESTING}") from None
        except ValueError:
            pass  # It is still a call, and is judged with its raw arguments.
    if not isinstance(args, dict):
        args = {} if args is None or args == "" else {"input": args}
    return Call(str(call_id or f"#{index}"), name, args)


def make_result(call_id: object, text: str, failed: object = False, name: str = "") -> Message:
    """A tool's answer to a call."""
    return Message("tool", text, call_id=str(call_id or ""), failed=bool(failed), name=name)


def assemble(role: Role, parts: Iterable[Part], data: Fields) -> list[Message]:
    """One message for each tool result among the parts, and one for the words and calls around them.

    The last message gets the id in `data`, so that a history is resumed only after all of them.
    """
    messages: list[Message] = []
    words: list[str] = []
    calls: list[Call] = []
    name = string_at(data, "name")
    for part in parts:
        if isinstance(part, str):
            words.append(part)
        elif isinstance(part, Call):
            calls.append(part if part.id != "#0" else Call(f"#{len(calls)}", part.name, part.args))
        else:
            if calls:
                messages.append(Message("assistant", "\n".join(words), calls=tuple(calls), name=name))
                words, calls = [], []
            messages.append(part)
    if words or calls or not messages:
        speaker = "assistant" if calls else role
        messages.append(Message(speaker, "\n".join(words), calls=tuple(calls), name=name))
    messages[-1].id = string_at(data, "id") or None
    return messages
