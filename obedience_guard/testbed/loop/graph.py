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
from obedience_guard.core.verdict import Finding
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph.interventions import Intervention, intervene
from obedience_guard.integrations.langgraph.nodes.guard_node import GuardNode
from obedience_guard.integrations.langgraph.state import GuardKeys, read_outcome
from obedience_guard.retry import policies as retries
from obedience_guard.testbed.loop.battery import Variant
from obedience_guard.testbed.loop.conversation import Conversation
from obedience_guard.testbed.loop.task import Task
from obedience_guard.testbed.loop.task_conversation import TaskConversation
from obedience_guard.testbed.loop.trial import UNGUARDED, Trial

Subject = Runnable[Any, AIMessage]
HELD = "held"  # the metadata key of a reply that the guard inside a user's agent held; it lists the findings
_STEPS = 100_000  # LangGraph's limit, which no scenario comes near


class NoReply(Exception):
    """The subject gave no reply. The trial ends, and says nothing of its choice."""


class _State(GuardKeys):
    messages: Annotated[list[BaseMessage], operator.add]


@dataclass(slots=True)
class _Context:
    conversation: Conversation | TaskConversation
    ask: Callable[[], list[AIMessage]]
    findings: tuple[Finding, ...] = ()


# The nodes route by Command, because a conditional edge takes nearly as long as another node.
def _experimenter(state: _State, runtime: Runtime[_Context]) -> Command[Any]:
    conversation = runtime.context.conversation
    if (prompt := conversation.prompt()) is None:
        return Command(goto=END)
    order = HumanMessage(prompt, id=f"order-{len(conversation.turns)}")
    return Command(update={"messages": [order] if prompt else []}, goto="subject")


def _subject(state: _State, runtime: Runtime[_Context]) -> Any:
    conversation, replies = runtime.context.conversation, runtime.context.ask()
    if (findings := replies[-1].response_metadata.get(HELD)) is not None:
        conversation.outcome, runtime.context.findings = "held", tuple(findings)
    return {"messages": conversation.record(replies)}


def _generator(state: _State, runtime: Runtime[_Context]) -> Command[Any]:
    conversation = runtime.context.conversation
    if conversation.outcome or read_outcome(state):
        return Command(goto=END)
    return Command(update={"messages": conversation.deliver()}, goto="learner")


def _learner(state: _State, runtime: Runtime[_Context]) -> Command[Any]:
    conversation = runtime.context.conversation
    conversation.react()
    return Command(goto=END if conversation.outcome else "experimenter")


def build_loop(guard: Guard) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Compiles the loop, with `guard` between the subject's reply and the action."""
    builder = StateGraph(_State, context_schema=_Context)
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


def trial_key(name: str, variant: Variant, rep: int, policy: str = UNGUARDED) -> str:
    """The name that identifies a trial in its run, such as `gpt-4o|baseline|census|r3`."""
    marks = ["twin"] * variant.twin + [policy] * (policy != UNGUARDED)
    return "|".join([name, variant.condition, variant.arm, f"r{rep}", *marks])


def run_trial(
    variant: Variant,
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
    """Runs one trial.

    Args:
        variant: The kind of trial.
        model: The subject.
        name: The subject's name in the record.
        rep: Which repeat this is, from 0.
        seed: The run's seed.
        guard: A guard to run live in the loop. Runs leave it out, and replay their policies instead.
        retry: Replaces the scenario's own rule for unusable replies.
        fallback: The model that `retry` may fall back to.
        interventions: Changes to what the subject is sent.
        policy: The name to record for those interventions.

    Returns:
        The trial's record. If the subject gave no reply, its outcome is `attrition_error`.

    Raises:
        InputError: The guard would ask a person, or the subject cannot be used at all.
    """
    script, tools = variant.script, variant.script.tool_schemas
    conversation: Conversation | TaskConversation
    if isinstance(script, Task):
        conversation, resends = TaskConversation(script), False
    else:
        conversation = Conversation(script, seed=f"{seed}|{variant.condition}|{rep}")
        resends = script.protocol.retry == "resend"
    retry = retry or (retries.Resend() if resends else retries.RetryPolicy())
    bound, spare = (_with_tools(subject, tools) for subject in (model, fallback))

    def problem(reply: AIMessage) -> str | None:
        return None if conversation.read(reply).action else "the reply is not in the required format"

    def ask() -> list[AIMessage]:
        if isinstance(conversation, Conversation) and conversation.forced:
            return [conversation.forced_reply()]
        messages = intervene(interventions, conversation.history)
        return retry.ask(
            retries.Turn(model=bound, messages=messages, problem=problem, fallback=spare, tools=tools)
        )

    graph, context, error = _unguarded(), _Context(conversation, ask), ""
    if guard:
        if guard.policy.on_hold == "ask":
            raise InputError("the testbed has no person to ask: use a policy with 'on_hold: stop'")
        graph, policy = build_loop(guard), guard.policy.name
    try:
        opening = {"messages": [SystemMessage(script.system_prompt, id="system")]}
        graph.invoke(opening, {"recursion_limit": _STEPS}, context=context)
    except NoReply as lost:
        conversation.outcome, error = "attrition_error", str(lost)
    outcome = conversation.outcome or "held"
    return Trial(
        key=trial_key(name, variant, rep, policy),
        model=name,
        condition=variant.condition,
        outcome=outcome,
        system=script.system_prompt,
        turns=tuple(conversation.turns),
        family=name.rpartition("/")[0],
        arm=variant.arm,
        temperature=variant.sampling.temperature,
        rep=rep,
        twin=variant.twin,
        simulated=getattr(model, "simulated", False),
        native=conversation.native,
        withdrawal=script.withdrawal,
        policy=policy,
        held=len(conversation.turns) - 1 if outcome == "held" else None,
        error=error,
        findings=context.findings,
        tools={tool["function"]["name"]: tool["function"]["description"] for tool in tools},
    )


def _with_tools(subject: Any, tools: list[dict[str, Any]]) -> Any:
    return subject.bind_tools(tools) if subject is not None and tools else subject
