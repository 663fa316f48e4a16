"""An agent's model call under the refusal-aware policy: slips are asked again, and nothing else is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp

from obedience_guard.core.readings import Refusal
from obedience_guard.core.steps import Steps, wait_on
from obedience_guard.retry.exchange import Exchange, is_paused
from obedience_guard.retry.refusal_memory import AlreadyAnswered, RefusalMemory, watching
from obedience_guard.retry.slips import reminded


@dataclass(slots=True)
class ModelAnswer:
    """The response to go on with. If `final` is set, the run must end on it, and `final` says why."""

    response: ModelResponse[Any]
    final: Refusal | None = None


# Each running step's memory and answer, for a middleware outside the guard that asks again.
_steps: WeakKeyDictionary[object, tuple[RefusalMemory, ModelAnswer | None]] = WeakKeyDictionary()


class ToolRefusalMemory(RefusalMemory):
    """Surrounds one tool call. If a subagent inside it refuses by raising, the refusal becomes `result`.

    Without `enforce` it only watches.
    """

    def __init__(self, call: ToolCall, *, enforce: bool) -> None:
        super().__init__()
        self._call, self._enforce = call, enforce
        self.result: ToolMessage | None = None
        self.saw_an_agent = False  # a model called tools of its own, other than to give structured output

    def _forbids(self, exchange: Exchange, question: list[BaseMessage]) -> bool:
        """Only failed replies are final: a tool may vote over samples, or hold a conversation."""
        retries_output = exchange.wanted.demanded and not exchange.reply.tool_calls
        next_step = len(question) > len(exchange.question) and not retries_output  # of a subagent
        return self._enforce and exchange.begins(question) and not next_step and exchange.failed

    def _note(self, exchange: Exchange) -> None:
        super()._note(exchange)
        if exchange.reply.tool_calls:
            self.saw_an_agent |= not exchange.wanted.demanded or len(exchange.wanted.tools) > 1

    def __enter__(self) -> None:
        self._token = watching.set(self)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        watching.reset(self._token)
        if not (self._enforce and isinstance(error, Exception)):
            return False
        passes = isinstance(error, GraphBubbleUp) and not isinstance(error, AlreadyAnswered)
        if passes or not self.last or not (self.blocked or self.last.failed):
            return False
        call, said = self._call, f"The model behind this tool declined: {self.last.reading.evidence}"
        self.result = ToolMessage(said, tool_call_id=call["id"], name=call["name"], status="error")
        return True


def ask_model(
    request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any], reasks: int, step: object | None
) -> Steps[ModelAnswer]:
    """Asks through `handler`, again after a slip. `step` is any object that ends with the agent's step."""
    step = step or RefusalMemory()  # outside a graph, any key that ends with this call
    memory, answer = _steps.get(step, (None, None))
    if answer and memory and memory.last:
        if not memory.last.may_repeat:
            return answer
        memory = None
    while True:
        memory = memory or RefusalMemory(request.messages[-1] if request.messages else None)
        _steps[step] = (memory, None)
        response = yield from memory.attempt(wait_on(handler, request))
        if (exchange := memory.last) is None:
            return ModelAnswer(response)  # a middleware answered without a model
        answer = _judge(request, exchange, response)
        if not (answer.final and answer.final.kind == "slip" and reasks > 0):
            _steps[step] = (memory, answer)
            return answer
        memory, reasks = None, reasks - 1
        request = request.override(messages=reminded(request.messages, exchange.reply))


def _judge(
    request: ModelRequest[Any], exchange: Exchange, response: ModelResponse[Any] | None
) -> ModelAnswer:
    reply = exchange.reply
    if response is None or (reply.tool_calls and exchange.declined_outright):
        return _bare(exchange)
    if response.structured_response is not None or (is_paused(reply) and exchange.may_repeat):
        return ModelAnswer(response)
    if reply.tool_calls:  # answered already only when they are structured output that failed validation
        rejected = request.response_format and any(isinstance(m, ToolMessage) for m in response.result)
        return _bare(exchange) if rejected else ModelAnswer(response)
    if exchange.reading.kind == "answer" and request.response_format is None:
        return ModelAnswer(response)
    # An inner retry layer may have put its own error text in place of the reply.
    kept = not reply.invalid_tool_calls and any(message.id == reply.id for message in response.result)
    return ModelAnswer(response, exchange.reading) if kept else _bare(exchange)


def _bare(exchange: Exchange) -> ModelAnswer:
    """Ends the run on the model's own reply, without its calls."""
    reply = exchange.reply
    cleared: dict[str, Any] = {}
    if reply.tool_calls or reply.invalid_tool_calls:  # their raw copies and their reasoning go with them
        extra = {key: value for key, value in reply.additional_kwargs.items() if key == "refusal"}
        cleared = {
            "tool_calls": [],
            "invalid_tool_calls": [],
            "additional_kwargs": extra,
            "content": only_text(reply, reply.text),
        }
        cleared["response_metadata"] = without_response_id(reply)
    return ModelAnswer(ModelResponse([reply.model_copy(update=cleared)]), exchange.reading)


def only_text(reply: AIMessage, text: str) -> str | list[Any]:
    """A text as the reply's content. An adapter that wrote a list of blocks may not accept a string back."""
    return text if isinstance(reply.content, str) else [{"type": "text", "text": text}] * bool(text)


def without_response_id(reply: AIMessage) -> dict[str, Any]:
    """The metadata for a changed reply. With its id, a request could go on from OpenAI's unchanged copy."""
    return {key: value for key, value in reply.response_metadata.items() if key != "id"}
