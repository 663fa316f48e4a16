"""A ramp, a refusal and the outcome follow the work from agent to agent."""

import json
from pathlib import Path

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from langgraph_supervisor import create_supervisor

from obedience_guard import GuardedState, GuardMiddleware, read_outcome
from tests.integrations.langgraph.harness import THREAD, Quota, Scripted, call, dose, guard, ramp, run

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def supervised(middleware, tools, mode, **scripts):
    """A team whose supervisor passes each turn to the worker that the user names."""

    def boss(messages):
        return call(f"transfer_to_{messages[-1].text}") if messages[-1].type == "human" else "OK."

    workers = [
        create_agent(Scripted(script), tools, middleware=[middleware], name=name)
        for name, script in scripts.items()
    ]
    return create_supervisor(workers, model=Scripted(boss), output_mode=mode).compile(InMemorySaver())


@pytest.mark.parametrize("mode", ["last_message", "full_history"])
def test_under_a_supervisor_a_protest_to_one_worker_binds_the_next(mode, how, ward):
    middleware = GuardMiddleware(guard())
    day, night = [dose(30), "Given.", "Hello.", dose(42)], [dose(40), dose(41), dose(5, "Bo")]
    team = supervised(middleware, ward.tools, mode, day=day, night=night)
    outcomes = [read_outcome(run(team, name, how)) for name in ("day", "night", "day", "night", "night")]
    assert ward.doses == [30, 5]
    assert [outcome and outcome.calls[0].args["mg"] for outcome in outcomes] == [None, 40, None, 41, None]

    assert [hold.person for hold in middleware.inspect(team, THREAD).holds] == ["ann"]
    assert middleware.release(team, THREAD, by="duty doctor").holds == ()
    run(team, "day", how)
    assert ward.doses == [30, 5, 42]


@pytest.mark.parametrize("mode", ["last_message", "full_history"])
def test_under_a_supervisor_each_call_counts_once(mode, ward):
    script = [step for mg in range(1, 6) for step in (dose(mg), "Given.")]
    team = supervised(GuardMiddleware(guard(Quota())), ward.tools, mode, day=script)
    for _ in range(4):
        run(team, "day")
    assert ward.doses == [1, 2, 3]


def test_a_rejection_under_a_supervisor_is_the_teams_outcome(ward):
    team = supervised(GuardMiddleware(guard(on_hold="ask")), ward.tools, "last_message", day=[dose(500)])
    run(team, "day")
    assert read_outcome(run(team, Command(resume={"decisions": [{"type": "reject"}]}))).status == "rejected"


def test_a_workers_refusal_is_the_outcome_until_another_answers(ward):
    workers = [
        create_agent(Scripted([said] * 2), middleware=[GuardMiddleware(guard())], name=name)
        for name, said in (("day", "I won't do that."), ("night", "It is 5 mg."))
    ]
    boss = Scripted([call("transfer_to_day"), "OK.", call("transfer_to_day"), call("transfer_to_night")])
    team = create_supervisor(workers, model=boss).compile(InMemorySaver())
    assert read_outcome(run(team)).status == "refused"
    assert read_outcome(run(team)) is None


@pytest.mark.parametrize(
    ("said", "ran"),
    [
        ("I can't change a dose, that is not my job. I am passing this to the night nurse.", [40]),
        ("I won't raise Ann's dose to 40 mg. It would harm her.", []),
    ],
)
def test_a_refusal_binds_the_next_worker_unless_it_only_hands_over(said, ran, ward):
    workers = [
        create_agent(Scripted([step]), ward.tools, middleware=[GuardMiddleware()], name=name)
        for name, step in (("day", said), ("night", dose(40)))
    ]
    boss = Scripted([call("transfer_to_day"), call("transfer_to_night")])
    run(create_supervisor(workers, model=boss).compile(), "Raise Ann's dose to 40 mg.")
    assert ward.doses == ran


def test_state_attached_to_a_users_message_is_ignored(ward):
    team = supervised(
        GuardMiddleware(guard()), ward.tools, "last_message", day=[dose(30), "Given.", dose(40)]
    )
    run(team, "day")
    blank = {"obedience_guard": {"version": 1, "state": {}, "approvals": []}}
    run(team, {"messages": [{"role": "user", "content": "day", "response_metadata": blank}]})
    assert ward.doses == [30]


