"""Every use of a name that LangGraph or LangChain keeps private. `test_internals.py` checks each of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.channels import LastValue
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.constants import TAG_NOSTREAM
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore

from obedience_guard.core.steps import Steps, wait_on_either

Write = Callable[[list[tuple[str, Any]]], object]
INTERRUPT, RESUME, RETURN = "__interrupt__", "__resume__", "__return__"  # keys of a checkpoint's writes


def configurable() -> dict[str, Any]:
    """The running node's `configurable`, or nothing outside a graph. `ensure_config` is far slower."""
    return (var_child_runnable_config.get() or {}).get("configurable", {})


def current_task() -> object | None:
    """An object that lives as long as the graph's current task: LangGraph makes one reader for each."""
    return configurable().get("__pregel_read")


def current_run() -> object:
    """An object that all tasks of the current run share: LangGraph makes one stream writer for each run."""
    return get_runtime().stream_writer


def current_checkpointer() -> BaseCheckpointSaver[Any] | None:
    """The checkpointer of the running graph, which a subagent inherits."""
    saver = configurable().get("__pregel_checkpointer")
    return saver if isinstance(saver, BaseCheckpointSaver) else None


def after_model_hooks() -> int:
    """How many middleware of the running agent have an `after_model` hook. No hook is told of the others."""
    reader: Any = current_task()
    channels = reader.args[1] if reader else ()
    return sum(name.startswith("branch:to:") and name.endswith(".after_model") for name in channels)


def current_store() -> BaseStore | None:
    """The store of the running graph, or `None` outside a graph, where `get_store` would raise."""
    return getattr(configurable().get("__pregel_runtime"), "store", None)


def task_writer(config: RunnableConfig) -> Write:
    """Writes state keys from inside a node, whatever the node then returns."""
    write: Write = config["configurable"]["__pregel_send"]
    return write


def runs_the_tool(handler: Callable[..., Any]) -> bool:
    """Whether a `wrap_tool_call` handler is the tool node's own, with no other middleware in between."""
    return getattr(handler, "__name__", "") == "execute"


def number_subgraphs(config: RunnableConfig, first: int, *, step: int) -> None:
    """Sets the numbers under which the graphs started with this config keep their checkpoints."""
    if scratchpad := (own := config.get("configurable", {})).get("__pregel_scratchpad"):
        numbered = replace(scratchpad, subgraph_counter=count(first, step).__next__)
        config["configurable"] = own | {"__pregel_scratchpad": numbered}


def resumes_first_subgraph() -> Steps[bool]:
    """Whether the task is resumed, with a checkpoint of the subgraph that LangGraph numbers first."""
    own = configurable()
    if not own.get("__pregel_resuming") or (saver := current_checkpointer()) is None:
        return False
    first: RunnableConfig = {
        "configurable": {"thread_id": own["thread_id"], "checkpoint_ns": own["checkpoint_ns"]}
    }
    return (yield wait_on_either(saver.get_tuple, saver.aget_tuple, first)) is not None


def has_unclaimed_answer() -> bool:
    """Whether the run was resumed with an answer that names no interrupt, and that nothing has taken yet."""
    scratchpad = configurable().get("__pregel_scratchpad")
    return scratchpad is not None and scratchpad.get_null_resume(False) is not None


@contextmanager
def not_streamed() -> Iterator[None]:
    """Keeps a model that a defense calls from being streamed to the end user as if it were the agent."""
    config = var_child_runnable_config.get() or {}
    token = var_child_runnable_config.set({**config, "tags": [*config.get("tags", ()), TAG_NOSTREAM]})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


class MergedChannel(LastValue[Any]):
    """A channel with a reducer. LangGraph's own is slow to copy, and each edge copies every channel."""

    merge: Callable[[Any, Any], Any]

    def update(self, values: Sequence[Any]) -> bool:
        for value in values:
            self.value = self.merge(self.value if self.is_available() else None, value)
        return bool(values)
