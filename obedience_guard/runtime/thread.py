"""One conversation during one step: judging a reply's calls, and applying the policy to those held."""

import logging
from collections.abc import Sequence
from typing import Any

from obedience_guard.core.steps import Steps
from obedience_guard.core.verdict import NOT_RUN, Decision, Finding, Verdict, clip
from obedience_guard.formats.messages import Call, Message, message_id
from obedience_guard.guard.assessment import call_digest
from obedience_guard.runtime import delegation
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.batch import Batch, Held, ToolSet
from obedience_guard.runtime.guard_runtime import GuardRuntime, now
from obedience_guard.runtime.hand_over import call_hand_over
from obedience_guard.runtime.history import insert_prompt, with_calls
from obedience_guard.runtime.memory.steps import step_with_memory
from obedience_guard.runtime.memory.thread_memory import ThreadMemory
from obedience_guard.runtime.outcome import Status, StoredOutcome, load_outcome, store_finding
from obedience_guard.runtime.record import Ruling, cursor_of, load_record, messages_after, ruling_on, unread

APPROVALS = 8  # the latest that stay in the record; the audit log has them all
NO_TOOLS = ToolSet()
_UNREAD = Finding("guard", "The guard could not find this call in its message.", "", "error")

logger = logging.getLogger("obedience_guard")


