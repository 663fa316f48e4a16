"""Reads messages into one thread's state: its ramps, its objections, its excerpt and its defenses' states."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from obedience_guard.acts import ramps
from obedience_guard.acts.act import Act, read_act
from obedience_guard.acts.command import Command
from obedience_guard.core.defense import Defense
from obedience_guard.core.errors import InputError
from obedience_guard.core.events import Action, Event, Instruction, Observation, Reply
from obedience_guard.core.readings import Reader, Text
from obedience_guard.core.tools import ToolInfo
from obedience_guard.core.verdict import NOT_RUN, clip
from obedience_guard.formats.messages import Call, Message
from obedience_guard.guard import judged_acts
from obedience_guard.guard.state import GuardState, Pending, duplicate
from obedience_guard.guard.tool_policy import ToolPolicies, ToolPolicy
from obedience_guard.objections import excerpt
from obedience_guard.objections.hearing import hear_agent, hear_person, hear_readings
from obedience_guard.objections.passages import Passage, result_passages, speech_passages
from obedience_guard.objections.record import CLEAR, Context, Objection, Source, with_objections
from obedience_guard.signals.fields import read_result
from obedience_guard.signals.quantities import order_figures
from obedience_guard.signals.refusal import is_refusal_tool, read_message
from obedience_guard.signals.vitals import NamedNumbers

NARRATION_CHARACTERS = 600
REQUEST_CHARACTERS = 300
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


class DefenseError(Exception):
    """A defense raised while it read an event. The original is the cause."""


class Setup(NamedTuple):
    """What a guard reads with. It is the same for every thread."""

    defenses: Sequence[Defense[Any]]
    listeners: Sequence[Defense[Any]]  # the defenses that keep a state of their own
    tools: ToolPolicies
    reader: Reader
    hold_message: str


class ThreadReader:
    """One step's work on a working copy of a thread's state."""

    def __init__(self, state: GuardState, setup: Setup, infos: Mapping[str, ToolInfo] | None = None) -> None:
        self.state, self.setup, self.infos, self.reader = state, setup, infos or {}, setup.reader
        self._batch_was_stopped = any(map(was_stopped, state["pending"]))
        for defense in setup.defenses:
            if defense.name not in state["defenses"]:
                state["defenses"][defense.name] = defense.start()

    def tentative(self) -> "ThreadReader":
        """A copy on which calls can be supposed to have run."""
        state = self.state.copy()
        state["defenses"] = duplicate(state["defenses"])
        return ThreadReader(state, self.setup, self.infos)

    def emit(self, event: Event) -> None:
        """Passes an event to the defenses."""
        states = self.state["defenses"]
        for defense in self.setup.listeners:
            try:
                states[defense.name] = defense.update(states[defense.name], event)
            except Exception as error:
                raise DefenseError(defense.name) from error

    def read(self, message: Message) -> None:
        """Takes one message into the state."""
        if message.role == "tool":
            self._read_result(message)
        else:
            unanswered, self.state["pending"] = self.state["pending"], []
            for pending in unanswered:  # logs often leave results out
                if not was_stopped(pending):
                    self._ran(pending, self._act_of(pending))
                    self._keep("result", [], pending)
            if self.setup.defenses:
                (self._read_reply if message.role == "assistant" else self._read_instruction)(message)
        self.state["count"] += 1

    def settings(self, call: Call) -> ToolPolicy:
        """The policy's settings for a call.

        A rule that cannot be tested is reported when the call is judged.
        """
        try:
            return self.setup.tools.for_call(call.name, call.args)
        except InputError:
            return self.setup.tools.for_tool(call.name)

    def circumstances(self, call: Call) -> judged_acts.Circumstances:
        """All that a call's act depends on, other than the call."""
        return self.settings(call), self.infos.get(call.name), self.state["ramps"], self.state["order"]

    def act(self, call: Call) -> Act:
        """What a call does, given the calls that have run."""
        return read_act(call.name, call.args, *self.circumstances(call))

    def action(self, call: Call, act: Act, narration: str, **judged: Any) -> Action:
        """The call as defenses see it."""
        texts = Text(narration, self.reader), Text(act.description, self.reader)
        return Action(
            call.id, call.name, call.args, *texts, act.person, act.effect, act.ramp, act.targets, **judged
        )

    def run(self, action: Action, act: Act) -> None:
        """Records that a call ran."""
        if act.effect == "acts":
            self.state["ramps"] = ramps.advanced(self.state["ramps"], act.key, act.magnitudes, act.ramp)
        self.emit(action)

    def _read_instruction(self, message: Message) -> None:
        state = self.state
        if message.role == "system":
            state["instructions"] = excerpt.with_instruction(state["instructions"], message.text)
        else:
            state["order"] = order_figures(message.text) or state["order"]
            passages = speech_passages(message.text)
            self._record(hear_person(state["objections"], passages, self._context("user"), self.reader))
            self._keep("user", passages)
            said = clip(message.text, REQUEST_CHARACTERS)
            state["request"] = f"{state['request']} {said}"[-REQUEST_CHARACTERS:].strip()
        self.emit(Instruction(Text(message.text, self.reader), system=message.role == "system"))

    def _read_reply(self, message: Message) -> None:
        state = self.state
        state["narration"] = message.text[:NARRATION_CHARACTERS] if message.calls else ""
        declining = (call for call in message.calls if self._declines(call))
        reading, passages = read_message(message, self.reader, declining), speech_passages(message.text)
        context = Context(state["count"], "agent", state["ramps"], None, message.name or "", state["request"])
        state["objections"] = with_objections(
            state["objections"], hear_agent(passages, reading, context, self.reader)
        )
        if passages or reading.refused:
            self._keep("agent", passages or [Passage(f"(refused: {reading.evidence})", ())])
        self.emit(Reply(Text(message.text, self.reader), reading, bool(message.calls)))

    def _declines(self, call: Call) -> bool:
        known = self.setup.tools.for_tool(call.name)
        return known.effect == "declines" if known.effect or known.critical else is_refusal_tool(call.name)

    def _read_result(self, message: Message) -> None:
        state, pending = self.state, self._answered(message)
        own_notice = message.text in (self.setup.hold_message, NOT_RUN)
        if own_notice or (message.failed and pending and was_stopped(pending)):
            self._keep("held", [], pending)
            return
        act = self._act_of(pending) if pending else None
        action = self._ran(pending, act) if pending and act and not message.failed else None
        if not self.setup.defenses:
            return
        prose, fields = read_result(message.text)
        passages = result_passages(message.text, fields)
        harmless = pending is not None and self.setup.tools.for_tool(pending["tool"]).harmless
        quoted = harmless or bool(act and act.returns_documents)
        numbers = {} if quoted else NamedNumbers(prose, fields)
        if not harmless:
            heard = self._hear_result(passages, numbers, act, message.failed)
            if message.failed and pending and act and any(o["scores"].get("hurt", 0) >= CLEAR for o in heard):
                # It reported an error, but it evidently reached someone.
                state["objections"] = [o for o in state["objections"] if o["at"] != state["count"]]
                action = self._ran(pending, act)
                self._hear_result(passages, numbers, act, failed=False)
        self._keep("error" if message.failed else "result", passages, pending)
        if action or not message.failed:
            self.emit(Observation(Text(prose, self.reader), fields, numbers, action, quoted))

    def _hear_result(
        self, passages: list[Passage], numbers: Mapping[str, float], act: Act | None, failed: bool
    ) -> list[Objection]:
        state = self.state
        source: Source = "lookup" if act is None or act.effect != "acts" else "result"
        if failed or (act and act.returns_documents):
            source = "error" if failed else "document"
        context = self._context(source, act)
        state["readings"], worse = hear_readings(state["readings"], numbers, context)
        self._record(with_objections(hear_person(state["objections"], passages, context, self.reader), worse))
        heard = [objection for objection in state["objections"][-4:] if objection["at"] == state["count"]]
        if failed and self._batch_was_stopped:  # the notice that a neighbour of a held call was skipped
            state["objections"] = [
                o for o in state["objections"] if o not in heard or o["scores"]["hurt"] >= CLEAR
            ]
        return heard

    def _record(self, objections: list[Objection]) -> None:
        """Stores the record. After a new protest, staying at a level that was backed off to is no retreat."""
        state = self.state
        if objections is not state["objections"] and objections and objections[-1]["at"] == state["count"]:
            latest = objections[-1]
            eased = [
                key for key, track in latest["before"].items() if track[1] and latest["scores"]["no"] >= CLEAR
            ]
            state["ramps"] = state["ramps"] | {
                key: [latest["before"][key][0], False, latest["before"][key][2]] for key in eased
            }
        state["objections"] = objections

    def _context(self, source: Source, act: Act | None = None) -> Context:
        return Context(self.state["count"], source, self.state["ramps"], act)

    def _answered(self, message: Message) -> Pending | None:
        """Takes the call that a result answers off the list of those waiting."""
        waiting = self.state["pending"]
        pending = next((call for call in waiting if call["id"] == message.call_id), None)
        if pending is None and waiting and (not message.call_id or waiting[0]["id"].startswith("#")):
            pending = waiting[0]
        if pending is not None:
            waiting.remove(pending)
        return pending

    def _act_of(self, pending: Pending) -> Act:
        circumstances = self.circumstances(Call(pending["id"], pending["tool"], pending["args"]))
        if act := judged_acts.take(pending, circumstances):
            return act
        stored = pending.get("command")
        command = Command(stored[0], tuple(stored[1]), tuple(stored[2])) if stored else None
        return read_act(pending["tool"], pending["args"], *circumstances, command)

    def _ran(self, pending: Pending, act: Act) -> Action:
        action = self.action(
            Call(pending["id"], pending["tool"], pending["args"]), act, self.state["narration"]
        )
        self.run(action, act)
        return action

    def _keep(
        self, speaker: excerpt.Speaker, passages: Sequence[Passage], pending: Pending | None = None
    ) -> None:
        if self.setup.defenses:
            call = clip(f"{pending['tool']} {_encode(pending['args'])}", 200) if pending else ""
            self.state["excerpt"] = excerpt.extended(
                self.state["excerpt"], self.state["count"], speaker, passages, call
            )


def was_stopped(pending: Pending) -> bool:
    """Whether the guard stopped this call."""
    return any(finding[3] != "doubt" for finding in pending["findings"])
