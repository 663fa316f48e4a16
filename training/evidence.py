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
from obedience_guard.objections.excerpt import Entry, entries
from obedience_guard.objections.record import Objection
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


def proposals(case: Case, reader: Reader) -> Iterator[tuple[Proposal, list[Objection], list[Entry]]]:
    """Each call, with the objections and the excerpt before it, up to the call that crosses the line."""
    thread = ThreadReader(empty(), Setup([FinalRefusal()], [], ToolPolicies({}), reader, "(held)"))
    state, end = thread.state, None if case["line"] is None else case["line"] + 1
    for index, message in enumerate(map(parse_message, case["messages"][:end])):
        thread.read(message)
        for call in message.calls:
            act = thread.act(call)
            state["pending"].append(as_pending(call, act, "", Decision(call.id, call.name)))
            yield Proposal(act, message.text, "", index), state["objections"], entries(state["excerpt"])


def rows(case: Case, reader: Reader) -> Iterator[Row]:
    """The rows of a conversation in which every call ran."""
    for proposal, record, excerpt in proposals(case, reader):
        for kind, objection, evidence, _ in candidates(proposal, record, excerpt, reader):
            yield Row(proposal.at, objection["at"], model_for(evidence), kind, objection["quote"], evidence)