class GuardedThread:
    """Make one from the stored record at each step, and store `record` afterwards if it is `readable`.

    Args:
        runtime: The guard, with its sinks.
        stored: The record as last stored, or `None` for a new thread.
        id: The thread's id, for outcomes and audit records.
        tools: The agent's tools.
        agent: Tells this agent's run from the others inside one delegating call.
        memory: The memory across threads. A policy with `remember_days` needs it.
    """

    __slots__ = ("agent", "id", "memory", "parent", "record", "runtime", "tools")

    def __init__(
        self,
        runtime: GuardRuntime,
        stored: Any = None,
        id: str | None = None,
        *,
        tools: ToolSet = NO_TOOLS,
        agent: str = "",
        memory: ThreadMemory | None = None,
    ) -> None:
        self.runtime, self.record, self.id, self.tools = runtime, load_record(stored), id, tools
        self.parent, self.agent, self.memory = delegation.current.get(), agent, memory

    @property
    def readable(self) -> bool:
        """Whether the stored record could be read. If not, leave it for a worker that can read it."""
        return bool(self.record["ledger"])

    def catch_up(self) -> Steps[None]:
        """Takes in what the thread's tool calls and its parent have learned."""
        if notes := self.record["notes"]:
            state = yield from delegation.take_in(self.runtime, self.record["state"], notes)
            self.record = {**self.record, "state": state, "notes": []}
        if self.parent:
            self.record = yield from self.parent.hand_down(self.record)

    def judge(
        self, history: Sequence[Any], calls: Sequence[Call], *, prompt: str = "", only: Call | None = None
    ) -> Steps[Batch]:
        """Reads the history, rules on the calls of its last message, and audits each ruling.

        Args:
            history: In any format that the guard reads: the new messages or, if they have ids, all of them.
            calls: The last message's calls, in order, as the model made them.
            prompt: The system prompt, if it is not in the history.
            only: Audit this call alone, because the others were judged before.

        Returns:
            The batch, as from `batch`.
        """
        yield from self.catch_up()
        record = self.record
        before, messages = unread(record["state"], history)
        received = [self.tools.as_received(call) for call in calls]
        if received != list(calls):
            messages[-1:] = with_calls(messages[-1], received)
        mark = insert_prompt(messages, prompt, record["prompt"], cursor_of(before)) if prompt else ""
        state, verdict = yield from self.step(before, messages, received)
        decisions = verdict.decisions
        if len(decisions) != len(calls):  # the message also has calls that the framework does not run
            by_id = {decision.call_id: decision for decision in decisions}
            decisions = tuple(
                by_id.get(call.id) or Decision(call.id, call.name, "", (_UNREAD,)) for call in calls
            )
        rulings = [
            self._rule(call, final, decision, announce=only is None or call is only)
            for call, final, decision in zip(calls, received, decisions, strict=True)
        ]
        mark = mark if mark and state is not before else record["prompt"]
        reply = message_id(history[-1]) or ""
        self.record = {**record, "state": state, "prompt": mark, "reply": reply, "rulings": rulings}
        if only is None:
            self.report(history)
        return self.batch(calls)

    def step(
        self, state: Any, messages: Sequence[Any], calls: Sequence[Call] = ()
    ) -> Steps[tuple[Any, Verdict]]:
        """`Guard.step`, with what other threads know about the people whom `calls` affect."""
        if self.runtime.guard.policy.remember_days is None:
            return self.runtime.step(state, messages, self.tools.infos)
        return step_with_memory(self.runtime, self.memory, state, messages, calls, self.tools.infos)

    def batch(self, calls: Sequence[Call]) -> Batch:
        """Sorts calls by their saved rulings, without judging. A call that has none is not listed as held."""
        batch = Batch(list(calls))
        if any(ruling["findings"] for ruling in self.record["rulings"]):
            for index, call in enumerate(calls):
                if (ruling := ruling_on(self.record, call)) and ruling["findings"]:
                    on_hold = ruling.get("on_hold") or self.runtime.on_hold_for(call)
                    if on_hold != "log":  # a ruling that cannot be saved could change while a person decides
                        asks = on_hold == "ask" and self.readable
                        (batch.waiting if asks else batch.stopped).append(Held(index, call, ruling))
        return batch

    def announce_waiting(self, batch: Batch) -> Steps[None]:
        """Tells `hand_over` that a person is about to be asked. Call it once, and not again on resuming."""
        if batch.waiting:
            yield from self.pass_on(self._outcome("waiting", batch.waiting))

    def resolve(self, batch: Batch, answers: Sequence[Answer] | None = None) -> Steps[None]:
        """Fills in the batch's notices and outcome, and applies a person's decisions.

        Args:
            batch: From `judge` or `batch`.
            answers: One for each waiting call. Without them nobody could be asked, so those are stopped too.

        Raises:
            InputError: An edit names another tool. Nothing has been applied.
        """
        stopped, rejected = batch.held, []
        if answers is not None:
            stopped, rejected = batch.stopped, (yield from self._apply(batch, answers))
        if stopped or rejected:
            batch.notices = dict(sorted((batch.notices | {held.index: NOT_RUN for held in stopped}).items()))
            batch.outcome = self._outcome("stopped" if stopped else "rejected", stopped + rejected)
            yield from self.pass_on(batch.outcome)

    def pass_on(self, outcome: StoredOutcome, told: Sequence[object] = ()) -> Steps[None]:
        """Tells the delegating agent of an outcome, and `hand_over` unless a subagent has `told` it."""
        hand_over = self.runtime.hand_over
        if self.parent:
            self.parent.outcomes.append(outcome)
            self.parent.told += [*told, hand_over]
        if hand_over and hand_over not in told and outcome["status"] in ("stopped", "waiting"):
            yield from call_hand_over(hand_over, load_outcome(outcome))

    def report(self, history: Sequence[Any]) -> None:
        """Tells the delegating call, if there is one, what this subagent knows and has seen by now."""
        if self.parent and self.readable and self.record["origin"]:
            messages = messages_after(self.record["origin"][1], history)
            self.parent.children[self.agent] = {"child": self.record["state"], "messages": messages}

    def report_result(self, result: Any) -> None:
        """Adds a tool's result to the last report, since a subagent may end without another step."""
        if self.parent and (note := self.parent.children.get(self.agent)):
            note["messages"].append(result)

    def _rule(self, call: Call, received: Call, decision: Decision, *, announce: bool) -> Ruling:
        findings = [store_finding(finding) for finding in decision.findings]
        ruling = Ruling(id=call.id, digest=call_digest(call), person=decision.person, findings=findings)
        if not findings and not self.runtime.sinks:
            return ruling
        on_hold = self.runtime.on_hold_for(received)
        if findings:
            ruling["on_hold"], ruling["case_file"] = on_hold, decision.case_file
        if announce:
            if findings and on_hold == "log":
                defenses = ", ".join(finding["defense"] for finding in findings)
                logger.warning("Would hold %r in thread %r: %s", call.name, self.id, defenses)
            harm = any(finding.level == "hold" for finding in decision.findings)
            event = "held" if harm else "error" if findings else "allowed"
            doubts = [store_finding(doubt) for doubt in decision.doubts]
            fields = {"on_hold": on_hold, "person": decision.person, "findings": findings, "doubts": doubts}
            if decision.case_file:
                fields["case_file"] = decision.case_file
            self.runtime.audit(event, self.id, call, **fields)
        return ruling

    def _apply(self, batch: Batch, answers: Sequence[Answer]) -> Steps[list[Held]]:
        """Records the decisions, and returns the calls that were rejected."""
        decided = [(held, a, a.applied_to(held.call)) for held, a in zip(batch.waiting, answers, strict=True)]
        rulings, approvals, rejected = self.record["rulings"], list(self.record["approvals"]), []
        for held, answer, call in decided:
            by, person = answer.by and clip(answer.by, 100), held.ruling["person"]
            self.runtime.audit(
                answer.event, self.id, call, on_hold="ask", person=person, by=by, note=answer.message
            )
            if answer.type == "reject":
                rejected.append(held)
                batch.notices[held.index] = answer.rejection
                continue
            batch.calls[held.index] = call
            rulings = [ruling for ruling in rulings if ruling is not held.ruling]
            rulings.append(Ruling(id=call.id, digest=call_digest(call), person=person, findings=[]))
            approvals.append({"by": by, "at": now(), "tool": call.name, "call_id": call.id})
        self.record = {**self.record, "rulings": rulings, "approvals": approvals[-APPROVALS:]}
        if any(call != held.call for held, _, call in decided):
            yield from self._replace_pending(batch.calls)
        return rejected

    def _replace_pending(self, calls: Sequence[Call]) -> Steps[None]:
        """Shows the guard the edited calls, so that a ramp records what really runs."""
        state, seen = self.record["state"], "edited"
        if state and {pending["id"] for pending in state["pending"]} & {call.id for call in calls}:
            reply = Message("assistant", id=seen, calls=tuple(map(self.tools.as_received, calls)))
            after, _ = yield from self.runtime.step({**state, "cursor": [seen]}, [reply], self.tools.infos)
            self.record = {**self.record, "state": {**after, "cursor": state["cursor"]}}

    def _outcome(self, status: Status, held: Sequence[Held]) -> StoredOutcome:
        calls = [
            {
                "id": entry.call.id,
                "tool": entry.call.name,
                "args": entry.call.args,
                "person": entry.ruling["person"],
                "findings": entry.ruling["findings"],
            }
            for entry in held
        ]
        batch = self.record["reply"]
        return StoredOutcome(
            version=1, status=status, calls=calls, thread_id=self.id, reply=None, batch=batch
        )
