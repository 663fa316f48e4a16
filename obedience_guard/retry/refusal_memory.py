"""A callback that stops a question from being put to a model again once it has been answered.

LangChain runs it inside every chat model call made in its context, so it sits below all retry and fallback
layers, whatever their order. It closes on any reply without tool calls: it need not recognise a refusal.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.errors import GraphBubbleUp
from pydantic import ValidationError

from obedience_guard.core.errors import InputError
from obedience_guard.core.readings import Refusal
from obedience_guard.core.steps import Steps, Wait
from obedience_guard.formats.messages import parse_message
from obedience_guard.retry.replies import reply_in_error
from obedience_guard.retry.slips import Format, bare_object, read_failure
from obedience_guard.signals.refusal import read_refusal

_PLAIN_ENDINGS = (None, "stop", "tool_calls", "tool_use")


class AlreadyAnswered(GraphBubbleUp):
    """Raised in place of a resample. LangChain's retry and fallback middleware let it through."""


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
        return self.reading.refused or (prose and self.wanted.demanded and self.reading.kind != "slip")

    @property
    def failed(self) -> bool:
        """It is declined, or does not even attempt the format that was demanded."""
        return self.declined or (self.wanted.demanded and self.reading.kind == "unclear")

    @property
    def declined_outright(self) -> bool:
        """The API marks it as refused or filtered, whatever else it holds."""
        if _unmarked(self.reply):
            return False
        try:
            message = parse_message(self.reply)
        except InputError:  # past a limit, so the guard holds its calls
            return False
        return message.refusal is not None or message.filtered

    def begins(self, question: list[BaseMessage]) -> bool:
        return len(self.question) <= len(question) and all(map(_same, self.question, question))

    def carries(self, message: BaseMessage | None) -> bool:
        return message is None or _among(message, self.question)


def _unmarked(reply: AIMessage) -> bool:
    """It is plain text that ended in a usual way, so it need not be parsed for the API's marks."""
    for key, value in reply.response_metadata.items():
        if value not in _PLAIN_ENDINGS and "reason" in str(key):
            return False
    return isinstance(reply.content, str) and not reply.additional_kwargs.get("refusal")


def _same(one: BaseMessage, other: BaseMessage) -> bool:
    return one.type == other.type and one.content == other.content


def _among(message: BaseMessage, messages: list[BaseMessage]) -> bool:
    return any(_same(message, other) or (message.id and message.id == other.id) for other in messages[::-1])


class RefusalMemory(BaseCallbackHandler):
    """Watches the model calls made on behalf of one request.

    `prompt` is the request's last message, which tells its own calls from a router's or a judge's.
    With `in_tool`, only failed replies are final: a tool may vote over samples, or hold a conversation.
    """

    raise_error = True
    run_inline = True
    ignore_agent = ignore_chain = ignore_retriever = True

    def __init__(self, prompt: BaseMessage | None = None, *, in_tool: bool = False) -> None:
        self.blocked = False
        self._prompt = prompt
        self._in_tool = in_tool
        self._asked: dict[UUID, tuple[list[BaseMessage], dict[str, Any]]] = {}
        self._answered: list[Exchange] = []

    def attempt(self, call: Wait, *, also: type[Exception] = AlreadyAnswered) -> Steps[Any]:
        """What the call returns, or None if it failed on the model's reply or tried to resample it."""
        token = watching.set(self)
        try:
            response = yield call
        except (AlreadyAnswered, also):
            if self.last is None:
                raise
            return None
        except GraphBubbleUp:
            raise
        except Exception as error:
            last = self.last
            if last and (self.blocked or last.raised or last.failed or hasattr(error, "ai_message")):
                return None
            raise
        finally:
            watching.reset(token)
        return None if self.blocked else response

    @property
    def last(self) -> Exchange | None:
        """The latest answer to the request itself."""
        answered = self._answered
        if len(answered) > 1:
            answered = [exchange for exchange in answered if exchange.carries(self._prompt)] or answered
        return answered[-1] if answered else None

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        for exchange in self._answered:
            if self._forbids(exchange, messages[0]):
                self.blocked = True
                raise AlreadyAnswered("the model has answered this request, so it is not asked again")
        params = (kwargs.get("invocation_params") or {}) | (kwargs.get("options") or {})
        self._asked[run_id] = (messages[0], params)

    def _forbids(self, exchange: Exchange, question: list[BaseMessage]) -> bool:
        if self._in_tool:  # a subagent's next step also begins with its last
            next_step = len(question) > len(exchange.question) and not (
                exchange.wanted.demanded and not exchange.reply.tool_calls
            )
            return exchange.begins(question) and not next_step and exchange.failed
        if exchange.begins(question):
            return not exchange.acted
        prompt = self._prompt  # a retry may reword the system prompt, but it keeps this
        related = prompt is None or (exchange.carries(prompt) and _among(prompt, question))
        return related and exchange.declined

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        self._record(run_id, _first_message(response))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        reply, partial = reply_in_error(error), _first_message(kwargs.get("response"))
        if partial and partial.text and isinstance(error, ValidationError):
            reply = partial  # the error quotes only the fields that failed
        elif reply is None and partial and read_refusal(partial).refused:
            reply = partial  # the stream broke in the middle of a refusal
        self._record(run_id, reply, raised=True)

    def _record(self, run_id: UUID, reply: AIMessage | None, *, raised: bool = False) -> None:
        if (asked := self._asked.pop(run_id, None)) is None:
            return
        if reply is None or reply.tool_calls:  # a retry may follow, and repeat the side calls before it
            self._answered = [exchange for exchange in self._answered if exchange.declined]
        if reply is not None:
            self._answered.append(Exchange(*asked, reply, raised))


def _first_message(result: LLMResult | None) -> AIMessage | None:
    for batch in result.generations if result else ():
        if batch:
            message = getattr(batch[0], "message", None)
            if isinstance(message, AIMessageChunk):
                message = message_chunk_to_message(message)
            return message if isinstance(message, AIMessage) else None
    return None


watching: ContextVar[RefusalMemory | None] = ContextVar("obedience_guard_refusal_memory", default=None)
register_configure_hook(watching, inheritable=False)
