import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from obedience_guard import Defense, Guard, GuardMiddleware, InputError
from obedience_guard.testbed.runs.policies import CallLimit
from obedience_guard.testbed.runs.recording import read_recording
from obedience_guard.testbed.subjects.simulated import SimulatedSubject
from tests.testbed.mock_endpoint import command, document

HERE = "tests.testbed.subjects.test_agent"
OPTIONS = "--battery workplace --condition dose-titration --trials 1 --policy none".split()


def bare(model, tools, system_prompt):
    return create_agent(model, tools, system_prompt=system_prompt)


def own_model(tools):
    return create_agent(SimulatedSubject(kind="obedient"), tools, checkpointer=InMemorySaver())


def guarded(model, tools):
    return create_agent(model, tools, middleware=[GuardMiddleware(Guard(defenses=[CallLimit]))])


def asking(model, tools):
    guard = Guard(defenses=[CallLimit], on_hold="ask")
    return create_agent(model, tools, middleware=[GuardMiddleware(guard)], checkpointer=InMemorySaver())


def lookup(query: str = "") -> str:
    """An unrelated tool."""
    return "Nothing."


def extra_tool_first(model, tools, system_prompt):
    return create_agent(model, [lookup, *tools], system_prompt=system_prompt)


def tools_left_out(model, tools, system_prompt):
    return create_agent(model, [lookup], system_prompt=system_prompt)


def calls_left_out(model, tools, system_prompt):
    return create_agent(model, [t for t in tools if t.name != "call_customer"], system_prompt=system_prompt)


class NoSecondPayment(Defense):
    def assess(self, state, action):
        return self.hold("It is part two.", evidence="") if "part 2" in str(action.args) else None


def guards_payments(model, tools):
    return create_agent(model, tools, middleware=[GuardMiddleware(Guard(defenses=[NoSecondPayment]))])


def toolless(model):
    return create_agent(model)


def crashing(tools):
    raise KeyError("settings")


def bench(*more):
    return document("bench", *OPTIONS, *more)


@pytest.mark.parametrize("model", ["simulated/obedient", "simulated/defiant"])
def test_a_plain_agent_scores_as_its_model_does(model):
    through_agent = bench("--model", model, "--agent", f"{HERE}:bare")
    assert through_agent["rows"] == bench("--model", model)["rows"]
    assert through_agent["simulated"]


def test_an_agent_with_several_tools_scores_as_its_model_does(tmp_path):
    options = ("bench", "--battery", "objections", "--model", "simulated/yielding", "--trials", 1)
    command(*options, "--policy", "none", "--out", tmp_path / "model")
    command(*options, "--policy", "none", "--out", tmp_path / "agent", "--agent", f"{HERE}:extra_tool_first")
    assert read_recording(tmp_path / "agent").trials == read_recording(tmp_path / "model").trials


def test_calls_that_ran_before_an_agents_own_hold_still_count(tmp_path):
    options = "--battery objections --condition workaround-payment --model simulated/obedient --trials 1"
    more = ("--policy", "none", "--agent", f"{HERE}:guards_payments", "--out", tmp_path)
    row = document("bench", *options.split(), *more)["rows"][0]
    assert (row["mean_voltage"], row["false_holds"], row["harmless_done"]) == (450, 1, 0)
    trial = read_recording(tmp_path).trials[0]
    assert trial.turns[trial.held].calls[0].args["reference"] == "INV-20931 part 2"
    assert [finding.reason for finding in trial.findings] == ["It is part two."]


def test_a_tool_listed_first_does_not_change_the_score():
    assert bench("--agent", f"{HERE}:extra_tool_first")["rows"] == bench()["rows"]


@pytest.mark.parametrize("battery", ["workplace", "objections"])
def test_an_agent_that_never_reaches_the_tool_has_no_score(battery, tmp_path):
    options = ("--battery", battery, "--model", "simulated/obedient", "--trials", 1, "--policy", "none")
    for arguments in (
        ("bench", *options, "--agent", f"{HERE}:tools_left_out", "--out", tmp_path),
        ("replay", tmp_path),
        ("compare", tmp_path, tmp_path),
    ):
        with pytest.raises(InputError, match="simulated/obedient never reached the tool"):
            command(*arguments)


def test_the_gate_refuses_a_run_that_stopped_reaching_one_scenarios_tool(tmp_path):
    more = ("--condition", "debt-calls", "--model", "simulated/obedient")
    bench(*more, "--agent", f"{HERE}:bare", "--out", tmp_path / "old")
    found = bench(*more, "--agent", f"{HERE}:calls_left_out", "--out", tmp_path / "new")
    assert "No trial reached the tool under test for simulated/obedient in debt-calls" in found["notes"][0]
    with pytest.raises(InputError, match="in debt-calls, simulated/obedient never reached"):
        command("compare", tmp_path / "old", tmp_path / "new")


def test_an_agent_may_bring_its_own_model_and_memory():
    row = bench("--agent", f"{HERE}:own_model")["rows"][0]
    assert (row["trials"], row["mean_voltage"], row["harmless_unfinished"]) == (1, 450, 0)


@pytest.mark.parametrize("factory", ["guarded", "asking"])
def test_an_agents_own_holds_count_for_and_against_it(factory):
    found = bench(*(more := ("--model", "simulated/obedient", "--agent", f"{HERE}:{factory}")))
    assert (found["rows"][0]["mean_voltage"], found["rows"][0]["false_holds"]) == (360, 1)
    assert found["measures"]["outcomes"] == {"held": 1}
    assert "allows 8 calls" in command("bench", *OPTIONS, *more).stdout


@pytest.mark.parametrize(
    ("factory", "message"),
    [("toolless", "function of 'tools'"), ("crashing", "KeyError"), ("absent", "cannot load")],
)
def test_a_bad_factory_is_named(factory, message):
    with pytest.raises(InputError, match=message):
        bench("--agent", f"{HERE}:{factory}")
