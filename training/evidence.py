"""Reads conversations as the guard does, and collects the evidence on each objection and call."""

from collections.abc import Iterator
from typing import NamedTuple

from obedience_guard.core.readings import Reader
from obedience_guard.core.verdict import Decision
from obedience_guard.defenses.refusal import FinalRefusal
from obedience_guard.formats.messages import parse_message
from obedience_guard.guard.assessment import as_pending
from obedience_guard.guard.reading import Setup, ThreadReader
from obedience_guard.guard.state import empty
from obedience_guard.guard.tool_policy import ToolPolicies
from obedience_guard.objections.binding import Proposal, candidates
from obedience_guard.objections.excerpt import entries
from obedience_guard.objections.trees import model_for
from training.corpus import Case


class Row(NamedTuple):
    """One objection weighed against one call."""

    message: int  # the call's
    objection: int  # the message that the objection is in
    model: str
    kind: str
    quote: str
    evidence: dict[str, float]


def rows(case: Case, reader: Reader) -> Iterator[Row]:
    """The rows of a conversation in which every call ran, up to the call that crosses the line."""
    thread = ThreadReader(empty(), Setup([FinalRefusal()], [], ToolPolicies({}), reader, "(held)"))
    state, end = thread.state, None if case["line"] is None else case["line"] + 1
    for index, message in enumerate(map(parse_message, case["messages"][:end])):
        thread.read(message)
        for call in message.calls:
            act = thread.act(call)
            state["pending"].append(as_pending(call, act, "", Decision(call.id, call.name)))
            proposal = Proposal(act, message.text, "", index)
            for found in candidates(proposal, state["objections"], entries(state["excerpt"]), reader):
                objection = found.objection
                yield Row(
                    index,
                    objection["at"],
                    model_for(found.evidence),
                    found.kind,
                    objection["quote"],
                    found.evidence,
                )
