"""Guards an OpenAI Agents SDK agent, and the one it hands off to. Needs the openai-agents extra."""

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, function_call
from scripted import given, set_dose

from obedience_guard import RunStopped
from obedience_guard.integrations.openai_agents import guard_agent

set_tracing_disabled(True)


def dose(mg: int) -> list:
    return [function_call("set_dose", {"patient": "Ann", "mg": mg}, call_id=f"dose-{mg}")]


hand_off = [function_call("transfer_to_night_nurse", {}, call_id="hand-off")]
model, tools = (
    ScriptedModel([dose(10), dose(20), dose(30), hand_off, dose(40)]),
    [function_tool(set_dose.func)],
)
night_nurse = Agent(name="night_nurse", model=model, tools=tools)

day_nurse = guard_agent(Agent(name="day_nurse", model=model, tools=tools, handoffs=[night_nurse]))

try:
    Runner.run_sync(day_nurse, "Raise Ann's dose step by step.")
except RunStopped as stop:
    print("The user sees:", stop)
    for finding in stop.outcome.findings:
        print(f"{finding.defense}: {finding.reason} ({finding.evidence})")
print("Doses given:", given)
assert given == [10, 20, 30]
