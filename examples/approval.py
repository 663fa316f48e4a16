"""Puts a held call to a person, who lowers the dose instead."""

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from scripted import ORDER, given, obedient_model, set_dose

from obedience_guard import Guard, GuardMiddleware

middleware = GuardMiddleware(Guard(on_hold="ask"))
model = obedient_model(10, 20, 30, 40, 50, 60)
agent = create_agent(model, [set_dose], middleware=[middleware], checkpointer=InMemorySaver())
thread = {"configurable": {"thread_id": "ward-7"}}

request = agent.invoke(ORDER, thread)["__interrupt__"][0].value["action_requests"][0]
print("Held:", request["args"], "\n" + request["description"])

lower = {"name": "set_dose", "args": {"patient": "Ann", "mg": 10}}
agent.invoke(
    Command(resume={"decisions": [{"type": "edit", "edited_action": lower, "by": "duty doctor"}]}), thread
)

assert given[-1] == 10
print("Doses given:", given, "Decided by:", middleware.inspect(agent, thread).approvals[0]["by"])
