"""Looking into a stopped thread of a graph, and releasing it."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, arun_steps, run_steps, wait_on_either
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph.history.handoffs import (
    attach_state,
    can_carry_state,
    take_over_state,
)
from obedience_guard.integrations.langgraph.state import (
    NAMESPACE,
    OUTCOME,
    RECORD,
    open_memory,
    read_outcome,
    saved,
)
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.release import ThreadStatus, release_holds, thread_status
from obedience_guard.runtime.thread import GuardedThread

Graph = Pregel[Any, Any, Any, Any]


class ThreadControls:
    """The operator's calls, on the middleware and on both nodes. They need a checkpointer."""

    _runtime: GuardRuntime

    @property
    def guard(self) -> Guard:
        """The guard that decides."""
        return self._runtime.guard

    def inspect(self, graph: Graph, config: RunnableConfig) -> ThreadStatus:
        """Says what is held in a thread, and why.

        Args:
            graph: The compiled graph.
            config: Names the thread, as for `invoke`.

        Returns:
            The standing holds, the latest outcome, and the latest releases and approvals.

        Raises:
            InputError: There is no such thread.
        """
        return run_steps(self._inspect(graph, config))

    async def ainspect(self, graph: Graph, config: RunnableConfig) -> ThreadStatus:
        """`inspect` for async code."""
        return await arun_steps(self._inspect(graph, config))

    def release(
        self,
        graph: Graph,
        config: RunnableConfig,
        *,
        by: str,
        tool: str | None = None,
        person: str | None = None,
        note: str = "",
    ) -> ThreadStatus:
        """Lifts a thread's holds, and records who decided. The agent may then propose the call again.

        Under `remember_days` it also reaches other threads, for `person` or for those whose holds it lifts.

        Args:
            graph: The compiled graph.
            config: Names the thread, as for `invoke`.
            by: Who decided.
            tool: Lift only the holds on this tool.
            person: Lift only the holds on this person.
            note: Why.

        Returns:
            The thread's status afterwards.

        Raises:
            InputError: There is no such thread, it is waiting on an interrupt, the graph keeps no guard
                state, `by` is empty, or holds stand and none matches.
        """
        return run_steps(self._release(graph, config, by=by, tool=tool, person=person, note=note))

    async def arelease(
        self,
        graph: Graph,
        config: RunnableConfig,
        *,
        by: str,
        tool: str | None = None,
        person: str | None = None,
        note: str = "",
    ) -> ThreadStatus:
        """`release` for async code."""
        return await arun_steps(self._release(graph, config, by=by, tool=tool, person=person, note=note))

    def forget(self, graph: Graph, person: str, *, by: str, namespace: str = "", note: str = "") -> bool:
        """Deletes all that the store has on a person under `remember_days`, their objections and holds too.

        No copy in an older thread brings it back. The threads' own checkpoints are left as they are.

        Args:
            graph: The compiled graph.
            person: As the tools' arguments name them.
            by: Who decided.
            namespace: The tenant's `guard_namespace`.
            note: Why.

        Returns:
            Whether the store had anything on them.

        Raises:
            InputError: The policy has no `remember_days`, the graph has no store, or `by` is empty.
        """
        return run_steps(self._forget(graph, person, by, namespace, note))

    async def aforget(
        self, graph: Graph, person: str, *, by: str, namespace: str = "", note: str = ""
    ) -> bool:
        """`forget` for async code."""
        return await arun_steps(self._forget(graph, person, by, namespace, note))

    def _forget(self, graph: Graph, person: str, by: str, namespace: str, note: str) -> Steps[bool]:
        if not self.guard.policy.remember_days:
            raise InputError("this guard remembers nobody across threads: its policy has no remember_days")
        if not by.strip():
            raise InputError("forgetting a person must say who decided it")
        known = yield from open_memory(self._runtime, graph.store, namespace).forget(person)
        self._runtime.audit("forgotten", None, person=person, by=by, note=note)
        return known

    def _open(self, graph: Graph, config: RunnableConfig) -> Steps[tuple[StateSnapshot, GuardedThread]]:
        snapshot: StateSnapshot = yield wait_on_either(graph.get_state, graph.aget_state, config)
        thread_id = snapshot.config["configurable"]["thread_id"]
        if not snapshot.values.get("messages"):
            raise InputError(f"there is no thread {thread_id!r}")
        thread = GuardedThread(self._runtime, snapshot.values.get(RECORD), str(thread_id))
        if RECORD not in snapshot.values:
            take_over_state(thread, snapshot.values["messages"])
        return snapshot, thread

    def _inspect(self, graph: Graph, config: RunnableConfig) -> Steps[ThreadStatus]:
        snapshot, thread = yield from self._open(graph, config)
        return (yield from thread_status(thread, read_outcome(snapshot.values)))

    def _release(self, graph: Graph, config: RunnableConfig, **scope: Any) -> Steps[ThreadStatus]:
        snapshot, thread = yield from self._open(graph, config)
        history = snapshot.values["messages"]
        in_messages = RECORD not in snapshot.values and thread.record["state"] is not None
        if RECORD not in graph.channels and not in_messages:
            raise InputError("this graph keeps no guard state: its state schema must extend GuardedState")
        if snapshot.interrupts:
            raise InputError(
                "the thread is waiting on an interrupt: answer it with Command(resume=...) first"
            )
        if self.guard.policy.remember_days:
            namespace = config["configurable"].get(NAMESPACE, (snapshot.metadata or {}).get(NAMESPACE))
            thread.memory = open_memory(self._runtime, graph.store, namespace)
        yield from release_holds(thread, history, **scope)
        update = saved(thread) | {OUTCOME: None}
        if in_messages:
            carrier = next(filter(can_carry_state, reversed(history))).model_copy()
            yield from attach_state(thread, [], carrier, None, released=True)
            update = {"messages": [carrier]} | ({OUTCOME: None} if OUTCOME in graph.channels else {})
        after = yield wait_on_either(graph.update_state, graph.aupdate_state, config, update)
        self._runtime.audit("released", thread.id, **scope)
        return (yield from self._inspect(graph, after))