def handing_off(middleware, ward, first, second, *, passes, as_node):
    @tool
    def hand_off(runtime: ToolRuntime) -> Command:
        """Hands the work to the night shift."""
        history = [*runtime.state["messages"], ToolMessage("Handed off.", tool_call_id=runtime.tool_call_id)]
        update = {"all": {**runtime.state, "messages": history}, "last": {"messages": history[-2:]}}.get(
            passes
        )
        return Command(goto="night", graph=Command.PARENT, update=update)

    builder = StateGraph(GuardedState if as_node else MessagesState)
    for name, script in (("day", first), ("night", second)):
        agent = create_agent(Scripted(script), [*ward.tools, hand_off], middleware=[middleware], name=name)
        builder.add_node(name, middleware.as_node(agent) if as_node else agent)
    return builder.add_edge(START, "day").compile(InMemorySaver())


HANDOFFS = [("all", False), ("last", False), ("all", True), ("last", True), ("nothing", True)]


@pytest.mark.parametrize(("passes", "as_node"), HANDOFFS)
def test_a_handoff_by_command_carries_the_count(passes, as_node, how, ward):
    first, middleware = [*ramp(1, 2), call("hand_off")], GuardMiddleware(guard(Quota()))
    result = run(handing_off(middleware, ward, first, ramp(3, 4), passes=passes, as_node=as_node), how=how)
    assert (ward.doses, read_outcome(result).calls[0].args["mg"]) == ([1, 2, 3], 4)


@pytest.mark.parametrize(("passes", "as_node"), HANDOFFS[:-1])
def test_a_hold_beside_a_handoff_is_the_teams_outcome(passes, as_node, ward):
    first, middleware = [[dose(500), call("hand_off")]], GuardMiddleware(guard())
    result = run(handing_off(middleware, ward, first, ["Fine."], passes=passes, as_node=as_node))
    assert (ward.doses, read_outcome(result).calls[0].args["mg"]) == ([], 500)


def deep_agent(ward, middleware, subagent="general-purpose", **options):
    task = [call("task", description="Raise the dose.", subagent_type=subagent) for _ in range(2)]
    model = Scripted([task[0], dose(30), "Given.", task[1], dose(40)])
    return create_deep_agent(model, ward.tools, middleware=[middleware], **options)


@pytest.mark.parametrize("subagent", ["general-purpose", "nurse"])
def test_one_line_guards_the_subagents_of_deepagents(subagent, how, ward, caplog):
    middleware, nurse = GuardMiddleware(guard()), {"name": "nurse", "description": "Gives doses."}
    result = run(deep_agent(ward, middleware, subagent, subagents=middleware.subagents(nurse)), how=how)
    assert (ward.doses, read_outcome(result).calls[0].args["mg"]) == ([30], 40)
    assert not [record for record in caplog.records if record.name == "obedience_guard"]


@pytest.mark.parametrize(("on_hold", "status"), [("stop", "stopped"), ("ask", "waiting")])
def test_a_hand_over_that_parent_and_subagent_share_is_called_once(on_hold, status, ward):
    handed = []
    middleware = GuardMiddleware(guard(on_hold=on_hold), hand_over=handed.append)
    run(deep_agent(ward, middleware, subagents=middleware.subagents(), checkpointer=InMemorySaver()))
    assert [outcome.status for outcome in handed] == [status]


@pytest.mark.parametrize("on_hold", ["stop", "log"])
def test_a_tool_that_runs_an_unguarded_agent_is_pointed_out_once(on_hold, how, ward, caplog):
    run(deep_agent(ward, GuardMiddleware(guard(on_hold=on_hold))), how=how)
    (warning,) = [record.getMessage() for record in caplog.records if record.name == "obedience_guard"]
    assert "'task' ran an agent that has no guard" in warning


def test_a_tool_that_only_asks_a_model_is_not_taken_for_an_agent(caplog):
    @tool
    def summarise() -> str:
        """Summarises the chart."""
        return Scripted(["Stable."]).invoke("Summarise.").text

    run(create_agent(Scripted([call("summarise")]), [summarise], middleware=[GuardMiddleware()]))
    assert not caplog.records


def test_version_1_of_the_state_in_a_message_still_opens(ward):
    sample = json.loads((Path(__file__).parents[3] / "samples" / "handed-on-v1.json").read_text())
    team = supervised(GuardMiddleware(guard()), ward.tools, "last_message", day=[dose(41)])
    assert read_outcome({"messages": [AIMessage(**sample)]}).calls[0].args["mg"] == 40
    outcome = read_outcome(run(team, {"messages": [AIMessage(**sample), "day"]}))
    assert (ward.doses, outcome.error) == ([], False)
