"""The guard's work in each turn of one run: before the model, after it, and around each tool call."""

from collections.abc import Sequence
from copy import copy
from inspect import isawaitable
from typing import Any
from weakref import WeakKeyDictionary

from agents import (
    Agent,
    AgentsException,
    FunctionTool,
    ItemHelpers,
    ModelResponse,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    get_current_trace,
)
from agents.tool_context import ToolContext

from obedience_guard.core.readings import Refusal
from obedience_guard.core.steps import arun_steps
from obedience_guard.core.tools import ToolInfo
from obedience_guard.core.verdict import NOT_RUN
from obedience_guard.formats.common import make_call
from obedience_guard.formats.messages import Call, Message
from obedience_guard.integrations.openai_agents.items import after_last_reply, answered_call, calls_last
from obedience_guard.integrations.openai_agents.run_state import store, stored
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.outcome import unanswered
from obedience_guard.runtime.run import GuardedRun, RunStopped

Context = RunContextWrapper[Any]

_runs: WeakKeyDictionary[Context, "Turns"] = WeakKeyDictionary()


class AgentRunStopped(RunStopped, AgentsException):
    """The SDK passes its own kind of error on unchanged, and gives it `run_data`."""


def begin_turn(context: Context, runtime: GuardRuntime, tools: Sequence[Tool]) -> list[Tool]:
    """The turn's tools, as guarded copies. After a handoff, `runtime` may be another agent's."""
    if context not in _runs:
        _runs[context] = Turns(runtime, stored(context))
    _runs[context].run.thread.runtime = runtime
    return _runs[context].guarded(tools)


def turns_of(context: Context) -> "Turns":
    """The run that `begin_turn` has seen with this context."""
    return _runs[context]


