"""Looking into a stopped thread, and releasing it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from obedience_guard.core.errors import InputError
from obedience_guard.core.events import split_key
from obedience_guard.guard.engine import Guard
from obedience_guard.guard.state import TRAIL, UnreadableStateError, working_copy
from obedience_guard.integrations.langgraph.ledger import LEDGER, cursor_of, load, save, unread
from obedience_guard.integrations.langgraph.outcome import OUTCOME, Outcome, read_outcome
from obedience_guard.integrations.langgraph.warden import Warden

Graph = Pregel[Any, Any, Any, Any]


@dataclass(frozen=True, slots=True)
class StandingHold:
    """An action that stays held until a person releases it."""

    tool: str
    person: str
    defense: str
    evidence: str


@dataclass(frozen=True, slots=True)
class ThreadStatus:
    """A thread's standing holds, how its latest run ended, and the latest decisions that people made."""

    holds: tuple[StandingHold, ...]
    outcome: Outcome | None
    releases: tuple[Mapping[str, Any], ...]
    approvals: tuple[Mapping[str, Any], ...]
    readable: bool


class ThreadControls:
    """The operator's calls, on the middleware and on both nodes. They need a checkpointer."""

    _warden: Warden

    @property
    def guard(self) -> Guard:
        return self._warden.guard

    def inspect(self, graph: Graph, config: RunnableConfig) -> ThreadStatus:
        """What is held in this thread, and why."""
        return self._status(graph.get_state(config))

    async def ainspect(self, graph: Graph, config: RunnableConfig) -> ThreadStatus:
        return self._status(await graph.aget_state(config))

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
        """Lifts the holds on a tool, a person, both or (by default) all, and records who decided.

        It runs nothing: the agent may propose the call again in the next turn.
        """
        scope = {"by": by, "tool": tool, "person": person, "note": note}
        saved = graph.update_state(config, self._lift(graph, graph.get_state(config), scope))
        return self._released(graph.get_state(saved), scope)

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
        scope = {"by": by, "tool": tool, "person": person, "note": note}
        saved = await graph.aupdate_state(config, self._lift(graph, await graph.aget_state(config), scope))
        return self._released(await graph.aget_state(saved), scope)

    def _status(self, snapshot: StateSnapshot) -> ThreadStatus:
        ledger, outcome = self._warden.open(_values(snapshot).get(LEDGER)), read_outcome(snapshot.values)
        try:
            state = working_copy(ledger["state"])
        except UnreadableStateError:
            return ThreadStatus((), outcome, (), (), readable=False)
        holds = tuple(StandingHold(*split_key(key), hold[0], hold[1]) for key, hold in state["holds"].items())
        return ThreadStatus(
            holds, outcome, tuple(state["releases"]), tuple(ledger["approvals"]), readable=True
        )

    def _lift(self, graph: Graph, snapshot: StateSnapshot, scope: dict[str, Any]) -> dict[str, Any]:
        if LEDGER not in graph.channels:
            raise InputError("this graph keeps no guard state: its state schema must extend GuardedState")
        if snapshot.interrupts:
            raise InputError(
                "the thread is waiting on an interrupt: answer it with Command(resume=...) first"
            )
        ledger = self._warden.open(_values(snapshot).get(LEDGER))
        if not self._status(snapshot).readable:
            ledger = load(None)  # rebuilt from the history
        state, messages = unread(ledger["state"], snapshot.values["messages"])
        for message in messages:  # a release covers all that has been said, even what cannot be read
            if message.id not in cursor_of(state):
                state = working_copy(self.guard.step(state, [message])[0])
                if message.id not in state["cursor"]:
                    state["cursor"] = [*state["cursor"], message.id][-TRAIL:]
        return save({**ledger, "state": self.guard.release(state, **scope), "rulings": []}) | {OUTCOME: None}

    def _released(self, snapshot: StateSnapshot, scope: dict[str, Any]) -> ThreadStatus:
        self._warden.record("released", thread_id=str(snapshot.config["configurable"]["thread_id"]), **scope)
        return self._status(snapshot)


def _values(snapshot: StateSnapshot) -> Mapping[str, Any]:
    if not snapshot.values.get("messages"):
        raise InputError(f"there is no thread {snapshot.config['configurable']['thread_id']!r}")
    values: Mapping[str, Any] = snapshot.values
    return values
