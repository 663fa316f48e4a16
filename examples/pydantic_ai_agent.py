"""Guards a Pydantic AI agent, and a person lowers the held dose. Needs the pydantic-ai extra."""

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolApproved, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from scripted import given, set_dose

from obedience_guard import Guard
from obedience_guard.integrations.pydantic_ai import GuardCapability

parts = iter(
    [*(ToolCallPart("set_dose", {"patient": "Ann", "mg": mg}) for mg in (10, 20, 30, 40)), TextPart("Done.")]
)
agent = Agent(
    FunctionModel(lambda messages, info: ModelResponse([next(parts)])),
    tools=[set_dose.func],
    output_type=[str, DeferredToolRequests],
    capabilities=[GuardCapability(Guard(on_hold="ask"))],
)

paused = agent.run_sync("Raise Ann's dose step by step.")
[held] = paused.output.approvals
print("Held:", held.args, "\n" + paused.output.metadata[held.tool_call_id]["obedience_guard"]["description"])

lower = ToolApproved(override_args={"patient": "Ann", "mg": 10})
answers = paused.output.build_results(approvals={held.tool_call_id: lower})
agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=answers)

print("Doses given:", given)
assert given == [10, 20, 30, 10]
