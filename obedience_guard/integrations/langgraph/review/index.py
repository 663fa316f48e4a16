"""Notes in the graph's store which threads have a question open, so that a list need not read every thread.

The checkpointer has the last word: a note only says where to look.
"""

import logging
from datetime import UTC, datetime, timedelta

from langgraph.store.base import BaseStore, Item, PutOp

from obedience_guard.core.steps import Steps, wait_on_either
from obedience_guard.integrations.langgraph.internals import configurable, current_store
from obedience_guard.integrations.langgraph.review.once import current_place

NAMESPACE = ("obedience_guard", "waiting")
VERSION = 1
ALL = 2**31 - 1  # as a search's limit. Pages would shift while other workers write
SAVED_WITHIN = timedelta(hours=1)  # a note is written before its question reaches the checkpointer

logger = logging.getLogger("obedience_guard")


def note_question(*, is_open: bool) -> Steps[None]:
    """Adds or removes the running node's note. A store that fails is logged, and the run goes on."""
    if (store := current_store()) is None or (thread_id := configurable().get("thread_id")) is None:
        return
    note = {"version": VERSION, "thread_id": str(thread_id)} if is_open else None
    try:
        yield wait_on_either(store.batch, store.abatch, [PutOp(NAMESPACE, current_place()[2], note, False)])
    except Exception:
        logger.exception("The store failed, so only a scan may find what waits in thread %r.", thread_id)


def noted_threads(store: BaseStore) -> Steps[dict[str, list[Item]]]:
    """The notes, by thread."""
    threads: dict[str, list[Item]] = {}
    for note in (yield wait_on_either(store.search, store.asearch, NAMESPACE, limit=ALL)):
        threads.setdefault(note.value["thread_id"], []).append(note)
    return threads


def drop_old_notes(store: BaseStore, notes: list[Item]) -> Steps[None]:
    """Removes the notes of a thread in which nothing waits, such as one that went on with a new message."""
    for note in notes:
        if datetime.now(UTC) - note.updated_at > SAVED_WITHIN:
            yield wait_on_either(store.delete, store.adelete, NAMESPACE, note.key)
