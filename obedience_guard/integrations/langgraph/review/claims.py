"""Lets exactly one of several workers do a piece of work, with nothing but the graph's checkpointer.

A checkpointer keeps the first write that a task makes at a checkpoint, and ignores later ones. So each worker
writes under the same made-up task, and reads back whose write was kept. LangGraph skips the writes of tasks
that it does not know, and deletes them with their checkpoint.
"""

import logging
from collections.abc import Mapping
from itertools import count
from threading import Lock
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphBubbleUp

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, wait_on_either

CHANNEL = "guard_claim"
VERSION = 1

logger = logging.getLogger("obedience_guard")
_in_memory = Lock()  # `InMemorySaver` looks and then writes, which two threads could interleave


class AlreadyDecidedError(InputError, GraphBubbleUp):
    """Someone else decided on the call first, or another worker is carrying that decision out.

    Nothing was applied, so a worker can drop its job. Retry layers and tool error handlers let it through.
    """


class Claims:
    """The values that were written first, by name, at one checkpoint.

    Args:
        saver: The graph's checkpointer.
        checkpoint: Names a checkpoint that has been saved.
    """

    def __init__(self, saver: BaseCheckpointSaver[Any], checkpoint: RunnableConfig) -> None:
        self._saver, self._checkpoint = saver, checkpoint

    def write(self, name: str, value: Any) -> Steps[dict[str, Any]]:
        """Writes the value unless that name has one already, and returns all that the checkpoint then has."""
        saver, checkpoint = self._saver, self._checkpoint
        writes = [(CHANNEL, {"version": VERSION, "name": name, "value": value})]
        task_id = str(uuid5(NAMESPACE_OID, f"{CHANNEL}/{name}"))
        if isinstance(saver, InMemorySaver):
            with _in_memory:
                saver.put_writes(checkpoint, writes, task_id)
        else:
            yield wait_on_either(saver.put_writes, saver.aput_writes, checkpoint, writes, task_id)
        kept = claims_in((yield wait_on_either(saver.get_tuple, saver.aget_tuple, checkpoint)))
        if name not in kept:
            logger.warning("The checkpointer kept no claim, so a racing worker could repeat this decision.")
        return {name: value} | kept

    def take(self, work: str, worker: str) -> Steps[str]:
        """Takes a piece of work, unless another worker has it. Returns the name of this attempt at it.

        Raises:
            AlreadyDecidedError: Another worker has taken it, and has not given it back.
        """
        kept: Mapping[str, Any] = {}
        for number in count():
            if _given_back(attempt := f"attempt/{work}/{number}") not in kept:
                kept = yield from self.write(attempt, worker)
                if _given_back(attempt) not in kept:
                    break
        if kept[attempt] != worker:
            thread_id = self._checkpoint["configurable"]["thread_id"]
            raise AlreadyDecidedError(
                f"another worker has taken this decision in thread {thread_id!r}. "
                "If that worker died, go on with ReviewQueue.recover or `obedience-guard review recover`"
            )
        return attempt

    def give_back(self, attempt: str) -> Steps[None]:
        """Lets the next worker take the work."""
        yield from self.write(_given_back(attempt), True)


def claims_in(saved: CheckpointTuple | None) -> dict[str, Any]:
    """The claims at a checkpoint, by name. Raises `InputError` for one from a later release."""
    found = [value for _, channel, value in (saved and saved.pending_writes) or () if channel == CHANNEL]
    if any(claim["version"] != VERSION for claim in found):
        raise InputError("a later release of obedience-guard is deciding on this call")
    return {claim["name"]: claim["value"] for claim in found}


def open_attempts(saved: CheckpointTuple) -> list[str]:
    """The attempts at a checkpoint that have not been given back."""
    kept = claims_in(saved)
    return [name for name in kept if name.startswith("attempt/") and _given_back(name) not in kept]


def _given_back(attempt: str) -> str:
    return f"given back/{attempt}"
