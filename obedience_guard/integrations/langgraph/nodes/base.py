"""What the two nodes share: judging the latest reply, and applying the policy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.func import task

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, Wait, arun_steps, run_steps
from obedience_guard.integrations.langgraph.approval import ask, carry_out
from obedience_guard.integrations.langgraph.history.messages import calls_of, last_reply
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, as_mapping, open_thread, saved
from obedience_guard.integrations.langgraph.threads import ThreadControls
from obedience_guard.runtime.batch import Batch
from obedience_guard.runtime.record import ThreadRecord
from obedience_guard.runtime.thread import GuardedThread


@dataclass(slots=True)
class Reviewed:
    """A reply as the model made it, and its calls once the policy has been applied."""

    thread: GuardedThread
    batch: Batch
    reply: AIMessage

    def update(self, state: Any, messages: Sequence[BaseMessage]) -> dict[str, Any]:
        """What the node returns. It clears the outcome of an earlier run."""
        changed = [message for message in messages if message is not self.reply]
        update = saved(self.thread) | ({"messages": changed} if changed else {})
        if self.batch.outcome or as_mapping(state).get(OUTCOME):
            update[OUTCOME] = self.batch.outcome
        return update


class ReviewingNode(Runnable[Any, Any], ThreadControls):
    """A node that judges the latest reply in the state's `messages`."""

    _tools: Sequence[BaseTool]

    def _review(self, state: Any, run_calls: Callable[[Reviewed], Steps[Any]] | None = None) -> Steps[Any]:
        """The `Reviewed` reply, or what `run_calls` makes of it. `None` if there is no reply yet."""
        history = history_of(state)
        if (index := last_reply(history)) < 0:
            return None
        history, reply = history[: index + 1], history[index]
        # Without ids there is no telling what was read before, so all is read afresh.
        thread = open_thread(self._runtime, as_mapping(state).get(RECORD) if reply.id else None, self._tools)
        calls = calls_of(reply)

        def judge() -> Steps[ThreadRecord]:
            yield from thread.announce_waiting((yield from thread.judge(history, calls)))
            return thread.record

        thread.record = (
            (yield _once(judge)) if calls and "ask" in self._runtime.modes else (yield from judge())
        )
        batch = thread.batch(calls)
        answers = yield from ask(batch.waiting)

        def apply() -> Steps[Any]:
            yield from thread.resolve(batch, answers)
            thread.report(history)
            reviewed = Reviewed(thread, batch, reply)
            return (yield from run_calls(reviewed)) if run_calls else reviewed

        return (yield from carry_out(answers, apply()))


def _once(work: Callable[[], Steps[Any]]) -> Wait:
    """Resuming runs a node again. A task's result is saved, so the question cannot change or vanish."""

    def blocking() -> Any:
        return run_steps(work())

    async def awaiting() -> Any:
        return await arun_steps(work())

    named: Any = task(name="obedience_guard")  # paused threads have their result stored under this name
    return Wait(lambda: named(blocking)().result(), lambda: named(awaiting)())


def history_of(state: Any) -> list[Any]:
    """The state's messages. Raises `InputError` if it has none."""
    messages = None if isinstance(state, list) else as_mapping(state).get("messages")
    if not isinstance(messages, list):
        raise InputError("the guard's nodes need the graph's whole state, with a list under 'messages'")
    return (
        messages if not messages or isinstance(messages[-1], BaseMessage) else convert_to_messages(messages)
    )
