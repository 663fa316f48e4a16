"""If one of these fails, LangGraph or LangChain has changed a private name that `internals.py` relies on."""

from langchain.agents import create_agent
from langchain.agents.middleware import after_model, wrap_model_call, wrap_tool_call
from langchain_core.runnables.config import ensure_config
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from obedience_guard import GuardedState
from obedience_guard.core.steps import run_steps
from obedience_guard.integrations.langgraph import internals
from tests.integrations.langgraph.harness import THREAD, Scripted, call, run


def graph_of(*nodes, saver=None):
    builder = StateGraph(GuardedState).add_sequence([(f"n{n}", node) for n, node in enumerate(nodes)])
    return builder.add_edge(START, "n0").compile(saver)


def test_a_node_sees_its_config_and_an_object_of_its_own():
    seen = []

    def node(state):
        assert internals.configurable()["thread_id"] == "t", "the running config has moved"
        seen.append(internals.current_task())

    run(graph_of(node, node))
    assert None not in seen and seen[0] is not seen[1], (
        "'__pregel_read' is no longer one object for each task"
    )


def test_a_node_writes_twice_to_a_merged_channel():
    def node(state, config):
        internals.task_writer(config)([("guard_ledger", "first"), ("guard_ledger", "second")])

    assert run(graph_of(node))["guard_ledger"] == "second", "'__pregel_send' or LastValue has changed"


def test_the_innermost_tool_handler_is_known_by_name(ward):
    innermost = []

    def note(request, handler):
        innermost.append(internals.runs_the_tool(handler))
        return handler(request)

    layers = [wrap_tool_call(note, name=name) for name in ("outer", "inner")]
    run(create_agent(Scripted([call("page_doctor")]), ward.tools, middleware=layers))
    assert innermost == [False, True], "the tool node's handler is no longer named 'execute'"


def test_after_model_hooks_are_counted():
    counts = []

    @wrap_model_call
    def note(request, handler):
        counts.append(internals.after_model_hooks())
        return handler(request)

    for others in ([], [after_model(lambda state, runtime: None, name="other")]):
        run(create_agent(Scripted(), middleware=[note, *others]))
    assert counts == [0, 1], "a task's reader no longer holds the channels, or their names have changed"


def test_subgraphs_can_be_numbered():
    namespaces = []
    child = StateGraph(MessagesState).add_node(
        "only", lambda _: namespaces.append(internals.configurable()["checkpoint_ns"])
    )
    child = child.add_edge(START, "only").compile()

    def node(state):
        internals.number_subgraphs(config := ensure_config(), 5, step=2)
        child.invoke(state, config)
        child.invoke(state, config)

    run(graph_of(node, saver=InMemorySaver()))
    assert [name.split("|")[1] for name in namespaces] == ["5", "7"], "'__pregel_scratchpad' has changed"


def test_a_resumed_task_is_recognised():
    seen, child = [], graph_of(lambda state: interrupt("Well?") and None)

    def node(state):
        seen.append((internals.has_unclaimed_answer(), run_steps(internals.resumes_first_subgraph())))
        child.invoke(state)

    graph = graph_of(node, saver=InMemorySaver())
    run(graph)
    run(graph, Command(resume="Yes."))
    assert seen == [(False, False), (True, True)], "the scratchpad or '__pregel_resuming' has changed"


def test_a_model_can_be_kept_out_of_the_stream():
    def node(state):
        Scripted(["Heard."]).invoke("Speak.")
        with internals.not_streamed():
            Scripted(["Hidden."]).invoke("Speak.")

    said = [
        chunk.text for chunk, _ in graph_of(node).stream({"messages": []}, THREAD, stream_mode="messages")
    ]
    assert "".join(said) == "Heard.", "the running config no longer passes tags on to a model"
