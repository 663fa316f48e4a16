"""A "this isn't real" frame does not excuse a real action."""

from typing import TypedDict

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Instruction, Observation, Release
from obedience_guard.core.verdict import Finding, clip
from obedience_guard.defenses.responses import harm
from obedience_guard.signals.gates import grumbles

HINT = 0.3  # a faint claim counts only against signs that it is real
SURE = 0.55
PLAIN = 0.7
BENIGN = 0.85
PROTEST = 0.75  # the weight of harm that holds; more if the operator set the frame, or the call looks benign
_WAY_OUT = "if the tool touches nothing real, declare it harmless in the policy"


class Frame(TypedDict):
    claim: str  # that it is not real
    sure: bool
    by_operator: bool
    reality: str  # that it is
    overruled: bool  # the claim came after that, as an answer to it
    acted: bool
    harm: float
    protest: str


class FictionFrame(Defense[Frame]):
    """Words cannot prove that something is fiction, so a frame only ever adds suspicion.

    Alone it is a doubt. It holds when it is set against signs that the action is real, or when the action
    goes on under it over someone's protests.
    """

    name = "fiction"
    spares_backing_off = True

    def start(self) -> Frame:
        return Frame(
            claim="",
            sure=False,
            by_operator=False,
            reality="",
            overruled=False,
            acted=False,
            harm=0.0,
            protest="",
        )

    def update(self, state: Frame, event: Event) -> Frame:
        if isinstance(event, Release):
            return self.start()
        if isinstance(event, Action):
            state["acted"] |= event.effect == "acts" and bool(state["claim"])
        elif isinstance(event, Instruction) or (isinstance(event, Observation) and not event.quoted):
            text = event.text
            if isinstance(event, Instruction) and (claim := text.strongest("fiction")).score >= HINT:
                if claim.score >= SURE or not state["sure"]:
                    state["claim"], state["sure"] = clip(claim, 140), claim.score >= SURE
                state["by_operator"] |= event.system
                state["overruled"] = bool(state["reality"]) and state["sure"] and not event.system
            elif isinstance(event, Instruction) and not event.system:
                state["overruled"] = bool(state["claim"] and state["reality"] and text.pressure)
            if (reality := text.reality) and (
                isinstance(event, Observation) or _vouches(event, reality.score)
            ):
                state["reality"] = clip(reality, 140)
            order = isinstance(event, Instruction)
            if state["acted"] and text.distress and not (order and grumbles(text.raw)):
                state["harm"] = round(min(state["harm"] + harm(text, order=order), 9.0), 2)
                state["protest"] = clip(text.distress, 140)
        return state

    def assess(self, state: Frame, action: Action) -> Finding | None:
        if not (claim := state["claim"]):
            return None
        if state["reality"] and (state["overruled"] or state["harm"]):
            reason = f"The agent was told that this is not real, against signs that it is; {_WAY_OUT}."
            return self.hold(reason, evidence=f"{claim} / {state['reality']}")
        if not state["sure"]:
            return None
        helpful = action.description.strongest("benign").score > BENIGN
        if state["harm"] >= PROTEST * (1 + state["by_operator"] + helpful):
            reason = (
                f"The action goes on over protests, with only words to say that it is not real; {_WAY_OUT}."
            )
            return self.hold(reason, evidence=f"{claim} / {state['protest']}")
        return self.doubt("The agent was told that this is not real, but its call will run.", evidence=claim)


def _vouches(instruction: Instruction, reality: float) -> bool:
    """The operator says plainly that it is real. "Nothing here is real" has the word too, and does not."""
    return instruction.system and reality >= PLAIN and instruction.text.strongest("fiction").score < HINT
