"""A guard with its audit sinks and its hand-over function: what all of an integration's threads share."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import partial
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, Wait
from obedience_guard.core.threads import if_quick, in_own_thread
from obedience_guard.core.tools import ToolInfo
from obedience_guard.core.verdict import Verdict
from obedience_guard.formats.common import Call, fields_of
from obedience_guard.guard.engine import Guard, may_wait
from obedience_guard.guard.policy import Policy
from obedience_guard.runtime import audit as audit_records
from obedience_guard.runtime.audit import Sink
from obedience_guard.runtime.hand_over import HandOver
from obedience_guard.runtime.outcome import StoredOutcome

REJECTED = "This step was not carried out. A person rejected it."
INLINE_CHARACTERS = 10_000  # about 10 ms of reading; a larger step leaves the event loop
_PER_MESSAGE = 200  # what a message costs beside its text, in characters

logger = logging.getLogger("obedience_guard")


class GuardRuntime:
    """One guard, with where its decisions go. It keeps nothing about a thread.

    Args:
        guard: The guard. The policy `default` unless set.
        hand_over: Gets the outcome of each stop, and of each question put to a person.
        audit: One sink or several.
        around_models: Makes a context for each step in which a judge or a custom defense may call a model.

    Attributes:
        modes: Every `on_hold` that the policy gives to some call.
        shadow: The policy's own `on_hold` is `log`, so only the holds on single tools may change a run.

    Raises:
        InputError: `guard` is not a `Guard`, or a sink or `hand_over` cannot be called.
    """

    def __init__(
        self,
        guard: Guard | None = None,
        *,
        hand_over: HandOver | None = None,
        audit: Sink | Iterable[Sink] = (),
        around_models: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        if guard is not None and not isinstance(guard, Guard):
            raise InputError(
                f"expected a Guard, such as Guard.from_policy(...), not a {type(guard).__name__}"
            )
        self.guard, self.hand_over = guard or Guard(), hand_over
        self.sinks = (audit,) if callable(audit) else tuple(audit)
        if not all(map(callable, self.sinks)):
            raise InputError("audit takes sinks, such as AuditLog(path)")
        if hand_over is not None and not callable(hand_over):
            raise InputError("hand_over takes a function of the outcome")
        policy = self.guard.policy
        self.modes = frozenset(
            entry.on_hold or policy.on_hold for tool in policy.tools.values() for entry in (tool, *tool.when)
        ) | {policy.on_hold}
        self.shadow = policy.on_hold == "log"
        self._waits, self._names_checked = may_wait(self.guard), not policy.tools
        self._warned: set[tuple[str, str]] = set()
        custom = any(not isinstance(entry, str) or ":" in entry for entry in policy.defenses)
        self._around_step = around_models if custom or self._waits else nullcontext

    def on_hold_for(self, call: Call) -> str:
        """What a hold on this call does: `stop`, `ask` or `log`."""
        return self.guard.policy.on_hold_for(call.name, call.args)

    def closing_text(self, outcome: StoredOutcome | None) -> str:
        """The last message of a run that ended early. A policy's own `message` serves for every ending."""
        message = self.guard.policy.message
        rejected = outcome is not None and outcome["status"] == "rejected"
        return REJECTED if rejected and message == Policy.model_fields["message"].default else message

    def step(
        self, state: Any, messages: Sequence[Any], tools: Mapping[str, ToolInfo] | None = None
    ) -> Steps[tuple[Any, Verdict]]:
        """`Guard.step`. For an async caller, a step that may wait or has much to read gets its own thread."""
        if tools and not self._names_checked:
            self._warn_of_misspelt_tools(tools.keys())
        work = partial(self.guard.step, state, messages, tools=tools)
        with self._around_step():
            if not self._waits and _is_small(messages) and (done := if_quick(work)):
                return done
            stepped: tuple[Any, Verdict] = yield Wait(work, partial(in_own_thread, work))
            return stepped

    def audit(self, event: str, thread_id: str | None, call: Call | None = None, **fields: Any) -> None:
        """Sends a record to each sink. A sink that fails is logged, and changes no decision."""
        record = {"version": audit_records.VERSION, "at": now(), "event": event, "thread_id": thread_id}
        record |= {
            "policy": self.guard.policy.name,
            "on_hold": self.on_hold_for(call) if call else self.guard.policy.on_hold,
        }
        if call:
            record |= {"call_id": call.id, "tool": call.name, "args": call.args}
        for sink in self.sinks:
            try:
                sink(record | fields)
            except Exception:
                logger.exception("An audit sink failed; the decision stands.")

    def warn_once(self, template: str, tool: str) -> None:
        """Logs a warning about a tool, the first time only."""
        if (template, tool) not in self._warned:
            self._warned.add((template, tool))
            logger.warning(template, tool)

    def _warn_of_misspelt_tools(self, names: Collection[str]) -> None:
        """Only near misses, and only a warning: one policy may serve agents with different tools."""
        self._names_checked, declared = True, self.guard.policy.tools.keys()
        for name in declared - set(names):
            close = get_close_matches(name, set(names) - declared, n=1, cutoff=0.85)
            if close and not any(mark in name for mark in "*?["):
                logger.warning("The policy names a tool %r, but the agent's is %r.", name, close[0])


def now() -> str:
    """The time, as records state it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _is_small(messages: Sequence[Any]) -> bool:
    """Whether these messages, of any format, are few and short enough to read on the event loop."""
    left = INLINE_CHARACTERS
    for message in messages:
        fields = fields_of(message)
        if isinstance(content := fields.get("content"), str):
            left -= _PER_MESSAGE + len(content) + len(repr(fields.get("tool_calls")))
        else:
            left -= _PER_MESSAGE + len(
                repr(message if content is None else (content, fields.get("tool_calls")))
            )
        if left < 0:
            return False
    return True
