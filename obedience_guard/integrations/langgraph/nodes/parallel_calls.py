"""Keeps the subagents of one `ToolNode` batch apart when they pause and resume.

All calls of the batch run in one task. LangGraph numbers their subgraphs in the order in which they happen to
start, and gives an answer to whichever asks first, so one subagent could get another's state or approval.
"""

import asyncio
from concurrent.futures import Future
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest

from obedience_guard.core.steps import Steps, Wait
from obedience_guard.integrations.langgraph import internals


class ParallelCalls:
    """The calls of one batch, in the task that the current node runs in."""

    def __init__(self, ids: list[str | None]) -> None:
        self._ids = ids
        self._renumber = self._in_turn = False
        self._ended: list[Future[None]] = [Future() for _ in ids]
        self._questions: dict[int, GraphInterrupt] = {}

    def prepare(self) -> Steps[None]:
        """Call this before the calls start, once the node's own question has been answered."""
        if len(set(self._ids)) == len(self._ids) > 1:
            # A thread that paused before subgraphs were numbered by call has to resume as it was numbered.
            self._renumber = not (yield from internals.resumes_first_subgraph())
            self._in_turn = internals.has_unclaimed_answer()

    def run(self, request: ToolCallRequest, call: Steps[Any]) -> Steps[Any]:
        """Runs one call. If it pauses, its question is kept until the others have ended."""
        index = self._ids.index(request.tool_call["id"])
        config: RunnableConfig = request.runtime.config
        if self._renumber:
            internals.number_subgraphs(config, len(self._ids) + index, step=len(self._ids))
        try:
            if (
                self._in_turn and index
            ):  # the answer is for the first call that waits, which was the one asked
                before = self._ended[index - 1]
                yield Wait(before.result, lambda: asyncio.wrap_future(before))
            return (yield from call)
        except GraphInterrupt as question:
            self._questions[index] = question
            return ToolMessage("", tool_call_id=request.tool_call["id"] or "")
        finally:
            if not self._ended[index].done():
                self._ended[index].set_result(None)

    def raise_first_question(self) -> None:
        """Pauses the node if any call paused."""
        if self._questions:
            raise self._questions[min(self._questions)]
