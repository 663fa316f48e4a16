"""The guard's work in one run of a Pydantic AI agent: around each model request and each tool call."""

from typing import Any, NoReturn

from anyio import Lock
from pydantic_ai import DeferredToolRequests, RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, ModelFallback
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import ToolDefinition

from obedience_guard.core.steps import arun_steps
from obedience_guard.core.tools import ToolInfo
from obedience_guard.core.verdict import NOT_RUN
from obedience_guard.formats.common import make_call
from obedience_guard.formats.messages import Call
from obedience_guard.integrations.pydantic_ai import history
from obedience_guard.integrations.pydantic_ai.output_retries import policy_block, refused_retry
from obedience_guard.runtime.approval import Answer, EditedAction
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.outcome import StoredOutcome, unanswered
from obedience_guard.runtime.run import GuardedRun, RunStopped
from obedience_guard.signals.refusal import read_refusal

Context = RunContext[Any]
ORDERING = CapabilityOrdering(position="innermost", wrapped_by=[ModelFallback])
_HINTS = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}


class RunHooks(AbstractCapability[Any]):
    """What `GuardCapability` becomes for one run."""

    def __init__(self, runtime: GuardRuntime) -> None:
        self._runtime, self._lock = runtime, Lock()
        self._run: GuardedRun | None = None
        self._unheard: list[ModelMessage] = []  # the history that the run began with, to its last response
        self._bearer: ModelMessage | None = None  # the message of this run that has the state on it
        self._answered_by: dict[str, str] = {}
        self._attempted: ModelResponse | None = None  # the latest attempt at the current request

    def get_ordering(self) -> CapabilityOrdering:
        return ORDERING

    async def before_node_run(self, ctx: Context, *, node: Any) -> Any:
        """Notes who approved the calls that a run is resumed with."""
        self._answered_by = getattr(node, "tool_call_answered_by", None) or {}
        return node

    async def wrap_model_request(
        self, ctx: Context, *, request_context: ModelRequestContext, handler: Any
    ) -> ModelResponse:
        """Ends a run that is stopped or would resample a refusal. Otherwise asks, and judges the reply."""
        run = self._open(ctx)
        last, requests = history.after_last_response(request_context.messages)
        await self._apply_denials(run, requests)
        run.hear([*self._unheard, *history.spoken(requests)])
        self._unheard = []
        if last and not run.outcome and not self._runtime.shadow:
            reading = refused_retry(last, requests, request_context.model_request_parameters)
            run.outcome = unanswered(reading, run.thread.id) if reading else None
        if run.outcome:
            await self._end(ctx, run, run.outcome)
        response: ModelResponse = await handler(request_context)
        tools = await self._judge(ctx, run, [response])
        if run.outcome and any(call.id in run.stopped and not _gated(tools, call) for call in run.calls):
            unrun = [
                ToolReturnPart(call.tool_name, NOT_RUN, call.tool_call_id, outcome="failed")
                for call in response.tool_calls
            ]
            run.hear([answers := ModelRequest(unrun)])
            await self._end(ctx, run, run.outcome, response, answers)
        self._keep(run, response)
        return response

    async def prepare_model_request(self, ctx: Context, request_context: ModelRequestContext) -> Any:
        """Ends the run if a fallback is about to put a refused request to a model again."""
        attempted, self._attempted = self._attempted, None
        again = request_context.attempt > 1 and not self._runtime.shadow
        if again and attempted and (reading := read_refusal(attempted)).refused:
            (run := self._open(ctx)).hear([attempted])
            await self._end(ctx, run, unanswered(reading, run.thread.id))
        return request_context

    async def after_model_request(
        self, ctx: Context, *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        """Sees each attempt before a fallback can reject it."""
        self._attempted = response
        return response

    async def on_model_request_error(
        self, ctx: Context, *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        """A block by the provider's policy is a refusal, which a fallback must not take to another model."""
        if not self._runtime.shadow and (reading := policy_block(error)):
            run = self._open(ctx)
            await self._end(ctx, run, unanswered(reading, run.thread.id))
        raise error

    async def after_tool_validate(
        self, ctx: Context, *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        """Checks here first, so that nobody is asked to approve a call which is stopped anyway."""
        await self._check(ctx, call)
        return args

    async def wrap_tool_execute(
        self, ctx: Context, *, call: ToolCallPart, tool_def: ToolDefinition, args: Any, handler: Any
    ) -> Any:
        """Runs an allowed call. Guarded agents inside it inherit the state, and their stop stops this run."""
        run = await self._check(ctx, call)
        delegated = run.delegation(call.tool_call_id)
        try:
            with delegated:
                return await handler(args)
        except RunStopped as inner:
            raise ToolFailed(NOT_RUN if inner.outcome.calls else str(inner)) from None
        finally:
            await arun_steps(run.hear_from(delegated))
            if delegated.children and self._bearer:
                self._keep(run, self._bearer)

    async def after_run(self, ctx: Context, *, result: Any) -> Any:
        """A reply may give the final output beside a held call. The run is stopped all the same."""
        if self._run and self._run.outcome and not isinstance(result.output, DeferredToolRequests):
            self._run.hear(history.after_last_response(ctx.messages)[1])
            await self._end(ctx, self._run, self._run.outcome)
        return result

    def _open(self, ctx: Context) -> GuardedRun:
        if self._run is None:
            stored, unread = history.stored_and_unread(ctx.messages)
            self._run = GuardedRun(self._runtime, stored, ctx.conversation_id)
            self._unheard = unread[: len(unread) - len(history.after_last_response(unread)[1])]
        return self._run

    async def _judge(
        self, ctx: Context, run: GuardedRun, messages: list[ModelMessage]
    ) -> dict[str, ToolDefinition]:
        tools = ctx.tools
        run.hear(messages, (ctx.agent and ctx.agent.name) or "")
        infos = {name: _info(tool) for name, tool in tools.items()}
        await arun_steps(
            run.judge(infos, lambda call: _gated(tools, call), history.instructions(ctx.messages))
        )
        return tools

    async def _check(self, ctx: Context, part: ToolCallPart) -> GuardedRun:
        """Raises unless these exact arguments have been allowed, by the guard or by a person."""
        run, call = self._open(ctx), make_call(part.tool_call_id, part.tool_name, part.args)
        async with self._lock:
            if self._unheard:  # resumed from a history without the guard's state
                unheard, self._unheard = self._unheard, []
                await self._judge(ctx, run, unheard)
            if call not in run.calls and call.id not in run.waiting():
                await arun_steps(run.judge_changed(call, can_ask=True))
            if held := run.waiting().get(call.id):
                if not ctx.tool_call_approved:
                    why = {"description": held.description, "case_file": held.ruling.get("case_file", "")}
                    raise ApprovalRequired({history.KEY: why})
                edit = None if call == held.call else EditedAction(name=call.name, args=dict(call.args))
                kind: Any = "edit" if edit else "approve"
                answer = Answer(type=kind, edited_action=edit, by=self._answered_by.get(call.id))
                await arun_steps(run.answer(call.id, answer))
        if call.id in run.stopped:
            raise ToolFailed(NOT_RUN)
        return run

    async def _apply_denials(self, run: GuardedRun, requests: list[ModelMessage]) -> None:
        for part in (part for request in requests for part in request.parts):
            if not isinstance(part, ToolReturnPart) or part.outcome != "denied":
                continue
            if part.tool_call_id in run.waiting():
                answer = Answer(type="reject", message=str(part.content), by=part.answered_by)
                await arun_steps(run.answer(part.tool_call_id, answer))

    def _keep(self, run: GuardedRun, message: ModelMessage) -> None:
        """Moves the state on to a later message. Earlier runs' messages may be stored already, so stay."""
        if saved := run.saved():
            if self._bearer:
                history.store(self._bearer, None)
            history.store(message, saved)
            self._bearer = message

    async def _end(
        self, ctx: Context, run: GuardedRun, outcome: StoredOutcome, *more: ModelMessage
    ) -> NoReturn:
        text, loaded = await arun_steps(run.end(outcome))
        last = history.closing(self._runtime.closing_text(outcome))
        last.run_id, last.conversation_id = ctx.run_id, ctx.conversation_id
        self._keep(run, last)
        ctx.messages.extend([*more, last])
        raise RunStopped(text, loaded, list(ctx.messages))


def _gated(tools: dict[str, ToolDefinition], call: Call) -> bool:
    """Whether the call passes the hooks above. The final output and a tool run elsewhere do not."""
    return call.name in tools and tools[call.name].kind in ("function", "unapproved")


def _info(tool: ToolDefinition) -> ToolInfo:
    hints = {name: getattr(tool.annotations, own, None) for own, name in _HINTS.items()}
    return ToolInfo(tool.description or "", {name: hint for name, hint in hints.items() if hint is not None})
