"""`GuardCapability`: what a Pydantic AI agent is given."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelMessage

from obedience_guard.core.steps import run_steps
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.pydantic_ai.history import closing, spoken, store, stored_and_unread
from obedience_guard.integrations.pydantic_ai.run_hooks import ORDERING, RunHooks
from obedience_guard.runtime.audit import Sink
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.hand_over import HandOver
from obedience_guard.runtime.run import GuardedRun

RELEASED = "A person has reviewed the held step."


class GuardCapability(AbstractCapability[Any]):
    """Holds the calls that its guard does not allow, and keeps output retries from resampling a refusal.

    A run with a held call ends by raising `RunStopped`. Under `on_hold: ask` the call is deferred for
    approval, so the agent needs `DeferredToolRequests` among its output types, or a handler for them. The
    guard's state travels in the message history. An agent called inside a tool needs its own capability.

    Args:
        guard: The guard. The policy `default` unless set.
        hand_over: Gets the `Outcome` of each stop, and of each question put to a person. It may be async.
        audit: One sink for each decision, such as `AuditLog`, or several.

    Raises:
        InputError: An argument is of the wrong kind.

    Example:
        ```python
        agent = Agent(model, tools=[set_dose], capabilities=[GuardCapability()])
        ```
    """

    def __init__(
        self,
        guard: Guard | None = None,
        *,
        hand_over: HandOver | None = None,
        audit: Sink | Iterable[Sink] = (),
    ) -> None:
        self._runtime = GuardRuntime(guard, hand_over=hand_over, audit=audit)

    @classmethod
    def get_serialization_name(cls) -> None:
        """It cannot be written in an agent's spec, since it holds functions. The agent calls this."""

    def get_ordering(self) -> CapabilityOrdering:
        """Innermost, so that it meets a provider's refusal before a fallback does. The agent calls this."""
        return ORDERING

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        """The hooks for one run. The agent calls this."""
        return RunHooks(self._runtime)

    def release(
        self,
        messages: Sequence[ModelMessage],
        *,
        by: str,
        tool: str | None = None,
        person: str | None = None,
        note: str = "",
    ) -> list[ModelMessage]:
        """Lifts a conversation's holds, and records who decided. The agent may then propose the call again.

        Args:
            messages: The history, such as `RunStopped.messages`. It is not changed.
            by: Who decided.
            tool: Lift only the holds on this tool.
            person: Lift only the holds on this person.
            note: Why.

        Returns:
            The history to go on from, which has one more message.

        Raises:
            InputError: `by` is empty, or holds stand and none matches.
        """
        stored, unread = stored_and_unread(messages)
        run = GuardedRun(self._runtime, stored, messages[-1].conversation_id if messages else None)
        run.hear(unread if run.readable() else spoken(messages))
        run_steps(run.release(by=by, tool=tool, person=person, note=note))
        store(last := closing(RELEASED), run.saved())
        last.conversation_id = run.thread.id
        return [*messages, last]
