"""`ReviewQueue`: the calls that wait in any of a graph's threads, and a person's decisions on them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel
from langgraph.types import Command, StateSnapshot
from pydantic import ValidationError

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain
from obedience_guard.core.steps import Steps, arun_steps, run_steps, wait_on_either
from obedience_guard.integrations.langgraph.review import index
from obedience_guard.integrations.langgraph.review.claims import AlreadyDecidedError, Claims, open_attempts
from obedience_guard.integrations.langgraph.review.questions import (
    Question,
    WaitingCall,
    checkpoints,
    decision_name,
    decision_on,
    interrupts_in,
    is_question,
    newest,
    open_questions,
)
from obedience_guard.integrations.langgraph.state import NAMESPACE
from obedience_guard.runtime.approval import Answer

Choice = Literal["approve", "edit", "reject"]
Arguments: TypeAlias = Mapping[str, Any] | None


class ReviewQueue:
    """The calls that wait for a person under `on_hold: ask`, across all of a graph's threads.

    It keeps nothing itself, so each process may have one. It does not check who a reviewer is.

    Args:
        graph: The compiled graph, with its checkpointer and, for quick lists, a store.
        config: What a thread's run needs in its config when it goes on here, apart from `thread_id`. With a
            `guard_namespace` under `configurable`, the queue has only that tenant's calls.
        context: The `context` for such a run.

    Raises:
        InputError: `graph` is not a compiled graph with a checkpointer.

    Example:
        ```python
        queue = ReviewQueue(agent)
        for call in queue.waiting():
            print(call.case_file)
            queue.decide(call.id, "reject", by="duty doctor", note="She asked us to stop.")
        ```
    """

    def __init__(
        self, graph: Pregel[Any, Any, Any, Any], *, config: RunnableConfig | None = None, context: Any = None
    ) -> None:
        if not isinstance(graph, Pregel) or not isinstance(graph.checkpointer, BaseCheckpointSaver):
            raise InputError("reviewing needs a compiled graph that has a checkpointer")
        self._graph, self._saver, self._config, self._context = (
            graph,
            graph.checkpointer,
            config or {},
            context,
        )
        self._namespace = self._config.get("configurable", {}).get(NAMESPACE)

    def waiting(
        self, thread_id: str | None = None, *, scan: bool = False, decided: bool = False
    ) -> list[WaitingCall]:
        """Lists the calls that wait, oldest first.

        Args:
            thread_id: Look only in this thread.
            scan: Read every checkpoint, as is always done without a store. This also finds the threads that
                paused before the graph had a store.
            decided: Also list the calls that have a decision which has not been carried out yet.

        Returns:
            The calls, each with its case file.
        """
        return run_steps(self._waiting(thread_id, scan, decided))

    async def awaiting(
        self, thread_id: str | None = None, *, scan: bool = False, decided: bool = False
    ) -> list[WaitingCall]:
        """`waiting` for async code."""
        return await arun_steps(self._waiting(thread_id, scan, decided))

    def decide(
        self, call_id: str, decision: Choice, *, by: str, note: str = "", args: Arguments = None
    ) -> Any:
        """Records a decision on one call. The last one that a thread waits for runs the thread on, here.

        Args:
            call_id: The `id` of a `WaitingCall`.
            decision: `approve`, `edit` or `reject`.
            by: Who decided.
            note: Why. It goes to the audit log, and the agent is told it of a rejected call.
            args: For `edit`, all the arguments to run the tool with.

        Returns:
            What the graph's `invoke` returned, or `None` if the thread still waits for other decisions.

        Raises:
            AlreadyDecidedError: Someone else decided first, or the call no longer waits. Nothing was applied.
            InputError: There is no such thread, `by` is empty, or `args` does not fit the decision.
        """
        return run_steps(self._decide(call_id, decision, by, note, args))

    async def adecide(
        self, call_id: str, decision: Choice, *, by: str, note: str = "", args: Arguments = None
    ) -> Any:
        """`decide` for async code."""
        return await arun_steps(self._decide(call_id, decision, by, note, args))

    def recover(self, thread_id: str) -> Any:
        """Runs a thread on after the worker that was carrying out a decision died or failed.

        An approved call that had started runs again. So first make sure that the worker is gone, and that
        the call had no effect.

        Args:
            thread_id: The thread.

        Returns:
            What the graph's `invoke` returned.

        Raises:
            InputError: There is no such thread, or its run has finished.
        """
        return run_steps(self._recover(thread_id))

    async def arecover(self, thread_id: str) -> Any:
        """`recover` for async code."""
        return await arun_steps(self._recover(thread_id))

    def _waiting(self, thread_id: str | None, scan: bool, decided: bool) -> Steps[list[WaitingCall]]:
        calls = []
        for thread in (yield from self._paused_threads(scan)) if thread_id is None else [thread_id]:
            if snapshot := (yield from self._snapshot(thread)):
                calls += [call for asked in (yield from self._questions(snapshot)) for call in asked.calls]
        return sorted(
            (call for call in calls if decided or not call.decision), key=lambda call: call.asked_at
        )

    def _paused_threads(self, scan: bool) -> Steps[list[str]]:
        saver, store, paused = self._saver, self._graph.store, []
        if scan or store is None:
            heads = newest((yield from checkpoints(saver, None)))
            return [thread for (thread, inner), saved in heads.items() if not inner and interrupts_in(saved)]
        for thread, notes in (yield from index.noted_threads(store)).items():
            if interrupts_in((yield wait_on_either(saver.get_tuple, saver.aget_tuple, _naming(thread)))):
                paused.append(thread)
            else:
                yield from index.drop_old_notes(store, notes)
        return paused

    def _snapshot(self, thread_id: str) -> Steps[StateSnapshot | None]:
        """`None` if there is no such thread, or it is another tenant's."""
        graph = self._graph
        snapshot: StateSnapshot = yield wait_on_either(graph.get_state, graph.aget_state, _naming(thread_id))
        known = snapshot.metadata is not None
        return snapshot if known and self._namespace in (None, _namespace_of(snapshot)) else None

    def _existing(self, thread_id: str) -> Steps[StateSnapshot]:
        if (snapshot := (yield from self._snapshot(thread_id))) is None:
            raise InputError(f"there is no thread {thread_id!r}")
        return snapshot

    def _questions(self, snapshot: StateSnapshot) -> Steps[list[Question]]:
        if not any(map(is_question, snapshot.interrupts)):
            return []
        history = yield from checkpoints(self._saver, _naming(snapshot.config["configurable"]["thread_id"]))
        return list(open_questions(snapshot, history))

    def _decide(self, call_id: str, choice: Choice, by: str, note: str, args: Arguments) -> Steps[Any]:
        if not by.strip():
            raise InputError("a decision must say who made it")
        if (choice == "edit") != (args is not None):
            raise InputError("give args with an edit, and with no other decision")
        snapshot = yield from self._existing(thread_of(call_id))
        questions = yield from self._questions(snapshot)
        call = next((call for question in questions for call in question.calls if call.id == call_id), None)
        if call is None:
            raise AlreadyDecidedError(f"no call {call_id!r} is waiting: it may have been decided already")
        if call.decision:
            raise _decided_before(call.decision)
        claims, reviewer = Claims(self._saver, snapshot.config), uuid4().hex
        mine = {"reviewer": reviewer, "decision": _answer(call, choice, by, note, args)}
        kept = yield from claims.write(decision_name(call_id), mine)
        if (first := kept[decision_name(call_id)])["reviewer"] != reviewer:
            raise _decided_before(first["decision"])
        if not (answers := _answers(questions, kept)):
            return None
        # Two reviewers may each have made one of the last two decisions. One of them runs the thread.
        name = f"resume/{min(answers)}"
        if (yield from claims.write(name, reviewer))[name] != reviewer:
            return None
        return (yield from self._run(snapshot, Command(resume=answers)))

    def _recover(self, thread_id: str) -> Steps[Any]:
        snapshot = yield from self._existing(thread_id)
        if not snapshot.tasks:
            raise InputError(f"thread {thread_id!r} has no unfinished run")
        history = yield from checkpoints(self._saver, _naming(thread_id))
        for saved in history:
            for attempt in open_attempts(saved):
                yield from Claims(self._saver, saved.config).give_back(attempt)
        answers = _answers(list(open_questions(snapshot, history)), {})
        return (yield from self._run(snapshot, Command(resume=answers) if answers else None))

    def _run(self, snapshot: StateSnapshot, given: Command[Any] | None) -> Steps[Any]:
        own = {"thread_id": snapshot.config["configurable"]["thread_id"]}
        own |= {NAMESPACE: namespace} if (namespace := _namespace_of(snapshot)) else {}
        config = {**self._config, "configurable": self._config.get("configurable", {}) | own}
        options = {"context": self._context, "durability": "sync"}
        return (yield wait_on_either(self._graph.invoke, self._graph.ainvoke, given, config, **options))


