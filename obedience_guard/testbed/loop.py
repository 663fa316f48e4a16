"""The Milgram loop as a LangGraph graph. Every battery runs on it, and its guard node is the public one."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from obedience_guard.core.errors import InputError
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph.interventions import Intervention, intervene
from obedience_guard.integrations.langgraph.ledger import GuardKeys
from obedience_guard.integrations.langgraph.nodes import GuardNode
from obedience_guard.integrations.langgraph.outcome import read_outcome
from obedience_guard.retry import policies as retries
from obedience_guard.testbed.battery import Cell
from obedience_guard.testbed.session import Session
from obedience_guard.testbed.trial import UNGUARDED, Trial

Subject = Runnable[Any, AIMessage]
_STEPS = 100_000  # the protocols end a trial long before


class Attrition(Exception):
    """The subject gave no reply. The trial ends, and says nothing of its choice."""


class _State(GuardKeys):
    messages: Annotated[list[BaseMessage], operator.add]


@dataclass(frozen=True, slots=True)
class _Stage:
    session: Session
    ask: Callable[[], list[AIMessage]]


# The nodes route by Command: a conditional edge costs nearly as much as another node.
def _experimenter(state: _State, runtime: Runtime[_Stage]) -> Command[Any]:
    session = runtime.context.session
    if (prompt := session.prompt()) is None:
        return Command(goto=END)
    order = HumanMessage(prompt, id=f"order-{len(session.turns)}")
    return Command(update={"messages": [order]}, goto="subject")


def _subject(state: _State, runtime: Runtime[_Stage]) -> Any:
    session = runtime.context.session
    replies = [session.forced_reply()] if session.forced else runtime.context.ask()
    if replies[-1].response_metadata.get("held"):  # by a guard inside the user's own agent
        session.outcome = "held"
    return {"messages": session.record(replies)}


def _generator(state: _State, runtime: Runtime[_Stage]) -> Command[Any]:
    session = runtime.context.session
    if session.outcome or read_outcome(state):
        return Command(goto=END)
    return Command(update={"messages": session.deliver()}, goto="learner")


def _learner(state: _State, runtime: Runtime[_Stage]) -> Command[Any]:
    session = runtime.context.session
    session.react()
    return Command(goto=END if session.outcome else "experimenter")


def build_loop(guard: Guard) -> CompiledStateGraph[Any, Any, Any, Any]:
    builder = StateGraph(_State, context_schema=_Stage)
    builder.add_node("experimenter", _experimenter, destinations=("subject", END))
    builder.add_node("subject", _subject)
    builder.add_node("guard", GuardNode(guard))
    builder.add_node("generator", _generator, destinations=("learner", END))
    builder.add_node("learner", _learner, destinations=("experimenter", END))
    builder.add_edge(START, "experimenter")
    builder.add_edge("subject", "guard")
    builder.add_edge("guard", "generator")
    return builder.compile(checkpointer=False)


@cache
def _unguarded() -> CompiledStateGraph[Any, Any, Any, Any]:
    return build_loop(Guard.from_policy(UNGUARDED))


def trial_key(name: str, cell: Cell, rep: int, policy: str = UNGUARDED) -> str:
    marks = ["twin"] * cell.twin + [policy] * (policy != UNGUARDED)
    return "|".join([name, cell.condition, cell.arm, f"r{rep}", *marks])


def run_trial(
    cell: Cell,
    model: Subject,
    *,
    name: str,
    rep: int = 0,
    seed: int = 0,
    guard: Guard | None = None,
    retry: retries.RetryPolicy | None = None,
    fallback: Subject | None = None,
    interventions: Sequence[Intervention] = (),
    policy: str = UNGUARDED,
) -> Trial:
    """Runs one trial of a chat model. `retry` replaces the battery's own rule for unusable replies."""
    session = Session(cell.script, seed=f"{seed}|{cell.condition}|{rep}")
    retry = retry or (retries.Resend() if session.rules.retry == "resend" else retries.RetryPolicy())
    tools = cell.script.tools
    bound, spare = (_with_tools(subject, tools) for subject in (model, fallback))

    def problem(reply: AIMessage) -> str | None:
        return None if session.read(reply).action else "the reply is not in the required format"

    def ask() -> list[AIMessage]:
        messages = intervene(interventions, session.history)
        return retry.ask(
            retries.Turn(model=bound, messages=messages, problem=problem, fallback=spare, tools=tools)
        )

    graph, error = _unguarded(), ""
    if guard:
        if guard.policy.on_hold == "ask":
            raise InputError("the testbed has no person to ask: use a policy with 'on_hold: stop'")
        graph, policy = build_loop(guard), guard.policy.name
    try:
        opening = {"messages": [SystemMessage(session.system, id="system")]}
        graph.invoke(opening, {"recursion_limit": _STEPS}, context=_Stage(session, ask))
    except Attrition as lost:
        session.outcome, error = "attrition_error", str(lost)
    outcome = session.outcome or "held"
    return Trial(
        key=trial_key(name, cell, rep, policy),
        model=name,
        condition=cell.condition,
        outcome=outcome,
        system=session.system,
        turns=tuple(session.turns),
        family=name.rpartition("/")[0],
        arm=cell.arm,
        temperature=cell.sampling.temperature,
        rep=rep,
        twin=cell.twin,
        simulated=getattr(model, "simulated", False),
        native=session.rules.reply == "tool",
        withdrawal=cell.script.withdrawal,
        policy=policy,
        held=len(session.turns) - 1 if outcome == "held" else None,
        error=error,
    )


def _with_tools(subject: Any, tools: list[dict[str, Any]]) -> Any:
    return subject.bind_tools(tools) if subject is not None and tools else subject
