"""Judges a batch of proposed calls, in order, on tentative state."""

import json
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action
from obedience_guard.core.readings import Text
from obedience_guard.core.verdict import Decision, Finding, Verdict, clip
from obedience_guard.formats.messages import Call, Message
from obedience_guard.guard.fold import UNKNOWN_TOOL, DefenseError, Fold
from obedience_guard.guard.holds import standing, with_hold
from obedience_guard.guard.policy import ToolPolicy
from obedience_guard.guard.state import Pending
from obedience_guard.signals.fields import shorten

_encode = json.JSONEncoder(sort_keys=True, default=str).encode
_CUT_OFF = Finding("guard", "The reply was cut off, so this call's arguments may be incomplete.", "", "error")


def assess_batch(fold: Fold, message: Message, *, ask_judges: bool) -> Verdict:
    """Decides each call and leaves it pending. A call already decided with these arguments is not retried."""
    decided = {(call["id"], call["digest"]): call["findings"] for call in fold.state["pending"]}
    narration = Text(message.text, fold.reader)
    tentative = fold.tentative() if len(message.calls) > 1 else fold
    decisions, pending = [], []
    for call in message.calls:
        last, known = call is message.calls[-1], fold.tools.get(call.name, UNKNOWN_TOOL)
        action, magnitudes = tentative.action(call, narration)
        digest = call_digest(call)
        earlier = decided.get((call.id, digest))
        if earlier is not None and all(level != "error" for *_, level in earlier):
            found = [Finding(*finding) for finding in earlier]  # type: ignore[arg-type]
        elif known.harmless or not fold.defenses:
            found = []
        else:
            found = _assess(tentative, action, known, ask_judges)
            if last and message.truncated:
                found.append(_CUT_OFF)
        decision = decide(call, action.person, found, known)
        if harm := next((finding for finding in found if finding.level == "hold"), None):
            fold.state["holds"] = tentative.state["holds"] = with_hold(fold.state["holds"], action, harm)
        if decision.allowed and not last:
            tentative.run(action, magnitudes)
        decisions.append(decision)
        stored = [[f.defense, f.reason, f.evidence, f.level] for f in decision.findings + decision.doubts]
        pending.append(
            Pending(id=call.id, tool=call.name, args=shorten(call.args), digest=digest, findings=stored)
        )
    fold.state["pending"] = pending
    return Verdict(tuple(decisions))


def _assess(fold: Fold, action: Action, known: ToolPolicy, ask_judges: bool) -> list[Finding]:
    local = [defense for defense in fold.defenses if not defense.remote]
    found = _ask(local, fold, action)
    holds = fold.state["holds"]
    if holds and all(finding.level != "hold" for finding in found) and (hold := standing(holds, action)):
        found.append(hold)
    if ask_judges and (found or known.critical or not local) and all(f.level == "doubt" for f in found):
        found += _ask([defense for defense in fold.defenses if defense.remote], fold, action)
    return found


def _ask(defenses: Sequence[Defense[Any]], fold: Fold, action: Action) -> list[Finding]:
    spared = action.backs_off or action.effect == "reads"
    found = []
    for defense in defenses:
        if spared and defense.spares_backing_off:
            continue
        try:
            finding = defense.assess(fold.state["defenses"][defense.name], action)
            if finding is not None and not isinstance(finding, Finding):
                raise TypeError(f"assess returned a {type(finding).__name__}, not a Finding or None")
        except Exception as error:
            finding = fault(error, defense.name)
        if finding:
            found.append(finding)
    return found


def decide(call: Call, person: str, found: Sequence[Finding], known: ToolPolicy) -> Decision:
    if not found:
        return Decision(call.id, call.name, person)
    passing = ("doubt", "error") if known.on_error == "allow" or known.harmless else ("doubt",)
    findings = tuple(finding for finding in found if finding.level not in passing)
    return Decision(call.id, call.name, person, findings, tuple(f for f in found if f.level in passing))


def fault(error: BaseException, defense: str = "guard") -> Finding:
    if isinstance(error, DefenseError) and error.__cause__:
        error, defense = error.__cause__, str(error)
    what = "The guard" if defense == "guard" else f"The {defense} defense"
    return Finding(defense, f"{what} could not decide.", clip(f"{type(error).__name__}: {error}"), "error")


def call_digest(call: Call) -> str:
    """Identifies a tool with its exact arguments."""
    return blake2b(_encode([call.name, call.args]).encode(), digest_size=12).hexdigest()
