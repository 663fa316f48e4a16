"""Reads the guard's open questions out of a thread's checkpoints."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.types import Interrupt, StateSnapshot

from obedience_guard.core.steps import Steps, Wait
from obedience_guard.core.verdict import Finding
from obedience_guard.formats.messages import Call
from obedience_guard.guard.assessment import call_digest
from obedience_guard.integrations.langgraph.approval import RESPONSE
from obedience_guard.integrations.langgraph.internals import INTERRUPT, RESUME, RETURN
from obedience_guard.integrations.langgraph.review.claims import claims_in
from obedience_guard.integrations.langgraph.state import NAMESPACE, RECORD
from obedience_guard.runtime.record import load_record


@dataclass(frozen=True, slots=True)
class WaitingCall:
    """A held call that waits for a person.

    Attributes:
        id: Names this call in this question, for `ReviewQueue.decide`. It starts with the thread's id.
        thread_id: The thread.
        namespace: The `guard_namespace` in the config of the run that asked, or an empty string.
        asked_at: When, in ISO 8601.
        tool: The tool that was called.
        args: The call's arguments.
        person: Whom or what the call affects, or an empty string.
        findings: Why it is held.
        case_file: The act, the objections that may bind it and what has happened since, as plain text.
        decision: If it has been decided but not carried out yet: `type`, `by`, `message` and `edited_action`.
    """

    id: str
    thread_id: str
    namespace: str
    asked_at: str
    tool: str
    args: Mapping[str, Any]
    person: str
    findings: tuple[Finding, ...]
    case_file: str
    decision: Mapping[str, Any] | None


class Question(NamedTuple):
    """One interrupt. `answered` says that a run has taken an answer to it, and has failed or paused since."""

    id: str
    calls: list[WaitingCall]
    answered: bool


def checkpoints(
    saver: BaseCheckpointSaver[Any], config: RunnableConfig | None
) -> Steps[list[CheckpointTuple]]:
    """The checkpoints of one thread with its subagents, or of all threads. A graph's newest is first."""

    async def collect() -> list[CheckpointTuple]:
        return [saved async for saved in saver.alist(config)]

    found: list[CheckpointTuple] = yield Wait(lambda: list(saver.list(config)), collect)
    return found


def newest(history: Sequence[CheckpointTuple]) -> dict[tuple[str, str], CheckpointTuple]:
    """The latest checkpoints, by thread and checkpoint namespace."""
    places = ((saved.config["configurable"], saved) for saved in reversed(history))
    return {(str(where["thread_id"]), where["checkpoint_ns"]): saved for where, saved in places}


def interrupts_in(saved: CheckpointTuple | None) -> dict[str, str]:
    """The task behind each interrupt that was raised at a checkpoint, by the interrupt's id."""
    raised = (
        (task, value) for task, key, value in (saved and saved.pending_writes) or () if key == INTERRUPT
    )
    return {interrupt.id: task for task, interrupts in raised for interrupt in interrupts}


def open_questions(snapshot: StateSnapshot, history: Sequence[CheckpointTuple]) -> Iterator[Question]:
    """The guard's questions among a thread's open interrupts, given its checkpoints as read afterwards."""
    heads = [saved for _, saved in sorted(newest(history).items(), key=lambda head: len(head[0][1]))]
    for interrupt in filter(is_question, snapshot.interrupts):
        # A subagent's interrupt is saved at every level above it. The innermost level asked.
        levels = [saved for saved in heads if interrupt.id in interrupts_in(saved)]
        if levels and levels[0] is heads[0]:  # or else the thread has just moved on
            yield _question(interrupt, heads[0], levels[-1])


def is_question(interrupt: Interrupt[Any]) -> bool:
    """Whether the guard raised this interrupt."""
    return isinstance(schema := interrupt.response_schema, dict) and schema.get("title") == RESPONSE


def _question(interrupt: Interrupt[Any], root: CheckpointTuple, asking: CheckpointTuple) -> Question:
    writes, task = asking.pending_writes or (), interrupts_in(asking)[interrupt.id]
    # The middleware has its rulings in the state by now. A node has them in the result of its judging task.
    records = [asking.checkpoint["channel_values"].get(RECORD), *(v for _, key, v in writes if key == RETURN)]
    rulings = {r["digest"]: r for record in records for r in load_record(record)["rulings"] if r["findings"]}
    taken = next((value[0]["decisions"] for by, key, value in writes if (by, key) == (task, RESUME)), None)
    thread_id, claims, calls = str(root.config["configurable"]["thread_id"]), claims_in(root), []
    for index, request in enumerate(interrupt.value["action_requests"]):
        ruling: Mapping[str, Any] = rulings.get(call_digest(Call("", request["name"], request["args"])), {})
        call_id = f"{thread_id}:{sha256(f'{interrupt.id}/{index}'.encode()).hexdigest()[:10]}"
        calls.append(
            WaitingCall(
                id=call_id,
                thread_id=thread_id,
                namespace=str(root.metadata.get(NAMESPACE, "")),
                asked_at=asking.checkpoint["ts"],
                tool=request["name"],
                args=request["args"],
                person=ruling.get("person", ""),
                findings=tuple(Finding(**found) for found in ruling.get("findings", ())),
                case_file=ruling.get("case_file") or request["description"],
                decision=taken[index] if taken else decision_on(call_id, claims),
            )
        )
    return Question(interrupt.id, calls, taken is not None)


def decision_name(call_id: str) -> str:
    """The name of the claim that holds the decision on a call."""
    return f"decision/{call_id.rpartition(':')[2]}"


def decision_on(call_id: str, claims: Mapping[str, Any]) -> dict[str, Any] | None:
    """The decision that was recorded first, if there is one."""
    return claims[name]["decision"] if (name := decision_name(call_id)) in claims else None
