"""One step of a trace, in the form that every tracer's records are turned into."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from obedience_guard.core.errors import InputError
from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.common import Message, fields_of, make_call, make_result, snake_case
from obedience_guard.formats.content import refuse_calls_within, result_text
from obedience_guard.formats.exchanges import (
    HISTORY_KEYS,
    decoded,
    parse_logged,
    read_request,
    read_response,
)
from obedience_guard.formats.messages import is_message

Kind = Literal["model", "tool", "other"]
_THREAD_KEYS = ("conversation_id", "thread_id", "session_id")


@dataclass(slots=True)
class Span:
    """A request to a model, a run of a tool, or some other step, such as a graph's node with its state."""

    kind: Kind
    id: str
    trace: str
    thread: str | int | None = None
    time: float = 0.0
    asked: list[Message] = field(default_factory=list)
    answered: list[Message] = field(default_factory=list)
    system: str = ""
    tools: dict[str, ToolInfo] = field(default_factory=dict)
    problem: str = ""  # why its messages could not be read

    def read(
        self, given: Any, returned: Any, *, name: Any = None, call_id: Any = None, failed: Any = None
    ) -> "Span":
        """Fills the span from its input and output. A tool's span needs the tool's name too."""
        given, returned = decoded(given), decoded(returned)
        try:
            if self.kind == "tool":
                self._read_tool(given, returned, name, call_id, failed)
            elif self.kind == "model":
                self._read_model(given, returned)
            else:
                self._read_state(given, returned)
        except InputError as error:
            self.asked, self.answered, self.problem = [], [], str(error)
        return self

    def _read_tool(self, args: Any, result: Any, name: Any, call_id: Any, failed: Any) -> None:
        if "tool_call_id" in (message := fields_of(result)):  # LangChain's `ToolMessage`
            call_id, result = message["tool_call_id"], message.get("content")
        call = make_call(call_id, name, args)
        self.answered = [
            Message("assistant", calls=(call,)),
            make_result(call_id, result_text(result), failed),
        ]

    def _read_model(self, given: Any, returned: Any) -> None:
        if not isinstance(given, dict) or is_message(given):
            given = {"input": given}
        messages, self.system, tools = read_request(given)
        if not messages:
            refuse_calls_within({key: value for key, value in given.items() if key != "function_call"})
        self.tools |= tools
        if isinstance(returned, str) and returned.lstrip().startswith(("{", "[")) and '"role"' in returned:
            raise InputError("the model's output is JSON that was cut short")
        replies = (
            [("assistant", returned)] if returned and isinstance(returned, str) else read_response(returned)
        )
        self.asked, self.answered = _parsed(messages), _parsed(replies)

    def _read_state(self, given: Any, returned: Any) -> None:
        before, after = _history_in(given), _history_in(returned)
        repeated = before and any((m.role, m.text) == (before[0].role, before[0].text) for m in after)
        self.asked = after if repeated else before + after


def thread_of(value: Any, *keys: str) -> str | int | None:
    """The name that a record gives to its conversation, under `keys` or a usual key in any spelling."""
    record = snake_case(fields_of(value))
    found = (record.get(key) for key in (*keys, *_THREAD_KEYS))
    return next((n if isinstance(n, str | int) else str(n) for n in found if n not in (None, "")), None)


def seconds(time: Any) -> float:
    """A time in ISO format, or a count since 1970, as a number to sort by. It is 0 if there is none."""
    try:
        if isinstance(time, int | float) or str(time).isdecimal():
            count = float(time)
            return next((count / unit for unit in (1, 1e3, 1e6, 1e9) if count / unit < 1e11), 0.0)
        moment = datetime.fromisoformat(str(time))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return 0.0


def _history_in(state: Any) -> list[Message]:
    """The messages in a step's input or output, which may be anything at all."""
    fields = fields_of(state)
    for found in (state, *(decoded(fields.get(key)) for key in (*HISTORY_KEYS, "output"))):
        if isinstance(found, list) and found and is_message(found[0]) and not _is_bare_call(found[0]):
            return _parsed(found)
    if isinstance(state, dict):
        return _parsed(read_response(state))
    refuse_calls_within(state)
    return []


def _is_bare_call(raw: Any) -> bool:
    """LangGraph gives its tools node the calls alone. They stand in the model's reply too."""
    return bool(fields_of(raw).get("type") == "tool_call")


def _parsed(raws: list[Any]) -> list[Message]:
    return [placed.message for placed in parse_logged(raws)]
