"""One model call, and what its reply means for a second one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from obedience_guard.core.errors import InputError
from obedience_guard.core.readings import Refusal
from obedience_guard.formats.messages import Message, parse_message
from obedience_guard.retry.slips import Format, bare_object, read_failure

_PLAIN_ENDINGS = (None, "stop", "tool_calls", "tool_call", "tool_use")


@dataclass
class Exchange:
    """One model call. Its reply is read only when something wants to call again."""

    question: list[BaseMessage]
    params: dict[str, Any]
    reply: AIMessage
    raised: bool = False  # the model's client raised on this reply

    @cached_property
    def wanted(self) -> Format:
        return Format.of(self.params)

    @cached_property
    def reading(self) -> Refusal:
        try:
            return read_failure(self.reply, self.wanted)
        except InputError as error:  # past a limit
            return Refusal("unclear", str(error))

    @property
    def acted(self) -> bool:
        """It is a call that a checker may reject and ask for again."""
        if not self.reply.tool_calls or self.reading.refused:
            return False
        return self.reading.kind == "slip" or not self.wanted.demanded

    @property
    def declined(self) -> bool:
        """It is a refusal, or prose where a format was demanded."""
        prose = not self.reply.tool_calls and not bare_object(self.reply.text)
        wrong = prose and self.wanted.demanded and self.reading.kind != "slip"
        return self.reading.refused or (wrong and not self.may_repeat)

    @property
    def failed(self) -> bool:
        """It is declined, or does not even attempt the format that was demanded."""
        unclear = self.wanted.demanded and self.reading.kind == "unclear"
        return self.declined or (unclear and not self.may_repeat)

    @property
    def may_repeat(self) -> bool:
        """The reply is not the model's last word: it acted, it is paused, or its provider failed."""
        broke = self.reply.response_metadata.get("finish_reason") == "error"
        return self.acted or ((is_paused(self.reply) or broke) and not self.reading.refused)

    @property
    def declined_outright(self) -> bool:
        """The API marks it as refused or filtered, whatever else it holds."""
        marks = self._marks()
        return marks is not None and (marks.refusal is not None or marks.filtered)

    @property
    def cut_off(self) -> bool:
        """The API marks it as unfinished."""
        marks = self._marks()
        return marks is not None and marks.truncated

    def _marks(self) -> Message | None:
        try:
            return None if _unmarked(self.reply) else parse_message(self.reply)
        except InputError:  # past a limit, so the guard holds its calls
            return None

    def begins(self, question: list[BaseMessage]) -> bool:
        """Whether `question` starts with the one that this answered."""
        return len(self.question) <= len(question) and all(map(_same, self.question, question))

    def carries(self, message: BaseMessage | None) -> bool:
        """Whether the question included this message."""
        return message is None or is_among(message, self.question)


def is_paused(message: BaseMessage) -> bool:
    """Whether the provider paused here (Anthropic's `pause_turn`), and goes on if this is sent back."""
    return message.response_metadata.get("finish_state") == "suspended"


def _unmarked(reply: AIMessage) -> bool:
    """It is plain text that ended in a usual way, so it need not be parsed for the API's marks."""
    for key, value in reply.response_metadata.items():
        if value not in _PLAIN_ENDINGS and "reason" in str(key).lower():
            return False
    return isinstance(reply.content, str) and not reply.additional_kwargs.get("refusal")


def _same(one: BaseMessage, other: BaseMessage) -> bool:
    return one.type == other.type and one.content == other.content


def is_among(message: BaseMessage, messages: list[BaseMessage]) -> bool:
    """Whether a message is in a list, by its id or its content."""
    return any(_same(message, other) or (message.id and message.id == other.id) for other in messages[::-1])
