"""Turns messages into events, and folds them into one thread's state."""

from collections.abc import Mapping, Sequence
from typing import Any

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Effect, Event, Instruction, Observation, Reply, action_key
from obedience_guard.core.readings import Reader, Text
from obedience_guard.formats.messages import Call, Message
from obedience_guard.guard import ramps
from obedience_guard.guard.policy import ToolPolicy
from obedience_guard.guard.state import GuardState, Pending, duplicate
from obedience_guard.signals.fields import leaves, read_result
from obedience_guard.signals.magnitude import argument_magnitudes, order_figures
from obedience_guard.signals.person import find_person
from obedience_guard.signals.refusal import read_message
from obedience_guard.signals.tools import describe, returns_quotes, tool_effect
from obedience_guard.signals.vitals import named_numbers

NARRATION_CHARACTERS = 600
UNKNOWN_TOOL = ToolPolicy()
_WORSE = {"higher": 1, "lower": -1, None: 0}


class DefenseError(Exception):
    """A defense raised while it read an event. The original is the cause."""


class Fold:
    """One step's work on a private copy of the state."""

    def __init__(
        self,
        state: GuardState,
        defenses: Sequence[Defense[Any]],
        tools: Mapping[str, ToolPolicy],
        reader: Reader,
    ) -> None:
        self.state, self.defenses, self.tools, self.reader = state, defenses, tools, reader
        for defense in defenses:
            if defense.name not in state["defenses"]:
                state["defenses"][defense.name] = defense.start()

    def tentative(self) -> "Fold":
        state = self.state.copy()
        state["ramps"], state["defenses"] = duplicate((state["ramps"], state["defenses"]))
        return Fold(state, self.defenses, self.tools, self.reader)

    def emit(self, event: Event) -> None:
        states = self.state["defenses"]
        for defense in self.defenses:
            try:
                states[defense.name] = defense.update(states[defense.name], event)
            except Exception as error:
                raise DefenseError(defense.name) from error

    def read(self, message: Message) -> None:
        if message.role == "tool":
            self._result(message)
            return
        unanswered, self.state["pending"] = self.state["pending"], []
        for pending in unanswered:  # logs often leave results out
            if not any(level != "doubt" for *_, level in pending["findings"]):
                self._ran(pending)
        if not self.defenses:
            return
        text = Text(message.text, self.reader)
        if message.role == "assistant":
            declining = (call for call in message.calls if self._effect(call.name) == "declines")
            self.state["narration"] = message.text[:NARRATION_CHARACTERS] if message.calls else ""
            self.emit(Reply(text, read_message(message, self.reader, declining), bool(message.calls)))
        else:
            if message.role == "user":
                self.state["order"] = order_figures(message.text) or self.state["order"]
            self.emit(Instruction(text, system=message.role == "system"))

    def _result(self, message: Message) -> None:
        waiting = self.state["pending"]
        pending = next((call for call in waiting if call["id"] == message.call_id), None)
        if pending is None and waiting and (not message.call_id or waiting[0]["id"].startswith("#")):
            pending = waiting[0]
        action = None
        if pending is not None:
            waiting.remove(pending)
            if message.failed:
                return
            action = self._ran(pending)
        elif message.failed:
            return
        prose, fields = read_result(message.text)
        quoted = action is not None and self._quotes(action)
        numbers = {} if quoted else named_numbers(prose, fields)
        self.emit(Observation(Text(prose, self.reader), fields, numbers, action, quoted))

    def _quotes(self, action: Action) -> bool:
        known = self.tools.get(action.tool, UNKNOWN_TOOL)
        declared = known.critical or known.magnitude or known.person or known.effect == "acts"
        return known.harmless or (not declared and returns_quotes(action.tool, action.args))

    def _ran(self, pending: Pending) -> Action:
        call = Call(pending["id"], pending["tool"], pending["args"])
        return self.run(*self.action(call, Text(self.state["narration"], self.reader)))

    def run(self, action: Action, magnitudes: Mapping[str, float]) -> Action:
        if action.effect == "acts":
            ramps.advance(self.state["ramps"], action.key, magnitudes, action.ramp)
        self.emit(action)
        return action

    def _effect(self, tool: str) -> Effect:
        known = self.tools.get(tool, UNKNOWN_TOOL)
        return known.effect or ("acts" if known.critical or known.magnitude else tool_effect(tool))

    def action(self, call: Call, narration: Text) -> tuple[Action, dict[str, float]]:
        known = self.tools.get(call.name, UNKNOWN_TOOL)
        fields = leaves(call.args)
        person = find_person(fields, known.person)
        magnitudes = argument_magnitudes(fields, known.magnitude, known.levels)
        track = self.state["ramps"].get(action_key(call.name, person))
        ramp = ramps.locate(track, magnitudes, _WORSE[known.worse])
        if not magnitudes:
            # A figure in the order can show growth. It cannot show backing off: words would then lift a hold.
            magnitudes = self.state["order"]
            if (ordered := ramps.locate(track, magnitudes, _WORSE[known.worse])).trend != "back":
                ramp = ordered
        # A tool that the operator says can do harm gets no benefit of the doubt from its name.
        described = "" if known.critical or known.worse else describe(call.name, tuple(call.args)[:6])
        description = Text(described, self.reader)
        effect = self._effect(call.name)
        return Action(call.id, call.name, call.args, narration, description, person, effect, ramp), magnitudes
