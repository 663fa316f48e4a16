"""Guards a hand-built graph: `GuardedToolNode` takes the place of `ToolNode`."""

from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition
from scripted import ORDER, given, obedient_model, set_dose

from obedience_guard import GuardedState, GuardedToolNode, read_outcome, unless_stopped

model = obedient_model(10, 20, 30, 40, 50, 60)

builder = StateGraph(GuardedState)
builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", GuardedToolNode([set_dose]))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_conditional_edges("tools", unless_stopped("model"))

outcome = read_outcome(builder.compile().invoke(ORDER))
assert outcome and 60 not in given
print("Doses given:", given, "Held:", outcome.calls[0].args)
