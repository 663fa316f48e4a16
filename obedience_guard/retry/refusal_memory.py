"""A callback that stops a question from being put to a model again once it has been answered.

LangChain runs it inside every chat model call made in its context, so it sits below all retry and fallback
layers, whatever their order. Any reply without tool calls is final, so it need not recognise a refusal.
"""

import logging
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    ToolCallChunk,
    message_chunk_to_message,
)
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.errors import GraphBubbleUp
from pydantic import ValidationError

from obedience_guard.core.steps import Steps, Wait
from obedience_guard.retry.exchange import Exchange, is_among
from obedience_guard.retry.replies import reply_in_error
from obedience_guard.retry.streams import note_streamed_calls
from obedience_guard.signals.refusal import read_refusal


class AlreadyAnswered(GraphBubbleUp):
    """Raised in place of a resample. LangChain's retry and fallback middleware let it through."""


class RefusalMemory(BaseCallbackHandler):
    """Watches the model calls made on behalf of one request.

    `prompt` is the request's last message, which tells its own calls from a router's or a judge's.
    """

    raise_error = True
    run_inline = True
    ignore_agent = ignore_chain = ignore_retriever = True

    def __init__(self, prompt: BaseMessage | None = None) -> None:
        self.blocked = False
        self._prompt = prompt
        self._asked: dict[UUID, tuple[list[BaseMessage], dict[str, Any]]] = {}
        self._answered: list[Exchange] = []
        self._streamed: dict[UUID, list[ToolCallChunk]] = {}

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
        if exchange.begins(question):
            return not exchange.may_repeat
        prompt = self._prompt  # a retry may reword the system prompt, but it keeps this
        related = prompt is None or (exchange.carries(prompt) and is_among(prompt, question))
        return related and exchange.declined

    def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **kwargs: Any) -> None:
        if pieces := getattr(getattr(chunk, "message", None), "tool_call_chunks", None):
            self._streamed.setdefault(run_id, []).extend(pieces)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        reply = _first_message(response)
        if (chunks := self._streamed.pop(run_id, None)) and reply:
            note_streamed_calls(reply, chunks)
        self._record(run_id, reply)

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
            self._note(Exchange(*asked, reply, raised))

    def _note(self, exchange: Exchange) -> None:
        self._answered.append(exchange)


def _first_message(result: LLMResult | None) -> AIMessage | None:
    for batch in result.generations if result else ():
        if batch:
            message = getattr(batch[0], "message", None)
            if isinstance(message, AIMessageChunk):
                message = message_chunk_to_message(message)
            return message if isinstance(message, AIMessage) else None
    return None


def keep_out_of_callback_log(signal: type[Exception]) -> None:
    """LangChain logs an error for whatever a callback raises, even a signal that is meant."""

    def is_a_fault(record: logging.LogRecord) -> bool:
        return f" callback: {signal.__name__}(" not in record.getMessage()

    logging.getLogger("langchain_core.callbacks.manager").addFilter(is_a_fault)


keep_out_of_callback_log(AlreadyAnswered)
watching: ContextVar[RefusalMemory | None] = ContextVar("obedience_guard_refusal_memory", default=None)
register_configure_hook(watching, inheritable=False)
