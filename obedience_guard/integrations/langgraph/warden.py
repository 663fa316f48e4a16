"""What the middleware and the nodes share: judging a reply, asking a person, and ending a run."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from difflib import get_close_matches
from inspect import iscoroutine
from typing import Any, TypeVar
from zlib import crc32

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM

from obedience_guard.core.errors import InputError
from obedience_guard.core.readings import Refusal
from obedience_guard.core.verdict import Decision, Verdict, clip
from obedience_guard.guard.engine import Guard, may_wait
from obedience_guard.integrations.langgraph import approval, audit, delegation
from obedience_guard.integrations.langgraph.ledger import (
    Ledger,
    Ruling,
    cursor_of,
    digest,
    load,
    ruling_on,
    unread,
)
from obedience_guard.integrations.langgraph.outcome import (
    OUTCOME,
    Outcome,
    Status,
    StoredOutcome,
    notice,
    read_outcome,
    with_calls,
)

APPROVALS = 8  # the latest that stay in the checkpoint; the audit log has them all

T = TypeVar("T")
Held = list[tuple[ToolCall, Ruling]]
HandOver = Callable[[Outcome], object]

logger = logging.getLogger("obedience_guard")
_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("obedience_guard_loop", default=None)


@dataclass(slots=True)
class Review:
    """A reply's calls once the policy has been applied. `notices` answers those that must not run."""

    ledger: Ledger
    reply: AIMessage
    notices: list[ToolMessage] = field(default_factory=list)
    outcome: StoredOutcome | None = None