class Turns:
    """One run. It holds no reference to its context, so that it ends when the context does."""

    def __init__(self, runtime: GuardRuntime, saved: Any) -> None:
        self.run, self._begun = GuardedRun(runtime, saved), saved is not None
        self._tools: list[Any] = []
        self._prompt, self._input = "", list[Any]()
        self._results: dict[str, Any] = {}
        self._empty_reply = False  # where a type is wanted, the only reply that the SDK asks for again

    def guarded(self, tools: Sequence[Tool]) -> list[Tool]:
        """The tools, ready for the guard to stop their calls or put them to a person."""
        self._tools = [copy(tool) if isinstance(tool, FunctionTool) else tool for tool in tools]
        guardrail = ToolInputGuardrail[Any](self._check, "obedience_guard")
        for tool in self._tools:
            if isinstance(tool, FunctionTool):
                tool.tool_input_guardrails = [guardrail, *(tool.tool_input_guardrails or ())]
                # The SDK checks a `needs_approval` function's arguments only through its own invoker.
                if not callable(tool.needs_approval):
                    tool.on_invoke_tool = self._watched(tool.on_invoke_tool)
            elif hasattr(tool, "needs_approval") and "ask" in self.run.thread.runtime.modes:
                _Approval.put_on(tool)  # in place: the SDK resumes a shell call only on the very same tool
        self._route_held_calls()
        return self._tools

    async def before_model(self, context: Context, prompt: str | None, items: list[Any]) -> None:
        """Reads what is new, and ends the run if it is stopped or would ask again for a refused answer."""
        run, open_calls = self.run, [call.id for call in self.run.calls]
        run.thread.id = getattr(get_current_trace(), "group_id", None) or run.thread.id
        new = after_last_reply(items, open_calls) if self._begun else items
        if self._empty_reply and (not new or items == self._input) and not run.thread.runtime.shadow:
            run.outcome, new = unanswered(Refusal("unclear"), run.thread.id), []
        self._prompt, self._input = prompt or "", list(items)
        seen = set(map(answered_call, new))
        withheld = [result for call_id, result in self._results.items() if call_id not in seen]
        await self.must_end(context)
        run.hear([*withheld, *map(self._as_returned, new)])
        self._begun, self._results, self._empty_reply = True, {}, False
        await self._end_if_stopped()

    async def after_model(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        """Judges the reply. A held call that no guardrail can stop, such as a handoff, ends the run here."""
        run, output = self.run, calls_last(response.output)
        said = [item for item in output if item.type != "reasoning"]
        self._empty_reply = agent.output_type not in (None, str) and not any(
            item.type != "message" or ItemHelpers.extract_text(item) for item in said
        )
        run.hear(said or [Message("assistant")], agent.name)
        named = {tool.name: tool for tool in self._tools}

        def can_ask(call: Call) -> bool:
            """A standing "always approve" was given before this hold, so it does not answer it."""
            tool = named.get(call.name)
            return hasattr(tool, "needs_approval") and not self._decision(context, call)

        infos = {name: _info(tool) for name, tool in named.items()}
        await arun_steps(run.judge(infos, can_ask, self._prompt))
        if any(c.id in run.stopped and not isinstance(named.get(c.name), FunctionTool) for c in run.calls):
            await self._end_if_stopped()
        self._route_held_calls()
        store(context, agent, run.saved())

    async def must_end(self, context: Context) -> bool:
        """Applies what people have decided since the run paused, and says whether the run is stopped."""
        for call_id, held in self.run.waiting().items():
            if (approved := self._decision(context, held.call)) is not None:
                note = context.get_rejection_message(self._full_name(held.call), call_id)
                answer = Answer(type="approve" if approved else "reject", message=note)
                await arun_steps(self.run.answer(call_id, answer))
        return self.run.outcome is not None

    async def _end_if_stopped(self) -> None:
        if outcome := self.run.outcome:
            raise AgentRunStopped(*await arun_steps(self.run.end(outcome)), self._input)

    def _decision(self, context: Context, call: Call) -> bool | None:
        return context.is_tool_approved(self._full_name(call), call.id)

    def _full_name(self, call: Call) -> str:
        names = (getattr(tool, "qualified_name", call.name) for tool in self._tools if tool.name == call.name)
        return next(names, call.name)

    def _route_held_calls(self) -> None:
        """Only in a turn with a held call: the SDK asks more often about a tool with such a function."""
        held = {*self.run.stopped, *self.run.waiting()}
        names = {call.name for call in self.run.calls if call.id in held}
        for tool in self._tools if names else ():
            if isinstance(tool, FunctionTool) and tool.name in names:
                _Approval.put_on(tool)

    async def _check(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        """The last check before a function runs."""
        run, context = self.run, data.context
        if all(call.id != context.tool_call_id for call in run.calls):  # paused before it was guarded
            call = make_call(context.tool_call_id, context.tool_name, context.tool_arguments)
            await arun_steps(run.judge_changed(call, can_ask=False))
        if context.tool_call_id in run.waiting():
            await self.must_end(context)
            store(context, data.agent, run.saved())
        if context.tool_call_id in (*run.stopped, *run.waiting()):
            return ToolGuardrailFunctionOutput.reject_content(NOT_RUN)
        return ToolGuardrailFunctionOutput.allow()

    def _watched(self, invoke: Any) -> Any:
        async def watched(context: ToolContext[Any], arguments: str) -> Any:
            delegated = self.run.delegation(context.tool_call_id)
            try:
                with delegated:
                    result = await invoke(context, arguments)
            except RunStopped:  # an agent inside the tool, whose outcome is heard below
                result = NOT_RUN
            finally:
                stopped = await arun_steps(self.run.hear_from(delegated))
                if delegated.children and isinstance(context.agent, Agent):
                    store(context, context.agent, self.run.saved())
            result = NOT_RUN if stopped else result
            answer = {"role": "tool", "tool_call_id": context.tool_call_id, "content": result}
            self._results[context.tool_call_id] = answer
            return result

        return watched

    def _as_returned(self, item: Any) -> Any:
        """The SDK shows the model `str()` of a mapping. The guard reads the fields of the mapping itself."""
        result = self._results.get(answered_call(item) or "")
        return result if result and isinstance(result["content"], dict) else item


class _Approval:
    """A tool's `needs_approval`: the guard's answer for its held calls, and the tool's own for the others."""

    def __init__(self, own: Any) -> None:
        self._own = own

    @classmethod
    def put_on(cls, tool: Any) -> None:
        if not isinstance(tool.needs_approval, cls):
            tool.needs_approval = cls(tool.needs_approval)

    async def __call__(self, context: Context, arguments: Any, call_id: str) -> bool:
        if (turns := _runs.get(context)) and call_id in (*turns.run.stopped, *turns.run.waiting()):
            return call_id not in turns.run.stopped
        needed = self._own(context, arguments, call_id) if callable(self._own) else self._own
        return bool(await needed if isawaitable(needed) else needed)


def _info(tool: Any) -> ToolInfo:
    hints = getattr(tool, "mcp_annotations", None)
    annotations = hints.model_dump(by_alias=True, exclude_none=True) if hints else {}
    return ToolInfo(getattr(tool, "description", ""), annotations)