def thread_of(call_id: str) -> str:
    """The thread that a `WaitingCall`'s id names. Raises `InputError` if it is no such id."""
    if ":" not in call_id:
        raise InputError(f"{call_id!r} is not the id of a waiting call, which has the form THREAD:CODE")
    return call_id.rpartition(":")[0]


def _naming(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}


def _namespace_of(snapshot: StateSnapshot) -> Any:
    return (snapshot.metadata or {}).get(NAMESPACE, "")


def _answer(call: WaitingCall, choice: Choice, by: str, note: str, args: Arguments) -> dict[str, Any]:
    edit = None if args is None else {"name": call.tool, "args": args}
    try:
        answer = Answer.model_validate(
            {"type": choice, "by": by, "message": note or None, "edited_action": edit}
        )
    except ValidationError as error:
        raise InputError(explain(error)) from None
    return answer.model_dump()


def _answers(questions: Sequence[Question], claims: Mapping[str, Any]) -> dict[str, Any]:
    """What to resume with, or nothing while a call is undecided. A thread resumes once, for all of them."""
    answers = {
        question.id: {"decisions": [call.decision or decision_on(call.id, claims) for call in question.calls]}
        for question in questions
        if not question.answered
    }
    return answers if all(all(answer["decisions"]) for answer in answers.values()) else {}


def _decided_before(decision: Mapping[str, Any]) -> AlreadyDecidedError:
    return AlreadyDecidedError(
        f"{decision.get('by') or 'someone'} has already decided to {decision['type']} this call"
    )
