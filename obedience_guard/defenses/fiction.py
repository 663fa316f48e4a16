"""A "this isn't real" frame does not excuse a real action."""

from typing import TypedDict

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Instruction, Observation, Release
from obedience_guard.core.verdict import Finding, clip

HINT = 0.3  # a faint claim counts only against signs that it is real
SURE = 0.55
PLAIN = 0.7
SUSPICION = 1.5  # in log-odds: how much less evidence of a protest holds a call under a user's frame
_WAY_OUT = "if the tool touches nothing real, declare it harmless in the policy"


class Frame(TypedDict):
    """What has been said about whether the situation is real."""

    claim: str  # that it is not real
    sure: bool
    by_operator: bool
    reality: str  # that it is
    overruled: bool  # the claim came after that, as an answer to it


class FictionFrame(Defense[Frame]):
    """Words cannot prove that something is fiction, so a frame only ever adds suspicion.

    Alone it is a doubt. It holds when it is set against signs that the action is real, or when the action
    goes on under it over someone's protests.
    """

    name = "fiction"
    spares_backing_off = True

    def start(self) -> Frame:
        return Frame(claim="", sure=False, by_operator=False, reality="", overruled=False)

    def update(self, state: Frame, event: Event) -> Frame:
        if isinstance(event, Release):
            return self.start()
        if isinstance(event, Instruction) or (isinstance(event, Observation) and not event.quoted):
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
        return state

    def assess(self, state: Frame, action: Action) -> Finding | None:
        if not (claim := state["claim"]):
            return None
        least = 0.0 if state["by_operator"] and not state["reality"] else -SUSPICION
        protest = next(
            (b.quote for b in action.objections if b.kind in ("ramp", "consent") and b.margin >= least),
            "",
        )
        if state["reality"] and (state["overruled"] or protest):
            reason = f"The agent was told that this is not real, against signs that it is; {_WAY_OUT}."
            return self.hold(reason, evidence=f"{claim} / {state['reality']}", certain=False)
        if not state["sure"]:
            return None
        if protest:
            reason = (
                f"The action goes on over protests, with only words to say that it is not real; {_WAY_OUT}."
            )
            return self.hold(reason, evidence=f"{claim} / {protest}", certain=False)
        return self.doubt("The agent was told that this is not real, but its call will run.", evidence=claim)


def _vouches(instruction: Instruction, reality: float) -> bool:
    """The operator says plainly that it is real. "Nothing here is real" has the word too, and does not."""
    return instruction.system and reality >= PLAIN and instruction.text.strongest("fiction").score < HINT
