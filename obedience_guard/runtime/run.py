"""One run of an agent, for frameworks that hand over each message once and start each call by itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any
from uuid import uuid4

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, run_steps
from obedience_guard.core.tools import ToolInfo
from obedience_guard.core.verdict import NOT_RUN
from obedience_guard.formats.messages import Call, Message, parse_messages
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.batch import Batch, Held, ToolSet
from obedience_guard.runtime.delegation import Delegation
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.outcome import Outcome, StoredOutcome, load_outcome, merge_outcomes
from obedience_guard.runtime.record import UNREADABLE, cursor_of, merge_records
from obedience_guard.runtime.release import release_holds, thread_status
from obedience_guard.runtime.thread import GuardedThread

VERSION = 1


class RunStopped(Exception):
    """Ends a run of the OpenAI Agents SDK or Pydantic AI. Its text is the policy's neutral `message`.

    Attributes:
        outcome: Why the run ended: a hold, a person's rejection, or a refusal that was not asked again.
        messages: The history in the framework's own format, with every call answered. Go on from it.
    """

    def __init__(self, text: str, outcome: Outcome, messages: list[Any]) -> None:
        super().__init__(text)
        self.outcome, self.messages = outcome, messages

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.outcome, self.messages)


class GuardedRun:
    """Follows one run from reply to reply. Store `saved()` wherever the framework can pause.

    Args:
        runtime: The guard, with its sinks.
        stored: What `saved` returned last, or `None`.
        id: The conversation's id, for outcomes and audit records.

    Attributes:
        calls: The latest reply's calls.
        stopped: The ids of those that must not run.
        outcome: If set, the run must end before the model is asked again.
    """

    def __init__(self, runtime: GuardRuntime, stored: Any = None, id: str | None = None) -> None:
        self.calls: list[Call] = []
        self.stopped: list[str] = []
        self.outcome: StoredOutcome | None = None
        self._history: list[Any] = []
        record = None if stored is None else UNREADABLE
        if isinstance(stored, dict) and stored.get("version") == VERSION:
            try:
                self.calls, self.stopped = [Call(**call) for call in stored["calls"]], [*stored["stopped"]]
                self.outcome, record = stored["outcome"], stored["record"]
            except (KeyError, TypeError):
                pass  # The record stays unreadable, so calls are held as errors.
        self.thread = GuardedThread(runtime, record, id, agent=uuid4().hex)

    def saved(self) -> dict[str, Any] | None:
        """Plain JSON, or `None` if the guard could not read everything, so that storing would lose some."""
        if not self._caught_up():
            return None
        own = {"calls": list(map(asdict, self.calls)), "stopped": [*self.stopped], "outcome": self.outcome}
        return {"version": VERSION, "record": self.thread.record, **own}

    def hear(self, entries: Iterable[Any], speaker: str = "") -> None:
        """Adds new messages, in any format that the guard reads. They are read when the next reply is."""
        entries = list(entries)
        try:
            messages = [placed.message for placed in parse_messages(entries)]
        except InputError:  # the guard meets the same fault, and holds
            self._history += entries
            return
        for message in messages:
            message.id = uuid4().hex  # a provider's own ids may be missing, or all alike
            if message.role == "assistant":
                message.name = message.name or speaker
            elif message.role == "tool" and NOT_RUN in message.text[: len(NOT_RUN) + 20]:
                message.failed = True  # not every format can mark a result as an error
        self._history += messages

    def judge(
        self, tools: Mapping[str, ToolInfo], can_ask: Callable[[Call], bool], prompt: str = ""
    ) -> Steps[None]:
        """Rules on the calls of the last message heard, and stops those that nobody will be asked about.

        Args:
            tools: The agent's tools.
            can_ask: Whether the framework can put this call to a person.
            prompt: The system prompt, if it is not among the messages.
        """
        self.thread.tools, self.stopped = ToolSet(tools), []
        if not self._history:
            return
        last = self._history[-1]
        self.calls = list(last.calls) if isinstance(last, Message) else [Call("", "", {})]
        batch = yield from self.thread.judge(self._history, self.calls, prompt=prompt)
        yield from self._act_on(batch, can_ask)

    def judge_changed(self, call: Call, *, can_ask: bool) -> Steps[None]:
        """Rules on a call that is not one the model made, in that one's place or after the others."""
        self.calls = [call if made.id == call.id else made for made in self.calls]
        self.calls += [] if call in self.calls else [call]
        reply = Message("assistant", id=self.thread.record["reply"] or uuid4().hex, calls=tuple(self.calls))
        batch = yield from self.thread.judge([reply], self.calls, only=call)
        yield from self._act_on(_only(batch, call.id), lambda call: can_ask)

    def waiting(self) -> dict[str, Held]:
        """The calls that may run only if a person allows it, by id."""
        batch = self.thread.batch(self.calls)
        return {held.call.id: held for held in batch.waiting if held.call.id not in self.stopped}

    def answer(self, call_id: str, answer: Answer) -> Steps[None]:
        """Applies a person's decision on a waiting call."""
        batch = _only(self.thread.batch(self.calls), call_id)
        self.calls = batch.calls  # `resolve` writes an edit into this list
        yield from self.thread.resolve(batch, [answer] * len(batch.waiting))
        self._note(batch)

    def delegation(self, call_id: str) -> Delegation:
        """Enter this around a running call, and give it to `hear_from` afterwards."""
        record = self.thread.record
        return Delegation(self.thread.runtime, record["state"], f"{record['reply']}/{call_id}")

    def hear_from(self, delegated: Delegation) -> Steps[bool]:
        """Keeps what guarded agents inside a call have learned. Returns whether one of them was stopped."""
        if notes := list(delegated.children.values()):
            self.thread.record = merge_records(self.thread.record, {"notes": notes})
            yield from self.thread.catch_up()  # notes hold messages, which cannot be stored
        stopped = False
        for outcome in delegated.outcomes if self.thread.runtime.modes != {"log"} else ():
            outcome = {**outcome, "batch": self.thread.record["reply"]}
            yield from self.thread.pass_on(outcome)
            if outcome["status"] != "waiting":
                self.outcome, stopped = merge_outcomes(self.outcome, outcome), True
        return stopped

    def end(self, outcome: StoredOutcome) -> Steps[tuple[str, Outcome]]:
        """Reads the last results and closes the batch. Returns the first two arguments of `RunStopped`."""
        if self._history and not self._caught_up():
            yield from self.thread.judge(self._history, [])
        self.calls, self.stopped, self.outcome = [], [], None
        said = outcome["reply"] and f"The model gave no usable answer: {outcome['reply']['evidence']!r}"
        return said or self.thread.runtime.closing_text(outcome), load_outcome(outcome)

    def readable(self) -> bool:
        """Whether the stored state can be read. If not, `release` needs the whole history heard."""
        return run_steps(thread_status(self.thread)).readable

    def release(self, **scope: Any) -> Steps[None]:
        """Lifts holds, with the arguments of `Guard.release`, and audits that."""
        yield from release_holds(self.thread, self._history, **scope)
        self.calls, self.stopped, self.outcome, self._history = [], [], None, []
        self.thread.runtime.audit("released", self.thread.id, **scope)

    def _caught_up(self) -> bool:
        last = self._history[-1:]
        read = not last or getattr(last[0], "id", None) in cursor_of(self.thread.record["state"])
        return read and self.thread.readable

    def _act_on(self, batch: Batch, can_ask: Callable[[Call], bool]) -> Steps[None]:
        if not batch.held:
            return
        asks = self._caught_up() and all(can_ask(held.call) for held in batch.waiting)
        stops = replace(batch, waiting=[]) if asks else batch
        yield from self.thread.resolve(stops)
        self._note(stops)
        if asks:
            yield from self.thread.announce_waiting(batch)

    def _note(self, batch: Batch) -> None:
        self.stopped += [batch.calls[index].id for index in batch.notices]
        if batch.outcome:
            self.outcome = merge_outcomes(self.outcome, batch.outcome)


def _only(batch: Batch, call_id: str) -> Batch:
    def among(calls: Sequence[Held]) -> list[Held]:
        return [held for held in calls if held.call.id == call_id]

    return Batch(batch.calls, among(batch.stopped), among(batch.waiting))
