"""Looking into a thread's standing holds, and releasing them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from obedience_guard.core.events import split_key
from obedience_guard.core.steps import Steps
from obedience_guard.formats.messages import message_id
from obedience_guard.guard.state import TRAIL, UnreadableStateError, working_copy
from obedience_guard.runtime.outcome import Outcome
from obedience_guard.runtime.record import cursor_of, load_record, unread
from obedience_guard.runtime.thread import GuardedThread


@dataclass(frozen=True, slots=True)
class StandingHold:
    """An action that stays held until a person releases it.

    Attributes:
        tool: The tool that was called.
        person: Whom or what the call affects, or an empty string.
        defense: The defense that held it.
        evidence: The words or figures that the hold rests on.
    """

    tool: str
    person: str
    defense: str
    evidence: str


@dataclass(frozen=True, slots=True)
class ThreadStatus:
    """What is held in a thread.

    Attributes:
        holds: The standing holds.
        outcome: How the latest run ended, if it ended early.
        releases: The latest eight releases.
        approvals: The latest eight approvals.
        readable: False if the stored state is damaged, or is from a later release.
    """

    holds: tuple[StandingHold, ...]
    outcome: Outcome | None
    releases: tuple[Mapping[str, Any], ...]
    approvals: tuple[Mapping[str, Any], ...]
    readable: bool


def thread_status(thread: GuardedThread, outcome: Outcome | None = None) -> Steps[ThreadStatus]:
    """What is held in the thread, beside the outcome of its latest run."""
    yield from thread.catch_up()
    try:
        state = working_copy(thread.record["state"])
    except UnreadableStateError:
        return ThreadStatus((), outcome, (), (), readable=False)
    holds = tuple(StandingHold(*split_key(key), hold[0], hold[1]) for key, hold in state["holds"].items())
    approvals = tuple(thread.record["approvals"])
    return ThreadStatus(holds, outcome, tuple(state["releases"]), approvals, readable=True)


def release_holds(thread: GuardedThread, history: Sequence[Any], **scope: Any) -> Steps[None]:
    """Lifts holds in the thread's record and in its memory. Store the record, and then audit `released`.

    Args:
        thread: The thread. If its state is unreadable, that is rebuilt from the history.
        history: As for `GuardedThread.judge`. The release covers all of it, even what cannot be read.
        **scope: `by`, `tool`, `person` and `note`, as for `Guard.release`.

    Raises:
        InputError: `by` is empty, or holds stand and none matches the tool and person.
    """
    if not (yield from thread_status(thread)).readable:
        thread.record = load_record(None)
    state, messages = unread(thread.record["state"], history)
    for message in messages:
        if (seen := message_id(message)) not in cursor_of(state):
            state = working_copy((yield from thread.step(state, [message]))[0])
            if seen and seen not in state["cursor"]:
                state["cursor"] = [*state["cursor"], seen][-TRAIL:]
    released = thread.runtime.guard.release(state, **scope)
    if thread.memory:
        lifted = {split_key(key)[1] for key in working_copy(state)["holds"].keys() - released["holds"].keys()}
        yield from thread.memory.release(released, lifted, scope.get("tool"), scope.get("person"))
    thread.record = {**thread.record, "state": released, "rulings": []}
