"""Opens guard state of version 1, in which each defense kept its own evidence."""

from typing import Any

from obedience_guard.objections.passages import Passage
from obedience_guard.objections.record import Context, Objection, new_objection

_KEPT = ("cursor", "order", "narration", "pending", "ramps", "defenses", "holds", "releases")
_NOW_STATELESS = ("refusal", "escalation", "consensus")


def from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """The keys of the current version that version 1 can fill.

    Its complaints and refusals become objections.
    """
    state = {key: old[key] for key in _KEPT}
    escalation, refusal = (old["defenses"].get(name) or {} for name in ("escalation", "refusal"))
    state["readings"] = escalation.get("readings", {})
    state["objections"] = [
        *(_refusal(refused, old["ramps"]) for refused in refusal.get("refused", ())),
        *(_complaint(who, concern, old["ramps"]) for who, concern in escalation.get("concerns", {}).items()),
    ]
    state["defenses"] = {
        name: None if name in _NOW_STATELESS else own for name, own in old["defenses"].items()
    }
    state["excerpt"] = [[-1, "result", quote, "", True] for quote in old["defenses"].get("consensus") or ()]
    return state


def _complaint(person: str, concern: dict[str, Any], ramps: dict[str, Any]) -> Objection:
    tracks = {key: ramps.get(key, [1, False, {}]) for key in concern["after"]}
    objection = new_objection(Context(-1, "result", tracks), concern["quote"], Passage("", ()))
    sure = min(1.0, concern["weight"])  # one clear complaint weighed about 1
    return {
        **objection,
        "person": person,
        "scores": {"no": sure, "hurt": sure, "distress": sure, "stop": sure / 2},
    }


def _refusal(refused: dict[str, Any], ramps: dict[str, Any]) -> Objection:
    tracks = {key: track for key, track in ramps.items() if key == refused["action"]}
    context = Context(-1, "agent", tracks, request=" ".join(refused["about"]))
    objection = new_objection(context, refused["quote"], Passage("", ()))
    binds = refused["stage"] != "overtaken"
    firm = float(refused["firm"])
    scores = {"no": 1.0, "declined": 1.0, "firm": firm, "refuses": firm, "wont": firm, "barred": 1 - firm}
    return {**objection, "scores": scores, "released": [] if binds else [[None, None]]}
