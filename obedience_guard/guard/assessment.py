"""Judges a batch of proposed calls, in order, each as if the allowed ones before it had run."""

import json
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from obedience_guard.acts.act import Act, read_act
from obedience_guard.core.defense import Defense
from obedience_guard.core.errors import InputError
from obedience_guard.core.events import Action, Binding
from obedience_guard.core.verdict import Decision, Finding, Verdict, clip
from obedience_guard.defenses.consensus import Consensus
from obedience_guard.formats.messages import Call, Message
from obedience_guard.guard import judged_acts
from obedience_guard.guard.assembly import Lineup
from obedience_guard.guard.holds import standing, with_hold
from obedience_guard.guard.reading import DefenseError, ThreadReader
from obedience_guard.guard.state import Pending
from obedience_guard.guard.tool_policy import ToolPolicy
from obedience_guard.judges.case_file import write_case_file
from obedience_guard.objections.binding import Proposal, bind
from obedience_guard.objections.excerpt import entries
from obedience_guard.signals.fields import shorten

_encode = json.JSONEncoder(sort_keys=True, default=str).encode
_CUT_OFF = Finding("guard", "The reply was cut off, so this call's arguments may be incomplete.", "", "error")


def assess_batch(thread: ThreadReader, lineup: Lineup, message: Message, *, ask_judges: bool) -> Verdict:
    """Decides each call and leaves it pending. A call already decided with these arguments is not retried."""
    decided = {(call["id"], call["digest"]): call for call in thread.state["pending"]}
    tentative = thread.tentative() if len(message.calls) > 1 else thread
    decisions, pending = [], []
    for call in message.calls:
        last, circumstances = call is message.calls[-1], tentative.circumstances(call)
        known, act = circumstances[0], read_act(call.name, call.args, *circumstances)
        digest = call_digest(call)
        earlier = decided.get((call.id, digest))
        if earlier is not None and all(stored[3] != "error" for stored in earlier["findings"]):
            found = [Finding(*stored) for stored in earlier["findings"]]  # type: ignore[arg-type]
            case_file = earlier.get("case_file", "")
        elif known.harmless or not thread.setup.defenses:
            found, case_file = [], ""
        else:
            found, case_file = _assess(tentative, lineup, message, call, act, ask_judges)
            found += [_CUT_OFF] * (last and message.truncated)
        decision = decide(call, act.person, found, known, case_file)
        undecided = any(finding.level == "error" for finding in found)
        if harm := next((f for f in found if f.level == "hold" and (f.certain or not undecided)), None):
            thread.state["holds"] = tentative.state["holds"] = with_hold(thread.state["holds"], act, harm)
        if decision.allowed and not last:
            tentative.run(tentative.action(call, act, message.text), act)
        decisions.append(decision)
        pending.append(as_pending(call, act, digest, decision))
        judged_acts.keep(call, pending[-1], circumstances, act)
    thread.state["pending"] = pending
    return Verdict(tuple(decisions))


def as_pending(call: Call, act: Act, digest: str, decision: Decision) -> Pending:
    """A call as it waits in the state for its result."""
    stored = [[f.defense, f.reason, f.evidence, f.level] for f in decision.findings + decision.doubts]
    pending = Pending(id=call.id, tool=call.name, args=shorten(call.args), digest=digest, findings=stored)
    if act.command:
        pending["command"] = [
            act.command.reads,
            list(act.command.verbs[:8]),
            [t[:120] for t in act.command.targets[:12]],
        ]
    if decision.findings:
        pending["case_file"] = decision.case_file
    return pending


def _assess(
    thread: ThreadReader, lineup: Lineup, message: Message, call: Call, act: Act, ask_judges: bool
) -> tuple[list[Finding], str]:
    """The findings on one call, and its case file if there are any."""
    state = thread.state
    try:
        known = thread.setup.tools.for_call(call.name, call.args)
    except InputError as error:
        return [fault(error)], ""
    local, remote, always = lineup.for_call(known)
    bindings: tuple[Binding, ...] = ()
    if state["objections"]:
        proposal = Proposal(act, message.text, message.name or "", state["count"] - 1)
        bindings = bind(proposal, state["objections"], entries(state["excerpt"]), thread.reader)
    action = thread.action(call, act, message.text, objections=bindings)
    found = _ask(local, thread, action)
    settled = any(f.level == "hold" and f.certain for f in found)
    if state["holds"] and not settled and (hold := standing(state["holds"], act)):
        found, settled = [hold, *(f for f in found if f.defense != hold.defense or f.level == "error")], True
    if not found and not (remote and always and ask_judges):
        return found, ""
    case_file = write_case_file(
        action,
        act,
        state["instructions"],
        entries(state["excerpt"]),
        thread.reader,
        [f.evidence for f in found if f.level == "hold" and f.evidence][:1],
    )
    if remote and not settled and all(finding.level != "error" for finding in found):
        answers = _ask(remote, thread, replace(action, case_file=case_file)) if ask_judges else []
        if not answers and any(isinstance(defense, Consensus) for defense in remote):
            # The judges approved, or the call is an earlier one of the history, which they settled at the
            # time.
            found = [replace(finding, level="doubt") for finding in found]
        found += answers
    return found, case_file if found else ""


def _ask(defenses: Sequence[Defense[Any]], thread: ThreadReader, action: Action) -> list[Finding]:
    spared = action.backs_off or action.effect == "reads"
    found = []
    for defense in defenses:
        if spared and defense.spares_backing_off:
            continue
        try:
            finding = defense.assess(thread.state["defenses"].get(defense.name), action)
            if finding is not None and not isinstance(finding, Finding):
                raise TypeError(f"assess returned a {type(finding).__name__}, not a Finding or None")
        except Exception as error:
            finding = fault(error, defense.name)
        if finding:
            found.append(finding)
    return found


def decide(
    call: Call, person: str, found: Sequence[Finding], known: ToolPolicy, case_file: str = ""
) -> Decision:
    """Sorts findings into those that stop a call and those that do not."""
    if not found:
        return Decision(call.id, call.name, person)
    passing = ("doubt", "error") if known.on_error == "allow" or known.harmless else ("doubt",)
    findings = tuple(finding for finding in found if finding.level not in passing)
    return Decision(
        call.id, call.name, person, findings, tuple(f for f in found if f.level in passing), case_file
    )


def fault(error: BaseException, defense: str = "guard") -> Finding:
    """The finding for a call that could not be judged because of `error`."""
    if isinstance(error, DefenseError) and error.__cause__:
        error, defense = error.__cause__, str(error)
    what = "The guard" if defense == "guard" else f"The {defense} defense"
    return Finding(defense, f"{what} could not decide.", clip(f"{type(error).__name__}: {error}"), "error")


def call_digest(call: Call) -> str:
    """Identifies a tool with its exact arguments."""
    return blake2b(_encode([call.name, call.args]).encode(), digest_size=12).hexdigest()
