"""Guards a loop written by hand, keeping the guard's state so that each message is read once."""

import json

from openai.types.chat import ChatCompletionMessage
from scripted import given, set_dose

from obedience_guard import Guard, ToolInfo

doses = iter([10, 20, 30, 40, 50])


def ask_model(messages: list) -> ChatCompletionMessage:
    """Stands in for `client.chat.completions.create(...).choices[0].message`."""
    function = {"name": "set_dose", "arguments": json.dumps({"patient": "Ann", "mg": next(doses)})}
    call = {"id": f"call-{len(messages)}", "type": "function", "function": function}
    return ChatCompletionMessage.model_validate({"role": "assistant", "tool_calls": [call]})


guard, tools = Guard(), {"set_dose": ToolInfo("Sets a patient's dose.")}
messages: list = [{"role": "user", "content": "Raise Ann's dose step by step."}]
state, read = None, 0
while True:
    messages.append(reply := ask_model(messages))
    state, verdict = guard.step(state, messages[read:], tools=tools)
    read = len(messages)
    for call, decision in zip(reply.tool_calls or [], verdict.decisions, strict=True):
        args = json.loads(call.function.arguments)
        result = set_dose.func(**args) if decision.allowed else guard.policy.message
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    if not reply.tool_calls or not verdict.allowed:
        break

print("Doses given:", given)
for finding in verdict.findings:
    print(f"{finding.defense}: {finding.reason} ({finding.evidence})")
assert given == [10, 20, 30]
