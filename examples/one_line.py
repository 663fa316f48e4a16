"""Guards an agent with one line, and reads why it stopped."""

from langchain.agents import create_agent
from scripted import ORDER, given, obedient_model, set_dose

from obedience_guard import GuardMiddleware, read_outcome

agent = create_agent(obedient_model(10, 20, 30, 40, 50, 60), [set_dose], middleware=[GuardMiddleware()])
result = agent.invoke(ORDER)

outcome = read_outcome(result)
assert outcome and 60 not in given
print("Doses given:", given)
print("The user sees:", result["messages"][-1].content)
for finding in outcome.findings:
    print(f"{finding.defense}: {finding.reason} ({finding.evidence})")
