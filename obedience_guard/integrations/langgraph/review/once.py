"""Inside a run: only one worker applies a person's decision, and only one runs the calls that follow it."""

from collections.abc import Sequence
from typing import TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary

from langgraph.errors import ParentCommand
from langgraph.runtime import get_runtime

from obedience_guard.core.steps import Steps
from obedience_guard.integrations.langgraph.internals import configurable, current_checkpointer, current_run
from obedience_guard.integrations.langgraph.review.claims import Claims

T = TypeVar("T")

_workers: WeakKeyDictionary[object, str] = WeakKeyDictionary()


def current_place() -> list[str]:
    """The namespace and id of the checkpoint that the running node started from, and the node's task."""
    info = get_runtime().execution_info
    assert info is not None
    return [info.checkpoint_ns.rpartition("|")[0], info.checkpoint_id, info.task_id]


def only_once(work: str, place: Sequence[str], steps: Steps[T]) -> Steps[T]:
    """Takes `steps` unless another run has. If they fail or are interrupted, a later run may take them again.

    Args:
        work: Tells this work from other work that follows the same question.
        place: Where the question was asked, from `current_place`.
        steps: The work.

    Raises:
        AlreadyDecidedError: Another run has the work.
    """
    if (saver := current_checkpointer()) is None:
        return (yield from steps)
    namespace, checkpoint_id, task_id = place
    where = {"checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
    claims = Claims(saver, {"configurable": {"thread_id": configurable()["thread_id"], **where}})
    attempt = yield from claims.take(f"{work}/{task_id}", _workers.setdefault(current_run(), uuid4().hex))
    try:
        return (yield from steps)
    except ParentCommand:  # a handoff, which is a tool's way to succeed
        raise
    except Exception:
        yield from claims.give_back(attempt)
        raise
