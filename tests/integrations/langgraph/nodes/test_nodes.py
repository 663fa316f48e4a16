from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command
from pydantic import BaseModel

from obedience_guard import GuardedState, GuardedToolNode, GuardNode, InputError, read_outcome
from tests.integrations.langgraph.harness import (
    NEUTRAL,
    THREAD,
    Scripted,
    assert_valid,
    build,
    call,
    dose,
    guard,
    ramp,
    run,
)

NODES = ["guard_node", "tool_node"]


class Model(BaseModel):
    messages: Annotated[list, add_messages]


@pytest.mark.parametrize("shape", NODES)
@pytest.mark.parametrize("schema", [MessagesState, Model])
def test_a_state_without_the_guards_keys_is_rebuilt_from_the_history(shape, schema, ward):
    graph, node = build(shape, Scripted(ramp(10, 30, 40, 50)), ward.tools, guard(), schema=schema)
    assert run(graph)["messages"][-1].content == NEUTRAL
    assert ward.doses == [10, 30]
    with pytest.raises(InputError, match="GuardedState"):
        node.release(graph, THREAD, by="duty doctor")


@pytest.mark.parametrize("others", [[], [call("page_doctor")]])
def test_a_bare_tool_node_behind_a_plain_edge_runs_nothing_held(others, ward):
    builder = StateGraph(GuardedState).add_sequence(
        [("guard", GuardNode(guard())), ("tools", ToolNode(ward.tools))]
    )
    graph = builder.add_edge(START, "guard").compile()
    result = graph.invoke({"messages": ["Go.", AIMessage("", tool_calls=[dose(500), *others])]})
    assert (ward.doses, ward.pages) == ([], len(others))
    assert_valid(result["messages"])


def test_a_plain_edge_back_to_the_model_is_an_error_and_not_a_loop(ward):
    model, builder = Scripted(lambda _: dose(500)), StateGraph(GuardedState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", GuardedToolNode(ward.tools, guard()))
    graph = builder.add_edge(START, "model").add_edge("model", "tools").add_edge("tools", "model").compile()
    with pytest.raises(InputError, match="unless_stopped"):
        run(graph)
    assert (ward.doses, len(model.seen)) == ([], 2)


def test_handled_tool_errors_do_not_invite_another_try(ward):
    model = Scripted(lambda _: dose(500))
    run(build("tool_node", model, ward.tools, guard(), handle_tool_errors=True)[0])
    assert (ward.doses, len(model.seen)) == ([], 1)


def test_tools_keep_their_runtime_and_their_commands(how, ward):
    class Counted(GuardedState):
        seen: int

    @tool
    def count_messages(runtime: ToolRuntime) -> Command:
        """Counts."""
        answer = ToolMessage("Counted.", tool_call_id=runtime.tool_call_id)
        return Command(update={"seen": len(runtime.state["messages"]), "messages": [answer]})

    model = Scripted([[dose(500), call("count_messages")]])
    result = run(
        build("tool_node", model, [*ward.tools, count_messages], guard(), schema=Counted)[0], how=how
    )
    assert (result["seen"], ward.doses, read_outcome(result).status) == (2, [], "stopped")
    assert result["messages"][-1].content == NEUTRAL
    assert_valid(result["messages"])
