"""The guard for `create_agent`."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from inspect import signature
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, ModelRequest, ModelResponse
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, TracePolicy, omit_payload

from obedience_guard.core.errors import InputError
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph import delegation, latch
from obedience_guard.integrations.langgraph.audit import Sink
from obedience_guard.integrations.langgraph.execution import Execution
from obedience_guard.integrations.langgraph.interventions import Intervention, intervene
from obedience_guard.integrations.langgraph.ledger import LEDGER, GuardKeys, cursor_of, load, save
from obedience_guard.integrations.langgraph.outcome import OUTCOME, closing, last_reply, notice, with_calls
from obedience_guard.integrations.langgraph.subgraph import subgraph
from obedience_guard.integrations.langgraph.threads import ThreadControls
from obedience_guard.integrations.langgraph.warden import HandOver, Review, Warden

Request = ModelRequest[Any]
Response = ExtendedModelResponse[Any]

# Steps that ended in a hold, for a middleware outside the guard that dislikes the result and asks again.
_stopped: WeakKeyDictionary[object, Response] = WeakKeyDictionary()


class GuardMiddleware(AgentMiddleware[Any, Any, Any], ThreadControls):
    """Holds the calls that its guard does not allow, and keeps retry layers from resampling a refusal.

    It may stand anywhere in the middleware list. It judges each reply as the model returns it, and checks
    each call against that ruling as it runs. It sees inside a subagent only if that one is guarded too.
    """

    state_schema = GuardKeys
    # Its spans would only repeat the model's and the tool's, with the guard's state added.
    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

    def __init__(
        self,
        guard: Guard | None = None,
        *,
        hand_over: HandOver | None = None,
        audit: Sink | Iterable[Sink] = (),
        interventions: Iterable[Intervention] = (),
        reasks: int = 2,
    ) -> None:
        self._warden = Warden(guard, hand_over, audit)
        self._interventions, self._reasks = tuple(interventions), reasks
        if not all(callable(entry) and not isinstance(entry, type) for entry in self._interventions):
            raise InputError("interventions takes callables on messages, such as SafetyConstraints()")
        if self._warden.mode == "ask":
            self.__class__ = _with_review_node(type(self))

    def wrap_model_call(self, request: Request, handler: Callable[[Request], ModelResponse[Any]]) -> Response:
        if self._warden.mode == "log":
            return self._rule(request, latch.Answer(handler(request)))
        return self._ended(request) or self._rule(
            request, latch.call_model(self._prepared(request), handler, reasks=self._reasks)
        )

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return self._execution(request).run(handler)

    # These two return a coroutine and are not `async def`. Around one that is, LangSmith's wrapper starts a
    # task and goes to a worker thread twice, even when tracing is off.

    def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[ModelResponse[Any]]]
    ) -> Coroutine[Any, Any, Response]:
        return self._acall_model(request, handler)

    def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Coroutine[Any, Any, Any]:
        return self._execution(request).arun(handler)

    def as_node(self, agent: Runnable[Any, Any]) -> Runnable[Any, Any]:
        """An agent as a node of a `GuardedState` graph, which then keeps the guard's state between turns.

        Added bare, the agent rebuilds that state from the history at each turn, and cannot be released.
        """
        return subgraph(self._warden, agent)

    async def _acall_model(
        self, request: Request, handler: Callable[[Request], Awaitable[ModelResponse[Any]]]
    ) -> Response:
        if self._warden.mode == "log":
            return await self._warden.offload(self._rule, request, latch.Answer(await handler(request)))
        return self._ended(request) or await self._warden.offload(
            self._rule,
            request,
            await latch.acall_model(self._prepared(request), handler, reasks=self._reasks),
        )

    def _execution(self, request: ToolCallRequest) -> Execution:
        # Writes go straight to the task: other middleware expects a ToolMessage back, and may replace it.
        write = request.runtime.config["configurable"]["__pregel_send"]
        return Execution(self._warden, request, load(request.state.get(LEDGER)), write)

    def _prepared(self, request: Request) -> Request:
        if mended := self._abandoned(request):
            request = request.override(
                messages=[mended if m.id == mended.id else m for m in request.messages]
            )
        if not self._interventions:
            return request
        system = [request.system_message] if request.system_message else []
        sent: list[Any] = intervene(self._interventions, [*system, *request.messages])
        first = sent.pop(0) if sent and isinstance(sent[0], SystemMessage) else None
        return request.override(system_message=first, messages=sent)

    def _abandoned(self, request: Request) -> AIMessage | None:
        """If a new message came in place of a person's decision: that reply without its unanswered calls."""
        if self._warden.mode != "ask" or (index := last_reply(history := request.state["messages"])) < 0:
            return None
        reply: Any = history[index]
        answered = [call for call in reply.tool_calls if _answered(history[index + 1 :], [call])]
        if len(answered) == len(reply.tool_calls):
            return None
        mended = with_calls(reply, answered)
        return mended.model_copy(update={"content": mended.content or self._warden.message})

    def _ended(self, request: Request) -> Response | None:
        """The close of a run whose last batch had a held call. The model is not asked."""
        if _stopped and (step := latch.current_step()) and step in _stopped:
            return _stopped[step]
        outcome: Any = request.state.get(OUTCOME)
        if not (outcome and outcome["calls"] and _unclosed(request)):
            return None
        delegation.report(self._warden.open(request.state.get(LEDGER)), request.state["messages"])
        return ExtendedModelResponse(ModelResponse([closing(self._warden.message)]))

    def _rule(self, request: Request, answer: latch.Answer) -> Response:
        warden, response, state = self._warden, answer.response, request.state
        update: dict[str, Any] = {OUTCOME: None} if state.get(OUTCOME) else {}
        if (index := last_reply(response.result)) < 0:
            return ExtendedModelResponse(response, Command(update=update))
        reply: Any = response.result[index]
        reply.id = reply.id or str(uuid4())
        history, ledger = [*state["messages"], *response.result[: index + 1]], warden.open(state.get(LEDGER))
        if mended := self._abandoned(request):
            update["messages"] = [mended]
            if not mended.tool_calls and cursor_of(ledger["state"])[-1:] == [mended.id]:
                ledger = {**ledger, "state": {**ledger["state"], "pending": []}}  # none of them ran
        ledger = warden.judge(ledger, history, request.tools, request.system_prompt or "")
        delegation.report(ledger, history)
        answers = response.result[index + 1 :]
        held = warden.held(ledger, reply.tool_calls)
        # Structured output is answered before anybody could be asked, and an unsaved ruling could change.
        askable = warden.mode == "ask" and ledger["ledger"] and not _answered(answers, [c for c, _ in held])
        outcome = answer.final and warden.unanswered(answer.final)
        if held and not askable:
            review = warden.stop(ledger, reply, held)
            response = ModelResponse([*response.result[: index + 1], *self._close(review, answers)])
            outcome = review.outcome
        elif warden.mode == "log" and _would_ask_again(request, response):
            update["jump_to"] = "model"
        if outcome:
            update[OUTCOME] = outcome
        result = ExtendedModelResponse(response, Command(update=update | save(ledger)))
        if held and not askable and (step := latch.current_step()):
            _stopped[step] = result
        return result

    def _close(self, review: Review, answers: Sequence[BaseMessage]) -> list[BaseMessage]:
        """What follows a reply with held calls. The allowed ones still run, and the run ends after them."""
        notices = {message.tool_call_id: message for message in review.notices}
        for answer in answers:
            if isinstance(answer, ToolMessage) and (
                answer.tool_call_id in notices or answer.status != "error"
            ):
                call = ToolCall(id=answer.tool_call_id, name=answer.name or "", args={})
                notices[answer.tool_call_id] = notice(call).model_copy(update={"id": answer.id})
            elif isinstance(answer, ToolMessage):
                notices[answer.tool_call_id] = answer
        done = all((call["id"] or "") in notices for call in review.reply.tool_calls)
        return [*notices.values(), *([closing(self._warden.message)] if done else [])]

    def _review(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        history, ledger = state["messages"], load(state.get(LEDGER))
        if (index := last_reply(history)) < 0:
            return None
        reply, answers = history[index], history[index + 1 :]
        waiting = [call for call in reply.tool_calls if not _answered(answers, [call])]
        if reply.id != ledger["reply"] or not (held := self._warden.held(ledger, waiting)):
            return None
        review = self._warden.ask(ledger, reply, held)
        update = save(review.ledger) | {"messages": [review.reply]}
        if review.outcome:
            update["messages"] += self._close(review, answers)
            update[OUTCOME] = review.outcome
            if state.get("structured_response") is not None:
                update["structured_response"] = None
        return update


# LangSmith's wrapper asks for a hook's signature at every call, even when tracing is off.
for _hook in ("wrap_model_call", "awrap_model_call", "wrap_tool_call", "awrap_tool_call"):
    vars(GuardMiddleware)[_hook].__signature__ = signature(vars(GuardMiddleware)[_hook])


def _with_review_node(cls: type[GuardMiddleware]) -> type[GuardMiddleware]:
    """`create_agent` adds a node for each hook that a class has. Only `ask` needs one, so only it pays."""

    def after_model(self: GuardMiddleware, state: Any, runtime: Any) -> dict[str, Any] | None:
        return self._review(state, runtime)

    async def aafter_model(self: GuardMiddleware, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await self._warden.offload(self._review, state, runtime)

    if (
        cls.after_model is not AgentMiddleware.after_model
        or cls.aafter_model is not AgentMiddleware.aafter_model
    ):
        raise InputError("with on_hold: ask, a subclass of GuardMiddleware cannot have its own after_model")
    return type(cls.__name__, (cls,), {"after_model": after_model, "aafter_model": aafter_model})


def _answered(answers: Sequence[BaseMessage], calls: Sequence[ToolCall]) -> bool:
    return any(isinstance(m, ToolMessage) and m.tool_call_id == call["id"] for m in answers for call in calls)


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
