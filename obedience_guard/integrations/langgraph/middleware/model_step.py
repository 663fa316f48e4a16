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
from obedience_guard.integrations.langgraph.history.handoffs import attach_state, take_over_state
from obedience_guard.integrations.langgraph.history.holding import after_holds
from obedience_guard.integrations.langgraph.history.messages import (
    answered_ids,
    calls_of,
    closing,
    last_reply,
)
from obedience_guard.integrations.langgraph.history.rewriting import without_calls
from obedience_guard.integrations.langgraph.internals import current_task
from obedience_guard.integrations.langgraph.interventions import Intervention, intervene
from obedience_guard.integrations.langgraph.middleware.review_step import has_other_after_model
from obedience_guard.integrations.langgraph.middleware.team import hand_on_with_response, in_team
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, open_thread, saved
from obedience_guard.retry.agent_calls import ModelAnswer, ask_model
from obedience_guard.retry.exchange import is_paused
from obedience_guard.runtime.batch import Batch
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.outcome import unanswered
from obedience_guard.runtime.record import cursor_of
from obedience_guard.runtime.thread import GuardedThread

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
        stopped = outcome and outcome["calls"]  # type: ignore[index]
        mended = self._without_abandoned_calls(request) if stopped or "ask" in self._runtime.modes else None
        if stopped and not mended and _unclosed(request):
            return (yield from self._close_run(request, outcome))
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
        thread.report(history := request.state["messages"])
        last = closing(self._runtime.closing_text(outcome))
        if in_team(thread):
            yield from attach_state(thread, history, last, outcome)
        return ExtendedModelResponse(ModelResponse([last]))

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
        after = history[index + 1 :]
        abandoned = {call["id"] or "" for call in reply.tool_calls} - answered_ids(after)
        if not abandoned:
            return None
        return without_calls(reply, abandoned, if_empty=self._runtime.guard.policy.message)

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
        if team := in_team(thread):
            take_over_state(thread, state["messages"])
        # Middleware outside the guard sends a paused reply back before that is in the state.
        paused = filter(is_paused, request.messages[len(state["messages"]) :])
        history, prompt = [*state["messages"], *paused, *said], request.system_prompt or ""
        batch = yield from thread.judge(history, calls_of(reply), prompt=prompt)
        if batch.held:
            yield from _stop_or_announce(thread, batch, answers)
        if batch.outcome:
            split = has_other_after_model(self._runtime)
            response = ModelResponse([*said[:-1], *after_holds(thread, reply, batch, answers, split=split)])
        elif self._runtime.shadow and _would_ask_again(request, response):
            update["jump_to"] = "model"
        if outcome := batch.outcome or (answer.final and unanswered(answer.final, thread.id)):
            update[OUTCOME] = outcome
        if team:
            yield from hand_on_with_response(thread, state, response.result, outcome or None)
        result = ExtendedModelResponse(response, Command(update=update | saved(thread)))
        if batch.outcome and (task := current_task()):
            _stopped[task] = result
        return result


def _stop_or_announce(thread: GuardedThread, batch: Batch, answers: Sequence[BaseMessage]) -> Steps[None]:
    """Stops the calls that nobody will be asked about. The review node asks about the others."""
    # Structured output is answered before anybody could be asked, and ends the run.
    if answered_ids(answers).isdisjoint(held.call.id for held in batch.waiting):
        yield from thread.announce_waiting(batch)
        batch.waiting = []
    yield from thread.resolve(batch)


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
