"""The guard's two keys in a graph's state."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NotRequired
from zlib import crc32

from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import MessagesState
from langgraph.store.base import BaseStore
from langgraph.types import GraphOutput
from typing_extensions import TypedDict  # LangGraph's own, so that the schemas can be combined

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps
from obedience_guard.formats.messages import Call
from obedience_guard.integrations.langgraph.audit import trace_hold
from obedience_guard.integrations.langgraph.history.handoffs import attached_outcome
from obedience_guard.integrations.langgraph.internals import MergedChannel, configurable, current_store
from obedience_guard.integrations.langgraph.people_store import people_in
from obedience_guard.integrations.langgraph.tools import LangChainTools
from obedience_guard.retry.streams import marked_if_cut_off
from obedience_guard.runtime import delegation
from obedience_guard.runtime.batch import Batch
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.memory.steps import NO_STORE
from obedience_guard.runtime.memory.thread_memory import ThreadMemory
from obedience_guard.runtime.outcome import Outcome, is_closing, load_outcome, merge_outcomes
from obedience_guard.runtime.record import merge_records
from obedience_guard.runtime.thread import GuardedThread

RECORD = "guard_ledger"
OUTCOME = "guard_outcome"
NAMESPACE = "guard_namespace"  # in a run's `configurable`: the tenant


class _Records(MergedChannel):
    merge = staticmethod(merge_records)


class _Outcomes(MergedChannel):
    merge = staticmethod(merge_outcomes)


class GuardKeys(TypedDict):
    """The thread's record, and the outcome of its latest run."""

    guard_ledger: NotRequired[Annotated[Any, PrivateStateAttr, _Records]]
    guard_outcome: NotRequired[Annotated[Any, OmitFromInput, _Outcomes]]


class GuardedState(MessagesState, GuardKeys):
    """`MessagesState` with the guard's two keys, for a hand-built graph. Extend it with your own."""


class GraphThread(GuardedThread):
    """A thread inside a running graph."""

    __slots__ = ()

    def judge(
        self, history: Sequence[Any], calls: Sequence[Call], *, prompt: str = "", only: Call | None = None
    ) -> Steps[Batch]:
        """Also holds the call of a stream that was cut off, and shows each held call in the run's trace."""
        if (reply := marked_if_cut_off(history[-1])) is not history[-1]:
            history = [*history[:-1], reply]
        batch = yield from super().judge(history, calls, prompt=prompt, only=only)
        for call, ruling in zip(calls, self.record["rulings"], strict=True):
            if ruling["findings"] and (only is None or call is only):
                yield from trace_hold(call, ruling)
        return batch


def open_thread(runtime: GuardRuntime, stored: Any, tools: Sequence[Any] = ()) -> GuardedThread:
    """The thread that the running node belongs to, from the value under `RECORD`."""
    config, agent = configurable(), ""
    thread_id = None if (given := config.get("thread_id")) is None else str(given)
    if delegation.current.get():
        agent = f"{thread_id}/{config.get('checkpoint_ns', '').rpartition('|')[0]}"
    memory = None
    if runtime.guard.policy.remember_days:
        graph = config.get("checkpoint_ns", "").rpartition("|")[0]
        memory = open_memory(
            runtime, current_store(), config.get(NAMESPACE), graph and f"-{crc32(graph.encode()):x}"
        )
    return GraphThread(runtime, stored, thread_id, tools=LangChainTools(tools), agent=agent, memory=memory)


def open_memory(
    runtime: GuardRuntime, store: BaseStore | None, namespace: object, branch: str = ""
) -> ThreadMemory:
    """The memory across threads, in a graph's store. Raises `InputError` if it has none."""
    if store is None:
        raise InputError(NO_STORE)
    return ThreadMemory(runtime, people_in(store), None if namespace is None else str(namespace), branch)


def saved(thread: GuardedThread) -> dict[str, Any]:
    """The update that stores the thread's record."""
    return {RECORD: thread.record} if thread.readable else {}


def read_outcome(values: Any) -> Outcome | None:
    """Says why a graph's latest run ended early.

    Args:
        values: What `invoke` returned, or the `values` of a graph's state.

    Returns:
        The outcome, or `None` if the run ended normally.

    Example:
        ```python
        if outcome := read_outcome(agent.invoke(order)):
            print(outcome.status, [finding.reason for finding in outcome.findings])
        ```
    """
    values = as_mapping(values.value if isinstance(values, GraphOutput) else values)
    stored, messages = values.get(OUTCOME), values.get("messages", ())
    if not stored or (stored["calls"] and _moved_on(messages)):
        stored = attached_outcome(messages)
    return load_outcome(stored) if stored else None


def _moved_on(messages: Sequence[Any]) -> bool:
    """A later turn has held nothing. A turn without calls may never reach a node that could clear the key."""
    for message in reversed(messages):
        if is_closing(message) or getattr(message, "status", None) == "error":
            return False
        if isinstance(message, HumanMessage):
            return isinstance(messages[-1], AIMessage)
    return False


def as_mapping(state: Any) -> Mapping[str, Any]:
    """A graph's state by key, whether its schema is a `TypedDict`, a dataclass or a pydantic model."""
    return state if isinstance(state, (dict, Mapping)) else vars(state)