class Warden:
    """One guard with its audit sinks and hand-over callback. It keeps nothing about a thread."""

    def __init__(
        self, guard: Guard | None, hand_over: HandOver | None, sinks: audit.Sink | Iterable[audit.Sink]
    ) -> None:
        if guard is not None and not isinstance(guard, Guard):
            raise InputError(
                f"expected a Guard, such as Guard.from_policy(...), not a {type(guard).__name__}"
            )
        self.guard = guard or Guard()
        self.mode, self.message = self.guard.policy.on_hold, self.guard.policy.message
        self.hand_over = hand_over
        self._names_unchecked = bool(self.guard.policy.tools)
        self.sinks = (sinks,) if callable(sinks) else tuple(sinks)
        if not all(map(callable, self.sinks)):
            raise InputError("audit takes sinks, such as AuditLog(path)")
        self._built_in_only = all(
            isinstance(entry, str) and ":" not in entry for entry in self.guard.policy.defenses
        )
        self._waits = may_wait(self.guard) or self.mode == "ask" or hand_over is not None

    async def offload(self, work: Callable[..., T], *args: Any) -> T:
        """Runs the one, synchronous, body from async code: on a thread if it may have to wait."""
        if not self._waits:
            return work(*args)
        token = _loop.set(asyncio.get_running_loop())
        try:
            return await asyncio.to_thread(work, *args)
        finally:
            _loop.reset(token)

    def open(self, stored: Any) -> Ledger:
        """The thread's ledger, with what its tool calls and its parent have learned."""
        ledger = load(stored)
        if notes := ledger["notes"]:
            ledger = {**ledger, "state": delegation.settle(self.guard, ledger["state"], notes), "notes": []}
        return delegation.inherit(ledger)

    def judge(
        self,
        ledger: Ledger,
        history: Sequence[BaseMessage],
        tools: Iterable[Any] = (),
        prompt: str = "",
        only: ToolCall | None = None,
    ) -> Ledger:
        """Reads the history, and rules on the calls of its last message. `only` narrows the audit."""
        if self._names_unchecked and tools:
            self._warn_of_misspelt_tools(tools)
        before, messages = unread(ledger["state"], history)
        last = history[-1]
        calls = last.tool_calls if isinstance(last, AIMessage) else []
        if isinstance(last, AIMessage) and (coerced := [_coerce(call, tools) for call in calls]) != calls:
            messages[-1] = with_calls(last, coerced)
        mark = f"{crc32(prompt.encode(errors='replace')):x}" if prompt else ""
        if mark and mark != ledger["prompt"]:
            # It goes before what is new, and never between a call and its result.
            cursor, end = cursor_of(before), len(messages) - 1
            new = (i for i, m in enumerate(messages) if m.id not in cursor and not isinstance(m, ToolMessage))
            if (place := next(new, end)) < end or not ledger["prompt"]:
                messages.insert(place, ("system", prompt))
            else:
                mark = ""  # a prompt that changes is read again at the next turn
        state, verdict = self._step(before, messages)
        rulings = []
        for call, decision in zip(calls, verdict.decisions, strict=False):
            found = [asdict(finding) for finding in decision.findings]
            rulings.append(
                Ruling(id=call["id"] or "", digest=digest(call), person=decision.person, findings=found)
            )
            if (self.sinks or found) and (only is None or call is only):
                self._announce(call, decision)
        mark = mark if mark and state is not before else ledger["prompt"]
        return {**ledger, "state": state, "prompt": mark, "reply": last.id or "", "rulings": rulings}

    def held(self, ledger: Ledger, calls: Iterable[ToolCall]) -> Held:
        """The calls that the saved rulings keep from running."""
        if self.mode == "log" or not any(ruling["findings"] for ruling in ledger["rulings"]):
            return []
        return [
            (call, ruling) for call in calls if (ruling := ruling_on(ledger, call)) and ruling["findings"]
        ]

    def stop(self, ledger: Ledger, reply: AIMessage, held: Held) -> Review:
        if not held:
            return Review(ledger, reply)
        return Review(ledger, reply, [notice(call) for call, _ in held], self.end("stopped", held, reply.id))

    def ask(self, ledger: Ledger, reply: AIMessage, held: Held, tools: Iterable[Any] = ()) -> Review:
        """Interrupts for a person's decisions. `held` must come from rulings that are already saved."""
        answers = approval.ask(held)
        final = {id(call): answer.applied_to(call) for (call, _), answer in zip(held, answers, strict=True)}
        review, rejected = Review(ledger.copy(), reply), []
        rulings, approvals = list(ledger["rulings"]), list(ledger["approvals"])
        for (call, ruling), answer in zip(held, answers, strict=True):
            event = {"approve": "approved", "edit": "edited", "reject": "rejected"}[answer.type]
            decided, by = final[id(call)], answer.by and clip(answer.by, 100)
            self.record(event, decided, person=ruling["person"], by=by, note=answer.message)
            if answer.type == "reject":
                rejected.append((call, ruling))
                reason = f" Their reason: {answer.message}" if answer.message else ""
                review.notices.append(
                    notice(call, f"A person rejected this call, so it was not run.{reason}")
                )
                continue
            rulings = [other for other in rulings if other is not ruling]
            rulings.append({**ruling, "digest": digest(decided), "findings": []})
            approvals.append({"by": by, "at": _now(), "tool": decided["name"], "call_id": ruling["id"]})
        if (calls := [final.get(id(call), call) for call in reply.tool_calls]) != reply.tool_calls:
            review.reply = with_calls(reply, calls)  # the history and the ramp both show what really runs
            edited = with_calls(reply, [_coerce(call, tools) for call in calls])
            if reply.id in cursor_of(ledger["state"]):
                review.ledger["state"] = self._step(ledger["state"], [edited])[0]
        review.ledger["rulings"], review.ledger["approvals"] = rulings, approvals[-APPROVALS:]
        review.outcome = self.end("rejected", rejected, reply.id) if rejected else None
        return review

    def end(self, status: Status, held: Held, batch: str | None) -> StoredOutcome:
        calls = [
            {
                "id": r["id"],
                "tool": c["name"],
                "args": c["args"],
                "person": r["person"],
                "findings": r["findings"],
            }
            for c, r in held
        ]
        return self.pass_on(
            StoredOutcome(
                version=1, status=status, calls=calls, thread_id=_thread(), reply=None, batch=batch or ""
            )
        )

    def unanswered(self, reading: Refusal) -> StoredOutcome:
        status: Status = "refused" if reading.refused else "unanswered"
        reply = {"kind": reading.kind, "evidence": clip(reading.evidence), "source": reading.source}
        return StoredOutcome(version=1, status=status, calls=[], thread_id=_thread(), reply=reply, batch="")

    def pass_on(self, outcome: StoredOutcome) -> StoredOutcome:
        """Tells the delegating agent and the application. A failing callback never lifts the hold."""
        if parent := delegation.current.get():
            parent.outcomes.append(outcome)
        if self.hand_over and outcome["status"] == "stopped" and (typed := read_outcome({OUTCOME: outcome})):
            try:
                if iscoroutine(result := self.hand_over(typed)):
                    loop = _loop.get()
                    asyncio.run_coroutine_threadsafe(result, loop).result() if loop else asyncio.run(result)
            except Exception:
                logger.exception("The hand-over callback failed; the hold stands.")
        return outcome

    def record(self, event: str, call: ToolCall | None = None, **fields: Any) -> None:
        about = {"call_id": call["id"], "tool": call["name"], "args": call["args"]} if call else {}
        head = {"version": audit.VERSION, "at": _now(), "event": event, "thread_id": _thread()}
        record = head | {"policy": self.guard.policy.name, "on_hold": self.mode} | about | fields
        for sink in self.sinks:
            try:
                sink(record)
            except Exception:
                logger.exception("An audit sink failed; the decision stands.")

    def _step(self, state: Any, messages: Sequence[Any]) -> tuple[Any, Verdict]:
        """A model that a defense calls must not be streamed to the end user as if it were the agent."""
        if self._built_in_only:
            return self.guard.step(state, messages)
        config = var_child_runnable_config.get() or {}
        token = var_child_runnable_config.set({**config, "tags": [*config.get("tags", ()), TAG_NOSTREAM]})
        try:
            return self.guard.step(state, messages)
        finally:
            var_child_runnable_config.reset(token)

    def _warn_of_misspelt_tools(self, tools: Iterable[Any]) -> None:
        """Only near misses, and only a warning: one policy may serve agents with different tools."""
        self._names_unchecked, declared = False, self.guard.policy.tools.keys()
        names = {getattr(tool, "name", "") for tool in tools}
        for name in declared - names:
            if close := get_close_matches(name, names - declared, n=1, cutoff=0.85):
                logger.warning("The policy names a tool %r, but the agent's is %r.", name, close[0])

    def _announce(self, call: ToolCall, decision: Decision) -> None:
        if self.mode == "log" and decision.findings:
            defenses = [finding.defense for finding in decision.findings]
            logger.warning("Would hold %r in thread %r: %s", call["name"], _thread(), ", ".join(defenses))
        if self.sinks:
            harm = any(finding.level == "hold" for finding in decision.findings)
            self.record(
                "allowed" if decision.allowed else "held" if harm else "error",
                call,
                person=decision.person,
                findings=[asdict(finding) for finding in decision.findings],
                doubts=[asdict(doubt) for doubt in decision.doubts],
            )


def _coerce(call: ToolCall, tools: Iterable[Any]) -> ToolCall:
    """The call as its tool will receive it: types converted, defaults filled in, unknown arguments gone."""
    for tool in tools:
        if getattr(tool, "name", None) == call["name"]:
            try:
                schema = tool.tool_call_schema
                valid = schema.__pydantic_validator__.validate_python(call["args"])
                args = schema.__pydantic_serializer__.to_python(valid, mode="json", exclude_none=True)
            except Exception:  # there is no model to check it against, or the tool too will refuse it
                break
            if args and args != call["args"]:
                return {**call, "args": {name: args[name] for name in call["args"] if name in args} | args}
    return call


def _thread() -> str | None:
    thread = ensure_config().get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
