"""The middleware's work around one model call: asking the model, and judging its reply."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from langchain.agents.middleware import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from obedience_guard.core.steps import Steps, wait_on
from obedience_guard.formats.messages import Call
from obedience_guard.integrations.langgraph.internals import current_task
from obedience_guard.integrations.langgraph.interventions import Intervention, intervene
from obedience_guard.integrations.langgraph.messages import (
    answered_ids,
    calls_of,
    closing,
    last_reply,
    notice,
    notices,
    with_calls,
)
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, open_thread, saved
from obedience_guard.retry.agent_calls import ModelAnswer, ask_model
from obedience_guard.runtime.batch import Batch
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.outcome import unanswered
from obedience_guard.runtime.record import cursor_of

Request = ModelRequest[Any]
Response = ExtendedModelResponse[Any]

# Tasks that ended in a hold, for a middleware outside the guard that dislikes the result and asks again.
_stopped: WeakKeyDictionary[object, Response] = WeakKeyDictionary()


class ModelStep:
    """Stands around each model call of an agent. The arguments are `GuardMiddleware`'s."""

    def __init__(self, runtime: GuardRuntime, interventions: Sequence[Intervention], reasks: int) -> None:
        self._runtime, self._interventions, self._reasks = runtime, interventions, reasks

    def run(self, request: Request, handler: Callable[[Request], Any]) -> Steps[Response]:
        """The model's response with the guard's rulings, or the close of a run that has been stopped."""
        task, outcome = current_task(), request.state.get(OUTCOME)
        if _stopped and task and task in _stopped:
            return _stopped[task]
        if outcome and outcome["calls"] and _unclosed(request):  # type: ignore[index]
            return (yield from self._close_run(request, outcome))
        mended = self._without_abandoned_calls(request) if "ask" in self._runtime.modes else None
        sent = request
        if mended:
            sent = request.override(messages=[mended if m.id == mended.id else m for m in request.messages])
        if self._runtime.shadow:
            answer = ModelAnswer((yield wait_on(handler, sent)))
        else:
            answer = yield from ask_model(self._with_interventions(sent), handler, self._reasks, task)
        return (yield from self._judge(request, answer, mended))

    def _close_run(self, request: Request, outcome: Any) -> Steps[Response]:
        """The last batch had a held call, so the model is not asked."""
        thread = open_thread(self._runtime, request.state.get(RECORD))
        yield from thread.catch_up()
        thread.report(request.state["messages"])
        return ExtendedModelResponse(ModelResponse([closing(self._runtime.closing_text(outcome))]))

    def _with_interventions(self, request: Request) -> Request:
        if not self._interventions:
            return request
        system = [request.system_message] if request.system_message else []
        sent: list[Any] = intervene(self._interventions, [*system, *request.messages])
        first = sent.pop(0) if sent and isinstance(sent[0], SystemMessage) else None
        return request.override(system_message=first, messages=sent)

    def _without_abandoned_calls(self, request: Request) -> AIMessage | None:
        """If a new message came in place of a person's decision: that reply without its unanswered calls."""
        if (index := last_reply(history := request.state["messages"])) < 0:
            return None
        reply: Any = history[index]
        answered = answered_ids(history[index + 1 :])
        kept = [call for call in reply.tool_calls if call["id"] in answered]
        if len(kept) == len(reply.tool_calls):
            return None
        mended = with_calls(reply, kept)
        return mended.model_copy(update={"content": mended.content or self._runtime.guard.policy.message})

    def _judge(self, request: Request, answer: ModelAnswer, mended: AIMessage | None) -> Steps[Response]:
        response, state = answer.response, request.state
        update: dict[str, Any] = {OUTCOME: None} if state.get(OUTCOME) else {}
        if (index := last_reply(response.result)) < 0:
            return ExtendedModelResponse(response, Command(update=update))
        reply: Any = response.result[index]
        reply.id = reply.id or str(uuid4())
        said, answers = response.result[: index + 1], response.result[index + 1 :]
        thread = open_thread(self._runtime, state.get(RECORD), request.tools)
        if mended:
            update["messages"] = [mended]
            if not mended.tool_calls and cursor_of(known := thread.record["state"])[-1:] == [mended.id]:
                thread.record = {**thread.record, "state": {**known, "pending": []}}  # none of them ran
        history, prompt = [*state["messages"], *said], request.system_prompt or ""
        batch = yield from thread.judge(history, calls_of(reply), prompt=prompt)
        # Structured output is answered before anybody could be asked.
        if batch.waiting and answered_ids(answers).isdisjoint(held.call.id for held in batch.held):
            yield from thread.announce_waiting(batch)
        elif batch.held:
            yield from thread.resolve(batch)
            response = ModelResponse([*said, *after_holds(self._runtime, batch, answers)])
        elif self._runtime.shadow and _would_ask_again(request, response):
            update["jump_to"] = "model"
        if outcome := batch.outcome or (answer.final and unanswered(answer.final, thread.id)):
            update[OUTCOME] = outcome
        result = ExtendedModelResponse(response, Command(update=update | saved(thread)))
        if batch.outcome and (task := current_task()):
            _stopped[task] = result
        return result


def after_holds(runtime: GuardRuntime, batch: Batch, answers: Sequence[BaseMessage]) -> list[BaseMessage]:
    """What follows a reply with held calls. The allowed ones still run, and the run ends after them.

    `answers` are the results that the reply has already. Structured output among them is withdrawn.
    """
    results = {message.tool_call_id: message for message in notices(batch)}
    for answer in answers:
        if isinstance(answer, ToolMessage):
            if answer.tool_call_id in results or answer.status != "error":
                withdrawn = notice(Call(answer.tool_call_id, answer.name or "", {}))
                answer = withdrawn.model_copy(update={"id": answer.id})
            results[answer.tool_call_id] = answer
    done = all(call.id in results for call in batch.calls)
    return [*results.values(), *([closing(runtime.closing_text(batch.outcome))] if done else [])]


def _unclosed(request: Request) -> bool:
    """The latest batch's run has not ended, whatever a hook has added to the history since."""
    history = request.state["messages"]
    if history and isinstance(history[-1], ToolMessage):
        return True
    # Structured output and `return_direct` tools end a run without a closing message.
    if (index := last_reply(history)) < 0 or request.state.get("structured_response") is not None:
        return False
    reply: Any = history[index]
    direct = {tool.name for tool in request.tools if isinstance(tool, BaseTool) and tool.return_direct}
    return any(call["name"] not in direct for call in reply.tool_calls)


def _would_ask_again(request: Request, response: ModelResponse[Any]) -> bool:
    """Unguarded, an agent with structured output and no tools loops until it has it. Shadow mode too."""
    wanted = request.response_format is not None and not isinstance(request.response_format, ProviderStrategy)
    return wanted and not request.tools and response.structured_response is None
